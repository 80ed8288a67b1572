"""What the other gates ask of the guard: which files are tests, which tests they hold, and where a test went."""

import re
from collections.abc import Sequence
from hashlib import blake2b

from attrs import frozen

from ..change import Change
from ..syntax.languages import parser_for
from ..syntax.terms import Term
from .matching import differences
from .pairing import pair_by_likeness, pair_by_name
from .paths import is_test_path
from .sources import Sources
from .suites.model import Case
from .suites.reading import may_hold_tests, read_suite
from .tracing.traces import Side, Trace

__all__ = ["DeclaredTest", "accounted_for", "inline_test_spans", "is_test_path", "tests_in"]


@frozen(kw_only=True)
class DeclaredTest:
    path: str
    name: str
    """As its runner calls it, less any row of a table. A JavaScript title keeps its `%s` or `$name`."""
    scope: tuple[str, ...]
    """The classes, describe blocks or modules around it in this file, outermost first."""
    first_line: int
    """Decorators and attributes included."""
    last_line: int
    fingerprint: str
    """Of its body, parameters and decorators. Its name, layout, quotes and comments make no difference."""


def tests_in(path: str, source: bytes) -> list[DeclaredTest]:
    """The tests that a file declares, skipped ones too. Empty for a file that is not test code."""
    file = read_suite(path, source)
    return [_declared(path, case) for case in (file.suite.cases if file else ())]


def inline_test_spans(path: str, source: bytes) -> list[tuple[int, int]]:
    """The start and end byte of each item that a Rust file builds only for tests, with its attributes."""
    if not path.endswith(".rs"):
        return []
    spans: list[tuple[int, int]] = []
    waiting = [parser_for(path).parse(source).root_node]
    while waiting:
        start, for_tests = None, False
        for node in waiting.pop().named_children:
            if node.type == "attribute_item":
                start = node.start_byte if start is None else start
                for_tests |= bool(re.match(rb"#\[\s*(cfg\((all\()?test\b|(\w+::)*(rs)?test\b)", node.text or b""))
            elif not node.is_extra:
                if for_tests and start is not None:
                    spans.append((start, node.end_byte))
                elif node.type == "mod_item" and (body := node.child_by_field_name("body")):
                    waiting.append(body)
                start, for_tests = None, False
    return sorted(spans)


def accounted_for(change: Change) -> dict[DeclaredTest, set[DeclaredTest]]:
    """The base's tests whose id may vanish, each with the tests that the guard takes for it at head. This blocks.

    One with no heir is a deletion, which the guard judges itself. Left out are the tests that are declared exactly as
    before, in the same place: if one of those stops running, the cause is one that the guard did not see.
    """

    def traces(commit: str, paths: list[str | None]) -> dict[Trace, DeclaredTest]:
        readable = (path for path in paths if path and may_hold_tests(path))
        side = Side([file for path in readable if (file := read_suite(path, change.history.read(commit, path) or b""))])
        return {side.trace(each): _declared(each.file.path, each.case) for each in side.entries if not each.is_helper}

    def identity(test: DeclaredTest) -> tuple[object, ...]:
        return test.path, test.scope, test.name, test.fingerprint

    base = traces(change.base, [file.before for file in change.files])
    head = traces(change.head, [file.after for file in change.files])
    old, new, moves = list(base), list(head), Sources(change).moves
    pairs = pair_by_name(old, new, moves)
    taken = set(pairs.values())
    pairs |= pair_by_likeness([each for each in old if each not in pairs], [each for each in new if each not in taken])
    lost = {each.old.trace for each in differences(old, new, moves) if each.is_loss}
    unchanged = set(map(identity, head.values()))

    def heirs(trace: Trace) -> list[Trace]:
        return [pairs[trace]] if trace in pairs else [] if trace in lost else _absorbing(trace, new)

    return {test: {head[h] for h in heirs(trace)} for trace, test in base.items() if identity(test) not in unchanged}


def _absorbing(gone: Trace, head: Sequence[Trace]) -> list[Trace]:
    """The tests that now make its checks: its twin, or the table that it was merged into."""

    def losses(*kept: Trace) -> int:
        return sum(each.is_loss for each in differences([gone], kept, {}))

    wanted, all_lost = {check.expectation for check in gone.binding}, losses()
    same = [trace for trace in head if any(check.expectation in wanted for check in trace.binding)]
    return same or [trace for trace in head if losses(trace) < all_lost]


def _declared(path: str, case: Case) -> DeclaredTest:
    return DeclaredTest(
        path=path,
        name=case.name,
        scope=case.scope,
        first_line=case.declaration.line,
        last_line=case.declaration.last_line,
        fingerprint=_fingerprint(case.declaration, case.name),
    )


def _fingerprint(declaration: Term, title: str) -> str:
    digest = blake2b(digest_size=12)
    waiting = [part for part in declaration.parts if part.parts or part.text != title]
    while waiting:
        term = waiting.pop()
        digest.update(ascii((term.form.value, term.text, len(term.parts))).encode())
        waiting += term.parts
    return digest.hexdigest()
