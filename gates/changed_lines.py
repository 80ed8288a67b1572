"""Which lines a change adds, and how many it touches."""

import re

from ..adapters.git.history import ChangedFile
from .change import Change

_HUNK = re.compile(rb"^@@ -\d+(?:,(?P<removed>\d+))? \+(?P<start>\d+)(?:,(?P<added>\d+))? @@", re.MULTILINE)


async def added_lines(change: Change, file: ChangedFile) -> list[range]:
    """As the head numbers them. A file that only moved has none."""
    patch = await change.history.diff(change.base, change.head, *filter(None, (file.before, file.after)), context=0)
    return [range(int(hunk["start"]), int(hunk["start"]) + int(hunk["added"] or 1)) for hunk in _HUNK.finditer(patch)]


async def count_changed_lines(change: Change) -> int:
    patch = await change.history.diff(change.base, change.head, context=0)
    return sum(int(hunk["removed"] or 1) + int(hunk["added"] or 1) for hunk in _HUNK.finditer(patch))
