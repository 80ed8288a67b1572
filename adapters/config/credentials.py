"""Secrets, from `.env` or else the environment. The file is read at each use, so a new key needs no restart."""

import io
import os
import re

from attrs import field, frozen
from dotenv.parser import parse_stream

from ...domain.failures import Trouble
from ..home import Home
from ..redaction import Redactor
from .reader import MAX_BYTES

_SECRET_NAME = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)(_|$)|WEBHOOK")
_SHORTEST_INHERITED = 16
"""A shell often holds the likes of POSTGRES_PASSWORD=postgres. No sandbox sees it, and masking it would garble code."""
_NOT_A_SECRET_NAME = re.compile(r"_(FILE|PATH|DIR|ID|NAME|USER|EMAIL)$|^GIT_CONFIG_")


@frozen
class Credentials:
    home: Home
    environment: dict[str, str] = field(factory=lambda: dict(os.environ), repr=False)

    def get(self, *names: str) -> str | None:
        """The first of these that is set."""
        stored, fault = self._read()
        if fault and not stored.keys() & set(names):
            raise Trouble(fault)
        for source in (stored, self.environment):
            for name in names:
                if value := source.get(name, "").strip():
                    if not (value.isascii() and value.isprintable()):
                        raise Trouble(f"{name} holds a character that no key has; paste it into {self.home.env} again")
                    return value
        return None

    def sources(self) -> dict[str, str]:
        """Where each name that has a value gets it from."""
        inherited = (name for name, value in self.environment.items() if value.strip())
        return {**dict.fromkeys(inherited, "the environment"), **dict.fromkeys(self._read()[0], ".env")}

    def redactor(self) -> Redactor:
        """Never fails, since stopping a task must not wait on a typo in the file."""
        inherited = {
            name: value
            for name, value in self.environment.items()
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_INHERITED and not os.path.lexists(value)
        }
        held = (
            value
            for name, value in (*self._read()[0].items(), *inherited.items())
            if not _NOT_A_SECRET_NAME.search(name)
        )
        token = self.home.token.read_text().strip() if self.home.token.exists() else ""
        return Redactor((*held, token))

    def _read(self) -> tuple[dict[str, str], str | None]:
        """What `.env` holds, and what is wrong with the rest of it."""
        path = self.home.env
        if not path.is_file():
            return {}, None
        if path.stat().st_size > MAX_BYTES:
            return {}, f"{path} is larger than the limit of 1 MiB"
        stored: dict[str, str] = {}
        fault = None
        for binding in parse_stream(io.StringIO(path.read_text(encoding="utf-8-sig", errors="replace"))):
            if binding.error or (binding.key and not re.fullmatch(r"[\w.]{1,80}", binding.key, re.ASCII)):
                fault = fault or f"{path}, line {binding.original.line}: expected NAME=value, in UTF-8"
            elif binding.key and binding.value:
                stored[binding.key.upper()] = binding.value.strip()
        return stored, fault
