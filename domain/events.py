"""What happened to a task. Events are stored for ever, so a field may be added with a default but never changed.

Each one says how it changes the task, with no policy, so that an old log replays the same under new rules.
"""

import re
from typing import ClassVar

from attrs import evolve as but
from attrs import frozen

from .blockers import Blocker
from .durations import show_duration
from .spend import Cap, Reservation, Role, Usage, dollars
from .statuses import AT_REST, PARKED, WORKING, Status
from .stuck import WINDOW, Step
from .task import Base, Candidate, Conversation, Guidance, Policy, Proposal, PullUnderReview, Setback, Task
from .tickets import Plan, Ticket
from .verdicts import Outcome, Verdict

KINDS: dict[str, type["Event"]] = {}


class Event:
    kind: ClassVar[str]
    """Its name in the log and on the wire: the class's, in snake case."""

    def __init_subclass__(cls) -> None:
        cls.kind = re.sub(r"(?<=.)([A-Z])", r"_\1", cls.__name__).lower()
        KINDS[cls.kind] = cls

    def apply(self, task: Task) -> Task:
        return task

    def describe(self) -> str:
        """One line for a person."""
        return self.kind.replace("_", " ")


def evolve(task: Task | None, event: Event) -> Task:
    if isinstance(event, TaskCreated):
        return Task(id=event.id, ticket=event.ticket, branch=event.branch, policy=event.policy, created_at=event.at)
    if task is None:
        raise ValueError(f"a task's log cannot start with {event.kind}")
    return event.apply(task)


def _moving(task: Task) -> Task:
    """Something worked, so earlier retries and parks no longer count."""
    return but(task, retries=0, failing_s=0, parked_since=None)


@frozen(kw_only=True)
class TaskCreated(Event):
    id: str
    ticket: Ticket
    branch: str
    policy: Policy
    at: float

    def describe(self) -> str:
        return f"created: {self.ticket.title}"


@frozen
class PolicySet(Event):
    policy: Policy

    def apply(self, task: Task) -> Task:
        return but(task, policy=self.policy)


@frozen
class StatusChanged(Event):
    status: Status

    def apply(self, task: Task) -> Task:
        tidy = task.tidy and self.status not in WORKING
        coding = task.status is Status.IMPLEMENTING and task.conversation and task.conversation.role is Role.CODER
        unsaved = self.status not in WORKING and bool(coding or task.unsaved)
        return but(task, status=self.status, blocker=None, wake_at=None, reminders=0, tidy=tidy, unsaved=unsaved)

    def describe(self) -> str:
        return self.status


@frozen
class WorkspaceReady(Event):
    base: Base

    def apply(self, task: Task) -> Task:
        return but(_moving(task), base=self.base)

    def describe(self) -> str:
        return " ".join((f"working from {self.base.branch} at {self.base.commit[:8]}.", *self.base.notes))


@frozen
class PullFetched(Event):
    pull: PullUnderReview

    def apply(self, task: Task) -> Task:
        ticket = but(task.ticket, title=self.pull.title, description=self.pull.body)
        return but(task, ticket=ticket, candidate=Candidate(commit=self.pull.head))

    def describe(self) -> str:
        return f"reviewing {self.pull.head[:8]}: {self.pull.title}"


@frozen
class BaselineTaken(Event):
    def apply(self, task: Task) -> Task:
        return but(task, baseline_taken=True)


@frozen
class WorkspaceRemoved(Event):
    checkpoint: str | None

    def apply(self, task: Task) -> Task:
        return but(task, tidy=True, unsaved=False, checkpoint=self.checkpoint or task.checkpoint)


@frozen
class WorkspaceKept(Event):
    """The working folder could not be saved or removed, so it stays where it is."""

    reason: str

    def apply(self, task: Task) -> Task:
        return but(task, tidy=task.tidy or task.status in AT_REST, unsaved=False)

    def describe(self) -> str:
        return f"the working folder is left as it is: {self.reason}"


@frozen
class WorkSaved(Event):
    checkpoint: str | None

    def apply(self, task: Task) -> Task:
        return but(task, unsaved=False, checkpoint=self.checkpoint or task.checkpoint)


@frozen
class ConversationOpened(Event):
    role: Role

    def apply(self, task: Task) -> Task:
        number = task.conversations + 1
        return but(task, conversations=number, conversation=Conversation(number=number, role=self.role))

    def describe(self) -> str:
        return f"the {self.role} starts"


