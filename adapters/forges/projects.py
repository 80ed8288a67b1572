"""Which forge a URL belongs to, and the token for it. Only a host in the settings is ever given one."""

import os
import re
import shutil
from typing import TYPE_CHECKING

import trio
from attrs import frozen

from ...domain.failures import Trouble
from ..config.credentials import Credentials
from ..config.settings import GitSettings
from ..process import run_process

if TYPE_CHECKING:
    from .github import GitHub

_PUBLIC_HOST = "github.com"
_URL = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:[^/@]*@)?(?P<host>[\w.-]+)(?(scheme)(?::(?P<port>\d+))?/|:/?)"
    r"(?P<owner>[\w-][\w.-]*)/(?P<name>(?!\.\.?/?$)[\w.-]+?)(?:\.git)?/?",
    re.IGNORECASE | re.ASCII,
)


@frozen(kw_only=True)
class Project:
    origin: str
    """The scheme and host of its web pages."""
    host: str
    repository: str
    """As `owner/name`."""
    api_url: str

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.repository}"

    @property
    def token_names(self) -> tuple[str, ...]:
        return ("GITHUB_TOKEN", "GH_TOKEN") if self.host == _PUBLIC_HOST else ("GH_ENTERPRISE_TOKEN",)


def github_project(url: str, settings: GitSettings) -> Project | None:
    parts = _URL.fullmatch(url)
    if parts is None:
        return None
    scheme = (parts["scheme"] or "ssh").lower()
    is_web = scheme in ("http", "https")
    host = parts["host"].lower().replace("ssh.github.com", _PUBLIC_HOST).replace("www.github.com", _PUBLIC_HOST)
    address = f"{host}:{parts['port']}" if is_web and parts["port"] else host
    listed = {entry.lower().rpartition("://")[2].rstrip("/") for entry in settings.github_hosts}
    if host != _PUBLIC_HOST and not listed & {host, address}:
        return None
    # A URL alone must not be able to send a token in the clear, or to another port of a known host.
    if is_web and host != _PUBLIC_HOST and address not in listed and (scheme, address) != ("https", host):
        return None
    origin = f"https://{host}" if host == _PUBLIC_HOST or not is_web else f"{scheme}://{address}"
    api_url = settings.github_api_url.rstrip("/") if host == _PUBLIC_HOST else f"{origin}/api/v3"
    return Project(origin=origin, host=host, repository=f"{parts['owner']}/{parts['name']}", api_url=api_url)


async def find_token(project: Project, credentials: Credentials) -> str | None:
    token = credentials.get(*project.token_names)
    if token is None and shutil.which("gh"):
        asked = await run_process(["gh", "auth", "token", "--hostname", project.host], env=os.environ, timeout_s=10)
        token = asked.stdout.text.strip() if asked.ok else None
    return token


async def connect(project: Project, credentials: Credentials) -> "GitHub":
    token = await find_token(project, credentials)
    if token is None:
        raise Trouble(
            f"there is no token for {project.host}; set {project.token_names[0]} in {credentials.home.env}, "
            "or run `gh auth login`"
        )
    return await trio.to_thread.run_sync(_client, project, token)


def _client(project: Project, token: str) -> "GitHub":
    # httpx is slow to import, and most commands never need it.
    from .github import GitHub

    return GitHub.connect(project.api_url, project.repository, token=token, token_name=project.token_names[0])
