"""Makes a change with or without a daemon. With none, the same actors run here, in the foreground."""

import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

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


def request(home: Home, method: str, *path: str, body: object = None) -> Any:
    """One call to the API that starts no work."""
    return _call_and_run(home, lambda holder: _call(home, holder, method, *path, body=body), lambda _: None)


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
    progress: list[Progress] = []

    def post(holder: Holder) -> Json:
        task = _call(home, holder, "POST", "tasks", *path, body=body)
        say(done.format(id=task["id"][:8]), err=as_json)
        # A cancelled task still has a working folder to remove.
        if holder.foreground and ((runs and task["status"] in MOVING) or task["status"] in ENDED):
            progress.append(Progress(home, task["id"], lambda event: show_event(event, err=as_json), before))
        return task

    task = _call_and_run(home, post, lambda _: next(iter(progress), None), model)
    if progress and task["status"] in MOVING:
        finish(drive(progress[0], take_over=True), as_json=as_json)
    if as_json:
        say_json(task)


def drive(progress: Progress, *, take_over: bool) -> Json:
    """Show progress until the task stops moving. With `take_over`, run it here whenever no daemon is running."""
    told = False
    while (task := progress.catch_up())["status"] in MOVING:
        holder = find_holder(progress.home)
        if holder is None and take_over:
            with contextlib.suppress(AlreadyRunning):
                _foreground(progress.home, lambda _: None, lambda _: progress, None)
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


def _call(home: Home, holder: Holder, method: str, *path: str, body: object) -> Any:
    from .client import call

    return call(home, holder, method, *path, body=body)


def _call_and_run(
    home: Home, call: Callable[[Holder], Any], to_run: Callable[[Any], Progress | None], model: "Model | None" = None
) -> Any:
    while (holder := find_holder(home)) is None:
        with contextlib.suppress(AlreadyRunning):
            return _foreground(home, call, to_run, model)
    return call(holder)


def _foreground(
    home: Home, call: Callable[[Holder], Any], to_run: Callable[[Any], Progress | None], model: "Model | None"
) -> Any:
    # The actors take ten times as long to import as a command that only talks to them takes to run.
    import trio

    from ..adapters.config.loading import load_settings
    from .daemon import run_daemon
    from .following import follow

    async def run(daemon: "Daemon") -> tuple[Any]:
        answer = await trio.to_thread.run_sync(call, daemon.holder, abandon_on_cancel=True)
        if progress := to_run(answer):
            daemon.tasks.adopt(progress.task_id)
            while progress.catch_up()["status"] in MOVING:
                await follow(daemon.holder, progress)
            await daemon.tasks.wait_until_idle(progress.task_id)
        return (answer,)

    finished = run_daemon(home, load_settings(home, warn), run, foreground=True, model=model)
    if finished is None:
        raise Trouble("stopped, with the work so far kept; `nh watch ID` or `nh start` carries on")
    return finished[0]
