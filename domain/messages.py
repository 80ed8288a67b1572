"""What a task can be told: commands from the user and the scheduler, and news from its workers."""

from attrs import frozen

from .blockers import Category
from .effects import Effect
from .failures import Cause
from .spend import Quote, Usage
from .stuck import Step
from .task import Base, Candidate, Policy, Proposal, PullUnderReview
from .tickets import Plan, Ticket
from .verdicts import Verdict


@frozen(kw_only=True)
class Create:
    id: str
    ticket: Ticket
    branch: str
    policy: Policy
    staged: bool = False


@frozen
class Configure:
    policy: Policy


@frozen
class Start:
    """The scheduler has a slot for this task."""


@frozen
class QuotaReopened:
    """A call has got through, so the tasks that wait for quota need wait no longer."""


@frozen
class Pause:
    pass


@frozen
class Resume:
    pass


@frozen
class Cancel:
    pass


@frozen
class Retry:
    pass


@frozen
class Unblock:
    fail: bool = False


@frozen
class Reply:
    answer: str | None = None
    choose: int | None = None
    """An option's number, from 1."""


@frozen
class Steer:
    message: str


@frozen
class SendBack:
    message: str


@frozen
class Approve:
    pass


@frozen
class SetAside:
    """One of the task's actors kept crashing."""

    crash: str


@frozen
class Prepared:
    base: Base
    pull: PullUnderReview | None = None


@frozen
class BaselineDone:
    fault: str | None = None
    """Why the base's tests can judge nothing."""


@frozen(kw_only=True)
class NextTurn:
    """May the agent make one more call? The answer is a reservation, or the end of its run."""

    call: str
    quote: Quote
    heard: int
    """How much of the user's guidance the quote covers."""


@frozen(kw_only=True)
class CallEnded:
    call: str
    usage: Usage | None
    """None when the reply was lost, so that nobody knows what it cost."""
    micros: int = 0
    answered: bool = True


@frozen
class Stepped:
    steps: tuple[Step, ...]
    checkpoint: str | None = None


@frozen
class Shrunk:
    how: str


@frozen
class Planned:
    plan: Plan


@frozen
class Coded:
    candidate: Candidate


@frozen
class Investigated:
    report: str


@frozen(kw_only=True)
class Blocked:
    """An agent's honest way out: the arguments of its `blocked` tool."""

    category: Category
    why: str
    question: str | None = None
    options: tuple[str, ...] = ()
    evidence: str = ""
    tried: str | tuple[str, ...] = ()
    wake: str | None = None
    confidence: float | None = None


@frozen
class Judged:
    verdict: Verdict


@frozen
class Pushed:
    commit: str


@frozen
class Proposed:
    proposal: Proposal


@frozen
class Saved:
    checkpoint: str | None


@frozen
class Tidied:
    checkpoint: str | None


@frozen
class Troubled:
    cause: Cause
    reason: str
    wait_s: float | None = None


@frozen
class Rang:
    pass


UserCommand = Pause | Resume | Cancel | Retry | Unblock | Reply | Steer | SendBack | Approve
Command = UserCommand | Configure | Start | QuotaReopened | SetAside
Progress = NextTurn | CallEnded | Stepped | Shrunk
Result = (
    Prepared | BaselineDone | Planned | Coded | Investigated | Blocked | Judged | Pushed | Proposed | Saved | Tidied
)
News = Progress | Result | Troubled | Rang


@frozen
class FromWorker:
    """News counts only while the effect that it comes from is still wanted."""

    effect: Effect
    news: News


Message = Create | Command | FromWorker


@frozen
class Refused:
    reason: str
    malformed: bool = False
    """The message would be wrong in any status."""
