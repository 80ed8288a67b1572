"""Reads a YAML file into a frozen settings class.

A value is read as the type of its setting, never by YAML's own guess, which makes `off` false and `3.10` 3.1.
"""

import difflib
import math
import re
import types
import typing
from collections.abc import Callable, Iterator
from datetime import timedelta
from enum import Enum
from typing import Any, TypeVar

import attrs
import yaml

from ...domain.durations import parse_duration
from ...domain.failures import Trouble

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_MERGED_KEYS = 100_000

T = TypeVar("T")

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
_BARE_GLOB = re.compile(rb"(- +|: +|[\[,] *)(\*[.*/][^\s,\]']*)")
_MOST_WARNINGS = 5


class Sentence(str):
    """Prose, in which a comma or a colon means nothing to us."""


def bounded(default: T, least: float, most: float = math.inf) -> T:
    """A number setting with its allowed range."""
    return attrs.field(default=default, metadata={"range": (least, most)})


def parse(data: bytes, source: str) -> yaml.Node | None:
    if len(data) > MAX_BYTES:
        raise Trouble(f"{source} is larger than the limit of 1 MiB")
    try:
        return _compose(data, source)
    except yaml.YAMLError as error:
        said = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        # To YAML, the `*.key` that people type in a list is a broken alias.
        if "alias" in said and (quoted := _BARE_GLOB.sub(rb"\1'\2'", data)) != data:
            return parse(quoted, source)
        advice = "; indent with spaces, not tabs" if re.search(rb"(?m)^ *\t", data) else ""
        raise Trouble(f"{source} is not valid YAML: {said}{advice}") from error


