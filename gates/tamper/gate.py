"""The tamper gate: fails when the tests, or their runner, got weaker. It reads two commits and runs nothing."""

import posixpath

import trio

from ...domain.verdicts import Outcome, Verdict, Weight
from ..change import Change, Tools
from .guard import examine
from .sources import Sources

GATE = "tamper"


async def tamper_gate(change: Change, tools: Tools) -> Verdict:
    examination = await trio.to_thread.run_sync(examine, Sources(change), abandon_on_cancel=True)
    claimed = change.claim.test_changes
    reasons = {posixpath.normpath(each.path): each.reason.strip() for each in claimed if each.reason.strip()}
    findings = sorted(
        (report.weighed(reasons) for report in examination.reports),
        key=lambda finding: list(Weight).index(finding.weight),
    )
    weights = [finding.weight for finding in findings]
    outcome = Outcome.FAILED if Weight.BLOCKING in weights else Outcome.PASSED
    return change.verdict(
        GATE, outcome, _summary(weights, examination.has_read_anything), findings, dict.fromkeys(examination.unverified)
    )


def _summary(weights: list[Weight], has_read_anything: bool) -> str:
    def counted(weight: Weight, noun: str) -> str:
        return f"{weights.count(weight)} {noun}{'s' * (weights.count(weight) != 1)}"

    if Weight.BLOCKING in weights:
        return f"The tests or their runner got weaker in {counted(Weight.BLOCKING, 'place')}"
    if Weight.CLAIMED in weights:
        return f"The tests or their runner got weaker in {counted(Weight.CLAIMED, 'place')}, and the coder says why"
    if weights:
        return f"Nothing got weaker, with {counted(Weight.ADVICE, 'change')} for the reviewer to weigh"
    return (
        "No test and no runner setting got weaker"
        if has_read_anything
        else "The change touches no test or runner that the guard reads"
    )
