"""`nh onboard`."""

from pathlib import Path

from attrs import evolve, frozen

from ...adapters.checkouts import Checkouts
from ...adapters.config.repo import REPO_CONFIG, RepoConfig, read_repo_config
from ...adapters.git.history import History
from ...adapters.git.mirror import Mirror
from ...adapters.git.program import Git
from ...adapters.git.source import Source
from ...adapters.runners.project import Project
from ...adapters.setup.lint import declared_lint
from ...adapters.setup.onboarding import CONFIRMED, PROPOSED, Onboarding, read_onboarding, write_onboarding
from ...domain.verdicts import Outcome
from ..gating.judging import FAILED, PASSED
from ..terminal import warn
from .proving import linters_of, prove
from .trials import Bench, Trial, progress, show

_NOT_KEPT = "Nothing was kept. Supply what is missing with --install, --test or --copy, or ask a model with --agent."


@frozen(kw_only=True)
class Request:
    repo: Path
    branch: str | None
    given: Onboarding
    ask_model: bool
    confirm: bool
    as_json: bool

    async def carry_out(self, scratch: Path) -> int:
        bench = await Bench.open(self.repo, scratch)
        source = await Source.open(bench.checkout)
        mirror = Mirror(bench.repo_folder / "git", source, source.remote)
        base = await mirror.fetch_base(self.branch, "onboarding")
        progress(f"working from {base.branch} at {base.commit[:8]}")
        history = History(Git(mirror.folder))
        own = read_repo_config(history.read(base.commit, REPO_CONFIG), warn)

        async def attempt(chosen: Onboarding) -> tuple[Onboarding, Checkouts, list[Trial]]:
            checkouts = bench.checkouts(history, base.commit, chosen.under(own))
            if not await linters_of(checkouts):
                project = Project(history, base.commit, ".", tuple(await history.paths(base.commit)))
                chosen = evolve(chosen, lint_cmd=declared_lint(project))
                checkouts = bench.checkouts(history, base.commit, chosen.under(own))
            return chosen, checkouts, await prove(checkouts)

        chosen, checkouts, trials = await attempt(self.given.over(self._earlier(bench)))
        if self.ask_model:
            from .asking import ask_model

            answer = await ask_model(bench, checkouts, trials)
            chosen, checkouts, trials = await attempt(self.given.over(answer.over(chosen)))
        healthy = all(trial.outcome is not Outcome.FAILED for trial in trials)
        ending = self._keep(bench, chosen, trials) if healthy else _NOT_KEPT
        notes = [*base.notes, *_overruled(chosen, own), ending]
        facts = {"base": base.branch, "commit": base.commit, "healthy": healthy, "confirmed": healthy and self.confirm}
        show(trials, notes, bench.redactor(checkouts), as_json=self.as_json, **facts)
        return PASSED if healthy else FAILED

    def _earlier(self, bench: Bench) -> Onboarding:
        """So that `--confirm` keeps what a model proposed, without paying to ask it again."""
        names = (PROPOSED, CONFIRMED) if self.confirm else (CONFIRMED,)
        return next(filter(None, (read_onboarding(bench.repo_folder / name) for name in names)), Onboarding())

    def _keep(self, bench: Bench, chosen: Onboarding, trials: list[Trial]) -> str:
        lints = any(trial.purpose == "lint" and trial.outcome is Outcome.PASSED for trial in trials)
        proved = tuple(command for trial in trials if trial.purpose != "lint" for command in trial.commands)
        kept = evolve(chosen, lint_cmd=chosen.lint_cmd if lints else None, proved=proved)
        proposed, confirmed = bench.repo_folder / PROPOSED, bench.repo_folder / CONFIRMED
        proposed.unlink(missing_ok=True)
        if self.confirm:
            write_onboarding(confirmed, kept)
            return f"Confirmed, and kept in {confirmed}."
        if self.ask_model:
            write_onboarding(proposed, kept)
            return "Tasks can work here. Run `nh onboard --confirm` to keep these commands."
        return "Tasks can work here. Add --confirm to the same command to keep these commands."


def _overruled(chosen: Onboarding, own: RepoConfig) -> list[str]:
    in_force = chosen.under(own)
    names = ("install_cmd", "test_cmd", "lint_cmd", "copy_files")
    lost = (name for name in names if getattr(chosen, name) and getattr(chosen, name) != getattr(in_force, name))
    return [f"{REPO_CONFIG} wins over the {name} given here." for name in lost]
