"""Durations as people write them: `90s`, `30m`, `1h30m`, `2 days`. A bare number is seconds."""

import re
from datetime import timedelta

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_PART = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?")
_LONGEST_S = 3_650 * _UNITS["d"]


def parse_duration(text: str) -> timedelta:
    """Raises ValueError for anything but a duration above zero and within ten years."""
    spelled = text.strip().lower()
    spelled += "s" if spelled.replace(".", "", 1).isdigit() else ""
    seconds = sum(float(amount) * _UNITS[unit[0]] for amount, unit in _PART.findall(spelled))
    if _PART.sub("", spelled) or not 0 < seconds <= _LONGEST_S:
        raise ValueError(f"{text!r} is not a duration")
    return timedelta(seconds=seconds)


def show_duration(seconds: float) -> str:
    parts: list[str] = []
    left = round(seconds)
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
