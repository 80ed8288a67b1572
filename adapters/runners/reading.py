"""Turns whatever a runner left behind into results that are safe to store and to show."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import ParseError

from attrs import evolve

from .results import Result, excerpt
from .runner import NoReport, Reader, Remains

KEPT_CHARACTERS = 16_000
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# An object that is printed into a test's id has another address in every run.
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)")
# What a report of the wrong shape raises in a reader.
_MALFORMED = (NoReport, OSError, ParseError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def read_report(read: Reader, remains: Remains) -> tuple[Result, ...] | None:
    """None unless there is a report, and all of it can be read."""
    try:
        return tuple(_tidy(result, remains) for result in read(remains))
    except _MALFORMED:
        return None


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def numbered(results: Iterable[Result]) -> Iterator[Result]:
    """Tests may share a title, and one that is red must not hide another."""
    seen: Counter[str] = Counter()
    for result in results:
        seen[result.id] += 1
        yield result if seen[result.id] == 1 else evolve(result, id=f"{result.id} #{seen[result.id]}")


def _tidy(result: Result, remains: Remains) -> Result:
    def tidy(text: str, limit: int = KEPT_CHARACTERS) -> str:
        # JSON can spell half a surrogate pair, which could be neither stored nor shown.
        plain = without_colour(excerpt(text, limit)).encode(errors="replace").decode()
        return remains.relative(plain).strip()

    return Result(
        id=_ADDRESS.sub("", tidy(result.id)),
        status=result.status,
        name=tidy(result.name),
        place=tidy(result.place),
        reason=tidy(result.reason, 2_000) if result.red else "",
        output=tidy(result.output) if result.red else "",
    )
