"""A child's line to its task and to the scheduler. For an agent's run, this is the overseer."""

from collections.abc import Callable, Sequence

import trio
from attrs import evolve, frozen

from ..domain.effects import Effect
from ..domain.events import CallReserved, Event
from ..domain.failures import Cause, Trouble
from ..domain.messages import CallEnded, FromWorker, Message, News, NextTurn, Refused
from ..domain.rules.turns import UNHEARD_GUIDANCE
from ..domain.task import Task
from ..supervisors.mailbox import Mailbox, NoReply
from .scheduler import Admit, HoldCalls, Release, SchedulerMailbox, Wait
from .services import ASK_S

TaskMailbox = Mailbox[Message, tuple[Event, ...] | Refused]


class Dismissed(Exception):
    """The task has decided that this run is over, and has already logged why."""


@frozen(kw_only=True)
class Line:
    effect: Effect
    current: Callable[[], Task]
    task: TaskMailbox
    scheduler: SchedulerMailbox

    async def report(self, news: News) -> None:
        await self._ask(news)
        if isinstance(news, CallEnded):
            self.scheduler.tell(Release(self.current().id, news.answered))

    def guidance(self) -> Sequence[object]:
        return self.current().guidance

    async def reserve(self, turn: NextTurn) -> int | None:
        quote = evolve(turn.quote, max_tokens=await self._admitted(turn))
        answer = await self._ask(evolve(turn, quote=quote))
        for event in () if isinstance(answer, Refused) else answer:
            if isinstance(event, CallReserved):
                return event.reservation.max_tokens
        self.scheduler.tell(Release(self.current().id, answered=False))
        if answer == UNHEARD_GUIDANCE:
            return None
        raise Dismissed

    def provider_busy(self, wait_s: float, *, quota: bool) -> None:
        if refused := self.current().ledger.open:
            self.scheduler.tell(HoldCalls(refused.quote.billing, wait_s, quota))

    async def _admitted(self, turn: NextTurn) -> int:
        while True:
            try:
                answer = await self.scheduler.ask(Admit(self.current().id, turn.call, turn.quote), within_s=ASK_S)
            except NoReply as silence:
                raise Trouble(f"the scheduler did not answer ({silence})", Cause.OUTAGE) from silence
            if not isinstance(answer, Wait):
                return answer or 0
            if answer.parks_because:
                raise Trouble(answer.parks_because, Cause.QUOTA, wait_s=answer.wait_s)
            await trio.sleep(answer.wait_s)

    async def _ask(self, news: News) -> tuple[Event, ...] | Refused:
        return await self.task.ask(FromWorker(self.effect, news), within_s=ASK_S)