@frozen
class CallReserved(Event):
    reservation: Reservation

    def apply(self, task: Task) -> Task:
        unheard = task.steer_unheard and self.reservation.role not in (Role.CODER, Role.INVESTIGATOR)
        return but(task, ledger=but(task.ledger, open=self.reservation), steer_unheard=unheard)

    def describe(self) -> str:
        return f"calling {self.reservation.quote.model}, for at most {dollars(self.reservation.micros)}"


@frozen(kw_only=True)
class CallSettled(Event):
    call: str
    usage: Usage
    micros: int
    answered: bool
    """False for a call that was refused, or lost."""

    def apply(self, task: Task) -> Task:
        task = but(task, ledger=task.ledger.settled(self.usage, self.micros, answered=self.answered))
        if self.answered and task.conversation:
            return but(task, conversation=but(task.conversation, turns=task.conversation.turns + 1))
        return task

    def describe(self) -> str:
        if not self.answered:
            return (
                f"the call was lost, and is charged at the most that it can have cost, {dollars(self.micros)}"
                if self.usage.total
                else "the call was refused, and costs nothing"
            )
        read = self.usage.total - self.usage.output
        return (
            f"{read:,} tokens in ({self.usage.cache_read:,} cached), {self.usage.output:,} out, {dollars(self.micros)}"
        )


@frozen
class StepsTaken(Event):
    steps: tuple[Step, ...]
    checkpoint: str | None = None

    def apply(self, task: Task) -> Task:
        conversation = task.conversation and but(
            task.conversation, steps=(*task.conversation.steps, *self.steps)[-WINDOW:]
        )
        # An agent that looks again at what it was waiting for has not yet got past it.
        parked_since = task.parked_since if task.diagnosis else None
        checkpoint = self.checkpoint or task.checkpoint
        return but(_moving(task), conversation=conversation, checkpoint=checkpoint, parked_since=parked_since)

    def describe(self) -> str:
        said = (f"{step.summary}{' (failed)' * step.failed}" if step.tool else "no tool call" for step in self.steps)
        return "; ".join(said) or "work saved"


@frozen
class ContextShrunk(Event):
    how: str

    def describe(self) -> str:
        return f"context shrunk: {self.how}"


@frozen
class PlanMade(Event):
    plan: Plan

    def apply(self, task: Task) -> Task:
        return but(_moving(task), plan=self.plan, conversation=None, diagnosis=None)

    def describe(self) -> str:
        return f"plan: {self.plan.approach}"


@frozen
class PlanFailed(Event):
    reason: str

    def apply(self, task: Task) -> Task:
        return but(_moving(task), no_plan_because=self.reason, conversation=None, diagnosis=None)

    def describe(self) -> str:
        return f"no plan, because {self.reason}"


@frozen
class PlanApproved(Event):
    def apply(self, task: Task) -> Task:
        return but(task, plan_approved=True)


@frozen
class PlanSentBack(Event):
    def apply(self, task: Task) -> Task:
        return but(task, plan=None, no_plan_because=None)


@frozen
class AttemptStarted(Event):
    number: int

    def apply(self, task: Task) -> Task:
        return but(task, attempts=self.number, attempt_open=True)

    def describe(self) -> str:
        return f"attempt {self.number}"


@frozen
class AttemptFailed(Event):
    setback: Setback

    def apply(self, task: Task) -> Task:
        setbacks = (*task.setbacks, self.setback)
        return but(task, setbacks=setbacks, attempt_open=False, candidate=None, conversation=None)

    def describe(self) -> str:
        return f"attempt {self.setback.attempt} sent back by {self.setback.source}: {self.setback.summary}"


@frozen
class WorkCommitted(Event):
    candidate: Candidate

    def apply(self, task: Task) -> Task:
        return but(_moving(task), candidate=self.candidate, verdicts=(), conversation=None, diagnosis=None)

    def describe(self) -> str:
        return f"committed {self.candidate.commit[:8]}: {self.candidate.claim.summary}"


@frozen
class WorkReopened(Event):
    new_attempt: bool

    def apply(self, task: Task) -> Task:
        return but(task, candidate=None, conversation=None, attempt_open=task.attempt_open and not self.new_attempt)

    def describe(self) -> str:
        return "back to the coder"


@frozen
class GateJudged(Event):
    verdict: Verdict

    def apply(self, task: Task) -> Task:
        others = (verdict for verdict in task.verdicts if verdict.gate != self.verdict.gate)
        task = but(task, verdicts=(*others, self.verdict), conversation=None)
        return task if self.verdict.outcome is Outcome.ERRORED else _moving(task)

    def describe(self) -> str:
        return f"{self.verdict.gate} {self.verdict.outcome.replace('_', ' ')}: {self.verdict.summary}"


