"""A change, split into what it does to tests and what it does to source."""

import re
from collections.abc import Iterable, Sequence

import trio
from attrs import frozen

from ...adapters.git.history import ChangedFile
from ...adapters.runners.results import Result, Status
from ...adapters.runners.suite import Version
from ..change import Change
from ..syntax.languages import language_of
from ..tamper.inventory import DeclaredTest, inline_test_spans, tests_in
from .declarations import Declarations
from .layout import Layout
from .lines import bare_lines

_PROSE = re.compile(
    r"\.(md|mdx|rst|adoc)$|^(docs?|\.github)/|(^|/)(LICEN[CS]E|NOTICE|CHANGE(S|LOG)|AUTHORS|README)(\.txt)?$"
    r"|(^|/)\.git(ignore|attributes)$"
)


@frozen
class Halves:
    """One file on one commit. Only Rust keeps tests in its source files."""

    code: bytes
    """With blank lines in place of the tests, so that each line keeps its number."""
    tests: bytes


@frozen
class Source:
    file: ChangedFile
    before: Halves
    after: Halves

    @property
    def code_changed(self) -> bool:
        if self.file.before == self.file.after and (self.before.tests or self.after.tests):
            return self.before.code.split() != self.after.code.split()
        return True

    def differs_only_in_comments(self) -> bool:
        path = self.file.path
        if self.file.before != self.file.after or not language_of(path) or self.before.code == self.after.code:
            return False
        before, after = (list(filter(None, bare_lines(path, side.code))) for side in (self.before, self.after))
        return before == after


@frozen(kw_only=True)
class Edits:
    change: Change
    layout: Layout
    sources: tuple[Source, ...]
    test_paths: tuple[str, ...]
    """The files of the head whose tests, helpers or test data changed."""
    declared: Declarations
    """Every test in those files."""
    written: frozenset[DeclaredTest]
    """Those that are new or changed. A test that only moved is neither."""
    unfixed: Version
    """The base's source with the head's tests."""

    def touches(self, result: Result) -> bool:
        if result.status is Status.BROKEN:
            return bool(result.place) and any(result.may_be_in(test.path) for test in self.written)
        if result.is_script:
            return result.place in self.test_paths and self.former_place(result.place) == result.place
        return not self.written.isdisjoint(self.declared.of(result))

    def locate(self, result: Result) -> tuple[str | None, int | None]:
        for test in self.declared.of(result):
            return test.path, test.first_line
        is_file = result.place not in ("", ".") and self.change.history.read(self.change.head, result.place) is not None
        return result.place if is_file else None, None

    def former_place(self, place: str) -> str:
        return next((file.before for file in self.change.files if file.after == place and file.before), place)


async def read_edits(change: Change) -> Edits:
    return await trio.to_thread.run_sync(_read_edits, change, await change.history.paths(change.base))


def _read_edits(change: Change, base_paths: Sequence[str]) -> Edits:
    def read(commit: str, path: str | None) -> bytes:
        return (change.history.read(commit, path) if path else None) or b""

    def declared(commit: str, paths: Iterable[str | None]) -> list[DeclaredTest]:
        return [test for path in paths if path for test in tests_in(path, read(commit, path))]

    def halves(commit: str, path: str | None) -> Halves:
        return _halves(path or "", read(commit, path))

    layout = Layout(change, base_paths)
    files = [part for file in change.files for part in _by_side(file, layout)]
    test_files = [file for file in files if layout.is_test(file.path)]
    sources = [
        Source(file, halves(change.base, file.before), halves(change.head, file.after))
        for file in files
        if not layout.is_test(file.path) and not _PROSE.search(file.path)
    ]
    mixed = [each for each in sources if each.before.tests != each.after.tests or _moved_with_tests(each)]
    tested = [*test_files, *(source.file for source in mixed)]
    before = {(test.name, test.fingerprint) for test in declared(change.base, (file.before for file in tested))}
    after = declared(change.head, (file.after for file in tested))
    return Edits(
        change=change,
        layout=layout,
        sources=tuple(source for source in sources if source.code_changed),
        test_paths=tuple(file.after for file in tested if file.after),
        declared=Declarations(after),
        written=frozenset(test for test in after if (test.name, test.fingerprint) not in before),
        unfixed=Version(
            change.base,
            donor=change.head,
            taken=tuple(dict.fromkeys(path for file in test_files for path in (file.before, file.after) if path)),
            rewritten={each.file.before: each.before.code + each.after.tests for each in mixed if each.file.before},
        ),
    )


def _by_side(file: ChangedFile, layout: Layout) -> list[ChangedFile]:
    """A file that moved between source and tests left the one and joined the other."""
    if file.before and file.after and layout.is_test(file.before) != layout.is_test(file.after):
        return [ChangedFile(file.before, None), ChangedFile(None, file.after)]
    return [file]


def _moved_with_tests(source: Source) -> bool:
    return source.file.before != source.file.after and bool(source.after.tests)


def _halves(path: str, content: bytes) -> Halves:
    code, tests, done = b"", b"", 0
    for start, end in inline_test_spans(path, content):
        # An indented item belongs to the block around it, and could not be put back at the end of the file.
        if content[start - 1 : start] in (b"", b"\n"):
            code += content[done:start] + b"\n" * content.count(b"\n", start, end)
            tests += b"\n" + content[start:end] + b"\n"
            done = end
    return Halves(code + content[done:], tests)
