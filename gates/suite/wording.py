"""How test results are put to the coder, the reviewer and the reader of a pull request."""

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import evolve

from ...adapters.redaction import Redactor
from ...adapters.runners.results import Run, Status, excerpt
from ...adapters.runners.suite import Suite
from ...domain.durations import show_duration
from ...domain.verdicts import Finding, Verdict, Weight

_LISTED = 30
_QUOTED = 6
_DETAIL_CHARACTERS = 3_000
_TEXT_CHARACTERS = 600


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tally(run: Run) -> str:
    counts = Counter(result.status for result in run.results)
    words = {Status.FAILED: "failed", Status.BROKEN: "did not load", Status.SKIPPED: "skipped"}
    others = (f"{counts[status]:,} {word}" for status, word in words.items() if counts[status])
    return ", ".join([f"{counts[Status.PASSED]:,} passed", *others])


def timed_out(suite: Suite, where: str) -> str:
    limit = show_duration(suite.timeout_s)
    return f"{suite.command} timed out after {limit} on {where}; look for a hang, or raise `test_timeout`"


def presentable(verdict: Verdict, redact: Redactor) -> Verdict:
    """Without secrets, and of a size that a model can read however many tests failed."""

    def line(text: str) -> str:
        return " ".join(excerpt(redact(text), _TEXT_CHARACTERS).split())

    findings = (
        evolve(finding, text=line(finding.text), detail=excerpt(redact(finding.detail), _DETAIL_CHARACTERS))
        for weight in Weight
        for finding in _first_few(verdict.weighing(weight))
    )
    unverified = tuple(map(line, dict.fromkeys(verdict.unverified)))
    return evolve(verdict, summary=line(verdict.summary), findings=tuple(findings), unverified=unverified)


def _first_few(findings: Sequence[Finding]) -> Iterator[Finding]:
    quoted = 0
    for finding in findings[:_LISTED]:
        quoted += bool(finding.detail)
        yield finding if quoted <= _QUOTED else evolve(finding, detail="")
    if rest := findings[_LISTED:]:
        yield Finding(text=f"and {len(rest):,} more", weight=rest[0].weight, detail="\n".join(f.text for f in rest))
