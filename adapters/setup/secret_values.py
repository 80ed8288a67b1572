"""Finds the secrets in a file of settings: by the name that a value stands under, or by its looking like a token."""

import contextlib
import html
import json
import re
from collections.abc import Iterator

from ..redaction import find_tokens

_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,99})"
_QUOTED = r""""(?P<double>(?:[^"\\\n]|\\.){0,4096})"|'(?P<single>[^'\n]{0,4096})'"""
# The value is only looked ahead at, since it may hold further settings. A longer one is found as a token.
_SETTING = re.compile(rf"""{_NAME}["']?\]?[ \t]*(?:=>|[=:])(?=\s*(?:{_QUOTED})|[ \t]*(?P<bare>[^\s"'\[].{{0,255}}))""")
_NAME_THEN_VALUE = re.compile(
    rf"""(?:\b(?:key|name)[ \t]*[=:][ \t]*["']?|\bdefine\([ \t]*["']){_NAME}["']?"""
    r"""(?:\s+value[ \t]*[=:]|[ \t]*,(?=\s*["']))"""
    rf"""[ \t]*(?:{_QUOTED}|(?P<bare>\S+))"""
)
"""As in .NET's `<add key="…" value="…"/>`, a container's `env`, and PHP's `define`."""
_ELEMENT = re.compile(rf"<(?:\w+:)?{_NAME}(?:\s[^<>]*)?>\s*+(?:<!\[CDATA\[(?P<data>.*?)\]\]>|(?P<text>[^<]+)</)")
_BLOCK = re.compile(
    rf"""^(?P<indent> *+)(?P<item>- )?["']?{_NAME}["']?: *[|>][-+\d]*(?: +#.*)? *\n"""
    r"(?P<lines>(?:(?P=indent)(?(item)  ) .*\n?|\n)+)",
    re.MULTILINE,
)
_END_OF_FIELD = re.compile(r"[;,&}]|\s+[\w.-]+=")
_NETRC_ENTRY = re.compile(r"^[ \t]*(machine|default)\s", re.MULTILINE)
_NETRC_PASSWORD = re.compile(r'(?<!\S)password\s+(?:"([^"\n]*)"|(\S+))')
_PGPASS_PASSWORD = re.compile(r"^(?:[^\s:=#\\]|\\.)+:(?:\d+|\*):[^\s:]+:[^\s:]+:(.+)", re.MULTILINE)
_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/@]+)@")

_SECRET_NAME = re.compile(
    r"key(?!board|word|cloak|space)|token(?!izer)|secret|(?<!by)(?<!com)pass(?!enger|ive)|pwd|(?<![a-z])(pw|psk|pin)$"
    r"|credential|auth(?!or(?!i[sz]ation))|salt|private",
    re.IGNORECASE,
)
_ABOUT_A_SECRET = re.compile(
    r"(ur[li]|path|file|dir|host|domain|region|user|name|email|type|method|mode|provider|backend|algorithm)$",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"\$\{\w+\}?|\{.*:.*")
_WORD = re.compile(r"[\w+/.~-]+=*")
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_VOWEL = re.compile(r"[aeiouy]", re.IGNORECASE)
_LONG_HEX = re.compile(r"[\da-f]{20}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_TIME = re.compile(r"\d{8}T\d{4,6}Z?")


def secret_values(text: str) -> Iterator[str]:
    """Each as the file spells it, and as a program that read the file would print it."""
    text = text.replace("\r\n", "\n")
    for name, value in set(_settings(text)):
        is_named = _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name)
        if (is_named and not _REFERENCE.fullmatch(value)) or (" " not in value and _is_token_like(value)):
            yield value
    if _NETRC_ENTRY.search(text):
        yield from (quoted or bare for quoted, bare in _NETRC_PASSWORD.findall(text))
    for password in _PGPASS_PASSWORD.findall(text):
        yield from (password, re.sub(r"\\(.)", r"\1", password))
    yield from _URL_PASSWORD.findall(text)
    yield from filter(_is_token_like, _WORD.findall(text))
    yield from (token for _, token in find_tokens(text) if "\n" not in token)


def _settings(text: str) -> Iterator[tuple[str, str]]:
    pairs = [*_NAME_THEN_VALUE.finditer(text)]
    labels = {pair["name"] for pair in pairs}
    for match in (*pairs, *_SETTING.finditer(text)):
        yield from ((match["name"], value.strip()) for value in _readings(match) if value not in labels)
    for match in _ELEMENT.finditer(text):
        lines = (match["data"] or match["text"] or "").splitlines()
        yield from ((match["name"], value.strip()) for line in lines for value in (line, html.unescape(line)))
    for match in _BLOCK.finditer(text):
        yield from ((match["name"], line.strip()) for line in match["lines"].splitlines())


def _readings(setting: re.Match[str]) -> Iterator[str]:
    """A bare value ends with its line in some formats, and at the next field in others."""
    if setting["double"]:
        yield setting["double"]
        with contextlib.suppress(ValueError):
            # One that cannot be printed could not be searched for either.
            yield from filter(str.isprintable, json.loads(f'"{setting["double"]}"').splitlines())
    elif setting["bare"]:
        line = setting["bare"].partition(" #")[0]
        yield from (line, _END_OF_FIELD.split(line, maxsplit=1)[0])
    elif setting["single"]:
        yield setting["single"]


def _is_token_like(value: str) -> bool:
    return bool(_LONG_HEX.search(value)) or any(map(_looks_random, _RUN.findall(_TIME.sub("", value))))


def _looks_random(run: str) -> bool:
    """What people write falls into words, as `MyApp2Test` does. What is random falls into many short parts."""
    parts = _PART.findall(run)
    if all(part.isdigit() or (len(part) > 1 and _VOWEL.search(part)) for part in parts):
        return False
    return len(parts) >= 4 and len(run) / len(parts) < (4 if len(run) >= 20 else 3)
