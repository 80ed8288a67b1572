"""Decides what is shared between tasks: who gets a slot, the day's spend, and whether the provider may be called.

Slots and spend are read from the store each time, so a crash here loses nothing that matters.
"""

import sys
import time
from collections.abc import Callable

from attrs import define, field, frozen

from ..adapters.store.reader import Reader, midnight
from ..domain.messages import QuotaReopened, Start
from ..domain.spend import Cap, Quote, dollars, micros
from ..domain.statuses import WORKING, Status
from ..supervisors.mailbox import Mailbox
from ..supervisors.tree import Node
from .services import Services

_SOON_S = 0.25


@frozen
class Poke:
    """Some task's status has changed."""


@frozen
class Admit:
    """May this task call the model now? The reply is the `max_tokens` that today's cap allows, or a `Wait`."""

    task_id: str
    call: str
    quote: Quote


@frozen
class Release:
    task_id: str
    answered: bool


@frozen
class HoldCalls:
    """The provider has asked for a pause. It holds for every task on the same billing path."""

    billing: str
    wait_s: float
    quota: bool


@frozen
class TryNow:
    """The user has resumed a task before the quota's reset."""


@frozen
class Wait:
    wait_s: float
    parks_because: str | None = None
    """None for a wait so short that the task keeps its slot."""


SchedulerMailbox = Mailbox[Poke | Admit | Release | HoldCalls | TryNow, int | Wait | None]


@frozen(kw_only=True)
class Scheduler:
    services: Services
    mailbox: SchedulerMailbox
    may_run: Callable[[str], bool]
    tell: Callable[[str, Start | QuotaReopened], None]

    async def run(self, _: Node) -> None:
        settings, store = self.services.settings, self.services.log.read
        slots = _Slots(settings.concurrency.max_workers if settings.concurrency.enabled else 1)
        calls = _Calls(
            store, micros(settings.bounds.max_usd_per_day), in_doubt=bool(store.queue([Status.PAUSED_QUOTA]))
        )
        self._fill(slots)
        async for letter in self.mailbox:
            match letter.message:
                case Poke():
                    self._fill(slots)
                case Admit() as asked:
                    letter.reply(calls.admit(asked))
                case Release(task_id, answered):
                    reopened = calls.release(task_id, answered=answered)
                    for parked in filter(self.may_run, store.queue([Status.PAUSED_QUOTA]) if reopened else ()):
                        self.tell(parked, QuotaReopened())
                case HoldCalls(billing, wait_s, quota):
                    calls.pause_of(billing).extend(wait_s, quota=quota)
                case TryNow():
                    for pause in calls.pauses.values():
                        pause.until = 0

    def _fill(self, slots: "_Slots") -> None:
        store = self.services.log.read
        # Pending is read first: a task that starts between the two reads then counts twice rather than not at all.
        pending = [*filter(self.may_run, store.queue([Status.PENDING]))]
        for task_id in slots.grant(pending, {*filter(self.may_run, store.queue(WORKING))}):
            self.tell(task_id, Start())


@define
class _Slots:
    count: int
    granted: list[str] = field(factory=list[str])
    """Told to start, but still pending in the store. They are told again, in case a crash dropped the message."""

    def grant(self, pending: list[str], working: set[str]) -> list[str]:
        waiting = [task_id for task_id in pending if task_id not in working]
        waiting.sort(key=lambda task_id: task_id not in self.granted)
        self.granted = waiting[: max(self.count - len(working), 0)]
        return self.granted


@define
class _Pause:
    in_doubt: bool
    """True from a spent quota until a call gets through. Meanwhile one call at a time is let out, as a probe."""
    until: float = 0
    for_quota: bool = False

    def extend(self, wait_s: float, *, quota: bool) -> None:
        if time.time() + wait_s > self.until:
            self.until, self.for_quota = time.time() + wait_s, quota
        self.in_doubt = self.in_doubt or quota


@define
class _Calls:
    store: Reader
    daily_cap: int
    in_doubt: bool
    """Whether some quota may have been spent before we started."""
    pauses: dict[str, _Pause] = field(factory=dict[str, _Pause])
    """By billing path."""
    in_flight: dict[str, tuple[Admit, int]] = field(factory=dict[str, tuple[Admit, int]])
    """Each admitted call and its worst case, by task."""

    def pause_of(self, billing: str) -> _Pause:
        return self.pauses.setdefault(billing, _Pause(self.in_doubt))

    def admit(self, asked: Admit) -> int | Wait:
        now = time.time()
        others = {*self.store.queue(WORKING)} - {asked.task_id}
        self.in_flight = {task_id: call for task_id, call in self.in_flight.items() if task_id in others}
        pause = self.pause_of(asked.quote.billing)
        if now < pause.until:
            reason = "the model's quota is spent, so every task waits for its reset" if pause.for_quota else None
            return Wait(pause.until - now, reason)
        if pause.in_doubt and any(other.quote.billing == asked.quote.billing for other, _ in self.in_flight.values()):
            return Wait(_SOON_S)
        reserved = {other.call: worst for other, worst in self.in_flight.values()} | self.store.open_calls()
        spent = self.store.spent_today()
        max_tokens = asked.quote.max_tokens_within(Cap(self.daily_cap - spent - sum(reserved.values()), sys.maxsize))
        if max_tokens is not None:
            self.in_flight[asked.task_id] = (asked, asked.quote.micros(max_tokens))
            return max_tokens
        if self.in_flight:
            # Calls cost far less than their worst case, so there may be room once these are settled.
            return Wait(_SOON_S)
        used = f"{dollars(spent)} of today's {dollars(self.daily_cap)} is spent (bounds.max_usd_per_day)"
        return Wait(midnight(days_ahead=1) - now, f"{used}, and the next call could pass that")

    def release(self, task_id: str, *, answered: bool) -> bool:
        """Whether this was the probe that got through."""
        released = self.in_flight.pop(task_id, None)
        pause = self.pause_of(released[0].quote.billing) if released else None
        if pause and pause.in_doubt and answered and time.time() >= pause.until:
            pause.in_doubt = False
            return True
        return False
