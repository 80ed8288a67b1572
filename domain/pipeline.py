"""The order of the work, and what must be true of a commit before it may leave the machine."""

from .statuses import Status
from .task import Task
from .tickets import Kind
from .verdicts import Outcome, Verdict

GATES = ("safety", "tamper", "tests", "repro", "lint", "review")
"""Cheapest first, so that no review is paid for on a change that a free check would send back."""

_MUST_RUN = ("safety", "tamper", "review")
_WITH_NO_CHANGE = ("tests", "review")
WITHOUT_RUNNING_CODE = ("safety", "tamper", "review")


def changes_nothing(task: Task) -> bool:
    return bool(task.base and task.candidate and task.candidate.commit == task.base.commit)


def gates_of(task: Task) -> tuple[str, ...]:
    if task.kind is Kind.CODE_REVIEW:
        return WITHOUT_RUNNING_CODE
    return _WITH_NO_CHANGE if changes_nothing(task) else GATES


def clears(verdict: Verdict | None, *, proof_required: bool) -> bool:
    """Whether the change may go on past this verdict."""
    if verdict is None:
        return False
    must_run = verdict.gate in _MUST_RUN or (verdict.gate == "repro" and proof_required)
    return verdict.outcome is Outcome.PASSED or (verdict.outcome is Outcome.NOT_RUN and not must_run)


def has_cleared(task: Task, gate: str) -> bool:
    verdict = task.verdict(gate)
    # In someone else's change, a failure is the very thing to report.
    is_finding = task.kind is Kind.CODE_REVIEW and verdict is not None and verdict.outcome is Outcome.FAILED
    return is_finding or clears(verdict, proof_required=task.policy.proof_required)


def next_gate(task: Task) -> str | None:
    return next((gate for gate in gates_of(task) if not has_cleared(task, gate)), None)


def needs_plan(task: Task) -> bool:
    wanted = (task.policy.planning or task.ticket.plan_approval) and task.kind is not Kind.INVESTIGATION
    return wanted and task.plan is None and task.no_plan_because is None and task.attempts == 0


def next_status(task: Task) -> Status:
    """Where the facts say that the work stands. Resuming is nothing more than asking this again."""
    if task.base is None:
        return Status.CONTEXT
    if task.report is not None:
        return Status.DONE
    if task.candidate is None:
        return Status.PLANNING if needs_plan(task) else Status.IMPLEMENTING
    if gate := next_gate(task):
        return Status.REVIEWING if gate == "review" else Status.TESTING
    if task.proposal and task.proposal.commit == task.candidate.commit:
        return Status.DONE if task.kind is Kind.CODE_REVIEW else Status.AWAITING_APPROVAL
    return Status.DELIVERING
