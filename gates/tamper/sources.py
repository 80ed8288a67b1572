"""The two commits as the guard reads them. Everything here is for the worker thread."""

from functools import cached_property

import trio
from attrs import frozen

from ...domain.verdicts import Finding, Weight
from ..change import Change
from ..syntax.languages import language_of
from .paths import is_test_path


@frozen(kw_only=True)
class Report:
    """A finding, before the coder's reasons are weighed."""

    text: str
    file: str
    line: int | None = None
    detail: str = ""
    blocks: bool = True
    also_in: tuple[str, ...] = ()
    """Other paths under which the coder may have given a reason for it."""

    def weighed(self, reasons: dict[str, str]) -> Finding:
        reason = next((reasons[path] for path in (self.file, *self.also_in) if path in reasons), None)
        weight = Weight.ADVICE if not self.blocks else Weight.CLAIMED if reason else Weight.BLOCKING
        text = f"{self.text}. The coder's reason: {reason}" if weight is Weight.CLAIMED else self.text
        return Finding(text=text, weight=weight, file=self.file, line=self.line, detail=self.detail)


@frozen(slots=False)
class Sources:
    change: Change

    def before(self, path: str | None) -> bytes | None:
        return self.change.history.read(self.change.base, path) if path else None

    def after(self, path: str | None) -> bytes | None:
        return self.change.history.read(self.change.head, path) if path else None

    @cached_property
    def moves(self) -> dict[str, str]:
        return {file.before: file.after for file in self.change.files if file.before and file.after}

    @cached_property
    def changes_product(self) -> bool:
        return any(language_of(file.path) and not is_test_path(file.path) for file in self.change.files)

    @cached_property
    def paths(self) -> list[str]:
        """Every path on the base. Only a change to a runner's set-up needs them."""
        return trio.from_thread.run(self.change.history.paths, self.change.base)

    @cached_property
    def surviving_code(self) -> list[str]:
        deleted = {file.before for file in self.change.files if not file.after}
        return [path for path in self.paths if language_of(path) and path not in deleted]

    def tests_mentioning(self, *words: str) -> list[str]:
        """The base's test files that hold one of these words."""
        patterns = [part for word in words for part in ("-e", word)]
        search = ("grep", "-lzwFI", "--full-name", *patterns, self.change.base, "--", ":/")
        found = (trio.from_thread.run(self.change.history.git.answer, *search) or "").split("\0")
        return [path for each in found if (path := each.partition(":")[2]) and language_of(path) and is_test_path(path)]
