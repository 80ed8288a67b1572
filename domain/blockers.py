"""Why a task has stopped short, and what would move it."""

from enum import StrEnum

from attrs import frozen

from .durations import parse_duration
from .spend import Cap
from .statuses import Status


class Category(StrEnum):
    AMBIGUITY = "AMBIGUITY"
    MISSING_ACCESS = "MISSING_ACCESS"
    SCOPE_EXPLOSION = "SCOPE_EXPLOSION"
    IMPOSSIBLE = "IMPOSSIBLE"
    STAGNATION = "STAGNATION"
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED"
    NOVEL_UNKNOWN = "NOVEL_UNKNOWN"
    QUOTA = "QUOTA"
    DEPENDENCY_WAIT = "DEPENDENCY_WAIT"
    TRANSIENT_INFRA = "TRANSIENT_INFRA"
    PLAN_APPROVAL = "PLAN_APPROVAL"
    CI_APPROVAL = "CI_APPROVAL"
    USER_PAUSED = "USER_PAUSED"


ROUTES = {
    Category.AMBIGUITY: Status.AWAITING_INPUT,
    Category.PLAN_APPROVAL: Status.AWAITING_INPUT,
    Category.CI_APPROVAL: Status.AWAITING_INPUT,
    Category.QUOTA: Status.PAUSED_QUOTA,
    Category.DEPENDENCY_WAIT: Status.BLOCKED,
    Category.USER_PAUSED: Status.BLOCKED,
}
"""Every other category is escalated."""


class Action(StrEnum):
    ANSWER = "answer"
    """The option's own words are the reply."""
    CARRY_ON = "carry_on"
    RAISE_CAP = "raise_cap"
    MORE_ATTEMPTS = "more_attempts"
    TAKE_SCOPE = "take_scope"
    """The option's words replace the acceptance criteria."""
    APPROVE_PLAN = "approve_plan"
    ALLOW_CI_CHANGE = "allow_ci_change"
    ABANDON = "abandon"


@frozen
class Option:
    label: str
    action: Action = Action.ANSWER
    cap: Cap | None = None


TRY_AGAIN = Option("Try again", Action.CARRY_ON)
ABANDON = Option("Abandon the task", Action.ABANDON)


@frozen(kw_only=True)
class Blocker:
    category: Category
    why: str
    question: str
    options: tuple[Option, ...] = (TRY_AGAIN, ABANDON)
    evidence: str = ""
    tried: tuple[str, ...] = ()
    wake: str | None = None
    """The wake rule, as it was written."""
    for_coder: bool = True
    """False when the stop has nothing to do with the work, so a reply such as "key added" need not reopen it."""
    by_agent: bool = False
    """If so, "yes" and "no" answer the agent's own question, and choose no option."""


def seconds_until_wake(rule: str) -> float | None:
    """None for a rule that nothing here can watch."""
    name, _, argument = rule.strip().partition(":")
    try:
        return parse_duration(argument).total_seconds() if name.lower() == "after" else None
    except ValueError:
        return None
