"""Which commands run a repository's tests. Only the base commit has a say."""

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase

import trio
from attrs import evolve, field, frozen

from ..config.repo import RepoConfig
from ..git.history import History
from .aliases import declared_make_target, expand_aliases
from .known import DECLARATIONS
from .project import Project

_MANIFESTS = (
    *("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "pom.xml"),
    *("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
)
_NOT_THE_PRODUCT = {
    *("docs", "doc", "example", "examples", "vendor", "third_party", "node_modules"),
    *("test", "tests", "testdata", "fixtures", "templates"),
}


@frozen
class Command:
    command: str
    cwd: str = "."
    meaning: str | None = field(default=None, kw_only=True, eq=False)
    """The command with `npm test` and the like replaced by what they run on the base."""
    set_up: bool = field(default=True, kw_only=True, repr=False)
    """False for a project that runs only when a change touches it, so that nothing was installed for it."""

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
    """The commands that cover `changed_paths`, or with none, those to set up. Call it from a trio thread."""
    scoped = [
        Command(scope.command, posixpath.normpath(scope.cwd))
        for scope in config.test_commands
        if not changed_paths or any(_matches(path, scope.glob) for path in changed_paths)
    ]
    covered = all(any(_matches(path, scope.glob) for scope in config.test_commands) for path in changed_paths)
    if config.test_cmd:
        general = [] if changed_paths and covered else [Command(config.test_cmd)]
    else:
        general = [] if scoped and covered else _derived(history, base, changed_paths)
    return tuple(
        evolve(each, meaning=expand_aliases(each.command, Project(history, base, each.cwd)))
        for each in dict.fromkeys([*general, *scoped])
    )


def _matches(path: str, glob: str) -> bool:
    spellings = (glob, glob.replace("**/", ""), f"{glob.rstrip('/')}/*")
    return any(fnmatchcase(path, spelling) for spelling in spellings)


def _derived(history: History, base: str, changed_paths: Sequence[str]) -> list[Command]:
    """What the top folder declares, or else each project directly under it; then the other projects that changed."""
    paths = tuple(trio.from_thread.run(history.paths, base))
    holders = {posixpath.dirname(path) for path in paths if posixpath.basename(path) in _MANIFESTS}
    nested = sorted(folder for folder in holders if folder and _NOT_THE_PRODUCT.isdisjoint(folder.split("/")))
    children = [folder for folder in nested if "/" not in folder]

    def declared(folder: str) -> dict[int, Command]:
        inside = tuple(path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/"))
        return _declared(Project(history, base, folder, inside))

    # With no manifest to claim them, the files of those projects are not the top folder's.
    own = paths if "" in holders else tuple(path for path in paths if path.partition("/")[0] not in children)
    top = _declared(Project(history, base, ".", own))
    found = [*top.items()] or [each for folder in children for each in declared(folder).items()]
    for folder in nested:
        if any(path.startswith(f"{folder}/") for path in changed_paths):
            for language, command in declared(folder).items():
                if not any(language == other and _reaches(outer, folder) for other, outer in found):
                    found.append((language, evolve(command, set_up=False)))
    return [command for _, command in found]


def _reaches(command: Command, folder: str) -> bool:
    """A runner is taken to cover the projects of its language below it. Go's stops at another module."""
    is_below = command.cwd == "." or folder.startswith(f"{command.cwd}/")
    return command.cwd == folder or (is_below and not command.command.startswith("go "))


def _declared(project: Project) -> dict[int, Command]:
    """By the language's row in `DECLARATIONS`."""
    found = [next(filter(None, (declared(project) for declared in row)), None) for row in DECLARATIONS]
    found.append(None if any(found) else declared_make_target(project))
    return {row: Command(command, project.folder) for row, command in enumerate(found) if command}
