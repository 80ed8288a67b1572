"""Changes one setting or one secret, and leaves the rest of the user's file as they wrote it."""

import io
import re
from pathlib import Path

import yaml
from dotenv.parser import parse_stream

from ...domain.failures import Trouble
from ..files import write_private
from ..home import Home
from .loading import load_settings, settings_by_name
from .reader import parse, read_settings
from .settings import Settings

HEADING = "# Only what differs from the defaults; `nh config show` lists them. Keys and tokens go in .env.\n"


def is_written(home: Home, key: str) -> bool:
    """Whether `config.yaml` itself gives the setting a value."""
    found = _node_at(_compose(_text_of(home.config, HEADING)), key)
    return found is not None and not found.tag.endswith(":null")


def write_setting(home: Home, key: str, value: str) -> None:
    """`key` is a section and a name."""
    before = settings_by_name(load_settings(home, lambda _: None))
    text = _with_setting(
        _text_of(home.config, HEADING), key, yaml.safe_dump([value], default_flow_style=True, width=9999)[1:-2]
    )
    try:
        after = settings_by_name(read_settings(Settings, parse(text.encode(), "it"), "it", lambda _: None))
    except Trouble:
        after = {}
    if any(after.get(name) != old for name, old in {**before, key: value}.items() if "." in name):
        raise Trouble(f"{key} cannot be changed in {home.config} as that is laid out; set it with `nh config edit`")
    home.create()
    write_private(home.config.resolve(), text)


def write_secret(home: Home, name: str, value: str) -> None:
    if not re.fullmatch(r"[!-~]+", value) or re.search(r"['\"\\]", value):
        raise Trouble(f"that is empty, or holds a space or another character that no key has; paste {name} again")
    home.create()
    text = _text_of(home.env, "")
    others = (line for line in parse_stream(io.StringIO(text)) if (line.key or "").upper() != name)
    kept = "".join(line.original.string for line in others).rstrip("\n")
    write_private(home.env.resolve(), f"{kept}\n{name}='{value}'\n".lstrip("\n"))


def _text_of(path: Path, when_missing: str) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig") if path.exists() else when_missing
    except UnicodeDecodeError as error:
        raise Trouble(f"{path} is not in UTF-8, so nh cannot change it; save it as UTF-8") from error


def _compose(text: str) -> yaml.Node | None:
    # Unlike the C loader's, these nodes know their place in the text.
    return yaml.compose(text, yaml.SafeLoader)  # pyright: ignore[reportUnknownMemberType]


def _node_at(node: yaml.Node | None, key: str) -> yaml.Node | None:
    """Names are matched as loosely as the reader matches them."""
    for name, child in node.value if isinstance(node, yaml.MappingNode) else ():
        written = str(name.value).strip().lower().replace("-", "_")
        if written == key:
            return child
        if key.startswith(f"{written}.") and (found := _node_at(child, key.removeprefix(f"{written}."))):
            return found
    return None


def _with_setting(text: str, key: str, value: str) -> str:
    root = _compose(text)
    section, _, name = key.partition(".")
    if old := _node_at(root, key):
        start, end = old.start_mark.index, old.end_mark.index
        return f"{text[:start]}{' ' * (start == end)}{value}{text[end:]}"
    parent = _node_at(root, section)
    if isinstance(parent, yaml.MappingNode) and parent.value:
        return _with_entry(text, parent, f"{name}: {value}")
    if isinstance(root, yaml.MappingNode) and root.flow_style:
        return _with_entry(text, root, f"{section}: {{{name}: {value}}}")
    return f"{text.rstrip()}\n{section}:\n  {name}: {value}\n".lstrip("\n")


def _with_entry(text: str, mapping: yaml.MappingNode, entry: str) -> str:
    if mapping.flow_style:
        at, added = mapping.start_mark.index + 1, f"{entry}, "
    else:
        first = mapping.value[0][0].start_mark
        at, added = first.index, f"{entry}\n{' ' * first.column}"
    return text[:at] + added + text[at:]
