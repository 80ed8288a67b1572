"""The one owner of a task's state: receive, decide, commit, reply, then start or stop children to match."""

import functools
import time
from collections.abc import Callable

from attrs import define, field

from ..adapters.config.loading import policy_of
from ..domain.blockers import Category
from ..domain.effects import Effect, Wake, wanted
from ..domain.events import Event, StatusChanged, UserSteppedIn, evolve
from ..domain.machine import decide
from ..domain.messages import Configure, Message, Refused, SetAside
from ..domain.task import Task
from ..supervisors.restarts import Restart
from ..supervisors.supervisor import Supervisor
from ..supervisors.tree import Child, Node
from .line import Line, TaskMailbox
from .scheduler import Poke, SchedulerMailbox, TryNow
from .services import ASK_S, Services
from .watcher import watch
from .worker import name_of, work


@define(kw_only=True)
class TaskActor:
    id: str
    services: Services
    scheduler: SchedulerMailbox
    may_run: Callable[[str], bool]
    mailbox: TaskMailbox = field(factory=TaskMailbox)
    _task: Task | None = None

    async def run(self, node: Node) -> None:
        """Returns when nothing is running and nothing is queued. Booting, restarting and loading on demand are one."""
        self._task = self.services.log.load(self.id)
        running: dict[Effect, Node] = {}
        async with Supervisor().open(node) as children:
            await self._handle(Configure(policy_of(self.services.settings)))
            if node.restarts:
                # The crash may have dropped a `Start`, or come between a commit and its poke.
                self.scheduler.tell(Poke())
            await self._reconcile(children, running)
            while running or self.mailbox.depth:
                letter = await anext(self.mailbox)
                letter.reply(await self._handle(letter.message))
                await self._reconcile(children, running)
            self.mailbox.close()

    async def set_aside(self, crash: str) -> None:
        """For when `run` itself keeps crashing."""
        self._task = self.services.log.load(self.id)
        await self._handle(SetAside(self.services.credentials.redactor()(crash)))

    async def _handle(self, message: Message) -> tuple[Event, ...] | Refused:
        now, before = time.time(), self._task
        events = decide(before, message, now)
        if isinstance(events, Refused) or not events:
            return events
        task = functools.reduce(evolve, events[1:], evolve(before, events[0]))
        await self.services.log.record(task, events, now)
        self._task = task
        if before and before.blocker and before.blocker.category is Category.QUOTA and UserSteppedIn() in events:
            self.scheduler.tell(TryNow())
        if any(isinstance(event, StatusChanged) for event in events):
            self.scheduler.tell(Poke())
        return events

    async def _reconcile(self, children: Supervisor, running: dict[Effect, Node]) -> None:
        effects = wanted(self._task) if self._task and self.may_run(self.id) else frozenset[Effect]()
        # Stopping comes first, and is waited for, so that two workers never share the working folder.
        for effect in running.keys() - effects:
            await children.remove(running.pop(effect))
        for effect in effects - running.keys():
            running[effect] = children.add(self._child(effect))

    def _child(self, effect: Effect) -> Child:
        line = Line(effect=effect, current=self._current, task=self.mailbox, scheduler=self.scheduler)

        async def run(_: Node) -> None:
            await (watch(effect, line) if isinstance(effect, Wake) else work(effect, line, self.services))

        async def give_up(crash: str) -> None:
            await self.mailbox.ask(SetAside(self.services.credentials.redactor()(crash)), within_s=ASK_S)

        name = "watcher" if isinstance(effect, Wake) else name_of(effect)
        return Child(name, run, restart=Restart.TRANSIENT, give_up=give_up)

    def _current(self) -> Task:
        assert self._task is not None, "a task that does not exist wants no effects"
        return self._task
