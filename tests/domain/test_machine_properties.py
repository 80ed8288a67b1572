"""Random sequences of messages, with the promises checked after every one."""

import functools
import json
import random
import typing

import pytest

from nh.adapters.conversion import structure, unstructure
from nh.domain import messages as m
from nh.domain.effects import Propose, Push, RunAgent, Wake, wanted
from nh.domain.events import KINDS, evolve
from nh.domain.machine import RULES, decide
from nh.domain.pipeline import GATES
from nh.domain.statuses import ASKING, ENDED, Status
from nh.domain.tickets import Kind
from nh.domain.verdicts import Outcome
from nh.domain.views import view_of
from support.simulation import Simulation

SEEDS = range(400)


@functools.cache
def history(seed):
    return Simulation(random.Random(seed)).run(250)


def every_step():
    return (step for seed in SEEDS for step in history(seed))


def test_the_cap_is_never_passed():
    for step in every_step():
        task, reserved = step.after, step.after.ledger.open
        assert task.ledger.micros + (reserved.micros if reserved else 0) <= task.cap.micros
        assert task.ledger.unpriced_tokens <= task.cap.tokens
        assert step.billed <= task.ledger.micros + (reserved.micros if reserved else 0)


def test_nothing_is_delivered_without_every_verdict_for_that_very_commit():
    deliveries = 0
    for seed in SEEDS:
        verdicts = {}
        for step in history(seed):
            judged = (event.verdict for event in step.events if event.kind == "gate_judged")
            verdicts |= {(verdict.gate, verdict.head): verdict.outcome for verdict in judged}
            for effect in wanted(step.after):
                if step.after.kind is Kind.CODE_REVIEW:
                    assert not isinstance(effect, Push | RunAgent)
                elif isinstance(effect, Push | Propose):
                    deliveries += 1
                    outcomes = {gate: verdicts.get((gate, effect.commit)) for gate in GATES}
                    assert set(outcomes.values()) <= {Outcome.PASSED, Outcome.NOT_RUN}
                    required = ("safety", "tamper", "review", *["repro"] * step.after.policy.proof_required)
                    assert {outcomes[gate] for gate in required} == {Outcome.PASSED}
                    assert not step.after.candidate.ci_files or step.after.ci_allowed == effect.commit
    assert deliveries > 100


def test_replaying_the_stored_log_gives_the_same_state():
    for seed in SEEDS[:100]:
        steps = history(seed)
        stored = [(event.kind, json.dumps(unstructure(event))) for step in steps for event in step.events]
        events = [structure(json.loads(body), KINDS[kind]) for kind, body in stored]
        assert functools.reduce(evolve, events, None) == steps[-1].after


def test_no_task_is_left_with_nothing_running_no_timer_and_no_question():
    for step in every_step():
        task = step.after
        at_rest = task.status in (*ENDED, Status.STAGED, Status.PENDING, Status.AWAITING_APPROVAL)
        moving = any(type(effect).__name__ != "TakeBaseline" for effect in wanted(task))
        assert at_rest or moving or task.blocker.question
        assert task.status not in ASKING or task.blocker.question


def test_a_worker_that_has_reported_its_result_is_no_longer_wanted():
    """Otherwise its effect would count as running for ever."""
    for step in every_step():
        if isinstance(step.message, m.FromWorker) and not isinstance(step.message.news, m.Progress):
            assert step.message.effect not in wanted(step.after), step.message


def test_a_task_that_waits_on_a_person_never_resumes_on_a_timer():
    timed = [step for step in every_step() if isinstance(getattr(step.message, "effect", None), Wake)]
    assert {step.after.status == step.before.status for step in timed if step.before.status in ASKING} == {True}


def test_only_the_work_uses_an_attempt_and_the_lifetime_bound_holds():
    for step in every_step():
        assert step.after.attempts <= step.after.policy.lifetime_attempts + step.after.extra_attempts
        if isinstance(getattr(step.message, "news", None), m.Troubled):
            assert step.after.setbacks == step.before.setbacks


def test_the_walks_reach_every_status_and_every_kind_of_event_and_all_can_be_shown():
    steps = list(every_step())
    assert {step.after.status for step in steps} == set(Status)
    assert {event.kind for step in steps for event in step.events if event.describe()} == set(KINDS)
    assert all(view_of(step.after, 0).id for step in steps[::20])


@pytest.mark.parametrize("status", Status)
def test_every_pair_of_status_and_command_has_a_rule_or_a_refusal_that_names_the_status(status):
    task = next(step.after for step in every_step() if step.after.status is status)
    commands = Simulation(random.Random(0)).commands()
    assert {type(command) for command in commands} == set(typing.get_args(m.Command))
    for command in commands:
        outcome = decide(task, command, 0)
        assert (status, type(command)) in RULES or f"is {status}" in outcome.reason
