"""A repository's own `.no_human.yml`. It is read from the base commit, so a change cannot rewrite its own rules."""

from collections.abc import Callable
from datetime import timedelta

from attrs import frozen

from .reader import Sentence, parse, read_settings

REPO_CONFIG = ".no_human.yml"


@frozen(kw_only=True)
class ScopedTests:
    """A test command for one part of a monorepo. It runs when a changed file matches `glob`."""

    glob: str
    command: str
    cwd: str = "."


@frozen(kw_only=True)
class RepoConfig:
    install_cmd: str | None = None
    test_cmd: str | None = None
    lint_cmd: str | None = None
    test_timeout: timedelta = timedelta(minutes=30)
    test_commands: tuple[ScopedTests, ...] = ()
    base_branch: str | None = None
    copy_files: tuple[str, ...] = ()
    playbook_hints: tuple[Sentence, ...] = ()
    forbidden_paths_extra: tuple[str, ...] = ()


def read_repo_config(data: bytes | None, warn: Callable[[str], None] = lambda _: None) -> RepoConfig:
    return read_settings(RepoConfig, parse(data or b"", REPO_CONFIG), REPO_CONFIG, warn)
