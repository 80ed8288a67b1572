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


def bounded(default: T, least: float, most: float = math.inf) -> T:
    """A number setting with its allowed range."""
    return attrs.field(default=default, metadata={"range": (least, most)})


def parse(data: bytes, source: str) -> yaml.Node | None:
    if len(data) > MAX_BYTES:
        raise Trouble(f"{source} is larger than the limit of 1 MiB")
    try:
        # Composing recurses, so depth is checked first on the flat stream of events.
        depth = 0
        events: Iterator[yaml.Event] = yaml.parse(data, yaml.CSafeLoader)  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
        for event in events:
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise Trouble(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels")
        return yaml.compose(data, yaml.CSafeLoader)  # pyright: ignore[reportUnknownMemberType]
    except yaml.YAMLError as error:
        said = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise Trouble(f"{source} is not valid YAML: {said}") from error


def read_settings(kind: type[T], root: yaml.Node | None, source: str, warn: Callable[[str], None]) -> T:
    if root is None or root.tag == _NULL:
        return kind()
    return _Reader(source, warn).section(kind, root, "")


@attrs.define
class _Reader:
    source: str
    warn: Callable[[str], None]
    merged_keys: int = 0

    def section(self, kind: type[T], node: yaml.Node, prefix: str) -> T:
        fields = _fields(kind)
        values: dict[str, Any] = {}
        for name, child in self._entries(node, prefix).items():
            if name not in fields:
                self._unknown(prefix + name, child, kind, prefix)
            elif child.tag != _NULL:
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
            items: list[yaml.Node] = node.value if isinstance(node, yaml.SequenceNode) else [node]
            return tuple(self._value(typing.get_args(kind)[0], item, key) for item in items if item.tag != _NULL)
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
        nearest = difflib.get_close_matches(key.removeprefix(prefix)[:100], known, n=1, cutoff=0)
        self.warn(f"{self._at(node)}: {key} is not a setting and is ignored; the nearest is {known[nearest[0]]}")

    def _wrong(self, node: yaml.Node, key: str, allowed: str) -> Trouble:
        nested = "a list" if isinstance(node, yaml.SequenceNode) else "a section"
        shown = repr(node.value[:80]) if isinstance(node, yaml.ScalarNode) else nested
        return Trouble(f"{self._at(node)}: {key} is {shown}; it takes {allowed}")

    def _at(self, node: yaml.Node) -> str:
        return f"{self.source}, line {node.start_mark.line + 1}"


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
    number = _number(text)
    if not number.is_integer():
        raise ValueError(text)
    return int(number)
