"""How a task stops short, and how it retries. Every stop leaves a timer or a question."""

from attrs import evolve as but

from ..blockers import ABANDON, ROUTES, TRY_AGAIN, Action, Blocker, Category, Option, seconds_until_wake
from ..durations import show_duration
from ..events import AgentBlocked, BlockerRaised, RetryScheduled, StatusChanged, UserReminded
from ..messages import Blocked, Rang
from ..statuses import ASKING, Status
from .draft import Draft

LONGEST_RETRY_DELAY_S = 30
DEFAULT_QUOTA_WAIT_S = 300
MOST_REMINDERS = 3
_LONGEST_ROUND_S = 120
"""More than this between two failures is a laptop asleep or nh stopped, and not the outage going on."""

_NEVER_AN_AGENTS = (Category.PLAN_APPROVAL, Category.CI_APPROVAL, Category.USER_PAUSED)
_PASS_WITH_TIME = (Category.DEPENDENCY_WAIT, Category.QUOTA, Category.TRANSIENT_INFRA)


def stop(draft: Draft, blocker: Blocker) -> None:
    """Wait for a person."""
    status = ROUTES.get(blocker.category, Status.ESCALATED)
    if blocker.category in _PASS_WITH_TIME:
        status = Status.ESCALATED
    remind_at = draft.now + draft.task.policy.remind_after_s if status in ASKING else None
    draft.add(StatusChanged(status), BlockerRaised(blocker=blocker, now=draft.now, wake_at=remind_at))


def park(draft: Draft, blocker: Blocker, wait_s: float) -> None:
    """Wait for a time, unless the task would then have been parked for too long."""
    task = draft.task
    waited_s = 0 if task.parked_since is None else draft.now - task.parked_since
    if waited_s + wait_s > task.policy.max_park_s:
        limit = f"blockers.max_park_duration ({show_duration(task.policy.max_park_s)})"
        why = f"{blocker.why} Waiting another {show_duration(wait_s)} would pass {limit}."
        stop(draft, but(blocker, why=why, question="Should it try again now?"))
    else:
        raised = BlockerRaised(blocker=blocker, now=draft.now, wake_at=draft.now + wait_s)
        draft.add(StatusChanged(ROUTES[blocker.category]), raised)


def park_for_quota(draft: Draft, reason: str, wait_s: float | None) -> None:
    question = "Nothing is needed, unless you want it to try sooner."
    blocker = Blocker(category=Category.QUOTA, why=sentence(reason), question=question, for_coder=False)
    park(draft, blocker, max(wait_s or DEFAULT_QUOTA_WAIT_S, 1))


def retry(draft: Draft, reason: str, wait_s: float | None = None) -> None:
    """Try the same step again soon. This uses no attempt."""
    task = draft.task
    failing_s = task.failing_s + min(draft.now - task.failed_at, _LONGEST_ROUND_S) if task.retries else 0
    if failing_s >= task.policy.max_retry_s:
        blocker = Blocker(
            category=Category.TRANSIENT_INFRA,
            why=f"It has failed for {show_duration(failing_s)}: {sentence(reason)}",
            question="Is the service reachable again?",
            tried=(f"{task.retries} retries, up to {LONGEST_RETRY_DELAY_S} s apart",),
            for_coder=False,
        )
        stop(draft, blocker)
    else:
        delay_s = min(2 ** min(task.retries, 10), LONGEST_RETRY_DELAY_S) if wait_s is None else max(wait_s, 1)
        draft.add(RetryScheduled(reason=reason, now=draft.now, delay_s=delay_s, failing_s=failing_s))


def agent_blocked(draft: Draft, said: Blocked) -> None:
    blocker = Blocker(
        category=Category.NOVEL_UNKNOWN if said.category in _NEVER_AN_AGENTS else said.category,
        why=sentence(said.why),
        question=said.question or "How should it go on?",
        options=_options(said),
        evidence=said.evidence,
        tried=(said.tried,) if isinstance(said.tried, str) else said.tried,
        wake=said.wake,
        by_agent=True,
    )
    earlier = draft.task.diagnosis
    draft.add(AgentBlocked(blocker))
    wait_s = seconds_until_wake(said.wake or "")
    if said.category not in _PASS_WITH_TIME:
        stop(draft, blocker)
    elif said.confidence is not None and said.confidence < draft.task.policy.least_confidence:
        stop(draft, but(blocker, why=f"{blocker.why} The agent is not sure that waiting will help."))
    elif said.category is Category.TRANSIENT_INFRA:
        # A fresh agent run is paid for, so it is retried only once.
        if earlier and earlier.category is Category.TRANSIENT_INFRA:
            stop(draft, blocker)
        else:
            retry(draft, blocker.why)
    elif wait_s is None and said.category is Category.DEPENDENCY_WAIT:
        stop(draft, but(blocker, why=f"{blocker.why} It gave no wake rule that can be watched."))
    else:
        park(draft, blocker, wait_s or DEFAULT_QUOTA_WAIT_S)


def _options(said: Blocked) -> tuple[Option, ...]:
    action = Action.TAKE_SCOPE if said.category is Category.SCOPE_EXPLOSION else Action.ANSWER
    offered = tuple(Option(label, action) for label in said.options)
    return offered if said.category is Category.AMBIGUITY else (*(offered or (TRY_AGAIN,)), ABANDON)


def remind(draft: Draft, _: Rang) -> None:
    again = draft.task.reminders + 1 < MOST_REMINDERS
    draft.add(UserReminded(draft.now + draft.task.policy.remind_after_s if again else None))


def sentence(text: str) -> str:
    text = text.strip()
    first_word = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first_word.isalpha() else text
    return text if text.endswith((".", "?", "!")) else f"{text}."