@frozen
class CiChangeAllowed(Event):
    commit: str

    def apply(self, task: Task) -> Task:
        return but(task, ci_allowed=self.commit)


@frozen
class SendingBegan(Event):
    def apply(self, task: Task) -> Task:
        return but(task, sending=True, sent=task.candidate and task.candidate.commit)


@frozen
class SendingFailed(Event):
    reason: str

    def apply(self, task: Task) -> Task:
        return but(task, sending=False)

    def describe(self) -> str:
        return f"not delivered: {self.reason}"


@frozen
class BranchPushed(Event):
    commit: str

    def apply(self, task: Task) -> Task:
        return but(_moving(task), pushed=self.commit, sending=False)

    def describe(self) -> str:
        return f"the branch is at {self.commit[:8]}"


@frozen
class ChangeProposed(Event):
    proposal: Proposal

    def apply(self, task: Task) -> Task:
        return but(_moving(task), proposal=self.proposal, sending=False)

    def describe(self) -> str:
        urls = " and ".join(filter(None, (self.proposal.url, *self.proposal.linked_urls)))
        return f"posted {urls}" if urls else "no pull request was opened; its text is kept"


@frozen
class ReportWritten(Event):
    report: str

    def apply(self, task: Task) -> Task:
        return but(_moving(task), report=self.report, conversation=None, sending=False)


@frozen(kw_only=True)
class RetryScheduled(Event):
    reason: str
    now: float
    delay_s: float
    failing_s: float

    def apply(self, task: Task) -> Task:
        failed = but(task, retries=task.retries + 1, failed_at=self.now, failing_s=self.failing_s)
        return but(failed, wake_at=self.now + self.delay_s)

    def describe(self) -> str:
        return f"retrying in {show_duration(self.delay_s)}: {self.reason}"


@frozen
class RetryBegan(Event):
    def apply(self, task: Task) -> Task:
        return but(task, wake_at=None)


@frozen
class AgentBlocked(Event):
    diagnosis: Blocker

    def apply(self, task: Task) -> Task:
        return but(task, conversation=None, diagnosis=self.diagnosis)

    def describe(self) -> str:
        return "the agent cannot go on"


@frozen(kw_only=True)
class BlockerRaised(Event):
    blocker: Blocker
    now: float
    wake_at: float | None

    def apply(self, task: Task) -> Task:
        since = self.now if task.parked_since is None and task.status in PARKED else task.parked_since
        return but(task, blocker=self.blocker, wake_at=self.wake_at, parked_since=since, retries=0, failing_s=0)

    def describe(self) -> str:
        return f"{self.blocker.category}: {self.blocker.why} {self.blocker.question}"


@frozen
class UserReminded(Event):
    next_at: float | None

    def apply(self, task: Task) -> Task:
        return but(task, reminders=task.reminders + 1, wake_at=self.next_at)

    def describe(self) -> str:
        return "reminder: this task is still waiting for you"


@frozen
class UserSteppedIn(Event):
    """The user has seen where the task stands and wants it to go on."""

    def apply(self, task: Task) -> Task:
        return but(_moving(task), forgiven=len(task.setbacks))


@frozen
class UserAnswered(Event):
    """Unlike a steer, this does not by itself bring back a coder that has finished."""

    guidance: Guidance

    def apply(self, task: Task) -> Task:
        return but(task, guidance=(*task.guidance, self.guidance))

    def describe(self) -> str:
        return f"you said: {self.guidance.said}"


@frozen
class UserSteered(Event):
    guidance: Guidance

    def apply(self, task: Task) -> Task:
        return but(task, guidance=(*task.guidance, self.guidance), steer_unheard=True)

    def describe(self) -> str:
        return f"you said: {self.guidance.said}"


@frozen
class UserApproved(Event):
    commit: str

    def describe(self) -> str:
        return f"you approved {self.commit[:8]}; nothing was merged"


@frozen
class CapRaised(Event):
    cap: Cap

    def apply(self, task: Task) -> Task:
        return but(task, raised_cap=self.cap)

    def describe(self) -> str:
        return f"the cap is now {dollars(self.cap.micros)}, or {self.cap.tokens:,} tokens of a model with no price"


@frozen
class AttemptsGranted(Event):
    count: int

    def apply(self, task: Task) -> Task:
        return but(task, extra_attempts=task.extra_attempts + self.count)


@frozen
class ScopeNarrowed(Event):
    scope: str

    def apply(self, task: Task) -> Task:
        return but(task, scope=self.scope)

    def describe(self) -> str:
        return f"the scope is now: {self.scope}"
