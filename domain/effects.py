"""What should be running for a task right now. The task's actor starts and stops children to match."""

from attrs import frozen

from .pipeline import next_gate
from .spend import Role
from .statuses import AT_REST, WORKING, Status
from .task import Task
from .tickets import Kind


@frozen
class Prepare:
    """Fetch the base, and prove that its commands can run."""


@frozen
class TakeBaseline:
    """Run the base's tests while the model works, so that the tests gate need not wait for them."""


@frozen
class RunAgent:
    role: Role
    conversation: int


@frozen
class RunGate:
    gate: str
    head: str
    conversation: int


@frozen
class Push:
    commit: str


@frozen
class Propose:
    """Open or update the pull request, or for a review of someone else's, our comment on it."""

    commit: str


@frozen
class Save:
    """Save what a coder that was stopped had written since its last checkpoint."""


@frozen
class Tidy:
    """Save what is in the working folder, then remove it."""


@frozen
class Wake:
    at: float
    """Epoch seconds."""


Work = Prepare | TakeBaseline | RunAgent | RunGate | Push | Propose | Save | Tidy
Effect = Work | Wake


def wanted(task: Task) -> frozenset[Effect]:
    effects: set[Effect] = set()
    if task.wake_at is not None:
        effects.add(Wake(task.wake_at))
    elif task.status in WORKING and (step := _step(task)):
        effects.add(step)
    if task.sending and task.candidate:
        # An outward step that has begun is seen through, even after a cancel, so the log knows what is out there.
        commit = task.candidate.commit
        effects.add(Propose(commit) if task.pushed == commit or task.kind is Kind.CODE_REVIEW else Push(commit))
    elif not task.tidy and task.status in AT_REST:
        effects.add(Tidy())
    elif task.unsaved:
        effects.add(Save())
    before_tests = task.status in (Status.PLANNING, Status.IMPLEMENTING, Status.TESTING)
    if before_tests and not task.baseline_taken and task.kind not in (Kind.INVESTIGATION, Kind.CODE_REVIEW):
        effects.add(TakeBaseline())
    return frozenset(effects)


def _step(task: Task) -> Work | None:
    if task.status is Status.CONTEXT:
        return Prepare()
    if task.candidate and (gate := next_gate(task)):
        return RunGate(gate, task.candidate.commit, task.conversations)
    if task.conversation:
        return RunAgent(task.conversation.role, task.conversation.number)
    return None
