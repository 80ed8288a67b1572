"""A bounded, typed mailbox. Its supervisor owns it, so the address and the queue outlive a crash."""

import math
from typing import Generic, Self, TypeVar

import trio
from attrs import define, field

M = TypeVar("M")
R = TypeVar("R")


class NoReply(Exception):
    """An `ask` went unanswered. The actor may or may not have acted on the message."""


@define(eq=False)
class Letter(Generic[M, R]):
    message: M
    _answer: tuple[R] | NoReply | None = None
    _answered: trio.Event = field(factory=trio.Event)

    def reply(self, value: R) -> None:
        self._settle((value,))

    def fail(self, reason: str) -> None:
        self._settle(NoReply(reason))

    async def answer(self) -> R:
        await self._answered.wait()
        if isinstance(self._answer, tuple):
            return self._answer[0]
        raise self._answer or NoReply()

    def _settle(self, answer: tuple[R] | NoReply) -> None:
        if self._answer is None:
            self._answer = answer
            self._answered.set()


class Mailbox(Generic[M, R]):
    """Takes messages of type `M` and gives replies of type `R`. The actor reads it with `async for`."""

    def __init__(self, capacity: int = 256) -> None:
        self._sender, self._receiver = trio.open_memory_channel[Letter[M, R]](capacity)
        self._in_hand: Letter[M, R] | None = None
        self.closed = False

    @property
    def depth(self) -> int:
        return self._sender.statistics().current_buffer_used

    def tell(self, message: M) -> bool:
        """Queue a message without waiting. False when the mailbox is full or closed."""
        try:
            self._sender.send_nowait(Letter(message))
        except (trio.WouldBlock, trio.ClosedResourceError):
            return False
        return True

    async def ask(self, message: M, *, within_s: float) -> R:
        """Queue a message and wait for its reply. If this is cancelled, a message already queued stays queued."""
        if not math.isfinite(within_s):
            raise ValueError("an ask needs a deadline")
        letter = Letter[M, R](message)
        with trio.move_on_after(within_s):
            try:
                # Queueing at once leaves no gap in which the actor could retire after the caller found it alive.
                try:
                    self._sender.send_nowait(letter)
                except trio.WouldBlock:
                    await self._sender.send(letter)
            except trio.ClosedResourceError:
                raise NoReply("the actor has stopped") from None
            return await letter.answer()
        raise NoReply(f"the actor did not answer within {within_s:g} s")

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Letter[M, R]:
        self._in_hand = None
        self._in_hand = await anext(self._receiver)
        return self._in_hand

    def drop_in_hand(self, reason: str) -> None:
        """Fail the message that the actor was handling. It is not redelivered, since it may be what crashed it."""
        if self._in_hand:
            self._in_hand.fail(reason)
            self._in_hand = None

    def close(self) -> None:
        self.closed = True
        self._sender.close()
        self.drop_in_hand("the actor has stopped")
        while self.depth:
            self._receiver.receive_nowait().fail("the actor has stopped")
