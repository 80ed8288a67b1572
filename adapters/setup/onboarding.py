"""What `nh onboard` keeps about a repository. It lives in the nh home, and the repository's own file wins over it."""

from collections.abc import Callable
from pathlib import Path

import trio
import yaml
from attrs import asdict, evolve, frozen

from ..checkouts import Checkouts
from ..config.reader import parse, read_settings
from ..config.repo import REPO_CONFIG, RepoConfig, read_repo_config
from ..files import write_private
from ..git.history import History
from ..runners.commands import Command

CONFIRMED, PROPOSED = "onboarded.yml", "proposed.yml"


@frozen(kw_only=True)
class Onboarding:
    """Only what cannot be derived is set, so that the rest goes on following the repository's own files."""

    install_cmd: str | None = None
    test_cmd: str | None = None
    lint_cmd: str | None = None
    copy_files: tuple[str, ...] = ()
    proved: tuple[str, ...] = ()
    """The install and test commands as they were run."""

    def over(self, other: "Onboarding") -> "Onboarding":
        return evolve(other, **{name: value for name, value in asdict(self).items() if value})

    def under(self, own: RepoConfig) -> RepoConfig:
        return evolve(
            own,
            install_cmd=own.install_cmd or self.install_cmd,
            test_cmd=own.test_cmd or (None if own.test_commands else self.test_cmd),
            lint_cmd=own.lint_cmd or self.lint_cmd,
            copy_files=own.copy_files or self.copy_files,
        )


def read_onboarding(record: Path) -> Onboarding | None:
    if not record.exists():
        return None
    return read_settings(Onboarding, parse(record.read_bytes(), str(record)), str(record), lambda _: None)


def write_onboarding(record: Path, onboarding: Onboarding) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    write_private(record, yaml.safe_dump(asdict(onboarding), sort_keys=False, allow_unicode=True, width=1000))


def config_in_force(
    history: History, base: str, repo_folder: Path, warn: Callable[[str], None] = lambda _: None
) -> RepoConfig:
    confirmed = read_onboarding(repo_folder / CONFIRMED) or Onboarding()
    return confirmed.under(read_repo_config(history.read(base, REPO_CONFIG), warn))


def as_proved(commands: tuple[Command, ...]) -> tuple[str, ...]:
    return tuple(map(str, commands))


async def onboarding_note(checkouts: Checkouts, repo_folder: Path) -> str | None:
    """For the pull request, when nobody has confirmed the commands that judged it."""
    plan, config = await checkouts.plan(), checkouts.config
    if (config.install_cmd or not plan.steps) and (config.test_cmd or config.test_commands or not plan.tests):
        return None
    confirmed = await trio.to_thread.run_sync(read_onboarding, repo_folder / CONFIRMED)
    if confirmed and confirmed.proved == as_proved((*plan.steps, *plan.tests)):
        return None
    why = "has changed its commands since it was onboarded" if confirmed else "was never onboarded"
    tests = f" Its tests run with {', '.join(map(str, plan.tests))}." if plan.tests else ""
    return f"This repository {why}, so this task derived the commands and proved them on the base.{tests}"
