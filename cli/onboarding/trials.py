"""Tries a repository's commands one at a time, and shows how each went."""

from collections.abc import Sequence
from pathlib import Path

from attrs import asdict, frozen

from ...adapters.checkouts import Checkouts
from ...adapters.config.credentials import Credentials
from ...adapters.config.loading import load_settings
from ...adapters.config.repo import RepoConfig
from ...adapters.config.settings import Settings
from ...adapters.conversion import map_text
from ...adapters.git.history import History
from ...adapters.git.mirror import repo_folder
from ...adapters.git.source import repository_root
from ...adapters.home import Home
from ...adapters.redaction import Redactor
from ...adapters.runners.results import Run, excerpt
from ...adapters.runners.suite import Suite
from ...adapters.sandbox.confine import sandbox_for
from ...domain.verdicts import Outcome
from ...gates.suite.wording import tally
from ..terminal import one_line, say, say_json, warn

_LISTED = 10
QUOTED = 2_000


@frozen(kw_only=True)
class Bench:
    """One repository, outside any task."""

    settings: Settings
    credentials: Credentials
    checkout: Path
    scratch: Path

    @classmethod
    async def open(cls, repo: Path, scratch: Path) -> "Bench":
        checkout, home = await repository_root(str(repo)), Home()
        home.create()
        return cls(
            settings=load_settings(home, warn), credentials=Credentials(home), checkout=checkout, scratch=scratch
        )

    @property
    def repo_folder(self) -> Path:
        return repo_folder(self.credentials.home.repos, str(self.checkout))

    def checkouts(self, history: History, base: str, config: RepoConfig) -> Checkouts:
        return Checkouts(
            history=history,
            checkout=self.checkout,
            sandbox=sandbox_for(self.settings, self.credentials.home, self.checkout, {}),
            base=base,
            config=config,
            scratch=self.scratch / "checks",
            cache=self.repo_folder / "cache",
        )

    def redactor(self, checkouts: Checkouts) -> Redactor:
        return self.credentials.redactor().including(checkouts.copies.secrets())


@frozen(kw_only=True)
class Trial:
    purpose: str
    commands: tuple[str, ...] = ()
    outcome: Outcome
    summary: str
    details: tuple[str, ...] = ()


def trial_of(suite: Suite, run: Run, outcome: Outcome) -> Trial:
    if run.timed_out:
        summary = "timed out; look for a hang, or raise test_timeout"
    else:
        summary = tally(run) if run.reported else f"exit code {run.exit_code}, with no report of single tests"
    red = [f"{result.id}: {one_line(result.reason, 300)}" for result in run.results if result.red]
    details = [*red[:_LISTED], *([f"and {len(red) - _LISTED:,} more"] if red[_LISTED:] else [])]
    if not run.ok and not red:
        details = [excerpt(run.output, QUOTED)]
    summary = f"{summary}, in {run.seconds:.1f} s"
    return Trial(purpose="test", commands=(str(suite.command),), outcome=outcome, summary=summary, details=(*details,))


def progress(text: str) -> None:
    say(one_line(text, 400), err=True)


def show(trials: Sequence[Trial], notes: Sequence[str], redact: Redactor, *, as_json: bool, **facts: object) -> None:
    if as_json:
        say_json(map_text({**facts, "trials": [*map(asdict, trials)], "notes": [*notes]}, redact))
        return
    for trial in trials:
        say(redact(f"{trial.purpose}: {trial.outcome.replace('_', ' ')}: {trial.summary}"), bold=True)
        for text in (*trial.commands, *trial.details):
            say("  " + redact(text).replace("\n", "\n  "))
    for note in notes:
        say(redact(note))
