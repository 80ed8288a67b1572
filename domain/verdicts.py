"""What a gate says about one base and one head commit."""

from collections.abc import Iterable
from enum import StrEnum

from attrs import frozen


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not_run"
    ERRORED = "errored"


class Weight(StrEnum):
    BLOCKING = "blocking"
    """Sends the change back to the coder."""
    CLAIMED = "claimed"
    """Would block, but the coder gave a reason. The review fails unless it ties that to the user's ticket."""
    ADVICE = "advice"
    """Shown to the reviewer and on the pull request. Never blocks."""


@frozen(kw_only=True)
class Finding:
    text: str
    weight: Weight = Weight.BLOCKING
    file: str | None = None
    line: int | None = None
    detail: str = ""
    """Quoted material, such as a test's output."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""


@frozen(kw_only=True)
class Judgement:
    """The reviewer's word on one acceptance criterion."""

    criterion: str
    met: bool
    evidence: str
    place: str = ""


@frozen(kw_only=True)
class Verdict:
    gate: str
    base: str
    head: str
    outcome: Outcome
    summary: str
    """One line, for a person."""
    findings: tuple[Finding, ...] = ()
    unverified: tuple[str, ...] = ()
    """What this gate could not establish, a sentence each. The pull request lists them."""
    judgements: tuple[Judgement, ...] = ()

    def weighing(self, weight: Weight) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.weight is weight)


def weakened_tests(verdicts: Iterable[Verdict]) -> list[Finding]:
    """The tests that got weaker or stopped running, for which the coder gave a reason."""
    return [finding for verdict in verdicts if verdict.gate != "repro" for finding in verdict.weighing(Weight.CLAIMED)]
