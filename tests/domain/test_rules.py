"""Particular turns of the task machine, played by hand."""

import random

import attrs
import pytest

from nh.domain import effects as e
from nh.domain import messages as m
from nh.domain.failures import Cause
from nh.domain.machine import decide
from nh.domain.spend import Quote, Role
from nh.domain.task import Base, Candidate
from nh.domain.tickets import Kind, Ticket
from nh.domain.verdicts import Outcome, Verdict
from support.simulation import PLAN, POLICY, Simulation

DEAR = Quote(model="model", input_tokens=1, max_tokens=16_000, input_micros=3_000_000)


class Play(Simulation):
    def __init__(self, policy=POLICY, **ticket):
        super().__init__(random.Random(0))
        self.send(
            m.Create(id="ab" * 16, ticket=Ticket(title="Fix it", repo_path="/r", **ticket), branch="b", policy=policy)
        )
        self.send(m.Start())
        self.report(m.Prepared(Base(branch="main", commit="base")))
        if self.task.status == "planning":
            self.report(m.Planned(PLAN))

    @property
    def effect(self):
        [effect] = e.wanted(self.task) - {e.TakeBaseline(), e.Save()}
        return effect

    def report(self, news):
        self.send(m.FromWorker(self.effect, news))

    def say(self, command):
        self.send(command)
        self.send(m.Start())

    def judge(self, outcome=Outcome.PASSED):
        self.report(m.Judged(Verdict(gate=self.effect.gate, base="base", head="c1", outcome=outcome, summary="")))

    def code(self, up_to=None, **candidate):
        self.report(m.Coded(Candidate(commit="c1", **candidate)))
        while isinstance(self.effect, e.RunGate) and self.effect.gate != up_to:
            self.judge()


@pytest.mark.parametrize("words", ["yes", "OK!", "1"])
def test_yes_raises_the_cap_and_keeps_the_conversation(words):
    play = Play()
    coder = play.effect
    play.report(m.NextTurn(call="c", quote=DEAR, heard=0))

    assert "Abandon the task" in decide(play.task, m.Reply("No."), 0).reason
    play.say(m.Reply(words))

    assert (play.effect, play.task.cap.micros, play.task.guidance) == (coder, 6_000_000, ())


@pytest.mark.parametrize("words", ["yes", "no"])
def test_yes_and_no_answer_an_agents_own_question(words):
    play = Play()
    play.report(m.Blocked(category="MISSING_ACCESS", why="why", question="May I use the cache?"))

    play.say(m.Reply(words))

    assert str(play.task.guidance[0]) == f"Asked: May I use the cache?\nAnswer: {words}"


def test_words_said_to_a_paused_review_go_to_the_coder():
    play = Play()
    play.code(up_to="review")
    play.send(m.Pause())

    play.say(m.Reply("Return None instead."))

    assert (play.effect.role, play.task.attempts) == (Role.CODER, 1)


def test_a_note_with_an_approval_is_acted_on_before_anything_is_pushed():
    play = Play()
    play.code(ci_files=("ci.yml",))

    play.say(m.Reply("But drop the test file first.", choose=1))

    assert (play.effect.role, play.task.sent) == (Role.CODER, None)


def test_a_commit_that_may_be_out_already_is_delivered_before_a_steer_is_acted_on():
    play = Play()
    play.code()
    play.report(m.Troubled(Cause.OUTAGE, "the push timed out"))

    play.send(m.Steer("One more thing."))
    play.report(m.Rang())

    assert play.effect == e.Push("c1")


def test_an_investigator_that_missed_a_steer_starts_again():
    play = Play(kind=Kind.INVESTIGATION, plan_approval=True)
    play.send(m.Steer("Look at the cache too."))

    play.report(m.Investigated("too early"))

    assert (play.task.report, play.effect.role) == (None, Role.INVESTIGATOR)


def test_a_night_asleep_does_not_count_as_an_outage_but_a_long_one_escalates():
    play = Play()
    play.report(m.Troubled(Cause.OUTAGE, "529"))
    play.now += 8 * 3600
    woke = play.now
    while play.task.status == "implementing":
        play.now = max(play.now, play.effect.at)
        play.report(m.Rang())
        play.report(m.Troubled(Cause.OUTAGE, "529"))

    assert 700 < play.now - woke < 960
    assert (play.task.blocker.category, play.task.setbacks) == ("TRANSIENT_INFRA", ())


def test_raising_the_daily_cap_wakes_a_task_that_it_parked():
    play = Play()
    play.report(m.Troubled(Cause.QUOTA, "the day's cap", wait_s=3_600))

    play.send(m.Configure(attrs.evolve(POLICY, max_turns=5)))
    assert play.task.status == "paused_quota"
    play.send(m.Configure(attrs.evolve(POLICY, daily_cap_micros=POLICY.daily_cap_micros + 1)))
    assert play.task.status == "pending"


def test_the_user_can_allow_attempts_past_the_lifetime_bound():
    play = Play(attrs.evolve(POLICY, lifetime_attempts=1))
    play.code(up_to="tests")
    play.judge(Outcome.FAILED)
    assert play.task.blocker.category == "BUDGET_EXHAUSTED"

    play.say(m.Reply(choose=1))

    assert (play.effect.role, play.task.attempts) == (Role.CODER, 2)


def test_a_plan_is_approved_with_its_criteria_in_view():
    assert Play(plan_approval=True).task.blocker.evidence.endswith("Criteria:\n- it works")
