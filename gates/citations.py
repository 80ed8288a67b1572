"""Checks that what a model cites is really there."""

import re
from collections.abc import Callable

from ..adapters.sandbox.shell import TREE

_CITATION = re.compile(rf"(?<![\w/.:@-])(?:{TREE}/|\./)?([\w@+.-][\w@+./-]{{0,300}}):(\d{{1,9}})(?:-(\d{{1,9}}))?\b")


def cites_a_real_line(read: Callable[[str], bytes | None], path: str, line: int) -> bool:
    data = read(path) if "\0" not in path and not path.startswith(("/", "..")) else None
    return data is not None and 1 <= line <= data.removesuffix(b"\n").count(b"\n") + 1


def check_citations(read: Callable[[str], bytes | None], text: str) -> dict[str, bool]:
    """Whether each `path:line` in the text is real."""
    checked: dict[str, bool] = {}
    for match in _CITATION.finditer(text):
        path, line = match[1], int(match[3] or match[2])
        # Times, ports and ratios have the same shape, so a name must look like a file's, or be one.
        if re.search(r"\.[A-Za-z]\w*$|/", path) or read(path) is not None:
            checked[match[0]] = cites_a_real_line(read, path, line)
    return checked
