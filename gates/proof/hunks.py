"""The separate edits that a change makes to its source, each with the file as it would be without that one."""

import posixpath
import re
from collections.abc import Iterator, Sequence

import pygit2
from attrs import frozen

from ...adapters.runners.suite import Version
from ..suite.edits import Edits, Source

# Dependencies are installed before a hunk is reverted, so reverting these would show nothing.
_DEPENDENCIES = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|go\.sum|[^/]*[.-]lock(\.json|\.yaml)?)$"
)
_HASH_COMMENTS = (".py", ".pyi", ".sh", ".rb", ".toml", ".yml", ".yaml", ".cfg")
_SLASH_COMMENTS = (b"//", b"/*", b"*/", b"* ")


@frozen(kw_only=True)
class Hunk:
    path: str
    line: int | None
    patch: str
    reverted: Version


def hunks_of(edits: Edits) -> list[Hunk]:
    sources = (source for source in edits.sources if not _DEPENDENCIES.search(source.file.path))
    return [hunk for source in sources for hunk in _hunks(source, edits.change.base, edits.change.head)]


def _hunks(source: Source, base: str, head: str) -> Iterator[Hunk]:
    path, before, after = source.file.path, source.before.code, source.after.code
    if not (source.file.before and source.file.after) or b"\0" in before + after:
        yield Hunk(path=path, line=None, patch="", reverted=Version(head, donor=base, taken=(path,)))
        return
    old, new = _lines(before), _lines(after)
    for hunk in pygit2.Patch.create_from(before, after, context_lines=0).hunks:
        # A side with no lines is numbered by the line before it.
        old_start, new_start = hunk.old_start - bool(hunk.old_lines), hunk.new_start - bool(hunk.new_lines)
        removed, added = old[old_start : old_start + hunk.old_lines], new[new_start : new_start + hunk.new_lines]
        if _code(removed, path) != _code(added, path):
            content = b"".join([*new[:new_start], *removed, *new[new_start + len(added) :], source.after.tests])
            patch = b"".join([*(b"-" + line for line in removed), *(b"+" + line for line in added)])
            yield Hunk(
                path=path,
                line=max(hunk.new_start, 1),
                patch=patch.decode(errors="replace"),
                reverted=Version(head, rewritten={path: content}),
            )


def _lines(content: bytes) -> list[bytes]:
    """As git counts them: only a line feed ends one."""
    *whole, last = content.split(b"\n")
    return [*(line + b"\n" for line in whole), *filter(None, [last])]


def _code(lines: Sequence[bytes], path: str) -> list[bytes]:
    """Without the blank lines and comments, which no test could notice."""
    comments = (b"#",) if posixpath.splitext(path)[1] in _HASH_COMMENTS else _SLASH_COMMENTS
    return [
        line.rstrip() for line in lines if line.strip() not in (b"", b"*") and not line.lstrip().startswith(comments)
    ]
