"""Oversees an agent that runs outside any task, under the same cap and stuck rules."""

from collections.abc import Sequence

from attrs import define, evolve

from ...domain.failures import Cause, Trouble
from ...domain.messages import CallEnded, NextTurn, Shrunk, Stepped
from ...domain.spend import Ledger, Reservation, Role, dollars
from ...domain.stuck import WINDOW, Step, why_stuck
from ...domain.task import Policy


@define
class Purse:
    policy: Policy
    role: Role
    ledger: Ledger = Ledger()
    _steps: tuple[Step, ...] = ()

    def guidance(self) -> Sequence[object]:
        return ()

    async def reserve(self, turn: NextTurn) -> int:
        max_tokens = turn.quote.max_tokens_within(self.ledger.room(self.policy.cap, self.role))
        if stuck := why_stuck(self._steps, edits=False):
            raise Trouble(f"the {self.role} was stuck: {stuck}", Cause.UNKNOWN)
        if sum(account.calls for account in self.ledger.accounts) >= self.policy.max_turns:
            raise Trouble(f"the {self.role} did not finish in {self.policy.max_turns} turns", Cause.UNKNOWN)
        if max_tokens is None:
            spent = dollars(self.ledger.micros)
            raise Trouble(f"after {spent}, the next call could pass bounds.max_usd_per_task or bounds.lifetime_tokens")
        reservation = Reservation(call=turn.call, role=self.role, attempt=0, quote=turn.quote, max_tokens=max_tokens)
        self.ledger = evolve(self.ledger, open=reservation)
        return max_tokens

    async def report(self, news: CallEnded | Stepped | Shrunk) -> None:
        reserved = self.ledger.open
        if isinstance(news, Stepped):
            self._steps = (*self._steps, *news.steps)[-WINDOW:]
        elif isinstance(news, CallEnded) and reserved and reserved.call == news.call:
            charge = (reserved.worst_usage, reserved.micros) if news.usage is None else (news.usage, news.micros)
            self.ledger = self.ledger.settled(*charge)

    def provider_busy(self, wait_s: float, *, quota: bool) -> None:
        """There is no other caller to hold back."""
