"""The task machine. It does no I/O and reads no clock.

    decide(task, message, now) -> events, or a refusal     all policy, in the table below
    evolve(task, event) -> task                            in events.py
    wanted(task) -> effects                                in effects.py

A pair of status and message that is not in the table is refused.
"""

from collections.abc import Callable, Iterable
from typing import Any

from . import messages as m
from .effects import RunAgent, RunGate, wanted
from .events import Event, StatusChanged, TaskCreated
from .rules import control, progress, stops, turns
from .rules.draft import Draft
from .statuses import ASKING, AT_REST, OPEN, PARKED, WAITING, WORKING, Status
from .task import Task

Rule = Callable[[Draft, Any], m.Refused | None]

_ANY = tuple(Status)
_WITH_AGENT = (Status.PLANNING, Status.IMPLEMENTING, Status.REVIEWING)

_TABLE: tuple[tuple[Iterable[Status], type, Rule], ...] = (
    (OPEN, m.Configure, control.configure),
    ([Status.PENDING], m.Start, progress.advance),
    ([Status.PAUSED_QUOTA], m.QuotaReopened, control.wake),
    (_ANY, m.SetAside, progress.set_aside),
    # The user
    ([Status.PENDING, *WORKING, *PARKED], m.Pause, control.pause),
    ([Status.STAGED, *PARKED], m.Resume, control.carry_on),
    (OPEN, m.Cancel, control.cancel),
    ([Status.ESCALATED, Status.FAILED, Status.CANCELLED], m.Retry, control.carry_on),
    ([*PARKED, *ASKING], m.Unblock, control.unblock),
    ([*PARKED, *ASKING], m.Reply, control.reply),
    ([*WAITING, *WORKING, *ASKING], m.Steer, control.steer),
    ([Status.AWAITING_APPROVAL], m.SendBack, control.send_back),
    ([Status.AWAITING_INPUT], m.SendBack, control.send_back_with_note),
    ([Status.AWAITING_APPROVAL], m.Approve, control.approve),
    ([Status.AWAITING_INPUT], m.Approve, control.approve_step),
    # Agents
    (_WITH_AGENT, m.NextTurn, turns.next_turn),
    (_WITH_AGENT, m.CallEnded, turns.call_ended),
    (_WITH_AGENT, m.Stepped, turns.stepped),
    (_WITH_AGENT, m.Shrunk, turns.shrunk),
    ([Status.PLANNING, Status.IMPLEMENTING], m.Blocked, stops.agent_blocked),
    # The pipeline
    ([Status.CONTEXT], m.Prepared, progress.prepared),
    (WORKING, m.BaselineDone, progress.baseline_done),
    ([Status.PLANNING], m.Planned, progress.planned),
    ([Status.IMPLEMENTING], m.Coded, progress.coded),
    ([Status.IMPLEMENTING], m.Investigated, progress.investigated),
    ([Status.TESTING, Status.REVIEWING], m.Judged, progress.judged),
    (_ANY, m.Pushed, progress.pushed),
    (_ANY, m.Proposed, progress.proposed),
    (_ANY, m.Saved, progress.saved),
    (AT_REST, m.Tidied, progress.tidied),
    (_ANY, m.Troubled, progress.troubled),
    # Timers. A task that waits on a person is only ever reminded.
    (WORKING, m.Rang, progress.retry_due),
    (PARKED, m.Rang, control.wake),
    (ASKING, m.Rang, stops.remind),
)
RULES: dict[tuple[Status, type], Rule] = {
    (status, message): rule for statuses, message, rule in _TABLE for status in statuses
}


def decide(task: Task | None, message: m.Message, now: float) -> tuple[Event, ...] | m.Refused:
    if isinstance(message, m.Create):
        return m.Refused("that task exists already") if task else _create(message, now)
    if task is None:
        return m.Refused("there is no such task")
    if isinstance(message, m.FromWorker) and message.effect not in wanted(task):
        return m.Refused("that work is no longer wanted")
    said = message.news if isinstance(message, m.FromWorker) else message
    rule = RULES.get((task.status, type(said)))
    if rule is None:
        allowed = ", ".join(status for status in Status if (status, type(said)) in RULES)
        return m.Refused(f"task {task.id[:8]} is {task.status}, and that works only when it is one of: {allowed}")
    draft = Draft(task, now)
    if refused := rule(draft, said):
        return refused
    if not any(isinstance(effect, RunAgent | RunGate) for effect in wanted(task) & wanted(draft.task)):
        # The worker that made the open call is about to be stopped, so its cost will never be reported.
        turns.settle_lost_call(draft)
    return tuple(draft.events)


def _create(message: m.Create, now: float) -> tuple[Event, ...]:
    created = TaskCreated(id=message.id, ticket=message.ticket, branch=message.branch, policy=message.policy, at=now)
    return (created, StatusChanged(Status.STAGED if message.staged else Status.PENDING))
