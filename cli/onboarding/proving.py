"""Proves a base's install, test and lint commands by running each in the sandbox."""

import trio
from attrs import evolve

from ...adapters.checkouts import Checkouts
from ...adapters.linters import Linter, find_linters, read_complaints
from ...adapters.runners.results import excerpt
from ...adapters.runners.suite import Suite, Version
from ...adapters.setup.onboarding import as_proved
from ...domain.failures import Trouble
from ...domain.verdicts import Outcome
from ...gates.baseline import suites_for
from ...gates.health import fault_in
from .trials import QUOTED, Trial, progress, trial_of

_LINT_TIMEOUT_S = 600
_FILES_LINTED = 500
"""Enough to show that a linter works, and few enough for one command line."""


async def prove(checkouts: Checkouts) -> list[Trial]:
    """Only a `FAILED` trial would stop a task."""
    install = await _install(checkouts)
    if install.outcome is Outcome.FAILED:
        return [install]
    tests = [await _test(suite) for suite in await suites_for(checkouts)]
    none = Trial(
        purpose="test", outcome=Outcome.NOT_RUN, summary="no command was found; give one with --test or --agent"
    )
    return [install, *(tests or [none]), *await _lint(checkouts)]


async def linters_of(checkouts: Checkouts) -> list[Linter]:
    history, base = checkouts.history, checkouts.base
    sources = [path for path in await history.paths(base) if path.endswith((".py", ".js", ".mjs", ".ts", ".tsx"))]
    return await trio.to_thread.run_sync(find_linters, history, base, checkouts.config, sources[:_FILES_LINTED])


async def _install(checkouts: Checkouts) -> Trial:
    commands = as_proved((await checkouts.plan()).steps)
    progress("setting up")
    try:
        notes = await checkouts.prepare()
    except Trouble as trouble:
        return Trial(purpose="install", commands=commands, outcome=Outcome.FAILED, summary=str(trouble))
    summary = "installed in the sandbox" if commands else "there is nothing to install"
    return Trial(purpose="install", commands=commands, outcome=Outcome.PASSED, summary=summary, details=(*notes,))


async def _test(suite: Suite) -> Trial:
    progress(f"running {suite.command}")
    base = Version(suite.checkouts.base)
    # What is remembered now spares the first task its baseline, but an older run would prove nothing.
    suite.forget(base)
    run = await suite.on(base)
    if fault_in(run) or run.timed_out:
        suite.forget(base)
        return trial_of(suite, run, Outcome.FAILED)
    return trial_of(suite, run, Outcome.NOT_RUN if run.reported and not run.results else Outcome.PASSED)


async def _lint(checkouts: Checkouts) -> list[Trial]:
    linters = await linters_of(checkouts)
    if not linters:
        return [Trial(purpose="lint", outcome=Outcome.NOT_RUN, summary="the repository sets up no linter")]
    trials: list[Trial] = []
    async with checkouts.clean(checkouts.base) as shell:
        for linter in linters:
            name = linter.name + ("" if linter.cwd == "." else f" in {linter.cwd}")
            progress(f"running {name}")
            finished = await evolve(shell, online=True).run(linter.command, cwd=linter.cwd, timeout_s=_LINT_TIMEOUT_S)
            output = finished.stdout.text.strip()
            count = sum(
                (shell.tree / linter.cwd / each.path).is_file() or each.path.startswith("/")
                for each in read_complaints(output)
            )
            trial = Trial(purpose="lint", commands=(name,), outcome=Outcome.PASSED, summary=f"complaints: {count:,}")
            if not (finished.ok or count):
                summary = "it failed without naming a line, so tasks go without it"
                trial = evolve(trial, outcome=Outcome.NOT_RUN, summary=summary, details=(excerpt(output, QUOTED // 4),))
            trials.append(trial)
    return trials
