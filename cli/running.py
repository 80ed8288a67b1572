"""Makes a change with or without a daemon. With none, the same actors run here, in the foreground."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from ..adapters.home import Home
from ..adapters.lock import AlreadyRunning, Holder, find_holder
from ..adapters.store.reader import Json, open_reader
from ..domain.failures import Trouble
from ..domain.statuses import ENDED, Status
from .progress import MOVING, Progress
from .showing import show_event, show_outcome
from .terminal import say, say_json, warn

if TYPE_CHECKING:
    from ..adapters.models.model import Model
    from .daemon import Daemon

NEEDS_YOU_EXIT = 3
_DAEMON_POLL_S = 0.25

T = TypeVar("T")


class _Call(NamedTuple):
    method: str
    path: tuple[str, ...]
    body: object

    def to(self, home: Home, holder: Holder) -> Any:
        from .client import call

        return call(home, holder, self.method, *self.path, body=self.body)


def request(home: Home, method: str, *path: str, body: object = None) -> Any:
    """One call to the API that starts no work."""
    return _send(home, _Call(method, path, body))[0]


def change_task(
    home: Home,
    *path: str,
    body: object = None,
    done: str,
    as_json: bool,
    runs: bool = True,
    model: "Model | None" = None,
) -> None:
    """POST a change and say `done`. With no daemon to take it from there, a task that `runs` is run until it stops."""
    with open_reader(home.database) as store:
        before = store.last_seq()

    def announce(task: Json) -> Progress | None:
        say(done.format(id=task["id"][:8]), err=as_json)
        progress = Progress(home, task["id"], partial(show_event, err=as_json), before)
        # A task that was paused or cancelled still has work to save.
        return progress if runs or task["status"] not in MOVING else None

    task, progress = _send(home, _Call("POST", ("tasks", *path), body), announce, model)
    if progress and task["status"] in MOVING:
        finish(drive(progress, take_over=True), as_json=as_json)
    if as_json:
        say_json(task)


def drive(progress: Progress, *, take_over: bool) -> Json:
    """Show progress until the task stops moving. With `take_over`, run it here whenever no daemon is running."""
    told = False
    while (task := progress.catch_up())["status"] in MOVING:
        holder = find_holder(progress.home)
        if holder is None and take_over:
            with contextlib.suppress(AlreadyRunning):
                _host(progress.home, lambda daemon: daemon.run_task(progress))
            continue
        if not told and (holder is None or (holder.foreground and task["status"] == Status.PENDING)):
            say("waiting for another nh command to end" if holder else "waiting for `nh start`", err=True)
            told = True
        if holder:
            import trio

            from .following import follow

            trio.run(follow, holder, progress)
        if progress.catch_up()["status"] in MOVING:
            time.sleep(_DAEMON_POLL_S)
    return task


def finish(task: Json, *, as_json: bool) -> None:
    """Show how a run ended, and exit with the code that says so."""
    (say_json if as_json else show_outcome)(task)
    if task["status"] in (Status.AWAITING_APPROVAL, Status.DONE):
        raise click.exceptions.Exit(0)
    raise click.exceptions.Exit(1 if task["status"] in ENDED else NEEDS_YOU_EXIT)


def _send(
    home: Home, call: _Call, then: Callable[[Any], Progress | None] = lambda _: None, model: "Model | None" = None
) -> tuple[Any, Progress | None]:
    """The answer, and the task that `then` names if no daemon will see to it. Hosted actors have run it already."""
    while (holder := find_holder(home)) is None:

        async def hosted(daemon: "Daemon") -> tuple[Any, Progress | None]:
            answer = await daemon.in_thread(partial(call.to, home, daemon.holder))
            if progress := then(answer):
                await daemon.run_task(progress)
            return answer, progress

        with contextlib.suppress(AlreadyRunning):
            return _host(home, hosted, model)
    answer = call.to(home, holder)
    progress = then(answer)
    return answer, progress if holder.foreground else None


def _host(home: Home, body: Callable[["Daemon"], Awaitable[T]], model: "Model | None" = None) -> T:
    # The actors take ten times as long to import as a command that only talks to them takes to run.
    from ..adapters.config.loading import load_settings
    from .daemon import Signalled, run_daemon

    try:
        return run_daemon(home, load_settings(home, warn), body, foreground=True, model=model)
    except Signalled:
        raise Trouble("stopped, with the work so far kept; `nh watch ID` or `nh start` carries on") from None
