"""How often each guard has stopped something, from the event log. One that never has may be idle, or broken."""

from attrs import define

from ..adapters.home import Home
from ..adapters.store.reader import Json, open_reader
from ..domain.blockers import Category
from ..domain.events import AttemptFailed, BlockerRaised, GateJudged, PlanFailed
from ..domain.pipeline import GATES
from ..domain.verdicts import Outcome, Weight

_STUCK, _TURNS = "stuck rules", "turn limit"
_ENDINGS = {"was stuck": _STUCK, "did not finish in": _TURNS}
_BY_CATEGORY: dict[str, str] = {
    Category.STAGNATION: "stagnation",
    Category.BUDGET_EXHAUSTED: "budget",
    Category.QUOTA: "quota pause",
    Category.CI_APPROVAL: "CI change hold",
}


@define
class Guard:
    name: str
    ran: int | None = None
    """Known only for a gate."""
    fired: int = 0
    last_at: float | None = None
    last_task: str | None = None


def guard_records(home: Home) -> list[Guard]:
    guards = {gate: Guard(gate, ran=0) for gate in GATES}
    guards |= {name: Guard(name) for name in (_STUCK, _TURNS, *_BY_CATEGORY.values())}
    with open_reader(home.database) as store:
        events = store.of_kinds([kind.kind for kind in (GateJudged, AttemptFailed, PlanFailed, BlockerRaised)])
    for event in events:
        verdict = event.get("verdict")
        if verdict and verdict["outcome"] in (Outcome.PASSED, Outcome.FAILED):
            gate = guards.setdefault(verdict["gate"], Guard(verdict["gate"]))
            gate.ran = (gate.ran or 0) + 1
        if name := _fired_by(event):
            guard = guards[name]
            guard.fired, guard.last_at, guard.last_task = guard.fired + 1, event["ts"], event["task_id"]
    return [*guards.values()]


def _fired_by(event: Json) -> str | None:
    if event["kind"] == BlockerRaised.kind:
        return _BY_CATEGORY.get(event["blocker"]["category"])
    verdict = event.get("verdict")
    if verdict and verdict["outcome"] in (Outcome.PASSED, Outcome.FAILED):
        # The tamper gate passes a finding on to the reviewer when the ticket might justify it.
        found = any(finding["weight"] != Weight.ADVICE for finding in verdict["findings"])
        return verdict["gate"] if found or verdict["outcome"] == Outcome.FAILED else None
    return next((name for words, name in _ENDINGS.items() if words in event["text"]), None)
