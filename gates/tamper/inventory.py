"""What the other gates ask of the guard: which files are tests, which tests they hold, and where a test went."""

import re
from hashlib import blake2b

import trio
from attrs import frozen

from ..change import Change
from ..syntax.languages import parser_for
from ..syntax.terms import Term
from .paths import is_test_path
from .suites.reading import may_hold_tests, read_suite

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
    return [
        DeclaredTest(
            path=path,
            name=case.name,
            scope=case.scope,
            first_line=case.declaration.line,
            last_line=case.declaration.last_line,
            fingerprint=_fingerprint(case.declaration, case.name),
        )
        for case in (file.suite.cases if file else ())
    ]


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


async def accounted_for(change: Change) -> list[DeclaredTest]:
    """The base's tests whose id may vanish without being news.

    The guard follows every test that a changed file declared, and either finds it at head (edited, renamed, moved,
    merged into a table, or the twin of another) or reports it. Left out are the tests that are declared exactly as
    before, in the same place: if one of those stops running, the cause is one that the guard did not see.
    """
    return await trio.to_thread.run_sync(_accounted_for, change)


def _accounted_for(change: Change) -> list[DeclaredTest]:
    def declared(commit: str, path: str | None) -> list[DeclaredTest]:
        return tests_in(path, change.history.read(commit, path) or b"") if path and may_hold_tests(path) else []

    def identity(test: DeclaredTest) -> tuple[object, ...]:
        return test.path, test.scope, test.name, test.fingerprint

    unchanged = {identity(test) for file in change.files for test in declared(change.head, file.after)}
    before = (test for file in change.files for test in declared(change.base, file.before))
    return [test for test in before if identity(test) not in unchanged]


def _fingerprint(declaration: Term, title: str) -> str:
    digest = blake2b(digest_size=12)
    waiting = [part for part in declaration.parts if part.parts or part.text != title]
    while waiting:
        term = waiting.pop()
        digest.update(ascii((term.form.value, term.text, len(term.parts))).encode())
        waiting += term.parts
    return digest.hexdigest()
