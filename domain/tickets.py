"""What the user asked for, and what the planner and the coder say about it."""

import re
from enum import StrEnum

from attrs import field, frozen

from .failures import Trouble

MAX_TITLE_CHARACTERS = 500
MAX_TICKET_BYTES = 256 * 1024
MAX_LINKED_REPOS = 8


class Kind(StrEnum):
    FEATURE = "feature"
    BUGFIX = "bugfix"
    CI_FIX = "ci_fix"
    TEST_GAP = "test_gap"
    INVESTIGATION = "investigation"
    CODE_REVIEW = "code_review"


class Priority(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class WorkerBackend(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    LOCAL = "local"


@frozen(kw_only=True)
class Ticket:
    title: str
    repo_path: str
    linked_repos: tuple[str, ...] = ()
    """Further checkouts that the same change spans."""
    description: str = ""
    criteria: tuple[str, ...] = ()
    kind: Kind | None = None
    """None unless the user chose one."""
    priority: Priority = Priority.MEDIUM
    external_id: str | None = None
    base_branch: str | None = None
    backend: WorkerBackend | None = None
    """None unless the user chose one for this task."""
    max_usd: float | None = None
    plan_approval: bool = False
    toolchain: dict[str, str] = field(factory=dict[str, str])
    """The caller's PATH and toolchain variables, which the repo's commands run with."""


@frozen(kw_only=True)
class Plan:
    criteria: tuple[str, ...]
    files: tuple[str, ...]
    approach: str
    test_plan: str
    kind: Kind | None = None
    out_of_scope: str | tuple[str, ...] = ""


@frozen
class ChangedTest:
    path: str
    reason: str


@frozen(kw_only=True)
class Claim:
    """What the coder says of its work. The gates decide whether it is true."""

    summary: str = ""
    test_changes: tuple[ChangedTest, ...] = ()
    why_no_proof: str | None = None
    commit_message: str | None = None
    """In place of the ticket's title, for a repository whose hooks ask for a certain form."""


def check_ticket(ticket: Ticket) -> None:
    """Raise `Trouble` for a ticket that is empty or past a limit."""
    if not ticket.title.strip():
        raise Trouble("the title is empty; say in a sentence what should change")
    if len(ticket.title) > MAX_TITLE_CHARACTERS:
        raise Trouble(
            f"the title has {len(ticket.title)} characters and the limit is {MAX_TITLE_CHARACTERS}; "
            "move the rest to the description"
        )
    size = sum(len(text.encode()) for text in (ticket.title, ticket.description, *ticket.criteria))
    if size > MAX_TICKET_BYTES:
        raise Trouble(f"the ticket has {size} bytes and the limit is 256 KiB; shorten it or split it")
    if len(ticket.linked_repos) > MAX_LINKED_REPOS:
        raise Trouble(f"a task can link at most {MAX_LINKED_REPOS} repositories; split it")
    if ticket.max_usd is not None and not 0 < ticket.max_usd < 1e9:
        raise Trouble(f"the spend cap is {ticket.max_usd}; give an amount of dollars above zero")


# The first match wins, so the narrow kinds come before the broad ones.
_KIND_HINTS = (
    (Kind.INVESTIGATION, r"^\W*(investigate|find out)\b(?!.*\b(and|then) (fix|add|implement|change|remove|resolve)\b)"),
    (Kind.CI_FIX, r"^\W*(fix|repair)\W+(the )?((red|failing|broken) )?ci\b|\bci (is )?(red|fail|broken)"),
    (Kind.TEST_GAP, r"^\W*(add|write) (\w+ ){0,2}tests?\b|\btest coverage\b|\buntested\b"),
    (Kind.FEATURE, r"^\W*(add|feat|feature|implement|support|allow|create|introduce|refactor|rename|document)\b"),
    (
        Kind.BUGFIX,
        r"\b(fix(es)?|bug|bugfix|crash(es)?|regression|broken|breaks|fails?|raises|throws|panics|wrong|incorrect(ly)?)\b",
    ),
)


def kind_of(ticket: Ticket, plan: Plan | None = None) -> Kind:
    """The user's choice, else what the title plainly says, else the planner's reading."""
    hinted = next((kind for kind, hint in _KIND_HINTS if re.search(hint, ticket.title, re.IGNORECASE)), None)
    # The planner may not turn a request for a change into one that delivers none.
    planned = plan.kind if plan and plan.kind not in (Kind.INVESTIGATION, Kind.CODE_REVIEW) else None
    return ticket.kind or hinted or planned or Kind.FEATURE


def criteria_of(ticket: Ticket, plan: Plan | None = None) -> tuple[str, ...]:
    return ticket.criteria or (plan.criteria if plan else ()) or (ticket.title,)
