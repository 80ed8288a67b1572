"""The bodies of requests and responses. A task's is `domain.views.TaskView`."""

from attrs import field, frozen

from ..actors.journal import Crash
from ..domain.tickets import Kind, Priority, WorkerBackend
from ..supervisors.tree import State, Statistics


@frozen(kw_only=True)
class NewTask:
    title: str
    repo_path: str
    linked_repos: tuple[str, ...] | None = None
    description: str | None = None
    acceptance_criteria: tuple[str, ...] | None = None
    kind: Kind | None = None
    priority: Priority | None = None
    external_id: str | None = None
    base_branch: str | None = None
    backend: WorkerBackend | None = None
    plan_approval: bool = False
    staged: bool = False
    max_usd: float | None = None
    toolchain: dict[str, str] = field(factory=dict[str, str])


@frozen(kw_only=True)
class Note:
    message: str


@frozen(kw_only=True)
class Rejection:
    message: str
    remember: bool = False


@frozen(kw_only=True)
class Answer:
    answer: str | None = None
    choose: int | None = None
    remember: bool = False


@frozen(kw_only=True)
class Unblock:
    fail: bool = False


@frozen(kw_only=True)
class EventView:
    """Each kind adds fields of its own."""

    seq: int
    ts: float
    kind: str
    task_id: str | None
    text: str


@frozen(kw_only=True)
class ActorTree:
    name: str
    state: State
    restarts: int
    last_crash: str | None
    mailbox_depth: int | None
    children: tuple[Statistics, ...]
    recent_crashes: tuple[Crash, ...]


@frozen(kw_only=True)
class Rule:
    id: int
    repo_path: str
    text: str


@frozen(kw_only=True)
class Health:
    ok: bool


@frozen(kw_only=True)
class Problem:
    detail: str
