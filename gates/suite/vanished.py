"""Tests that ran on the base and no longer run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...adapters.runners.results import Run
from ...domain.tickets import Claim
from ...domain.verdicts import Finding, Weight
from .edits import Edits


def vanished_tests(base: Run, heads: Sequence[Run], edits: Edits, claim: Claim) -> Iterator[Finding]:
    before = base.by_id()
    ran = {result.id: result for run in heads for result in run.results if result.ran}
    arrivals = Counter(edits.former_place(result.place) for result in ran.values() if result.id not in before)
    for result in base.results:
        if not result.ran or result.id in ran:
            continue
        if arrivals[result.place] and edits.holds(result):
            arrivals[result.place] -= 1
            continue
        claimed = any(result.may_be_in(each.path) for each in claim.test_changes)
        text = f"Tampering: {result.id} ran on the base and no longer runs"
        yield Finding(text=text, weight=Weight.CLAIMED if claimed else Weight.BLOCKING)