def _compose(data: bytes, source: str) -> yaml.Node | None:
    # Composing recurses, so depth is checked first on the flat stream of events.
    depth = 0
    events: Iterator[yaml.Event] = yaml.parse(data, yaml.CSafeLoader)  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Trouble(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels")
    composed: Iterator[yaml.Node] = yaml.compose_all(data, yaml.CSafeLoader)  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
    documents = [document for document in composed if document.tag != _NULL]
    if len(documents) > 1:
        raise Trouble(f"{source} has settings on both sides of a `---` line; remove that line")
    return documents[0] if documents else None


def read_settings(kind: type[T], root: yaml.Node | None, source: str, warn: Callable[[str], None]) -> T:
    if root is None or root.tag == _NULL:
        return kind()
    reader = _Reader(source)
    settings = reader.section(kind, root, "")
    # Another tool's file can have dozens, and a likely typo must not be lost among them.
    unknown = sorted(reader.unknown, key=lambda entry: not entry[0])
    for _, _, warning in unknown[:_MOST_WARNINGS]:
        warn(warning)
    if rest := [key for _, key, _ in unknown[_MOST_WARNINGS:]]:
        warn(f"{source}: {len(rest)} more are not settings and are ignored: {', '.join(rest)}")
    return settings


@attrs.define
class _Reader:
    source: str
    unknown: list[tuple[bool, str, str]] = attrs.field(factory=list[tuple[bool, str, str]])
    """Whether each is close to a known name, its key, and its warning."""
    merged_keys: int = 0

    def section(self, kind: type[T], node: yaml.Node, prefix: str) -> T:
        fields = _fields(kind)
        values: dict[str, Any] = {}
        for name, child in self._entries(node, prefix).items():
            if name not in fields:
                self._unknown(prefix + name, child, kind, prefix)
            elif not _is_unset(child, fields[name]):
                values[name] = self._value(fields[name].type, child, prefix + name)
                if "range" in fields[name].metadata:
                    self._check_range(values[name], child, prefix + name, *fields[name].metadata["range"])
        for name, field in fields.items():
            if field.default is attrs.NOTHING and name not in values:
                raise Trouble(f"{self._at(node)}: {prefix}{name} is missing")
        return kind(**values)

    def _entries(self, node: yaml.Node, prefix: str, depth: int = 0) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self._wrong(node, prefix.rstrip(".") or "the file", "`name: value` lines")
        self.merged_keys += len(node.value)
        if depth > MAX_DEPTH or self.merged_keys > MAX_MERGED_KEYS:
            raise Trouble(f"{self._at(node)}: `<<` merges pass the limit of {MAX_DEPTH} levels or 100,000 keys")
        merged: dict[str, yaml.Node] = {}
        own: dict[str, yaml.Node] = {}
        for key, child in node.value:
            if key.tag == _MERGE:
                for parent in child.value if isinstance(child, yaml.SequenceNode) else [child]:
                    merged = self._entries(parent, prefix, depth + 1) | merged
                continue
            written = key.value if isinstance(key, yaml.ScalarNode) else "?"
            if written.startswith("\xa0"):
                raise Trouble(f"{self._at(key)}: this is indented with non-breaking spaces; type ordinary ones")
            name, dot, rest = written.strip().lower().replace("-", "_").partition(".")
            if dot:
                child = yaml.MappingNode("", [(yaml.ScalarNode("", rest), child)], child.start_mark)
            own[name] = self._joined(own[name], child, prefix + name) if name in own else child
        return merged | own

    def _joined(self, first: yaml.Node, second: yaml.Node, key: str) -> yaml.Node:
        """People append a second `llm:` section and expect both to count."""
        if isinstance(first, yaml.MappingNode) and isinstance(second, yaml.MappingNode):
            return yaml.MappingNode("", [*first.value, *second.value], first.start_mark)
        if first.tag == _NULL or (isinstance(first, yaml.ScalarNode) and first.value == second.value):
            return second
        raise Trouble(f"{self._at(second)}: {key} is set twice; keep one")

    def _value(self, kind: Any, node: yaml.Node, key: str) -> Any:
        if isinstance(kind, types.UnionType):
            return self._value(typing.get_args(kind)[0], node, key)
        if typing.get_origin(kind) is tuple:
            item_kind = typing.get_args(kind)[0]
            return tuple(self._value(item_kind, item, key) for item in _items(node, item_kind) if item.tag != _NULL)
        if kind is Sentence and isinstance(node, yaml.MappingNode):
            return Sentence(", ".join(": ".join(self._value(str, part, key) for part in pair) for pair in node.value))
        if attrs.has(kind):
            return self.section(kind, node, f"{key}.")
        read, allowed = _scalar_reader(kind)
        try:
            if isinstance(node, yaml.ScalarNode):
                return read(node.value.strip())
        except (KeyError, ValueError):
            pass
        raise self._wrong(node, key, allowed)

    def _check_range(
        self, value: float | tuple[float, ...], node: yaml.Node, key: str, least: float, most: float
    ) -> None:
        if not all(least <= each <= most for each in (value if isinstance(value, tuple) else (value,))):
            raise self._wrong(node, key, f"{least:g} or more" if most == math.inf else f"{least:g} to {most:g}")

    def _unknown(self, key: str, node: yaml.Node, kind: type, prefix: str) -> None:
        known = {name.rpartition(".")[2]: prefix + name for name in reversed(list(setting_names(kind)))}
        name = key.removeprefix(prefix)[:100]
        [nearest] = difflib.get_close_matches(name, known, n=1, cutoff=0)
        warning = f"{self._at(node)}: {key} is not a setting and is ignored; the nearest is {known[nearest]}"
        self.unknown.append((bool(difflib.get_close_matches(name, [nearest], cutoff=0.8)), key, warning))

    def _wrong(self, node: yaml.Node, key: str, allowed: str) -> Trouble:
        nested = "a list" if isinstance(node, yaml.SequenceNode) else "a section"
        shown = repr(node.value[:80]) if isinstance(node, yaml.ScalarNode) else nested
        return Trouble(f"{self._at(node)}: {key} is {shown}; it takes {allowed}")

    def _at(self, node: yaml.Node) -> str:
        return f"{self.source}, line {node.start_mark.line + 1}"


def _is_unset(node: yaml.Node, field: "attrs.Attribute[Any]") -> bool:
    says_none = isinstance(node, yaml.ScalarNode) and node.value.strip().lower() in ("", "none")
    return node.tag == _NULL or (says_none and field.default in (None, ()))


def _items(node: yaml.Node, kind: type) -> list[yaml.Node]:
    """A list may also be typed as `a, b`, with no brackets."""
    if isinstance(node, yaml.ScalarNode) and kind is not Sentence:
        return [yaml.ScalarNode("", part, node.start_mark) for part in node.value.split(",") if part.strip()]
    return node.value if isinstance(node, yaml.SequenceNode) else [node]


def _fields(kind: Any) -> "dict[str, attrs.Attribute[Any]]":
    return attrs.fields_dict(kind)


def setting_names(kind: type) -> Iterator[str]:
    """The dotted name of every section and setting."""
    for field in _fields(kind).values():
        yield field.name
        if field.type and attrs.has(field.type):
            yield from (f"{field.name}.{name}" for name in setting_names(field.type))


def _scalar_reader(kind: Any) -> tuple[Callable[[str], object], str]:
    """How to read a value of this type, and how to describe one."""
    if issubclass(kind, Enum):
        return lambda text: kind(text.lower().replace("-", "_")), " or ".join(member.value for member in kind)
    readers: dict[type, tuple[Callable[[str], object], str]] = {
        str: (str, "text"),
        Sentence: (Sentence, "text"),
        bool: (lambda text: _TRUTH[text.lower()], "true or false"),
        int: (_whole_number, "a whole number"),
        float: (_number, "a number, such as 2.5"),
        timedelta: (parse_duration, "a duration, such as 90s, 30m, 48h or 2d"),
    }
    return readers[kind]


def _number(text: str) -> float:
    grouped = re.fullmatch(r"\$?[1-9]\d{0,2}(,\d{3}){2,}", text)
    number = float((text.replace(",", "") if grouped else text).removeprefix("$"))
    if not math.isfinite(number):
        raise ValueError(text)
    return number


def _whole_number(text: str) -> int:
    # Unlike a price's, a whole number's comma cannot be a decimal point.
    number = _number(text.replace(",", "") if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) else text)
    if not number.is_integer():
        raise ValueError(text)
    return int(number)
