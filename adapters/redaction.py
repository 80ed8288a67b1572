"""Keeps the secrets that we hold out of prompts, logs and pull requests."""

import re
from collections.abc import Iterable

MASK = "[redacted]"
SHORTEST_SECRET = 8
"""Masking shorter values, such as `true` or a port, would garble ordinary text."""

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@'\"]{1,1024}@")


def without_url_credentials(text: str) -> str:
    return _URL_CREDENTIALS.sub("", text)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        # Longest first, so that a secret which contains another is masked whole.
        self.secrets = tuple(sorted({s for s in secrets if len(s) >= SHORTEST_SECRET}, key=len, reverse=True))

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def including(self, secrets: Iterable[str]) -> "Redactor":
        return Redactor((*self.secrets, *secrets))
