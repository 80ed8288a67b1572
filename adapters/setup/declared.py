"""Reads manifests forgivingly. One that is malformed declares nothing, and its own tool will say why."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any, overload


def read_toml(text: str) -> dict[str, Any]:
    return _read(tomllib.loads, text)


def read_json(text: str) -> dict[str, Any]:
    return _read(json.loads, text)


def ini_lines(text: str, section: str, key: str) -> list[str]:
    """The lines of one value, without comments."""
    body = re.search(rf"^\[{re.escape(section)}\]\s*$(.*?)(?=^\[|\Z)", text, re.MULTILINE | re.DOTALL)
    value = body and re.search(rf"^{key} *[=:](.*(?:\n(?:[ \t#].*|\r?$))*)", body[1], re.MULTILINE)
    return [bare for line in value[1].splitlines() if (bare := line.partition("#")[0].strip())] if value else []


@overload
def dig(data: Any, kind: type[str], *keys: str) -> str: ...
@overload
def dig(data: Any, kind: type[list[Any]], *keys: str) -> list[Any]: ...
@overload
def dig(data: Any, kind: type[dict[str, Any]], *keys: str) -> dict[str, Any]: ...
def dig(data: Any, kind: type, *keys: str) -> Any:
    """The value under `keys` if it is of this kind, else an empty one."""
    for key in keys:
        data = dig(data, dict).get(key)
    return data if isinstance(data, kind) else kind()


def _read(parse: Callable[[str], Any], text: str) -> dict[str, Any]:
    try:
        return dig(parse(text), dict)
    except (ValueError, RecursionError):
        return {}
