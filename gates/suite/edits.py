"""A change, split into what it does to tests and what it does to source."""

import re
from collections.abc import Sequence

from attrs import frozen

from ...adapters.git.history import ChangedFile
from ...adapters.runners.results import Result, Run
from ...adapters.runners.suite import Version
from ..change import Change

_TEST_PATH = re.compile(r"(^|/)(tests?|__tests__|testdata)/|(^|/)(test[^/]*|conftest)\.py$|[._](test|spec)\.\w+$")
_PROSE = re.compile(
    r"\.(md|mdx|rst|adoc)$|^(docs?|\.github)/|(^|/)(LICEN[CS]E|NOTICE|CHANGE(S|LOG)|AUTHORS|README)(\.txt)?$"
    r"|(^|/)\.git(ignore|attributes)$"
)


def is_test_path(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


@frozen
class Source:
    file: ChangedFile
    before: bytes
    after: bytes
    inline_tests: bytes = b""


@frozen(kw_only=True)
class Edits:
    change: Change
    sources: tuple[Source, ...]
    test_paths: tuple[str, ...]
    unfixed: Version
    """The base's source with the head's tests."""

    def touches(self, result: Result) -> bool:
        return False

    def holds(self, result: Result) -> bool:
        return any(map(result.may_be_in, self.test_paths))

    def has_tests(self, path: str) -> bool:
        return True

    def locate(self, result: Result) -> tuple[str | None, int | None]:
        return next((path for path in self.test_paths if result.place and result.may_be_in(path)), None), None

    def former_place(self, place: str) -> str:
        return next((file.before for file in self.change.files if file.after == place and file.before), place)

    def not_run(self, run: Run) -> Sequence[str]:
        return ()


def read_edits(change: Change) -> Edits:
    def read(commit: str, path: str | None) -> bytes:
        return (change.history.read(commit, path) if path else None) or b""

    tests = [file for file in change.files if is_test_path(file.path)]
    sources = tuple(
        Source(file, read(change.base, file.before), read(change.head, file.after))
        for file in change.files
        if not is_test_path(file.path) and not _PROSE.search(file.path)
    )
    taken = tuple(dict.fromkeys(path for file in tests for path in (file.before, file.after) if path))
    return Edits(
        change=change,
        sources=sources,
        test_paths=tuple(file.after for file in tests if file.after),
        unfixed=Version(change.base, donor=change.head, taken=taken),
    )
