"""Tests that ran on the base and no longer run. The tamper guard reads files; this sees what really happened."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...adapters.runners.results import Result, Run
from ...domain.verdicts import Finding, Weight
from .declarations import Declarations
from .edits import Edits


def vanished_tests(base: Run, heads: Sequence[Run], edits: Edits, followed: Declarations) -> Iterator[Finding]:
    """`followed` holds the base's tests that the guard either finds at the head or reports itself."""
    before = base.by_id()
    ran = {result.id: result for run in heads for result in run.results if result.ran}
    skipped = {result.id for run in heads for result in run.results} - set(ran)
    idle = set(edits.declared.tests) - edits.declared.that_ran(ran.values())
    arrivals = Counter(_kin(new, edits) for new in ran.values() if new.id not in before and not edits.touches(new))
    for result in base.results:
        if not result.ran or result.id in ran:
            continue
        if origins := followed.of(result):
            # The guard is content to find the test declared. It must also run.
            heirs = [
                test
                for test in edits.declared.tests
                if any(test.name == origin.name or test.fingerprint == origin.fingerprint for origin in origins)
            ]
            if not heirs or not idle.issuperset(heirs):
                continue
        elif result.id not in skipped and arrivals[_kin(result, edits)]:
            arrivals[_kin(result, edits)] -= 1
            continue
        yield _finding(result, "is skipped" if result.id in skipped else "no longer runs", edits)


def _kin(result: Result, edits: Edits) -> str:
    """What a test still shares with its former self when its id is computed, from parameters or a variable."""
    return result.name if result.name.isidentifier() else edits.former_place(result.place)


def _finding(result: Result, fate: str, edits: Edits) -> Finding:
    changed = {path for file in edits.change.files for path in (file.before, file.after)}
    claims = [each for each in edits.change.claim.test_changes if each.path in changed or each.path == result.place]
    file, line = edits.locate(result)
    text = f"Tampering: {result.id} ran on the base and {fate}"
    if claims:
        reasons = "\n".join(f"{each.path}: {each.reason}" for each in claims)
        return Finding(text=f"{text}. The coder's reason: {reasons}", weight=Weight.CLAIMED, file=file, line=line)
    remedy = "Make it run again or, if the ticket asks for this, name the file that causes it in `test_changes`"
    return Finding(text=f"{text}. {remedy}", file=file, line=line)
