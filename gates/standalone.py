"""Runs gates on a change that belongs to no task: no daemon, no database."""

from collections.abc import Callable, Sequence

import trio
from attrs import evolve

from ..domain.failures import Cause, Trouble
from ..domain.pipeline import GATES
from ..domain.verdicts import Outcome, Verdict
from .change import Change, Tools
from .registry import load_gate

_RETRY_DELAYS_S = (1, 2, 4, 8)
"""Someone is waiting for the answer, so an outage is not ridden out for long."""


async def run_gates(change: Change, tools: Tools, names: Sequence[str], tell: Callable[[str], None]) -> list[Verdict]:
    """A verdict for each of `names` that `change.earlier` lacks. After a failure only the review is skipped."""
    verdicts: list[Verdict] = []
    for name in (name for name in GATES if name in names):
        known = next((verdict for verdict in change.earlier if verdict.gate == name), None)
        bad = next((each for each in verdicts if each.outcome in (Outcome.FAILED, Outcome.ERRORED)), None)
        if name == "review" and bad:
            known = change.verdict(name, Outcome.NOT_RUN, f"not paid for, since {bad.gate} {bad.outcome}")
        if known is None:
            tell(f"running {name}")
        verdicts.append(known or await _judge(name, evolve(change, earlier=tuple(verdicts)), tools, tell))
    return verdicts


async def _judge(name: str, change: Change, tools: Tools, tell: Callable[[str], None]) -> Verdict:
    delays = iter(_RETRY_DELAYS_S)
    while True:
        outcome: Verdict | Trouble
        try:
            outcome = await load_gate(name)(change, tools)
        except* Trouble as troubles:
            outcome = Trouble.first_in(troubles)
        if isinstance(outcome, Verdict):
            return outcome
        delay_s = next(delays, None) if outcome.cause is Cause.OUTAGE else None
        if delay_s is None:
            return change.verdict(name, Outcome.ERRORED, str(outcome))
        tell(tools.redact(f"retrying: {outcome}"))
        await trio.sleep(outcome.wait_s or delay_s)
