"""Tests that ran on the base and no longer run. The tamper guard reads files; this sees what really happened."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...adapters.runners.results import Result, Run
from ...domain.verdicts import Finding, Weight
from ..tamper.inventory import DeclaredTest, accounted_for
from .declarations import Declarations, placed
from .edits import Edits


def vanished_tests(base: Run, heads: Sequence[Run], edits: Edits) -> Iterator[Finding]:
    listed = {result.id for run in heads for result in run.results}
    ran = {result.id: result for run in heads for result in run.results if result.ran}
    gone = [result for result in base.results if result.ran and result.id not in ran]
    successors = _Successors(base, list(ran.values()), edits) if gone else None
    for result in gone:
        if result.id in listed:
            yield _finding(result, "is skipped", edits)
        elif successors and not successors.claim(result):
            yield _finding(result, "no longer runs", edits)


class _Successors:
    """The tests that run at the head, as they can stand in for one whose id is gone."""

    def __init__(self, base: Run, ran: Sequence[Result], edits: Edits) -> None:
        self._edits = edits
        self._heirs = accounted_for(edits.change)
        self._followed = Declarations(self._heirs)
        before = base.by_id()
        arrivals = [result for result in ran if result.id not in before]
        self._recomputed = Counter(self._kin(result) for result in arrivals if not edits.touches(result))
        self._former_places = {edits.former_place(result.place) for result in arrivals}
        self._undeclared_places = {result.place for result in arrivals if not edits.declared.of(result)}
        self._followed_by_another_name = set(self._heirs) - self._followed.that_ran(base.results)
        self._running = Declarations({heir for heirs in self._heirs.values() for heir in heirs}).that_ran(ran)

    def claim(self, gone: Result) -> bool:
        """Whether something takes its place. A recomputed id does so only once."""
        if gone.is_script:
            return gone.place in self._former_places
        if origins := self._followed.of(gone):
            heirs = {heir for test in origins for heir in self._heirs[test]}
            # The guard judges a deletion, but is content to find an heir declared. That must also run.
            return not heirs or bool(heirs & self._running) or self._may_have_a_display_name(gone, heirs)
        if not self._edits.declared.of(gone) and placed(self._followed_by_another_name, gone):
            return True
        self._recomputed[self._kin(gone)] -= 1
        return self._recomputed[self._kin(gone)] >= 0

    def _may_have_a_display_name(self, gone: Result, heirs: set[DeclaredTest]) -> bool:
        written = heirs <= self._edits.written and all(gone.may_be_in(heir.path) for heir in heirs)
        return written and gone.place in self._undeclared_places

    def _kin(self, result: Result) -> str:
        """What a test shares with its former self when its id is computed, from parameters or a variable."""
        return result.name if result.name.isidentifier() else self._edits.former_place(result.place)


def _finding(result: Result, fate: str, edits: Edits) -> Finding:
    changed = {path for file in edits.change.files for path in (file.before, file.after)}
    claims = [each for each in edits.change.claim.test_changes if each.path in changed or each.path == result.place]
    file, line = edits.locate(result)
    text = f"Tampering: {result.id} ran on the base and {fate}"
    if claims:
        reasons = "; ".join(f"{each.path}: {each.reason}" for each in claims)
        return Finding(text=f"{text}. The coder's reason: {reasons}", weight=Weight.CLAIMED, file=file, line=line)
    remedy = "Make it run again or, if the ticket asks for this, name the file that causes it in `test_changes`"
    return Finding(text=f"{text}. {remedy}", file=file, line=line)
