"""Decides, before each model call, whether the agent may go on."""

from ..blockers import ABANDON, Action, Blocker, Category, Option
from ..events import CallReserved, CallSettled, ContextShrunk, StepsTaken
from ..messages import CallEnded, NextTurn, Refused, Shrunk, Stepped
from ..spend import FEWEST_MAX_TOKENS, MICROS_PER_USD, Cap, Quote, Reservation, Role, dollars
from ..stuck import why_stuck
from ..task import Task
from .draft import Draft
from .progress import STUCK, end_run
from .stops import stop

MOST_PLANNER_TURNS = 30
"""A plan is a means: past this, the coder does better to start without one."""

UNHEARD_GUIDANCE = Refused("the user has said more since that call was quoted")


def next_turn(draft: Draft, message: NextTurn) -> Refused | None:
    conversation = draft.task.conversation
    if conversation is None:
        return Refused("no agent is running")
    if message.heard < len(draft.task.guidance):
        return UNHEARD_GUIDANCE
    settle_lost_call(draft)
    task, role = draft.task, conversation.role
    most_turns = min(task.policy.max_turns, MOST_PLANNER_TURNS) if role is Role.PLANNER else task.policy.max_turns
    max_tokens = message.quote.max_tokens_within(task.ledger.room(task.cap, role))
    if stuck := why_stuck(conversation.steps, edits=role is Role.CODER):
        end_run(draft, STUCK, f"the {role} was stuck: {stuck}")
    elif conversation.turns >= most_turns:
        end_run(draft, "turns", f"the {role} did not finish in {most_turns} turns")
    elif max_tokens is None and role is Role.PLANNER:
        end_run(draft, "budget", "the planner's share of the spend cap does not cover another call")
    elif max_tokens is None:
        stop(draft, _out_of_budget(task, role, message.quote))
    else:
        attempt = task.attempts
        reservation = Reservation(
            call=message.call, role=role, attempt=attempt, quote=message.quote, max_tokens=max_tokens
        )
        draft.add(CallReserved(reservation))
    return None


def _out_of_budget(task: Task, role: Role, quote: Quote) -> Blocker:
    cap, ledger = task.cap, task.ledger
    if quote.input_micros is None:
        raised = Cap(cap.micros, 2 * max(cap.tokens, ledger.unpriced_tokens + quote.input_tokens + quote.max_tokens))
        setting = f"bounds.lifetime_tokens; {quote.model} has no known price"
        used = f"{ledger.unpriced_tokens:,} of {cap.tokens:,} tokens ({setting})"
        offer = f"{raised.tokens:,} tokens"
    else:
        needed = 2 * max(cap.micros, ledger.micros + quote.micros(quote.max_tokens))
        raised = Cap(-(-needed // MICROS_PER_USD) * MICROS_PER_USD, cap.tokens)
        setting = "bounds.max_usd_per_task" if task.ticket.max_usd is None else "--max-usd"
        used = f"{dollars(ledger.micros)} of its {dollars(cap.micros)} cap ({setting})"
        offer = dollars(raised.micros)
    kept = ", with a fifth kept back for the review" if role is Role.CODER else ""
    return Blocker(
        category=Category.BUDGET_EXHAUSTED,
        why=f"It has used {used}, and the {role}'s next call could pass that{kept}.",
        question="Raise the cap?",
        options=(Option(f"Raise the cap to {offer}", Action.RAISE_CAP, raised), ABANDON),
        evidence=f"The next call needs room for up to {quote.input_tokens:,} tokens in and {FEWEST_MAX_TOKENS:,} out.",
    )


def call_ended(draft: Draft, news: CallEnded) -> None:
    reservation = draft.task.ledger.open
    if reservation is None or reservation.call != news.call:
        return
    if news.usage is None:
        settle_lost_call(draft)
    else:
        draft.add(CallSettled(call=news.call, usage=news.usage, micros=news.micros, answered=news.answered))


def settle_lost_call(draft: Draft) -> None:
    if lost := draft.task.ledger.open:
        draft.add(CallSettled(call=lost.call, usage=lost.worst_usage, micros=lost.micros, answered=False))


def stepped(draft: Draft, news: Stepped) -> None:
    draft.add(StepsTaken(news.steps, news.checkpoint))


def shrunk(draft: Draft, news: Shrunk) -> None:
    draft.add(ContextShrunk(news.how))
