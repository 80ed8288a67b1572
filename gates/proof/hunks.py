"""The separate edits that a change makes to its source, each with the file as it would be without that one."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, zip_longest

import pygit2
from attrs import frozen

from ...adapters.runners.suite import Version
from ..suite.edits import Edits, Source
from ..suite.lines import bare_lines, lines_of

# Dependencies are installed before a hunk is reverted, so reverting these would show nothing.
_DEPENDENCIES = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|go\.sum|[^/]*[.-]lock(\.json|\.yaml)?)$"
)


@frozen(kw_only=True)
class Hunk:
    path: str
    line: int | None
    patch: str
    reverted: Callable[[], Version]
    """Made on demand, as a generated file can have thousands of hunks."""


def hunks_of(edits: Edits) -> list[Hunk]:
    """The files take turns, so that a large one cannot use up the time of the others."""
    sources = (source for source in edits.sources if not _DEPENDENCIES.search(source.file.path))
    by_file = (_hunks(source, edits.change.base, edits.change.head) for source in sources)
    return list(filter(None, chain.from_iterable(zip_longest(*by_file))))


def _hunks(source: Source, base: str, head: str) -> Iterator[Hunk]:
    path, before, after = source.file.path, source.before.code, source.after.code
    if not (source.file.before and source.file.after) or b"\0" in before + after:
        yield Hunk(path=path, line=None, patch="", reverted=partial(Version, head, donor=base, taken=(path,)))
        return
    old, new = lines_of(before), lines_of(after)
    old_code, new_code = bare_lines(path, before), bare_lines(path, after)

    def without(removed: slice, added: slice) -> Version:
        content = b"".join([*new[: added.start], *old[removed], *new[added.stop :], source.after.tests])
        return Version(head, rewritten={path: content})

    for hunk in pygit2.Patch.create_from(before, after, context_lines=0).hunks:
        removed, added = _span(hunk.old_start, hunk.old_lines), _span(hunk.new_start, hunk.new_lines)
        if list(filter(None, old_code[removed])) != list(filter(None, new_code[added])):
            patch = b"".join([*(b"-" + line for line in old[removed]), *(b"+" + line for line in new[added])])
            yield Hunk(
                path=path,
                line=max(hunk.new_start, 1),
                patch=patch.decode(errors="replace"),
                reverted=partial(without, removed, added),
            )


def _span(start: int, count: int) -> slice:
    # Git counts from one, and numbers a side with no lines by the line before it.
    first = start - bool(count)
    return slice(first, first + count)
