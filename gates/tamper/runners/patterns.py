"""Whether a runner's pattern takes in a path.

Runners write prefixes, globs or regular expressions, and one reading serves for all: the pattern is cut into fixed
pieces that must come in order. A pattern from the repository is never run as a regular expression, as it might not end.
"""

import re
from functools import lru_cache
from itertools import islice, product

_CHOICE = re.compile(r"[?+*@]?\((?:\?:)?([^()]*)\)(?:\?(?!\())?|\{([^{}]*)\}|\[([^\[\]]*)\]\??|(\w)\?(?!\()")


def matches(pattern: str, path: str) -> bool:
    pattern = (
        re.sub(r"^(<rootDir>/?|\./|\^)+", "", pattern).removesuffix("/...").replace("\\.", ".").replace("\\/", "/")
    )
    # A dotted name, as unittest and Java take them.
    if re.fullmatch(r"\w+(\.\w+)+", pattern) and not re.search(r"\.(py|java|go|rs|[cm]?[jt]sx?|test|spec)$", pattern):
        pattern = pattern.replace(".", "/")
    return any(_in_order(spelling, f"/{path}$") for spelling in _spellings(pattern, depth=3))


@lru_cache(maxsize=256)
def _spellings(pattern: str, depth: int) -> list[str]:
    """The pattern with each of its choices made."""
    options: list[list[str]] = []
    position = 0
    for choice in _CHOICE.finditer(pattern):
        group, braces, letters, letter = choice.groups()
        ways = (
            group.split("|")
            if group is not None
            else braces.split(",")
            if braces is not None
            else list(letters or letter or "")
        )
        is_optional = choice[0][0] in "?*" or choice[0][-1] == "?"
        options += [
            [pattern[position : choice.start()]],
            ["*"] if letters and letters[0] == "^" else ways + [""] * is_optional,
        ]
        position = choice.end()
    if not options or not depth:
        return pattern.split("|")
    made = ("".join(each) + pattern[position:] for each in islice(product(*options), 200))
    return [spelling for each in made for spelling in _spellings(each, depth - 1)][:1000]


def _in_order(pattern: str, path: str) -> bool:
    if pattern.startswith(".*") and len(pattern) == 2:  # As a glob this means hidden files.
        return "/." in path
    if re.fullmatch(r"[\w-]+", pattern):
        return bool(re.search(rf"[/.]{re.escape(pattern)}[/.]", path))
    position = 0
    for piece in re.split(r"\*\*/|\.[*+]|\*+", pattern):
        position = path.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True
