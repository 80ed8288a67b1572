"""What nh must know of a test runner: how to recognise it, make it report each test, and read that report."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import field, frozen

from ..files import resolve_inside
from .project import Project
from .results import Result

MAX_REPORT_BYTES = 64 << 20


class NoReport(Exception):
    """The runner left nothing that lists its tests."""


@frozen(kw_only=True)
class Selection:
    """The tests that matter. It only saves time, so a runner may run more than these."""

    paths: tuple[str, ...]
    names: tuple[str, ...]


@frozen(kw_only=True)
class Call:
    """One call of a runner in a shell script. Paths are absolute, as the runner sees them."""

    words: tuple[str, ...]
    """As the script spells them, quotes included, from the runner's name on."""
    reports: Path
    only: Selection | None = None

    def report(self, name: str) -> str:
        return shlex.quote(str(self.reports / name))

    def narrowed(self, *, name_words: int, switches: str) -> list[str]:
        """The words, with the selected files in place of the script's own targets.

        `switches` matches the options that take no value. A word after any other option may be its value, and stays.
        """
        if self.only is None:
            return list(self.words)
        kept = list(self.words[:name_words])
        for previous, word in zip(self.words[name_words - 1 :], self.words[name_words:], strict=False):
            may_be_value = previous.startswith("-") and "=" not in previous and not re.fullmatch(switches, previous)
            if word.startswith("-") or may_be_value:
                kept.append(word)
        return [*kept[:name_words], *map(shlex.quote, self.only.paths), *kept[name_words:]]


@frozen(kw_only=True)
class Remains:
    """What a call left behind. The code under test could write to all of it, so none of it is trusted."""

    tree: Path
    cwd: str
    reports: Path
    seen_tree: Path
    """The tree's path as the runner saw it."""
    output: str

    def report(self, name: str) -> bytes:
        return read_regular(self.reports, name)

    def json(self, name: str) -> Any:
        return json.loads(self.report(name))

    def relative(self, text: str) -> str:
        """Without the checkout's own path, which differs from run to run when there is no sandbox."""
        return text.replace(f"file://{self.seen_tree}/", "").replace(f"{self.seen_tree}/", "")


Reader = Callable[[Remains], Iterator[Result]]
"""Raises NoReport."""


@frozen(kw_only=True)
class Runner:
    program: str
    """Matches the start of a call, with the folder of its first word left out."""
    instrument: Callable[[Call], Sequence[str]]
    """The words that replace the call's."""
    read: Reader
    declared: Callable[[Project], str | None] = lambda _: None
    """The command, if the project says that it uses this runner."""
    helpers: Mapping[str, str] = field(factory=dict[str, str])
    """Files to put in the reports folder first."""
    writes_to: str | None = None
    """Matches the folders of the tree that hold its reports, for a runner that cannot be told where to write."""


def read_regular(root: Path, relative: str | Path) -> bytes:
    path = resolve_inside(root, relative)
    if path is None or not path.is_file() or path.stat().st_size > MAX_REPORT_BYTES:
        raise NoReport
    return path.read_bytes()


def folders_matching(root: Path, pattern: str) -> Iterator[Path]:
    """Links are not followed."""
    for parent, names, _ in os.walk(root):
        names[:] = sorted(set(names) - {".git", "node_modules"})
        if re.search(pattern, parent):
            names.clear()
            yield Path(parent)
