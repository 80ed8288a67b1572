"""The parts of a supervision tree: a child as data, and the live record of one."""

from collections.abc import Awaitable, Callable
from enum import StrEnum
from typing import Any

import trio
from attrs import define, field, frozen

from .mailbox import Mailbox
from .restarts import Restart, RestartLimit


class State(StrEnum):
    RUNNING = "running"
    RESTARTING = "restarting"
    STOPPING = "stopping"
    STOPPED = "stopped"


class Happening(StrEnum):
    STARTED = "started"
    CRASHED = "crashed"
    RESTARTED = "restarted"
    GIVEN_UP = "given_up"


@frozen
class Notice:
    happening: Happening
    node: "Node"
    error: BaseException | None = None


@frozen
class Child:
    name: str
    run: Callable[["Node"], Awaitable[None]]
    restart: Restart = field(default=Restart.PERMANENT, kw_only=True)
    limit: RestartLimit = field(default=RestartLimit(), kw_only=True)
    mailbox: Mailbox[Any, Any] | None = field(default=None, kw_only=True)
    shutdown_s: float = field(default=5, kw_only=True)
    """How long its supervisor waits for it to stop before going on to the next."""
    give_up: Callable[[str], Awaitable[None]] | None = field(default=None, kw_only=True)
    """Called with the last crash when the limit is reached. Without it, the supervisor itself fails."""
    subject: str | None = field(default=None, kw_only=True)
    """What it works on, for observers. Its own children inherit this."""


@frozen
class Statistics:
    name: str
    state: State
    restarts: int
    last_crash: str | None
    mailbox_depth: int | None
    children: tuple["Statistics", ...]


@define(eq=False)
class Node:
    """One child across all of its restarts. The child receives it, to hang its own supervisor from."""

    child: Child
    parent: "Node | None" = None
    observe: Callable[[Notice], None] = lambda _: None
    children: list["Node"] = field(factory=list["Node"])
    state: State = State.STOPPED
    restarts: int = 0
    last_crash: str | None = None
    _scope: trio.CancelScope = field(factory=trio.CancelScope)
    _stopped: trio.Event = field(factory=trio.Event)

    @property
    def path(self) -> str:
        return f"{self.parent.path}/{self.child.name}" if self.parent else self.child.name

    @property
    def subject(self) -> str | None:
        return self.child.subject or (self.parent.subject if self.parent else None)

    def statistics(self) -> Statistics:
        depth = self.child.mailbox.depth if self.child.mailbox else None
        children = tuple(child.statistics() for child in self.children)
        return Statistics(self.child.name, self.state, self.restarts, self.last_crash, depth, children)

    def notify(self, happening: Happening, error: BaseException | None = None) -> None:
        self.observe(Notice(happening, self, error))

    def mark_started(self) -> None:
        self.state = State.RUNNING
        self._stopped = trio.Event()

    def mark_stopped(self) -> None:
        self.state = State.STOPPED
        self._stopped.set()

    def until_halted(self) -> trio.CancelScope:
        """A scope that only `halt` cancels. Without the shield, shutdown would reach every child at once."""
        self._scope = trio.CancelScope(shield=True)
        if self.state is State.STOPPING:
            self._scope.cancel()
        return self._scope

    async def halt(self) -> None:
        """Cancel the child and wait for it, up to its shutdown time, even if the caller is cancelled."""
        if self.state is not State.STOPPED:
            self.state = State.STOPPING
            self._scope.cancel()
            with trio.move_on_after(self.child.shutdown_s, shield=True):
                await self._stopped.wait()
