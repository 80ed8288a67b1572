"""The commands that give a commit its dependencies, and the files that decide what those commands do."""

import hashlib
import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import trio
from attrs import frozen

from ..config.repo import RepoConfig
from ..git.history import History
from ..git.submodules import submodules_of
from ..runners.commands import Command, test_commands
from ..runners.project import Project
from ..sandbox.shell import TREE, Sandbox
from .node import has_workspaces, install_node
from .python import ADD_PYTEST, around_own_command, install_python, requirement_sources

_MANIFEST = re.compile(
    r"""(^|/)(
        pyproject\.toml | setup\.(py|cfg) | (uv|poetry|pdm)\.(lock|toml) | Pipfile(\.lock)? | \.python-version
        | [^/]*(requirements|constraints)[^/]*\.(txt|in) | requirements/[^/]+ | tox\.ini
        | package(-lock)?\.json | npm-shrinkwrap\.json | pnpm-(lock|workspace)\.yaml | yarn\.lock
        | \.(npm|yarn)rc(\.yml)? | patches/[^/]+\.patch | [^/]+\.prisma
        | go\.(mod|sum|work) | Cargo\.(toml|lock) | rust-toolchain(\.toml)? | \.cargo/config(\.toml)?
        | pom\.xml | \.mvn/.+ | [^/]+\.gradle(\.kts)? | gradle(-wrapper)?\.(properties|lockfile) | [^/]+\.versions\.toml
    )$""",
    re.VERBOSE,
)
_COMPILERS = ("python3", "node", "go", "cargo", "java")


@frozen(kw_only=True)
class Plan:
    commit: str
    paths: frozenset[str]
    steps: tuple[Command, ...]
    """Empty when there is nothing to install."""
    tests: tuple[Command, ...]
    key: str
    """The same for any commit that the same steps would give the same dependencies."""


async def make_plan(history: History, commit: str, *, base: str, config: RepoConfig, sandbox: Sandbox) -> Plan:
    paths = tuple(await history.paths(commit))
    submodules = await submodules_of(history.git, commit) if ".gitmodules" in paths else []

    def derive() -> Plan:
        tests = test_commands(history, base, config)
        top = Project(history, commit, ".", paths)
        steps = tuple(dict.fromkeys(_steps(top, config, tests, sandbox)))
        read = {
            posixpath.normpath(f"{folder}/{file}")
            for folder in {step.cwd for step in steps}
            for file in requirement_sources(_project_in(top, folder))
        }
        deciding = (path for path in paths if steps and (path in read or is_manifest(path, config)))
        manifests = [(path, history.read(commit, path)) for path in deciding]
        key = digest(steps, tests, manifests, submodules, toolchain_identity(sandbox))
        return Plan(commit=commit, paths=frozenset(paths), steps=steps, tests=tests, key=key)

    return await trio.to_thread.run_sync(derive, abandon_on_cancel=True)


def is_manifest(path: str, config: RepoConfig) -> bool:
    """A script or makefile that `install_cmd` names counts as one."""
    words = re.findall(r"[\w./-]+", config.install_cmd or "")
    named = path in words or f"./{path}" in words or (path == "Makefile" and "make" in words)
    return named or bool(_MANIFEST.search(path))


def toolchain_identity(sandbox: Sandbox) -> object:
    """Changes when a compiler is swapped or upgraded, but not for any other change to PATH."""
    env = sandbox.toolchains.env
    programs = [Path(found).resolve() for name in _COMPILERS if (found := shutil.which(name, path=env["PATH"]))]
    variables = sorted((name, value) for name, value in env.items() if name != "PATH")
    layout = sandbox.enabled, sandbox.has_fixed_paths and TREE
    return layout, variables, [(str(program), program.stat().st_mtime) for program in programs]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _steps(top: Project, config: RepoConfig, tests: Sequence[Command], sandbox: Sandbox) -> Iterator[Command]:
    uses_pytest = any(re.search(r"\bpytest\b", test.script) for test in tests)
    if config.install_cmd:
        steps = list(map(Command, around_own_command(config.install_cmd, top)))
    else:
        lacks_pytest = uses_pytest and not shutil.which("pytest", path=sandbox.toolchains.env["PATH"])
        folders = sorted({".", *(test.cwd for test in tests)})
        steps = [step for folder in folders for step in _derived(top, folder, lacks_pytest=lacks_pytest)]
    yield from steps
    if steps and uses_pytest:
        yield Command(ADD_PYTEST)


def _project_in(top: Project, folder: str) -> Project:
    below = tuple(posixpath.relpath(path, folder) for path in top.paths if path.startswith(f"{folder}/"))
    return top if folder == "." else Project(top.history, top.commit, folder, below)


def _derived(top: Project, folder: str, *, lacks_pytest: bool) -> Iterator[Command]:
    project = _project_in(top, folder)
    commands = install_python(project, lacks_pytest=lacks_pytest)
    if project is top or not has_workspaces(top):
        commands += install_node(project)
    commands += _install_compiled(frozenset(project.paths))
    return (Command(command, folder) for command in commands)


def _install_compiled(paths: frozenset[str]) -> Iterator[str]:
    """None of these compiles, so a base that does not build can still be repaired. The test run fetches the rest."""
    if "go.mod" in paths:
        yield "go version" if "vendor/modules.txt" in paths else "go mod download"
    if "Cargo.toml" in paths:
        yield "cargo fetch"
    if "pom.xml" in paths:
        yield f"{'./mvnw' if 'mvnw' in paths else 'mvn'} --batch-mode validate"
    elif paths & {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}:
        yield f"{'./gradlew' if 'gradlew' in paths else 'gradle'} --console=plain help"
