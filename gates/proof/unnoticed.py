"""What the proof leaves out: the hunks that can be reverted without any of the change's tests failing."""

from collections.abc import Sequence

import trio
from attrs import frozen

from ...domain.failures import Trouble
from ..suite.edits import Edits
from ..suite.overlap import side_by_side
from .hunks import Hunk, hunks_of
from .trial import Seen, Trial

BUDGET_S = 60.0
_AT_ONCE = 2


@frozen
class Reverts:
    total: int = 0
    unnoticed: tuple[Hunk, ...] = ()
    untried: int = 0
    inconclusive: bool = False
    """The tests notice the change as a whole and no part of it, as when they run a copy that set-up built."""


async def revert_each_hunk(trials: Sequence[Trial], edits: Edits, budget_s: float = BUDGET_S) -> Reverts:
    trials = [trial for trial in trials if trial.observations]
    if not trials:
        return Reverts()
    hunks = await trio.to_thread.run_sync(hunks_of, edits)
    whole_is_noticed = any(each.seen is not Seen.PASSES for trial in trials for each in trial.observations)
    if len(hunks) == len(edits.sources) == 1:
        # Without its only hunk the source is the base's, on which these tests have just run.
        return Reverts(1, () if whole_is_noticed else tuple(hunks))
    noticed_at: dict[int, bool] = {}
    waiting = enumerate(hunks)

    async def work() -> None:
        for index, hunk in waiting:
            noticed_at[index] = await _is_noticed(hunk, trials)

    with trio.move_on_after(budget_s):
        await side_by_side(trials[0].suite, *[work] * _AT_ONCE)
    unnoticed = [hunks[index] for index, noticed in noticed_at.items() if not noticed]
    unnoticed.sort(key=lambda hunk: (hunk.path, hunk.line or 0))
    if whole_is_noticed and hunks and len(unnoticed) == len(hunks):
        return Reverts(len(hunks), inconclusive=True)
    return Reverts(len(hunks), tuple(unnoticed), len(hunks) - len(noticed_at))


async def _is_noticed(hunk: Hunk, trials: Sequence[Trial]) -> bool:
    for trial in trials:
        try:
            # A revert can bring back an endless loop, and a test that hangs has noticed.
            run = await trial.suite.afresh(hunk.reverted(), trial.only, timeout_s=10 + 5 * trial.head.seconds)
        except Trouble:
            return True
        if not run.passed >= {each.test.id for each in trial.observations}:
            return True
    return False
