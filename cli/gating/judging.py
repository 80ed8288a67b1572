"""Judges a subject with no daemon. What a gate needs is set up only if that gate is to run."""

import contextlib
from collections.abc import AsyncGenerator, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from ...adapters.config.credentials import Credentials
from ...adapters.config.loading import policy_of
from ...adapters.config.settings import Settings
from ...adapters.git.history import History
from ...adapters.git.mirror import repo_folder
from ...adapters.setup.onboarding import config_in_force
from ...domain.failures import Trouble
from ...domain.pipeline import GATES, WITHOUT_RUNNING_CODE, clears
from ...domain.pull_request import evidence, within_limit
from ...domain.spend import Role, dollars
from ...domain.tickets import Claim, Ticket, check_ticket, criteria_of, kind_of
from ...domain.verdicts import Outcome, Verdict
from ...gates.change import Change, Tools
from ...gates.standalone import run_gates
from .subjects import Subject

if TYPE_CHECKING:
    from ...adapters.agent.purse import Purse

PASSED, FAILED, COULD_NOT_RUN = 0, 1, 2
_RUN_CODE = set(GATES) - set(WITHOUT_RUNNING_CODE)
_NO_CLAIM = Claim()
_HEADLINES = {PASSED: "passed", FAILED: "FAILED", COULD_NOT_RUN: "COULD NOT RUN"}


@frozen(kw_only=True)
class Judged:
    exit_code: int
    verdicts: tuple[Verdict, ...]
    notes: tuple[str, ...]
    markdown: str


@frozen(kw_only=True)
class Judge:
    settings: Settings
    credentials: Credentials
    scratch: Path
    tell: Callable[[str], None]
    gates: Sequence[str] = GATES
    most_reviewed_files: int | None = None

    async def judge(self, subject: Subject, ticket: Ticket, claim: Claim = _NO_CLAIM) -> Judged:
        check_ticket(ticket)
        history = subject.history
        change = Change(
            history=history,
            base=subject.base,
            head=subject.head,
            files=await history.changed_files(subject.base, subject.head),
            config=config_in_force(history, subject.base, self._repo_folder(history), self.tell),
            ticket=ticket,
            kind=kind_of(ticket),
            criteria=criteria_of(ticket),
            claim=claim,
            most_reviewed_files=self.most_reviewed_files,
        )
        gates = [gate for gate in self.gates if subject.may_run or gate not in _RUN_CODE]
        if not change.files:
            # Commits that cancel out can still hold a secret.
            gates = [gate for gate in gates if gate == "safety" and subject.base != subject.head]
            if not gates:
                return self._judged(subject, PASSED, [], ["Nothing differs from the base, so no gate ran."], 0)
        tools = Tools(settings=self.settings, redact=self.credentials.redactor())
        known: list[Verdict] = []
        try:
            tools = await self._with_checkouts(tools, change) if _RUN_CODE & set(gates) else tools
        except Trouble as trouble:
            known = [change.verdict(gate, Outcome.ERRORED, str(trouble)) for gate in gates if gate in _RUN_CODE]
        async with self._with_reviewer(tools) as (tools, purse):
            verdicts = await run_gates(evolve(change, earlier=tuple(known)), tools, gates, self.tell)
        left_out = [gate for gate in GATES if gate not in gates]
        why = "" if subject.may_run else " The change's own code was not run."
        notes = [f"These gates did not run: {', '.join(left_out)}.{why}"] if left_out else []
        return self._judged(subject, self._exit_code(verdicts), verdicts, notes, purse.ledger.micros if purse else 0)

    def _exit_code(self, verdicts: Sequence[Verdict]) -> int:
        outcomes = {verdict.outcome for verdict in verdicts}
        proof_required = policy_of(self.settings).proof_required
        if Outcome.FAILED in outcomes:
            return FAILED
        cleared = all(clears(verdict, proof_required=proof_required) for verdict in verdicts)
        return PASSED if cleared and Outcome.PASSED in outcomes else COULD_NOT_RUN

    def _judged(self, subject: Subject, code: int, verdicts: list[Verdict], notes: list[str], cost: int) -> Judged:
        notes = [*notes, *subject.notes]
        footer = f"---\nChecked {subject.head[:8]} against {subject.base[:8]} by nh. Cost: {dollars(cost)}."
        untested = any(verdict.gate == "tests" and verdict.outcome is Outcome.NOT_RUN for verdict in verdicts)
        headline = _HEADLINES[code] + ", with tests NOT RUN" * untested
        text = within_limit(f"# nh gate: {headline}\n\n{evidence(verdicts, notes)}", footer=footer)
        markdown = self.credentials.redactor().for_publishing(text)
        return Judged(exit_code=code, verdicts=tuple(verdicts), notes=tuple(notes), markdown=markdown)

    def _repo_folder(self, history: History) -> Path:
        return repo_folder(self.credentials.home.repos, str(history.git.folder))

    async def _with_checkouts(self, tools: Tools, change: Change) -> Tools:
        from ...adapters.checkouts import Checkouts
        from ...adapters.sandbox.confine import sandbox_for

        home, checkout = self.credentials.home, change.history.git.folder
        home.create()
        checkouts = Checkouts(
            history=change.history,
            checkout=checkout,
            sandbox=sandbox_for(self.settings, home, checkout, {}),
            base=change.base,
            config=change.config,
            scratch=self.scratch / "checks",
            cache=self._repo_folder(change.history) / "cache",
        )
        self.tell("setting up the base")
        await checkouts.prepare()
        return evolve(tools, checkouts=checkouts, redact=tools.redact.including(checkouts.copies.secrets()))

    @contextlib.asynccontextmanager
    async def _with_reviewer(self, tools: Tools) -> AsyncGenerator[tuple[Tools, "Purse | None"]]:
        if "review" not in self.gates:
            yield tools, None
            return
        from ...adapters.agent.agents import Agents
        from ...adapters.agent.purse import Purse
        from ...adapters.models.provider import Provider

        purse = Purse(policy_of(self.settings), Role.REVIEWER)
        async with contextlib.aclosing(Provider(self.settings, self.credentials)) as provider:
            transcript = self.scratch / "review.jsonl"
            agents = Agents(provider=provider, overseer=purse, redact=tools.redact, transcript=transcript)
            yield evolve(tools, agents=agents), purse
