"""Traces every test on one side of a change."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from attrs import evolve, frozen

from ...syntax.languages import Language, language_of
from ...syntax.terms import Form, Term, block, function, listed, names_in
from ..suites.model import Case, statements_of
from ..suites.reading import SuiteFile
from .checks import Check, concluded
from .evaluator import MAX_STEPS
from .expectations import Relation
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
    imports: Mapping[str, str]
    reason: str
    """Why it is not collected, where there is more to say."""
    complete: bool
    is_orphaned: bool
    """It runs only through a subclass, and the change shows none."""
    is_helper: bool = False

    @cached_property
    def steps(self) -> frozenset[Term]:
        """Its plain statements, other than assertions, as they are written."""
        statements = (part for each in self.case.body.walk() if each.form is Form.BLOCK for part in each.parts)
        plain = frozenset(
            each for each in statements if each.form in (Form.CALL, Form.AWAIT, Form.DECLARE, Form.ASSIGN)
        )
        return plain - {check.written for check in self.checks if check.expectation.relation is not Relation.RUNS}

    @cached_property
    def binding(self) -> tuple[Check, ...]:
        """The checks that could fail it, and that it was written for."""
        able = tuple(check for check in self.checks if not check.obstacle and not check.incidental)
        # That a helper runs is shown by the tests that call it.
        return () if self.is_helper and any(each.expectation.relation is Relation.RUNS for each in able) else able


@frozen(eq=False)
class Entry:
    file: SuiteFile
    case: Case
    is_helper: bool = False


class Side:
    def __init__(self, files: Sequence[SuiteFile]) -> None:
        self.files = files
        self._prepared: dict[tuple[int, ...], Tracer] = {}
        self._meanings: dict[Tracer, dict[str, list[tuple[str, Term]]]] = {}
        self._traces: dict[Entry, Trace] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        """Every test, then each function as a test of its own, since the tests that call a helper may be anywhere."""
        tests = [Entry(file, case) for file in self.files for case in file.suite.cases]
        return [*tests, *(Entry(file, case, is_helper=True) for file in self.files for case in _helpers(file))]

    def digest(self, entry: Entry) -> int:
        """Of all that its trace depends on. Far cheaper than the trace, and the same on both sides for most tests."""
        file, case = entry.file, entry.case
        start = self._after(file, case.setup)
        if start not in self._meanings:
            self._meanings[start] = start.memory.by_word()
        reached: set[str] = set()
        values: list[tuple[str, Term]] = []
        waiting = [case.body]
        while waiting:
            for word in sorted(names_in(waiting.pop()) - reached):
                reached.add(word)
                values += (known := self._meanings[start].get(word, []))
                waiting += [value for _, value in known]
        state = start.skipped, start.requirements, start.effects, start.memory.doubles & reached
        is_orphaned = case.inherited and not self._is_extended(file, case.scope[-1])
        return hash((file.path, case.scope, case.name, case.tags, case.body, tuple(values), state, is_orphaned))

    def trace(self, entry: Entry) -> Trace:
        if entry not in self._traces:
            self._traces[entry] = evolve(self._trace(entry.file, entry.case), is_helper=entry.is_helper)
        return self._traces[entry]

    def _trace(self, file: SuiteFile, case: Case) -> Trace:
        tracer = self._resumed(self._after(file, case.setup), file)
        tracer.invoke(function("", (), case.body), [], case.body)
        return Trace(
            file=file,
            case=case,
            checks=tuple(concluded(tracer.checks, tracer.last_act)),
            calls=frozenset(tracer.calls),
            helpers=frozenset(tracer.helpers),
            imports=tracer.memory.imports,
            reason=tracer.reason,
            complete=tracer.steps <= MAX_STEPS,
            is_orphaned=case.inherited and not self._is_extended(file, case.scope[-1]),
        )

    def _is_extended(self, file: SuiteFile, title: str) -> bool:
        extends = re.compile(rb"(extends +|class \w+\([^)]*\b)%b\b" % re.escape(title.encode()))
        return any(extends.search(other.source) for other in self.files if other.language is file.language)

    def _after(self, file: SuiteFile, setup: tuple[Term, ...]) -> Tracer:
        """The state that a run of set-up leaves. The cases that share it each get a copy."""
        key = (id(file), *map(hash, setup))
        if key not in self._prepared:
            if setup:
                tracer, code = self._resumed(self._after(file, setup[:-1]), file), setup[-1]
            else:
                tracer = Tracer(Memory(self._shared_with(file)), file.language)
                code = block(*(other.suite.ambient for other in self.files if surrounds(other, file.path)))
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


def _helpers(file: SuiteFile) -> Iterator[Case]:
    tests = {case.name for case in file.suite.cases}
    setup = (block(*(each for each in statements_of(file.tree) if each.form is Form.IMPORT), file.suite.shared),)
    for key, value in _definitions(file):
        if value.form is Form.FUNCTION and value.text not in tests:
            title = key.rpartition(".")[2].removeprefix("fixture ")
            yield Case(name=title, declaration=value, setup=setup, body=listed([value]))


def replaced_around(file: SuiteFile) -> frozenset[str]:
    """The stand-ins that a file puts in place for the tests of other files."""
    if file.suite.cases and file.language is not Language.GO:
        return frozenset()
    tracer = Tracer(Memory({}), file.language)
    tracer.statement(file.suite.ambient)
    return tracer.memory.doubles


def surrounds(other: SuiteFile, path: str) -> bool:
    """Whether one file's hooks run around the tests of another."""
    if other.path == path or other.language is not language_of(path):
        return False
    folder, title = posixpath.split(other.path)
    if other.language is Language.GO:
        return folder == posixpath.dirname(path)
    if other.language is Language.PYTHON:
        return title == "conftest.py" and path.startswith(f"{folder}/" if folder else "")
    return "setup" in other.path.lower()


def _serves(other: SuiteFile, file: SuiteFile) -> bool:
    if file.language is Language.GO or other.path.endswith("conftest.py"):
        return surrounds(other, file.path)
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
