"""Which linters a repository has set up, and what they say about which line."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from attrs import frozen

from .config.repo import RepoConfig
from .git.history import History
from .runners.project import Project
from .runners.reading import without_colour
from .setup.declared import dig, read_json, read_toml

_RUFF = "ruff check --no-fix --no-fix-only --no-cache --force-exclude --output-format=concise"
_ESLINT_FILES = (
    *(f"eslint.config.{kind}" for kind in ("js", "mjs", "cjs", "ts", "mts", "cts")),
    *(f".eslintrc{kind}" for kind in ("", ".js", ".cjs", ".json", ".yml", ".yaml")),
)
_PYTHON = (".py", ".pyi")
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")

_LONGEST_LINE = 1000
_IN_ONE_LINE = re.compile(
    r"(?:\[\w+\] )?(?P<path>[^\s:][^:]*?)(?::\[?|\()(?P<line>\d{1,9})(?:[:,]\d+)?[\])]?:? +(?P<message>\S.*)"
)
"""Most linters: `a.py:3:1: why`. Also `a.ts(3,1): why` and `[WARN] A.java:[3,1] why`."""
_BELOW_ITS_MESSAGE = re.compile(r" *--> (?P<path>[^:]+):(?P<line>\d{1,9}):\d+")
"""Ruff and Clippy."""
_BELOW_ITS_FILE = re.compile(r" +(?P<line>\d{1,9}):\d+ +(?P<message>(?:error|warning) .*)")
"""ESLint."""


@frozen(kw_only=True)
class Linter:
    name: str
    command: str
    cwd: str = "."


@frozen
class Complaint:
    path: str
    """As the linter printed it."""
    line: int
    message: str


def find_linters(history: History, base: str, config: RepoConfig, paths: Sequence[str]) -> list[Linter]:
    """`lint_cmd`, or else those that the base sets up for `paths`. This blocks, so call it from a thread."""
    if config.lint_cmd:
        return [Linter(name=f"`{' '.join(config.lint_cmd.split())}`", command=config.lint_cmd)]
    known = (("ruff", _RUFF, _PYTHON, _sets_up_ruff), ("eslint", "eslint", _JAVASCRIPT, _sets_up_eslint))
    linters: list[Linter] = []
    for name, command, endings, sets_up in known:
        left = [path for path in paths if path.endswith(endings)]
        # Deepest first, so that a file goes to the nearest set-up above it.
        for folder in sorted({folder for path in left for folder in _folders_above(path)}, key=len, reverse=True):
            own = [path for path in left if path.startswith(folder)]
            if own and sets_up(Project(history, base, folder or ".")):
                files = shlex.join(f"./{path.removeprefix(folder)}" for path in own)
                script = f"{_with_local_programs(folder)} {command} {files}"
                linters.append(Linter(name=name, command=script, cwd=folder or "."))
                left = [path for path in left if not path.startswith(folder)]
    return linters


def read_complaints(output: str) -> list[Complaint]:
    complaints: list[Complaint] = []
    heading = ""
    for line in (line[:_LONGEST_LINE].rstrip() for line in without_colour(output).splitlines()):
        if found := _BELOW_ITS_MESSAGE.fullmatch(line):
            complaints.append(Complaint(found["path"], int(found["line"]), heading))
        elif found := _BELOW_ITS_FILE.fullmatch(line):
            complaints.append(Complaint(heading, int(found["line"]), " ".join(found["message"].split())))
        elif found := _IN_ONE_LINE.fullmatch(line):
            complaints.append(Complaint(found["path"], int(found["line"]), found["message"]))
        elif line[:1].strip():
            heading = line
    return complaints


def _with_local_programs(folder: str) -> str:
    """Not through npx, which would ask the registry for a program that is missing."""
    return "PATH=" + "".join(f"{'../' * up}node_modules/.bin:" for up in range(folder.count("/") + 1)) + "$PATH"


def _folders_above(path: str) -> Iterator[str]:
    """Each with its closing slash, and the top as an empty string."""
    yield ""
    while path := posixpath.dirname(path):
        yield f"{path}/"


def _sets_up_ruff(project: Project) -> bool:
    in_pyproject = "ruff" in dig(read_toml(project.text("pyproject.toml")), dict, "tool")
    return in_pyproject or any(map(project.text, ("ruff.toml", ".ruff.toml")))


def _sets_up_eslint(project: Project) -> bool:
    return "eslintConfig" in read_json(project.text("package.json")) or any(map(project.text, _ESLINT_FILES))
