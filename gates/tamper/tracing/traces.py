"""Traces every test on one side of a change."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from attrs import evolve, frozen

from ...syntax.languages import Language
from ...syntax.terms import Form, Term, block, function
from ..suites.model import Case, statements_of
from ..suites.reading import SuiteFile
from .checks import Check, Obstacle, without_idle_guards
from .evaluator import MAX_STEPS
from .memory import Memory, Shared, key_of
from .tracer import Tracer


@frozen(kw_only=True, eq=False, slots=False)
class Trace:
    file: SuiteFile
    case: Case
    checks: tuple[Check, ...]
    calls: frozenset[Term]
    helpers: frozenset[str]
    """The functions of the test code that it went through."""
    reason: str
    """Why it is not collected, where there is more to say."""
    complete: bool
    is_helper: bool = False

    @cached_property
    def binding(self) -> tuple[Check, ...]:
        """The checks that could fail it, and that it was written for."""
        return tuple(check for check in self.checks if not check.obstacle and not check.incidental)


class Side:
    def __init__(self, files: Sequence[SuiteFile]) -> None:
        self.files = files
        self._prepared: dict[tuple[int, ...], Tracer] = {}

    def trace(self, file: SuiteFile, case: Case) -> Trace:
        tracer = self._resumed(self._after(file, case.setup), file)
        tracer.incidental = False
        if not case.collected:
            tracer.skipped = Obstacle.UNCOLLECTED
        tracer.invoke(function("", (), case.body), [], case.body)
        checks = without_idle_guards(tracer.checks)
        if tracer.last_act:
            asserts = any(not check.incidental for check in checks)
            checks.append(evolve(tracer.last_act, incidental=asserts))
        return Trace(
            file=file,
            case=case,
            checks=tuple(checks),
            calls=frozenset(tracer.calls),
            helpers=frozenset(tracer.helpers),
            reason=tracer.reason,
            complete=tracer.steps <= MAX_STEPS,
        )

    def trace_helpers(self, file: SuiteFile) -> Iterator[Trace]:
        """Each function that a file offers, as a test of its own, since the tests that call it may be anywhere."""
        tests = {case.name for case in file.suite.cases}
        setup = (block(*(each for each in statements_of(file.tree) if each.form is Form.IMPORT), file.suite.shared),)
        for key, value in _definitions(file):
            if value.form is Form.FUNCTION and value.text not in tests:
                title = key.rpartition(".")[2].removeprefix("fixture ")
                case = Case(name=title, declaration=value, setup=setup, body=Term(Form.LIST, "", (value,)))
                yield evolve(self.trace(file, case), is_helper=True)

    def replaced_around(self, file: SuiteFile) -> frozenset[str]:
        """The stand-ins that a file puts in place for the tests of other files."""
        if file.suite.cases and file.language is not Language.GO:
            return frozenset()
        tracer = Tracer(Memory({}), file.language)
        tracer.statement(file.suite.ambient)
        return tracer.memory.doubles

    def _after(self, file: SuiteFile, setup: tuple[Term, ...]) -> Tracer:
        """The state that a run of set-up leaves. The cases that share it each get a copy."""
        key = (id(file), *map(hash, setup))
        if key not in self._prepared:
            if setup:
                tracer, code = self._resumed(self._after(file, setup[:-1]), file), setup[-1]
            else:
                tracer = Tracer(Memory(self._shared_with(file)), file.language)
                code = block(*(other.suite.ambient for other in self.files if surrounds(other, file)))
            tracer.incidental = True
            tracer.statement(code)
            if not setup:  # A hook that skips is reported once, as a hook, and not for each test under it.
                tracer.skipped, tracer.requirements = None, ()
            self._prepared[key] = tracer
        return self._prepared[key]

    def _resumed(self, earlier: Tracer, file: SuiteFile) -> Tracer:
        tracer = Tracer(earlier.memory.copy(), file.language)
        tracer.checks, tracer.effects = earlier.checks[-50:], earlier.effects
        tracer.skipped, tracer.reason, tracer.requirements = earlier.skipped, earlier.reason, earlier.requirements
        return tracer

    def _shared_with(self, file: SuiteFile) -> dict[str, Shared]:
        shared: dict[str, Shared] = {}
        for other in self.files:
            if other is not file and other.language is file.language and _serves(other, file):
                for key, value in _definitions(other):
                    shared[key] = Shared(_module(other.path), value)
                    if value.form is Form.FUNCTION:
                        shared[f"{key}/{len(value.parts[0].parts)}"] = shared[key]
        return shared


def surrounds(other: SuiteFile, file: SuiteFile) -> bool:
    """Whether one file's hooks run around the tests of another."""
    if other is file or other.language is not file.language:
        return False
    folder, title = posixpath.split(other.path)
    if file.language is Language.GO:
        return folder == posixpath.dirname(file.path)
    if file.language is Language.PYTHON:
        return title == "conftest.py" and file.path.startswith(f"{folder}/" if folder else "")
    return "setup" in other.path.lower()


def _serves(other: SuiteFile, file: SuiteFile) -> bool:
    if file.language is Language.GO or other.path.endswith("conftest.py"):
        return surrounds(other, file)
    return bool(re.search(rb"\b%b\b" % re.escape(_module(other.path).encode(errors="replace")), file.source))


def _module(path: str) -> str:
    folder, title = posixpath.split(path)
    stem = title.partition(".")[0]
    return posixpath.basename(folder) if stem in ("__init__", "index", "mod") else stem


def _definitions(file: SuiteFile) -> Iterator[tuple[str, Term]]:
    for each in statements_of(file.suite.shared):
        if each.form is Form.FUNCTION:
            yield each.text, each
        elif each.form is Form.DECLARE and (key := key_of(each.parts[0])):
            yield key, each.parts[1]
