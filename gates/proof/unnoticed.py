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


async def revert_each_hunk(trials: Sequence[Trial], edits: Edits, budget_s: float = BUDGET_S) -> Reverts:
    trials = [trial for trial in trials if trial.observations]
    if not trials:
        return Reverts()
    hunks = await trio.to_thread.run_sync(hunks_of, edits)
    if len(hunks) == len(edits.sources) == 1:
        # Without its only hunk the source is the base's, on which these tests have just run.
        noticed = any(each.seen is not Seen.PASSES for trial in trials for each in trial.observations)
        return Reverts(len(hunks), () if noticed else tuple(hunks))
    noticed_at: dict[int, bool] = {}
    waiting = enumerate(hunks)

    async def work() -> None:
        for index, hunk in waiting:
            noticed_at[index] = await _is_noticed(hunk, trials)

    with trio.move_on_after(budget_s):
        await side_by_side(trials[0].suite, *[work] * _AT_ONCE)
    unnoticed = tuple(hunk for index, hunk in enumerate(hunks) if noticed_at.get(index) is False)
    return Reverts(len(hunks), unnoticed, len(hunks) - len(noticed_at))


async def _is_noticed(hunk: Hunk, trials: Sequence[Trial]) -> bool:
    for trial in trials:
        try:
            # A revert can bring back an endless loop, and a test that hangs has noticed.
            run = await trial.suite.afresh(hunk.reverted, trial.only, timeout_s=10 + 5 * trial.head.seconds)
        except Trouble:
            return True
        if not run.passed >= {each.test.id for each in trial.observations}:
            return True
    return False
