"""Plays the user, the scheduler and every worker against the pure task machine, at random."""

import functools
from dataclasses import dataclass

import attrs

from nh.domain import effects as e
from nh.domain import messages as m
from nh.domain.blockers import Category
from nh.domain.events import evolve
from nh.domain.failures import Cause
from nh.domain.machine import decide
from nh.domain.spend import Cap, Quote, Role, Usage
from nh.domain.statuses import Status
from nh.domain.stuck import Step
from nh.domain.task import Base, Candidate, Policy, Proposal, PullUnderReview, Task
from nh.domain.tickets import Kind, Plan, Ticket
from nh.domain.verdicts import Finding, Outcome, Verdict

POLICY = Policy(
    cap=Cap(2_000_000, 300_000),
    daily_cap_micros=100_000_000,
    max_attempts=3,
    lifetime_attempts=9,
    max_turns=20,
    planning=True,
    proof_required=False,
    max_park_s=48 * 3600,
    max_retry_s=900,
    remind_after_s=24 * 3600,
    least_confidence=0.6,
)
PLAN = Plan(criteria=("it works",), files=("a.py",), approach="carefully", test_plan="a test")


@dataclass
class Moment:
    before: Task | None
    message: object
    events: tuple
    after: Task
    billed: int
    """What the provider has really charged so far."""


class Simulation:
    def __init__(self, random):
        self.random = random
        self.task, self.now, self.billed, self.serial = None, 1_800_000_000.0, 0, 0
        self.moments, self.stale = [], []

    def run(self, length):
        choice, chance = self.random.choice, self.chance
        kind = choice([Kind.INVESTIGATION, Kind.CODE_REVIEW]) if chance(0.2) else None
        ticket = Ticket(
            title="Fix it", repo_path="/r", kind=kind, plan_approval=chance(0.2), max_usd=choice([None, 0.4])
        )
        policy = attrs.evolve(
            POLICY, planning=chance(0.8), proof_required=chance(0.3), lifetime_attempts=choice([2, 9])
        )
        self.send(m.Create(id="ab" * 16, ticket=ticket, branch="b", policy=policy, staged=chance(0.1)))
        for _ in range(length):
            self.send(self.next_message())
        return self.moments

    def chance(self, probability):
        return self.random.random() < probability

    def send(self, message):
        self.now += self.random.random()
        events = decide(self.task, message, self.now)
        if not isinstance(events, m.Refused):
            before, self.task = self.task, functools.reduce(evolve, events, self.task)
            for event in events:
                if event.kind == "call_reserved":
                    self.cost = self.random.randint(0, event.reservation.micros)
                    self.billed += self.cost
            self.moments.append(Moment(before, message, events, self.task, self.billed))

    def next_message(self):
        effects = sorted(e.wanted(self.task), key=repr)
        if self.task.status is Status.PENDING and self.chance(0.8):
            return m.Start()
        if not effects or self.chance(0.3 if self.task.blocker else 0.04):
            return self.random.choice(self.commands())
        if self.stale and self.chance(0.05):
            return self.random.choice(self.stale)
        effect = self.random.choice(effects)
        message = m.FromWorker(effect, self.news(effect))
        if isinstance(message.news, m.Result) and not isinstance(effect, e.RunAgent | e.RunGate):
            self.stale.append(message)
        return message

    def commands(self):
        policy = self.task.policy if self.task else POLICY
        return [
            m.Configure(attrs.evolve(policy, max_attempts=self.random.randint(1, 4), planning=self.chance(0.8))),
            *(m.Start(), m.Pause(), m.Resume(), m.Cancel(), m.Retry(), m.Unblock(fail=self.chance(0.2))),
            *(m.Reply("do this"), m.Reply(choose=1), m.Reply("note", self.random.randint(0, 3))),
            *(
                m.Steer("and that"),
                m.SendBack("again"),
                m.Approve(),
                m.QuotaReopened(),
                m.Reply("yes"),
                m.SetAside("Boom"),
            ),
        ]

    def news(self, effect):
        if isinstance(effect, e.Wake):
            self.now = max(self.now, effect.at)
            return m.Rang()
        if not isinstance(effect, e.TakeBaseline) and self.chance(0.08):
            return m.Troubled(self.random.choice([*Cause]), "it broke", self.random.choice([None, 5, 900, 200_000]))
        if (isinstance(effect, e.RunAgent) or getattr(effect, "gate", "") == "review") and self.chance(0.7):
            return self.turn()
        return self.result(effect)

    def turn(self):
        reservation = self.task.ledger.open
        if reservation and self.chance(0.9):
            usage = Usage(input=self.random.randint(1, reservation.quote.input_tokens))
            return m.CallEnded(call=reservation.call, usage=usage if self.chance(0.9) else None, micros=self.cost)
        if self.chance(0.4):
            step = Step(tool="bash", summary="bash ls", call=self.random.choice("aab"), failed=self.chance(0.3))
            return m.Stepped((step, step), "c0") if self.chance(0.9) else m.Shrunk("cleared")
        tokens, priced = self.random.randint(1_000, 90_000), self.chance(0.8)
        price = {"input_micros": tokens * 3 if priced else None, "output_micros_per_million": 10_000_000 * priced}
        quote = Quote(model="model", input_tokens=tokens, max_tokens=16_000, **price)
        return m.NextTurn(call=self.fresh_id(), quote=quote, heard=len(self.task.guidance) - self.chance(0.05))

    def result(self, effect):
        choice = self.random.choice
        match effect:
            case e.RunAgent() if self.chance(0.2):
                wake, options = choice([None, "after:2h", "after:30h", "soon"]), choice([(), ("less",)])
                return m.Blocked(
                    category=choice([*Category][:10]),
                    why="stuck",
                    wake=wake,
                    options=options,
                    confidence=choice([None, 0.2]),
                )
            case e.RunAgent(Role.CODER):
                commit = "base" if self.chance(0.1) else self.fresh_id()
                return m.Coded(Candidate(commit=commit, ci_files=("ci.yml",) * self.chance(0.2)))
            case e.RunAgent(role):
                return m.Planned(PLAN) if role is Role.PLANNER else m.Investigated("a.py:1 does it")
            case e.RunGate(gate, head):
                outcome = Outcome.PASSED if self.chance(0.85) else choice([*Outcome])
                findings = (Finding(text="wrong", file="a.py", line=1),) * (outcome is Outcome.FAILED)
                return m.Judged(
                    Verdict(gate=gate, base="base", head=head, outcome=outcome, summary="s", findings=findings)
                )
            case e.Push(commit):
                return m.Pushed(commit)
            case e.Propose(commit):
                return m.Proposed(Proposal(commit=commit, body="text"))
        pull = PullUnderReview(title="Theirs", body="", head="theirs") if self.task.kind is Kind.CODE_REVIEW else None
        prepared = m.Prepared(Base(branch="main", commit="base"), pull)
        return {e.Prepare: prepared, e.TakeBaseline: m.BaselineDone(), e.Tidy: m.Tidied(None), e.Save: m.Saved("c1")}[
            type(effect)
        ]

    def fresh_id(self):
        self.serial += 1
        return f"{self.serial:08x}"
