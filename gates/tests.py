"""The tests gate: the base's test command, run on the head and compared with the base test by test."""

import contextlib
from collections.abc import Sequence

import trio
from attrs import evolve

from ..adapters.config.settings import ReproMode
from ..adapters.runners.suite import Suite, Version
from ..adapters.setup.installer import InstallFailed
from ..domain.failures import Trouble
from ..domain.verdicts import Finding, Outcome, Verdict
from .baseline import on_both, suites_for
from .change import Change, Tools
from .proof.trial import start_early
from .suite.comparison import Comparison, Report
from .suite.edits import Edits, read_edits
from .suite.overlap import may_overlap
from .suite.wording import counted, presentable

NAME = "tests"
_WORST_FIRST = (Outcome.FAILED, Outcome.ERRORED, Outcome.NOT_RUN, Outcome.PASSED)


async def tests_gate(change: Change, tools: Tools) -> Verdict:
    if tools.checkouts is None:
        return _not_run(change, "this change's code may not be run here")
    suites = await suites_for(tools.checkouts, change.files)
    if not suites:
        return _not_run(change, "the base declares no test command; set `test_cmd` in .no_human.yml")
    edits = await read_edits(change)
    reports = [await _judge(suite, change, tools, edits) for suite in suites]
    left_out = await trio.to_thread.run_sync(_left_out, reports, edits)
    verdict = change.verdict(
        NAME,
        min((report.outcome for report in reports), key=_WORST_FIRST.index),
        "; ".join(report.summary for report in reports),
        (finding for report in reports for finding in report.findings),
        [*(sentence for report in reports for sentence in report.unverified), *left_out],
    )
    return presentable(verdict, tools.redact)


async def _judge(suite: Suite, change: Change, tools: Tools, edits: Edits) -> Report:
    async with trio.open_nursery() as nursery:
        if may_overlap(suite) and tools.settings.repro_gate.mode is not ReproMode.OFF:
            nursery.start_soon(_start_proof, suite, edits)
        try:
            report = await _compare(suite, change, edits)
        except Trouble as trouble:
            report = Report(Outcome.ERRORED, str(trouble))
        if report.outcome is not Outcome.PASSED:
            nursery.cancel_scope.cancel()
    return report


async def _compare(suite: Suite, change: Change, edits: Edits) -> Report:
    try:
        base, head = await on_both(suite, change)
    except InstallFailed as failure:
        # This raises in its turn if the base cannot be installed either, which is not the change's fault.
        await suite.checkouts.prepare()
        text = "the change's dependencies cannot be installed, and the base's can"
        return Report(Outcome.FAILED, text, (Finding(text=text, detail=str(failure)),))
    comparison = Comparison(suite=suite, edits=edits, base=base, head=head)
    if await trio.to_thread.run_sync(comparison.doubts_the_base):
        comparison = evolve(comparison, base=await suite.on(Version(change.base), anew=True))
    if await trio.to_thread.run_sync(comparison.deserves_rerun):
        # All of it, in a new checkout: on its own, a test that another test now spoils would pass for a flake.
        comparison = evolve(comparison, rerun=await suite.afresh(Version(change.head)))
    return await trio.to_thread.run_sync(comparison.report)


async def _start_proof(suite: Suite, edits: Edits) -> None:
    with contextlib.suppress(Trouble):
        await start_early(suite, edits)


def _left_out(reports: Sequence[Report], edits: Edits) -> list[str]:
    if not all(report.listed and report.outcome is Outcome.PASSED for report in reports):
        return []
    ran = edits.declared.that_ran(result for report in reports if report.listed for result in report.listed.results)
    idle = sorted(f"{test.name} ({test.path})" for test in edits.written - ran)
    return [f"{counted(len(idle), 'new or changed test')} not seen to run: {', '.join(idle)}."] if idle else []


def _not_run(change: Change, why: str) -> Verdict:
    return change.verdict(NAME, Outcome.NOT_RUN, why, unverified=["No test was run."])
