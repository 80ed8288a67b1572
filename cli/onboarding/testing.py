"""`nh test`."""

from pathlib import Path

from ...adapters.runners.results import Run
from ...adapters.runners.suite import Version
from ...adapters.setup.onboarding import config_in_force
from ...domain.failures import Trouble
from ...domain.verdicts import Outcome
from ...gates.baseline import suites_for
from ..gating.judging import COULD_NOT_RUN, FAILED, PASSED
from ..gating.subjects import local_branch
from ..terminal import warn
from .trials import Bench, Trial, progress, show, trial_of


async def try_head(repo: Path, base: str | None, as_json: bool, scratch: Path) -> int:
    bench = await Bench.open(repo, scratch)
    subject = await local_branch(bench.checkout, base)
    config = config_in_force(subject.history, subject.base, bench.repo_folder, warn)
    checkouts = bench.checkouts(subject.history, subject.base, config)
    suites = await suites_for(checkouts)
    if not suites:
        raise Trouble("NOT RUN: the base declares no test command; give one with `nh onboard --test`")
    trials: list[Trial] = []
    try:
        progress("setting up")
        notes = await checkouts.prepare()
        for suite in suites:
            progress(f"running {suite.command}")
            run = await suite.afresh(Version(subject.head))
            trials.append(trial_of(suite, run, _outcome(run)))
    except Trouble as trouble:
        raise Trouble(bench.redactor(checkouts)(str(trouble))) from None
    show(trials, (*subject.notes, *notes), bench.redactor(checkouts), as_json=as_json, commit=subject.head)
    outcomes = {trial.outcome for trial in trials}
    if Outcome.FAILED in outcomes:
        return FAILED
    return PASSED if Outcome.PASSED in outcomes and Outcome.ERRORED not in outcomes else COULD_NOT_RUN


def _outcome(run: Run) -> Outcome:
    if any(result.red for result in run.results):
        return Outcome.FAILED
    if run.reported and not run.passed and not run.timed_out:
        return Outcome.NOT_RUN
    if run.timed_out or run.could_not_start:
        return Outcome.ERRORED
    return Outcome.PASSED if run.ok else Outcome.FAILED
