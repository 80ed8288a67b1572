"""A task as users and their scripts see it: the JSON of `nh task show` and of the HTTP API."""

from datetime import UTC, datetime

from attrs import frozen

from .blockers import Category
from .linked import part
from .reports import Report, report
from .spend import MICROS_PER_USD, Role, Usage
from .statuses import Status, lane_of
from .task import Task
from .tickets import Kind, Plan, Priority, WorkerBackend
from .verdicts import Verdict


@frozen(kw_only=True)
class BlockerView:
    category: Category
    question: str
    options: tuple[str, ...]
    wake: str | None
    report: Report


@frozen(kw_only=True)
class SpendView:
    role: Role
    attempt: int
    model: str
    billing: str
    turns: int
    tokens: Usage
    cost_usd: float


@frozen(kw_only=True)
class RepoView:
    repo_path: str
    base_branch: str | None
    base_commit: str | None
    head_commit: str | None
    pr_url: str | None


@frozen(kw_only=True)
class TaskView:
    id: str
    title: str
    description: str
    acceptance_criteria: tuple[str, ...]
    status: Status
    lane: str
    kind: Kind
    priority: Priority
    backend: WorkerBackend | None
    """None unless the user chose one for this task."""
    external_id: str | None
    repo_path: str
    base_branch: str | None
    base_commit: str | None
    branch: str
    head_commit: str | None
    """The commit under judgement, or else the latest checkpoint."""
    linked_repos: tuple[RepoView, ...]
    notes: tuple[str, ...]
    plan: Plan | None
    guidance: tuple[str, ...]
    attempts: int
    agent: Role | None
    activity: str | None
    """The running agent's latest tool call."""
    verdicts: tuple[Verdict, ...]
    pr_url: str | None
    pr_body: str | None
    report: str | None
    blocker: BlockerView | None
    wake_at: str | None
    cost_usd: float
    cap_usd: float
    spend: tuple[SpendView, ...]
    created_at: str
    updated_at: str


def view_of(task: Task, updated_at: float) -> TaskView:
    ticket, blocker, conversation = task.ticket, task.blocker, task.conversation
    own, *linked = (_repo_view(task, *entry) for entry in enumerate((ticket.repo_path, *ticket.linked_repos)))
    return TaskView(
        id=task.id,
        title=ticket.title,
        description=ticket.description,
        acceptance_criteria=task.criteria,
        status=task.status,
        lane=lane_of(task.status),
        kind=task.kind,
        priority=ticket.priority,
        backend=ticket.backend,
        external_id=ticket.external_id,
        repo_path=ticket.repo_path,
        base_branch=own.base_branch or ticket.base_branch,
        base_commit=own.base_commit,
        branch=task.branch,
        head_commit=own.head_commit,
        linked_repos=tuple(linked),
        notes=task.base.notes if task.base else (),
        plan=task.plan,
        guidance=tuple(given.said for given in task.guidance),
        attempts=task.attempts,
        agent=conversation.role if conversation else None,
        activity=conversation.steps[-1].summary if conversation and conversation.steps else None,
        verdicts=task.verdicts,
        pr_url=own.pr_url,
        pr_body=task.proposal.body if task.proposal else None,
        report=task.report,
        blocker=blocker
        and BlockerView(
            category=blocker.category,
            question=blocker.question,
            options=tuple(option.label for option in blocker.options),
            wake=blocker.wake,
            report=report(task, blocker),
        ),
        wake_at=None if task.wake_at is None else _timestamp(task.wake_at),
        cost_usd=task.ledger.micros / MICROS_PER_USD,
        cap_usd=task.cap.micros / MICROS_PER_USD,
        spend=tuple(
            SpendView(
                role=account.role,
                attempt=account.attempt,
                model=account.model,
                billing=account.billing,
                turns=account.calls,
                tokens=account.usage,
                cost_usd=account.micros / MICROS_PER_USD,
            )
            for account in task.ledger.accounts
        ),
        created_at=_timestamp(task.created_at),
        updated_at=_timestamp(updated_at),
    )


def _repo_view(task: Task, repo: int, path: str) -> RepoView:
    head = task.candidate.commit if task.candidate else task.checkpoint if task.has_changes else None
    return RepoView(
        repo_path=path,
        base_branch=task.base and part(task.base.branch, repo),
        base_commit=task.base and part(task.base.commit, repo),
        head_commit=head and part(head, repo),
        pr_url=task.proposal and (task.proposal.url, *task.proposal.linked_urls)[repo],
    )


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
