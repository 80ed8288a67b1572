"""A task's state: the facts that its events have established. Nothing here decides anything."""

from attrs import frozen

from .blockers import Blocker
from .spend import Cap, Ledger, Role, micros
from .statuses import Status
from .stuck import Step
from .tickets import Claim, Kind, Plan, Ticket, criteria_of, kind_of
from .verdicts import Finding, Verdict


@frozen(kw_only=True)
class Policy:
    """The settings that the rules obey. They are logged, so every decision can be explained later."""

    cap: Cap
    daily_cap_micros: int
    max_attempts: int
    lifetime_attempts: int
    max_turns: int
    planning: bool
    proof_required: bool
    max_park_s: float
    max_retry_s: float
    remind_after_s: float
    least_confidence: float


@frozen(kw_only=True)
class Base:
    branch: str
    commit: str
    notes: tuple[str, ...] = ()
    """What the user should know about where the work started from."""


@frozen(kw_only=True)
class Conversation:
    """One context of one role. A restarted worker continues it; a new number starts afresh."""

    number: int
    role: Role
    turns: int = 0
    steps: tuple[Step, ...] = ()


@frozen(kw_only=True)
class Candidate:
    """The commit that the gates judge. With nothing changed, it is the base."""

    commit: str
    claim: Claim = Claim()
    ci_files: tuple[str, ...] = ()
    """Changed CI definitions that have not been pushed yet."""


@frozen(kw_only=True)
class PullUnderReview:
    title: str
    body: str
    head: str


@frozen(kw_only=True)
class Setback:
    attempt: int
    source: str
    """A gate's name, `stuck` or `turns`."""
    summary: str
    findings: tuple[Finding, ...] = ()


@frozen(kw_only=True)
class Guidance:
    """Something the user said after filing the ticket."""

    said: str
    question: str = ""

    def __str__(self) -> str:
        return f"Asked: {self.question}\nAnswer: {self.said}" if self.question else self.said


@frozen(kw_only=True)
class Proposal:
    commit: str
    body: str
    url: str | None = None
    linked_urls: tuple[str | None, ...] = ()


@frozen(kw_only=True)
class Task:
    id: str
    ticket: Ticket
    branch: str
    policy: Policy
    created_at: float
    status: Status = Status.STAGED

    base: Base | None = None
    baseline_taken: bool = False
    unsaved: bool = False
    """True when the coder was stopped, perhaps in the middle of a turn, and its folder has not been saved since."""
    tidy: bool = True
    """True while there is no working folder to remove."""

    plan: Plan | None = None
    no_plan_because: str | None = None
    plan_approved: bool = False
    scope: str | None = None
    """A smaller scope that the user accepted in place of the criteria."""
    guidance: tuple[Guidance, ...] = ()
    steer_unheard: bool = False

    conversation: Conversation | None = None
    conversations: int = 0
    attempts: int = 0
    attempt_open: bool = False
    extra_attempts: int = 0
    setbacks: tuple[Setback, ...] = ()
    forgiven: int = 0
    """How many setbacks came before the user last stepped in, and so no longer count against the bounds."""
    checkpoint: str | None = None

    candidate: Candidate | None = None
    verdicts: tuple[Verdict, ...] = ()
    ci_allowed: str | None = None
    """The commit whose CI changes the user has allowed."""
    sending: bool = False
    """True from the start of an outward step until its result is logged."""
    sent: str | None = None
    """The last commit that we began to send. It may be out there, whatever the log says."""
    pushed: str | None = None
    proposal: Proposal | None = None
    report: str | None = None

    ledger: Ledger = Ledger()
    raised_cap: Cap | None = None

    blocker: Blocker | None = None
    diagnosis: Blocker | None = None
    """The last blocker that an agent reported, for the fresh context that resumes after it."""
    wake_at: float | None = None
    reminders: int = 0
    retries: int = 0
    failed_at: float = 0
    failing_s: float = 0
    """How long the present run of retries has gone on, not counting time when nh was not running."""
    parked_since: float | None = None
    """When the present run of parks began. Waking only to be parked again does not end it."""

    @property
    def kind(self) -> Kind:
        return kind_of(self.ticket, self.plan)

    @property
    def criteria(self) -> tuple[str, ...]:
        return (self.scope,) if self.scope else criteria_of(self.ticket, self.plan)

    @property
    def cap(self) -> Cap:
        own = self.ticket.max_usd
        given = self.policy.cap if own is None else Cap(micros(own), self.policy.cap.tokens)
        raised = self.raised_cap or given
        return Cap(max(given.micros, raised.micros), max(given.tokens, raised.tokens))

    @property
    def has_changes(self) -> bool:
        return self.base is not None and self.checkpoint not in (None, self.base.commit)

    @property
    def may_reopen(self) -> bool:
        """Whether there is finished work of our own that could go back to the coder."""
        return self.candidate is not None and self.kind is not Kind.CODE_REVIEW

    def verdict(self, gate: str) -> Verdict | None:
        """The gate's verdict on the present base and candidate. No other counts."""
        if self.base is None or self.candidate is None:
            return None
        wanted = (gate, self.base.commit, self.candidate.commit)
        return next(
            (verdict for verdict in self.verdicts if (verdict.gate, verdict.base, verdict.head) == wanted), None
        )
