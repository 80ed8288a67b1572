"""Keeps children running: starts them in order, restarts them within limits, and stops them in reverse."""

import contextlib
from collections.abc import AsyncGenerator

import trio

from .restarts import Strategy
from .tree import Child, Happening, Node, State


class TooManyRestarts(Exception):
    """A child reached its restart limit, so its supervisor fails in turn."""


class Supervisor:
    def __init__(self, *children: Child, strategy: Strategy = Strategy.ONE_FOR_ONE) -> None:
        self._strategy = strategy
        self._nodes = [Node(child) for child in children]
        self._running: tuple[Node, trio.Nursery] | None = None

    async def run(self, parent: Node) -> None:
        """Supervise until cancelled. This is how one supervisor becomes the child of another."""
        async with self.open(parent):
            await trio.sleep_forever()

    @contextlib.asynccontextmanager
    async def open(self, parent: Node) -> AsyncGenerator["Supervisor"]:
        """Run the children beneath `parent` for the length of the block. However it ends, they stop in reverse."""
        parent.children = self._nodes
        async with trio.open_nursery() as nursery:
            self._running = (parent, nursery)
            try:
                await self._start_in_order(list(self._nodes))
                yield self
            finally:
                self._running = None
                for node in self._nodes[::-1]:
                    await node.halt()

    def add(self, child: Child) -> Node:
        """Take on one more child. It starts at once, or else when this supervisor does."""
        node = Node(child)
        self._nodes.append(node)
        self._start(node)
        return node

    async def remove(self, node: Node) -> None:
        await node.halt()
        self._forget(node)

    async def _start_in_order(self, nodes: list[Node]) -> None:
        for node in nodes:
            await self._start(node).wait()

    def _start(self, node: Node) -> trio.Event:
        """The event is set when the child has taken its first step."""
        begun = trio.Event()
        if self._running and node.state is State.STOPPED and node in self._nodes:
            node.parent, nursery = self._running
            node.observe = node.parent.observe
            node.mark_started()
            nursery.start_soon(self._keep, node, begun, name=node.path)
        else:
            begun.set()
        return begun

    def _forget(self, node: Node) -> None:
        if node in self._nodes:
            self._nodes.remove(node)
        if node.child.mailbox:
            node.child.mailbox.close()

    async def _keep(self, node: Node, begun: trio.Event) -> None:
        begun.set()
        node.notify(Happening.STARTED)
        restart_times: list[float] = []
        followers: list[Node] = []
        try:
            while True:
                crashed = await self._run_once(node, followers)
                if node.state is State.STOPPING:
                    return
                if not node.child.restart.applies(crashed=crashed):
                    self._forget(node)
                    return
                restart_times = [at for at in restart_times if at > trio.current_time() - node.child.limit.within_s]
                delay_s = node.child.limit.delay_s(len(restart_times))
                if delay_s is None:
                    await self._give_up(node)
                    return
                restart_times.append(trio.current_time())
                followers = self._followers(node)
                if not await self._back_off(node, followers, delay_s):
                    return
        finally:
            node.mark_stopped()

    async def _run_once(self, node: Node, followers: list[Node]) -> bool:
        """Run the child to its end, and say whether it crashed."""
        crash: BaseException | None = None
        try:
            with node.until_halted():
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._start_in_order, followers)
                    await node.child.run(node)
        except* Exception as errors:  # noqa: BLE001 - catching every bug is a supervisor's job
            crash = errors
        while isinstance(crash, BaseExceptionGroup):
            crash = next(iter(crash.exceptions))  # pyright: ignore[reportUnknownArgumentType, reportUnknownMemberType]
        if crash:
            node.last_crash = f"{type(crash).__name__}: {crash}"
            node.notify(Happening.CRASHED, crash)
        if node.child.mailbox:
            node.child.mailbox.drop_in_hand(f"{node.child.name} {'crashed' if crash else 'stopped'}")
        return crash is not None

    def _followers(self, node: Node) -> list[Node]:
        return self._nodes[self._nodes.index(node) + 1 :] if self._strategy is Strategy.REST_FOR_ONE else []

    async def _back_off(self, node: Node, followers: list[Node], delay_s: float) -> bool:
        """Wait for the restart. False when the child was halted meanwhile."""
        node.state = State.RESTARTING
        with node.until_halted():
            for follower in reversed(followers):
                await follower.halt()
            await trio.sleep(delay_s)
        if node.state is not State.RESTARTING:
            return False
        node.state = State.RUNNING
        node.restarts += 1
        node.notify(Happening.RESTARTED)
        return True

    async def _give_up(self, node: Node) -> None:
        reason = node.last_crash or "it kept ending"
        node.notify(Happening.GIVEN_UP)
        if node.child.give_up is None:
            raise TooManyRestarts(f"{node.path} was restarted too often: {reason}")
        with node.until_halted():
            await node.child.give_up(reason)
        self._forget(node)
