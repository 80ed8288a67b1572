"""What the user's commands do."""

from ..blockers import ABANDON, Action, Blocker, Category, Option
from ..events import (
    AttemptsGranted,
    CapRaised,
    CiChangeAllowed,
    PlanApproved,
    PlanSentBack,
    PolicySet,
    ScopeNarrowed,
    UserAnswered,
    UserApproved,
    UserSteered,
    UserSteppedIn,
    WorkReopened,
)
from ..messages import (
    Approve,
    Cancel,
    Configure,
    Pause,
    QuotaReopened,
    Rang,
    Refused,
    Reply,
    Resume,
    Retry,
    SendBack,
    Steer,
    Unblock,
)
from ..statuses import WORKING, Status
from ..task import Guidance
from ..tickets import MAX_TICKET_BYTES
from .draft import Draft
from .progress import advance
from .stops import stop

_APPROVALS = (Action.APPROVE_PLAN, Action.ALLOW_CI_CHANGE)
_NO = ("no", "n", "nope")
_YES = ("yes", "y", "ok", "approved", "go", "go ahead", "lgtm")


def configure(draft: Draft, message: Configure) -> None:
    old = draft.task.policy
    if message.policy == old:
        return
    draft.add(PolicySet(message.policy))
    if draft.task.status is Status.PAUSED_QUOTA and message.policy.daily_cap_micros > old.daily_cap_micros:
        draft.move_to(Status.PENDING)
    elif draft.task.status in WORKING and not draft.task.sending:
        # A new policy can change which step is next.
        advance(draft)


def pause(draft: Draft, _: Pause) -> None:
    options = (Option("Resume", Action.CARRY_ON), ABANDON)
    stop(draft, Blocker(category=Category.USER_PAUSED, why="You paused it.", question="Resume it?", options=options))


def cancel(draft: Draft, _: Cancel) -> None:
    draft.move_to(Status.CANCELLED)


def wake(draft: Draft, _: Rang | QuotaReopened) -> None:
    draft.move_to(Status.PENDING)


def carry_on(draft: Draft, _: Resume | Retry | None = None) -> None:
    draft.add(UserSteppedIn())
    draft.move_to(Status.PENDING)


def unblock(draft: Draft, message: Unblock) -> Refused | None:
    if message.fail:
        return draft.move_to(Status.FAILED)
    if draft.task.status is Status.AWAITING_INPUT:
        return Refused("only a reply moves a task that has asked a question; use `nh reply`")
    return carry_on(draft)


def steer(draft: Draft, message: Steer) -> Refused | None:
    if refused := _unusable(draft, message.message):
        return refused
    draft.add(UserSteered(Guidance(said=message.message)))
    if draft.task.status in (Status.TESTING, Status.REVIEWING):
        advance(draft)
    return None


def send_back(draft: Draft, message: SendBack) -> Refused | None:
    if refused := _unusable(draft, message.message):
        return refused
    draft.add(UserAnswered(Guidance(said=message.message)), WorkReopened(new_attempt=True))
    return carry_on(draft)


def send_back_with_note(draft: Draft, message: SendBack) -> Refused | None:
    blocker = draft.task.blocker
    if blocker is None or blocker.category not in (Category.PLAN_APPROVAL, Category.CI_APPROVAL):
        return Refused("there is nothing to send back yet; answer its question with `nh reply`")
    return _unusable(draft, message.message) or _answer(draft, blocker, message.message)


def reply(draft: Draft, message: Reply) -> Refused | None:
    blocker = draft.task.blocker
    if blocker is None:
        return Refused("it has asked no question")
    options, words = blocker.options, (message.answer or "").strip()
    if (words or message.choose is None) and (refused := _unusable(draft, words)):
        return refused
    if message.choose is None:
        if not blocker.by_agent and words.rstrip(".!").casefold() in _NO:
            listed = "; ".join(f"{number}. {option.label}" for number, option in enumerate(options, 1))
            return Refused(f"leave it as it is, say what should happen, or choose: {listed}", malformed=True)
        named = _option_named(blocker, words)
        return _choose(draft, blocker, named, "") if named else _answer(draft, blocker, words)
    if not 1 <= message.choose <= len(options):
        offered = f"choose from 1 to {len(options)}" if options else "answer in words"
        return Refused(f"there is no option {message.choose}; {offered}", malformed=True)
    return _choose(draft, blocker, options[message.choose - 1], words)


def approve(draft: Draft, _: Approve) -> None:
    if draft.task.proposal:
        draft.add(UserApproved(draft.task.proposal.commit))
    draft.move_to(Status.DONE)


def approve_step(draft: Draft, _: Approve) -> Refused | None:
    blocker = draft.task.blocker
    option = _option_named(blocker, "approve") if blocker else None
    if blocker is None or option is None or option.action not in _APPROVALS:
        return Refused("there is nothing to approve yet; answer its question with `nh reply`")
    return _choose(draft, blocker, option, "")


def _option_named(blocker: Blocker, words: str) -> Option | None:
    said = words.rstrip(".!").casefold()
    for number, option in enumerate(blocker.options, 1):
        # A number can itself be the answer to an agent's question, so only an action is picked by one.
        names = {option.label.rstrip(".!").casefold(), *([str(number)] if option.action is not Action.ANSWER else [])}
        # In our own questions, the first option is the yes.
        if said in names or (number == 1 and not blocker.by_agent and said in _YES):
            return option
    return None


def _choose(draft: Draft, blocker: Blocker, option: Option, note: str) -> None:
    candidate = draft.task.candidate
    match option.action:
        case Action.ABANDON:
            return draft.move_to(Status.CANCELLED)
        case Action.ANSWER:
            return _answer(draft, blocker, f"{option.label}\n{note}".strip())
        case Action.TAKE_SCOPE:
            draft.add(ScopeNarrowed(option.label))
            return _answer(
                draft, blocker, f"Do only this, and leave the rest of the ticket: {option.label}\n{note}".strip()
            )
        case Action.RAISE_CAP if option.cap:
            draft.add(CapRaised(option.cap))
        case Action.MORE_ATTEMPTS:
            draft.add(AttemptsGranted(draft.task.policy.max_attempts))
        case Action.APPROVE_PLAN:
            draft.add(PlanApproved())
        case Action.ALLOW_CI_CHANGE if candidate:
            draft.add(CiChangeAllowed(candidate.commit))
        case _:
            pass
    if note:
        draft.add(UserSteered(Guidance(said=note)))
    return carry_on(draft)


def _answer(draft: Draft, blocker: Blocker, words: str) -> None:
    offered = [f"{n}. {each.label}" for n, each in enumerate(blocker.options, 1) if each.action is Action.ANSWER]
    is_plan = blocker.category is Category.PLAN_APPROVAL
    guidance = Guidance(
        said=words, question="\n".join((blocker.question, *([blocker.evidence] if is_plan else offered)))
    )
    draft.add(UserSteered(guidance) if blocker.for_coder else UserAnswered(guidance))
    if is_plan:
        draft.add(PlanSentBack())
    carry_on(draft)


def _unusable(draft: Draft, words: str) -> Refused | None:
    if not words.strip():
        return Refused("the message is empty", malformed=True)
    if sum(len(text.encode()) for text in (words, *(given.said for given in draft.task.guidance))) > MAX_TICKET_BYTES:
        return Refused("a task's steers and replies are limited to 256 KiB in all", malformed=True)
    return None
