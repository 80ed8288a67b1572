"""Plain-text accounts of a task, for people and for the next agent."""

from collections.abc import Iterable
from datetime import UTC, datetime
from textwrap import indent

from attrs import frozen

from .blockers import Blocker
from .pull_request import pull_request_text
from .spend import dollars
from .statuses import PARKED
from .task import Task
from .verdicts import Finding


@frozen(kw_only=True)
class Report:
    """The six parts of every stop."""

    goal: str
    happened: str
    why: str
    tried: tuple[str, ...]
    needed: str
    state: str


def report(task: Task, blocker: Blocker) -> Report:
    tried = (*(f"Attempt {s.attempt}, sent back by {s.source}: {s.summary}" for s in task.setbacks), *blocker.tried)
    saved = f"The work is saved; `nh diff {task.id[:8]}` shows it." if task.has_changes else "No file has been changed."
    spent = f"It has spent {dollars(task.ledger.micros)} of {dollars(task.cap.micros)}."
    resume = f'To resume: `nh reply {task.id[:8]} "your answer"`{", or `--choose N`" if blocker.options else ""}.'
    if task.status in PARKED:
        when = task.wake_at and f"The daemon resumes it at {datetime.fromtimestamp(task.wake_at, UTC):%F %H:%M} UTC. "
        resume = f"{when or ''}To resume now: `nh task resume {task.id[:8]}`."
    return Report(
        goal=task.ticket.title,
        happened=f"{_how_far(task)}\n{blocker.evidence}".strip(),
        why=blocker.why,
        tried=tuple(filter(None, tried)),
        needed=blocker.question,
        state=f"{saved} {spent} {resume}",
    )


def _how_far(task: Task) -> str:
    if task.candidate:
        return f"Attempt {task.attempts} produced commit {task.candidate.commit[:8]}."
    if task.attempts:
        return f"It stopped in attempt {task.attempts}."
    return "It stopped before any code was written."


def already_satisfied(task: Task) -> str:
    return pull_request_text(task, notice="The code already satisfies this ticket, so there is nothing to deliver.")


def show_findings(findings: Iterable[Finding]) -> str:
    return "\n".join(
        f"- {finding.place}{': ' * bool(finding.place)}{finding.text}\n{indent(finding.detail, '    ')}".rstrip()
        for finding in findings
    )


def show_plan(task: Task) -> str:
    plan = task.plan
    if plan is None:
        return f"There is no plan, because {task.no_plan_because}." if task.no_plan_because else ""
    left_out = plan.out_of_scope if isinstance(plan.out_of_scope, str) else "; ".join(plan.out_of_scope)
    parts = {
        "Approach": plan.approach,
        "Files": ", ".join(plan.files),
        "Tests": plan.test_plan,
        "Out of scope": left_out,
    }
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)
