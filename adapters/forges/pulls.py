"""A pull request that someone has opened."""

import re

from attrs import frozen

from ...domain.failures import Trouble
from ..config.settings import GitSettings
from .projects import Project, github_project

_URL = re.compile(r"(https?://[^/]+/[^/]+/[^/]+)/pull/(\d{1,9})(?:[/?#].*)?")


@frozen(kw_only=True)
class Pull:
    number: int
    title: str
    body: str
    base_branch: str
    base: str
    head: str
    from_fork: bool


def locate_pull(url: str, settings: GitSettings) -> tuple[Project, int]:
    parts = _URL.fullmatch(url.strip())
    if parts is None:
        raise Trouble(f"{url[:200]!r} is not a pull request's URL; it should look like https://github.com/o/r/pull/1")
    project = github_project(parts[1], settings)
    if project is None:
        raise Trouble(f"{parts[1]} is not on a host that nh knows; if it is GitHub, add the host to git.github_hosts")
    return project, int(parts[2])
