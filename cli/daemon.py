"""Builds the supervision tree. This is the only place where the parts are wired together."""

import contextlib
import gc
import logging
import logging.handlers
import signal
import socket
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import TypeVar

import trio
from attrs import frozen

from ..actors.journal import Journal
from ..actors.scheduler import Scheduler, SchedulerMailbox
from ..actors.services import Services
from ..actors.tasks import Tasks
from ..adapters.config.credentials import Credentials
from ..adapters.config.settings import Settings
from ..adapters.home import Home
from ..adapters.lock import Holder, announce, hold_lock
from ..adapters.models import prices
from ..adapters.models.model import Model
from ..adapters.models.provider import Provider
from ..adapters.models.routes import route_of
from ..adapters.store.log import Log
from ..api.access import EVERY_ADDRESS, Access, operator_token
from ..api.app import create_app
from ..api.backend import Backend
from ..api.server import listen, serve
from ..domain.failures import Cause, Trouble
from ..domain.pipeline import GATES
from ..domain.spend import Usage
from ..gates.registry import load_gate
from ..supervisors.restarts import Restart
from ..supervisors.supervisor import Supervisor, TooManyRestarts
from ..supervisors.tree import Child, Node
from .following import follow
from .progress import MOVING, Progress

T = TypeVar("T")

_WARM_UP_DELAY_S = 0.2
"""Long enough for whoever started the daemon to get a first answer."""


class Signalled(Exception):
    """Ctrl-C, `nh stop` or a closed terminal ended the actors, in good order."""


@frozen
class Daemon:
    holder: Holder
    tasks: Tasks

    async def in_thread(self, blocking: Callable[[], T]) -> T:
        return await trio.to_thread.run_sync(blocking, abandon_on_cancel=True)

    async def run_task(self, progress: Progress) -> None:
        """Let one task work, and show its progress until it has stopped and its workers have gone."""
        self.tasks.adopt(progress.task_id)
        while progress.catch_up()["status"] in MOVING:
            await follow(self.holder, progress)
        await self.tasks.wait_until_idle(progress.task_id)


@contextlib.asynccontextmanager
async def open_daemon(
    home: Home, settings: Settings, *, foreground: bool = False, model: Model | None = None
) -> AsyncGenerator[Daemon]:
    """Run every actor for the length of the block. In the `foreground`, only a task that is adopted does any work."""
    credentials = Credentials(home)
    route_of(settings).refuse_second_payer(credentials)
    async with contextlib.AsyncExitStack() as stack:
        lock = stack.enter_context(hold_lock(home))
        log = stack.enter_context(contextlib.closing(Log(home.database)))
        listening = stack.enter_context(_listen(settings, foreground=foreground))
        access = Access(host=settings.server.host, port=listening.getsockname()[1], token=operator_token(home))
        stack.enter_context(_logging_to(home, credentials))
        provider = await stack.enter_async_context(contextlib.aclosing(Provider(settings, credentials, model)))

        services = Services(home=home, settings=settings, credentials=credentials, log=log, provider=provider)
        journal, mailbox = Journal(services), SchedulerMailbox(capacity=4_096)
        tasks = Tasks(services, mailbox, run_all=not foreground)
        scheduler = Scheduler(services=services, mailbox=mailbox, may_run=tasks.may_run, tell=tasks.tell)
        supervisor = Supervisor(
            Child("journal", journal.run, mailbox=journal.mailbox),
            Child("api", lambda _: serve(app, listening), shutdown_s=3),
            Child("scheduler", scheduler.run, mailbox=mailbox),
            Child("tasks", tasks.run, shutdown_s=30),
        )
        root = Node(Child("root", supervisor.run), observe=journal.observe)
        app = create_app(Backend(services=services, tasks=tasks, journal=journal, root=root), access)
        root.mark_started()
        await stack.enter_async_context(supervisor.open(root))
        if not foreground:
            supervisor.add(Child("warm-up", lambda _: _warm_up(provider), restart=Restart.TEMPORARY))
        host = "127.0.0.1" if access.host in EVERY_ADDRESS else access.host
        yield Daemon(announce(lock, host, access.port, foreground=foreground), tasks)


def run_daemon(
    home: Home,
    settings: Settings,
    body: Callable[[Daemon], Awaitable[T]],
    *,
    foreground: bool = False,
    model: Model | None = None,
) -> T:
    """Run the actors until `body` returns, or raise `Signalled`."""

    async def main() -> T:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:

            async def raise_on_signal() -> None:
                await anext(signals)
                raise Signalled

            opened = open_daemon(home, settings, foreground=foreground, model=model)
            async with opened as daemon, trio.open_nursery() as nursery:
                nursery.start_soon(raise_on_signal)
                result = await body(daemon)
                nursery.cancel_scope.cancel()
                return result

    # Threads that import or parse would otherwise keep the event loop waiting 5 ms at every system call.
    sys.setswitchinterval(0.0005)
    try:
        return trio.run(main)
    except* Signalled:
        raise Signalled from None
    except* Trouble as troubles:
        raise Trouble.first_in(troubles) from None
    except* TooManyRestarts as failures:
        raise Trouble(f"nh stopped because an actor kept crashing; see {home.log}", Cause.UNKNOWN) from failures


def _listen(settings: Settings, *, foreground: bool) -> socket.socket:
    try:
        return listen(settings.server.host, settings.server.port)
    except Trouble:
        if not foreground:
            raise
        # Other commands find the port in the lock file, so a busy one need not stop the task.
        return listen("127.0.0.1", 0)


async def _warm_up(provider: Provider) -> None:
    """Load what the first task would otherwise wait for."""
    await trio.sleep(_WARM_UP_DELAY_S)
    with contextlib.suppress(Trouble):
        async with provider.open(route_of(provider.settings)):
            await trio.to_thread.run_sync(prices.cost, "", Usage(), abandon_on_cancel=True)
        for gate in GATES:
            await trio.to_thread.run_sync(load_gate, gate, abandon_on_cancel=True)
    # All of that lives for good, and a collection that walked it would stall the event loop.
    gc.freeze()


@contextlib.contextmanager
def _logging_to(home: Home, credentials: Credentials) -> Generator[None]:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return credentials.redactor().for_publishing(super().format(record))

    handler = logging.handlers.RotatingFileHandler(home.log, maxBytes=5 << 20, backupCount=1, delay=True)
    handler.setFormatter(Redacting("%(asctime)s %(name)s %(message)s"))
    logging.getLogger("nh").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("nh").removeHandler(handler)
        handler.close()
