"""`npm test` and `make test` are names for other commands, and a change could redefine them.

So they are replaced by what they meant on the base, which also shows which runner they start.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from .project import Project
from .scripts import rewrite_calls

_MAX_DEPTH = 5
_PACKAGE_SCRIPT = re.compile(
    r"(?:npm|pnpm|yarn)(?: (?:-s|--silent))?(?: run(?:-script)?)? (?P<name>\w[\w:.-]*)"
    r"(?: (?:-s|--silent))?(?: (?P<rest>.*))?"
)
# Workspaces keep their programs in the node_modules of a folder above.
_LOCAL_PROGRAMS = 'd=$PWD; p=; while [ -n "$d" ]; do p=$p$d/node_modules/.bin:; d=${d%/*}; done; PATH=$p$PATH'
_CHANGES_FOLDER = re.compile(r"\b(cd|pushd)\s")


def expand_aliases(script: str, project: Project, depth: int = 0) -> str:
    def expand(words: Sequence[str]) -> list[str] | None:
        meaning = _package_script(" ".join(words), project) or _make_recipe(words, project)
        return [expand_aliases(meaning, project, depth + 1)] if meaning else None

    # After `cd`, the alias is another folder's.
    if depth == _MAX_DEPTH or _CHANGES_FOLDER.search(script):
        return script
    return rewrite_calls(script, expand, subshell=True)


def declared_package_script(project: Project) -> str | None:
    script = _scripts(project).get("test")
    return f"{locked_manager(project) or 'npm'} test" if script and "no test specified" not in script else None


def locked_manager(project: Project) -> str | None:
    """The package manager other than npm whose lock file the project has."""
    managers = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
    return next((name for lock, name in managers.items() if lock in project.paths), None)


def declared_make_target(project: Project) -> str | None:
    targets = re.findall(r"^(test|check) *:(?!=)", project.text("Makefile"), re.MULTILINE)
    return next((f"make {target}" for target in ("test", "check") if target in targets), None)


def _scripts(project: Project) -> dict[str, str]:
    try:
        scripts: dict[str, Any] = dict(json.loads(project.text("package.json"))["scripts"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}
    return {name: script for name, script in scripts.items() if isinstance(script, str) and script.strip()}


def _package_script(call: str, project: Project) -> str | None:
    asked = _PACKAGE_SCRIPT.fullmatch(call)
    scripts = _scripts(project) if asked else {}
    # Yarn's Plug'n'Play has no node_modules, so only Yarn can find the programs.
    if not asked or asked["name"] not in scripts or project.text(".yarnrc.yml"):
        return None
    name, rest = asked["name"], asked["rest"] or ""
    steps = [scripts.get(f"pre{name}"), f"{scripts[name]} {rest.removeprefix('-- ')}", scripts.get(f"post{name}")]
    # Options that the package manager keeps for itself, and variables that only it sets.
    own_options = rest.startswith("-") and not rest.startswith("-- ") and not call.startswith("yarn")
    if own_options or any("npm_" in step for step in steps if step):
        return None
    return f"{_LOCAL_PROGRAMS}\n{_in_turn([step for step in steps if step])}"


def _make_recipe(words: Sequence[str], project: Project) -> str | None:
    """Only for a plain rule: one with no prerequisites, in a makefile that sets nothing for its recipes."""
    makefile = project.text("Makefile") if len(words) == 2 and words[0] == "make" else ""
    if not makefile or re.search(r"^(export|-?include|SHELL|\.ONESHELL|\.EXPORT|if|PATH)", makefile, re.MULTILINE):
        return None
    rules = re.findall(rf"^{re.escape(words[1])} *:(.*)\n((?:\s*\t.*\n?)*)", makefile, re.MULTILINE)
    if len(rules) != 1 or rules[0][0].partition("#")[0].strip() or re.search(r"[$\\]|\t@?[-+]", rules[0][1]):
        return None
    lines = (line.strip().removeprefix("@") for line in rules[0][1].splitlines())
    return _in_turn([line for line in lines if line and not line.startswith("#")])


def _in_turn(steps: Sequence[str]) -> str:
    return " && ".join(f"(\n{step}\n)" for step in steps)
