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
_NOT_A_SECRET_NAME = re.compile(r"_(FILE|PATH|DIR|ID|NAME|USER|EMAIL)$|^GIT_CONFIG_")


@frozen
class Credentials:
    home: Home
    environment: dict[str, str] = field(factory=lambda: dict(os.environ), repr=False)

    def get(self, *names: str) -> str | None:
        """The first of these that is set."""
        stored = self._stored()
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
        return {**dict.fromkeys(inherited, "the environment"), **dict.fromkeys(self._stored(), ".env")}

    def redactor(self) -> Redactor:
        inherited = (entry for entry in self.environment.items() if _SECRET_NAME.search(entry[0]))
        held = (value for name, value in (*self._stored().items(), *inherited) if not _NOT_A_SECRET_NAME.search(name))
        token = self.home.token.read_text().strip() if self.home.token.exists() else ""
        return Redactor((*held, token))

    def _stored(self) -> dict[str, str]:
        path = self.home.env
        if not path.exists():
            return {}
        if path.stat().st_size > MAX_BYTES:
            raise Trouble(f"{path} is larger than the limit of 1 MiB")
        stored: dict[str, str] = {}
        for binding in parse_stream(io.StringIO(path.read_text(encoding="utf-8-sig", errors="replace"))):
            if binding.error or (binding.key and (binding.value is None or not binding.key.isprintable())):
                raise Trouble(f"{path}, line {binding.original.line}: expected NAME=value, in UTF-8")
            if binding.key and binding.value:
                stored[binding.key.upper()] = binding.value.strip()
        return stored
