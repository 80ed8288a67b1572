"""Keeps the secrets that we hold out of prompts, logs and pull requests."""

import re
from collections.abc import Iterable, Iterator

MASK = "[redacted]"
SHORTEST_SECRET = 8
"""Masking shorter values, such as `true` or a port, would garble ordinary text."""

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@'\"]{1,1024}@")

# Each shape demands a token's full length, so that prose such as `ghp_...` or `sk-ant-your-key` is left alone.
_TOKEN_SHAPES = {
    "an Anthropic key": r"sk-ant-[a-z]{3,8}\d\d-[\w-]{32,}",
    "an OpenAI key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48}\b)",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "a Slack token": r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{20,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/\w{24}",
    "a Linear key": r"lin_api_[A-Za-z0-9]{32,}",
    "an Atlassian token": r"ATATT3[\w=-]{40,}",
    "an AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
    "a Google API key": r"AIza[\w-]{35}(?![\w-])",
    "a Stripe live key": r"[rs]k_live_[A-Za-z0-9]{24,}",
    "an npm token": r"npm_[A-Za-z0-9]{36}\b",
    "a PyPI token": r"pypi-AgE[\w-]{50,}",
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s\"'+,]|\\[rn]){0,40}"
    r"(?:Proc-Type:[^\n]{0,99}\s{1,9}DEK-Info:[^\n]{0,99}\s{1,9})?[A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s\\]*",
}
_PLACEHOLDER = re.compile(r"EXAMPLE|(?i:x{12})|0{16}")
# The end of an escape, as in `\n` or `%3D`, is no word.
_INSIDE_A_WORD = re.compile(r"[A-Za-z0-9](?<!\\.)(?<!%..)\Z")


def find_tokens(text: str) -> Iterator[tuple[str, str]]:
    """Whatever looks like a well-known kind of credential, as (what it is, its text)."""
    for kind, shape in _TOKEN_SHAPES.items():
        for match in re.finditer(shape, text, re.ASCII):
            before = text[max(match.start() - 3, 0) : match.start()]
            if not _PLACEHOLDER.search(match[0]) and not _INSIDE_A_WORD.search(before):
                yield kind, match[0]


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

    def for_publishing(self, text: str) -> str:
        """Also masks other people's tokens. A model must see those, or it could not edit the file that holds one."""
        return self.including(token for _, token in find_tokens(text))(text)

    def including(self, secrets: Iterable[str]) -> "Redactor":
        return Redactor((*self.secrets, *secrets))
