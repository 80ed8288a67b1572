"""The commands that fill a JavaScript project's `node_modules`."""

import re
import shlex

from ..runners.aliases import locked_manager
from ..runners.project import Project
from .declared import dig, read_json

_DECLARES = ("dependencies", "devDependencies", "optionalDependencies", "workspaces")
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}


def install_node(project: Project) -> list[str]:
    package = read_json(project.text("package.json"))
    named, _, version = dig(package, str, "packageManager").partition("+")[0].partition("@")
    manager = locked_manager(project) or named
    version = version if manager == named else ""
    # Even with no dependencies, the tests are run through it.
    if manager == "pnpm":
        lock_format = "".join(re.findall(r"^lockfileVersion: '?(\d+)", project.text("pnpm-lock.yaml")))
        return [_fetch("pnpm", f"pnpm@{version or _PNPM_FOR_LOCK.get(lock_format, '10')}"), "pnpm install"]
    if manager == "yarn" and "__metadata:" in project.text("yarn.lock"):
        return [_fetch("yarn", f"@yarnpkg/cli-dist@{version or '4'}"), "yarn install"]
    if manager == "yarn":
        return [_fetch("yarn", "yarn@1"), "yarn install --frozen-lockfile"]
    if not any(map(package.get, _DECLARES)):
        return []
    return ["npm ci" if {"package-lock.json", "npm-shrinkwrap.json"} & set(project.paths) else "npm install"]


def has_workspaces(project: Project) -> bool:
    """Whether its install also covers the projects below it."""
    return "pnpm-workspace.yaml" in project.paths or "workspaces" in read_json(project.text("package.json"))


def _fetch(program: str, package: str) -> str:
    """For a user who lacks the repo's own package manager, it goes into the sandbox's home."""
    return f"command -v {program} >/dev/null || npm install --global --prefix ~/.local {shlex.quote(package)}"
