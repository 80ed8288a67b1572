"""Which commands run a repository's tests. Only the base commit has a say."""

import os
import posixpath
import subprocess
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from attrs import field, frozen

from ..config.repo import RepoConfig
from ..git.history import History
from .aliases import declared_make_target, expand_aliases
from .known import DECLARATIONS
from .project import Project

_MANIFESTS = (
    *("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "pom.xml"),
    *("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
)
_NOT_THE_PRODUCT = {"docs", "doc", "example", "examples", "vendor", "third_party", "node_modules", "test", "tests"}


@frozen
class Command:
    command: str
    cwd: str = "."
    meaning: str | None = field(default=None, kw_only=True, eq=False)
    """The command with `npm test` and the like replaced by what they run on the base."""

    @property
    def script(self) -> str:
        return self.meaning or self.command

    def __str__(self) -> str:
        return f"`{' '.join(self.command.split())}`" + ("" if self.cwd == "." else f" in {self.cwd}")


def test_commands(
    history: History,
    base: str,
    config: RepoConfig,
    changed_paths: Sequence[str] = (),  # noqa: PT028 - this is no test
) -> tuple[Command, ...]:
    """The commands that cover `changed_paths`, or with none, all of them. This blocks, so call it from a thread."""
    scoped = [
        Command(scope.command, posixpath.normpath(scope.cwd))
        for scope in config.test_commands
        if not changed_paths or any(_matches(path, scope.glob) for path in changed_paths)
    ]
    covered = all(any(_matches(path, scope.glob) for scope in config.test_commands) for path in changed_paths)
    if config.test_cmd:
        general = [] if changed_paths and covered else [Command(config.test_cmd)]
    else:
        general = [] if scoped and covered else _derived(history, base)
    return tuple(
        Command(each.command, each.cwd, meaning=expand_aliases(each.command, Project(history, base, each.cwd)))
        for each in dict.fromkeys([*general, *scoped])
    )


def _matches(path: str, glob: str) -> bool:
    spellings = (glob, glob.replace("**/", ""), f"{glob.rstrip('/')}/*")
    return any(fnmatchcase(path, spelling) for spelling in spellings)


def _derived(history: History, base: str) -> list[Command]:
    """What the top folder declares, or failing that, each project that is a folder of it."""
    paths = _paths(history, base)
    holders = {posixpath.dirname(path) for path in paths if posixpath.basename(path) in _MANIFESTS}
    nested = sorted(folder for folder in holders - _NOT_THE_PRODUCT if folder and "/" not in folder)
    # With no manifest to claim them, the files of those projects are not the top folder's.
    own = paths if "" in holders else tuple(path for path in paths if path.partition("/")[0] not in nested)
    projects = [
        Project(history, base, folder, tuple(p.partition("/")[2] for p in paths if p.startswith(f"{folder}/")))
        for folder in nested
    ]
    return list(_declared(Project(history, base, ".", own))) or [c for project in projects for c in _declared(project)]


def _declared(project: Project) -> Iterator[Command]:
    found = [next(filter(None, (declared(project) for declared in row)), None) for row in DECLARATIONS]
    for command in filter(None, found if any(found) else [declared_make_target(project)]):
        yield Command(command, project.folder)


def _paths(history: History, commit: str) -> tuple[str, ...]:
    argv = ["git", "-C", history.git.folder, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit]
    listing = subprocess.run(argv, env=history.git.env, capture_output=True, timeout=120, check=True)
    return tuple(os.fsdecode(listing.stdout).split("\0")[:-1])
