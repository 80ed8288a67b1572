"""Loads `config.yaml`, and refuses one that holds a secret."""

import json
import re
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum
from urllib.parse import urlsplit

import attrs
import yaml

from ...domain.durations import show_duration
from ...domain.failures import Trouble
from ...domain.spend import Cap, micros
from ...domain.task import Policy
from ..home import Home
from ..redaction import Redactor
from .reader import MAX_BYTES, parse, read_settings
from .settings import ReproMode, Settings

_SECRET_NAME = re.compile(r"(^|[_.-])(api_?key|token|secret|password)$", re.IGNORECASE)
_NO_SECRET = ("", "~", "null", "true", "false")


def load_settings(home: Home, warn: Callable[[str], None]) -> Settings:
    if not home.config.exists():
        return Settings()
    with home.config.open("rb") as file:
        root = parse(file.read(MAX_BYTES + 1), str(home.config))
    if secret := _secret_in(root, set()):
        raise Trouble(
            f"{home.config}, line {secret.start_mark.line + 1}: this looks like a key or token; move it to {home.env}"
        )
    settings = read_settings(Settings, root, str(home.config), warn)
    for key, url in settings_by_name(settings).items():
        if key.endswith(("base_url", "api_url")) and url and not is_web_address(str(url)):
            raise Trouble(f"{home.config}: {key} is {url!r}; it takes a URL that starts with http:// or https://")
    for registry in settings.sandbox.registries:
        if not is_web_address(registry.url) or "@" in urlsplit(registry.url).netloc:
            raise Trouble(f"{home.config}: each url in sandbox.registries takes http:// or https://, and no login")
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", registry.login):
            raise Trouble(f"{home.config}: each login in sandbox.registries takes a NAME_IN_CAPITALS from {home.env}")
    return settings


def settings_by_name(settings: Settings) -> dict[str, object]:
    """Each section and setting, in the form that the file takes. The empty name gives all of them."""

    def plain(_: object, __: object, value: object) -> object:
        if isinstance(value, timedelta):
            return show_duration(value.total_seconds())
        return str(value) if isinstance(value, StrEnum) else value

    tree: dict[str, dict[str, object]] = json.loads(json.dumps(attrs.asdict(settings, value_serializer=plain)))
    return {"": tree, **tree, **{f"{section}.{key}": value for section in tree for key, value in tree[section].items()}}


def policy_of(settings: Settings) -> Policy:
    bounds, blockers = settings.bounds, settings.blockers
    return Policy(
        cap=Cap(micros(bounds.max_usd_per_task), bounds.lifetime_tokens),
        daily_cap_micros=micros(bounds.max_usd_per_day),
        max_attempts=bounds.max_attempts,
        lifetime_attempts=bounds.lifetime_attempts,
        max_turns=bounds.max_turns_per_attempt,
        planning=settings.planning.enabled,
        proof_required=settings.repro_gate.mode is ReproMode.REQUIRED,
        max_park_s=blockers.max_park_duration.total_seconds(),
        max_retry_s=blockers.max_retry_duration.total_seconds(),
        remind_after_s=blockers.remind_after.total_seconds(),
        least_confidence=blockers.escalate_on_low_confidence_below,
    )


def _secret_in(node: yaml.Node | None, seen: set[int]) -> yaml.Node | None:
    # Aliases let a small file name one node countless times.
    if node is None or id(node) in seen:
        return None
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode):
        return node if Redactor().for_publishing(node.value) != node.value else None
    children: list[yaml.Node] = node.value
    if isinstance(node, yaml.MappingNode):
        for key, child in node.value:
            named_so = isinstance(key, yaml.ScalarNode) and _SECRET_NAME.search(key.value)
            if named_so and isinstance(child, yaml.ScalarNode) and child.value.lower() not in _NO_SECRET:
                return child
        children = [child for _, child in node.value]
    return next(filter(None, (_secret_in(child, seen) for child in children)), None)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
