"""Whoever pays for an agent's run, and decides before each call whether it may go on."""

from collections.abc import Sequence
from typing import Protocol

from ...domain.messages import CallEnded, NextTurn, Shrunk, Stepped


class Overseer(Protocol):
    def guidance(self) -> Sequence[object]:
        """All that the user has said since filing the ticket. It only ever grows."""
        ...

    async def reserve(self, turn: NextTurn) -> int | None:
        """The `max_tokens` that is paid for; None if there is new guidance to quote first. Raises to end the run."""

    async def report(self, news: CallEnded | Stepped | Shrunk) -> None: ...

    def provider_busy(self, wait_s: float, *, quota: bool) -> None:
        """The provider wants no calls from anyone for a while."""
