"""Commands for the daemon itself."""

import contextlib
import os
import signal
import time

import click

from ...adapters.home import Home
from ...adapters.lock import find_holder
from ...adapters.store.reader import Json
from ...domain.failures import Trouble
from ..terminal import json_option, one_line, say, say_json, warn

_STOP_S = 45


@click.command()
@click.option("--workers", type=click.IntRange(1), help="How many tasks work at once.")
@click.option("--host", help="Default: server.host.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: server.port. 0 takes any free one.")
@click.option("--no-open", is_flag=True, help="Accepted for scripts; this version opens no browser.")
def start(workers: int | None, host: str | None, port: int | None, no_open: bool) -> None:
    """Run the daemon in this terminal, until Ctrl-C or `nh stop`."""
    import trio
    from attrs import evolve

    from ...adapters.config.loading import load_settings
    from ...adapters.config.settings import Concurrency, Server
    from ..daemon import Daemon, Signalled, run_daemon

    home = Home()
    settings = load_settings(home, warn)
    server = Server(host=host or settings.server.host, port=settings.server.port if port is None else port)
    concurrency = Concurrency(max_workers=workers) if workers else settings.concurrency

    async def wait(daemon: Daemon) -> None:
        say(f"nh is running at http://{daemon.holder.address}; Ctrl-C or `nh stop` ends it")
        await trio.sleep_forever()

    with contextlib.suppress(Signalled):
        run_daemon(home, evolve(settings, server=server, concurrency=concurrency), wait)


@click.command()
def stop() -> None:
    """Stop the daemon. Its tasks carry on when it next starts."""
    home = Home()
    holder = find_holder(home)
    if holder is None:
        say("nh is not running")
        return
    with contextlib.suppress(ProcessLookupError):
        os.kill(holder.pid, signal.SIGTERM)
    deadline = time.monotonic() + _STOP_S
    while find_holder(home) == holder:
        if time.monotonic() > deadline:
            raise Trouble(f"nh has not stopped after {_STOP_S} s; `kill -9 {holder.pid}` is safe and loses no work")
        time.sleep(0.02)
    say("stopped")


@click.command()
@json_option
def actors(as_json: bool) -> None:
    """Show the live supervision tree, with mailboxes and restarts."""
    from ..client import call

    home = Home()
    holder = find_holder(home)
    if holder is None:
        raise Trouble("nh is not running, so there are no actors; `nh start` starts it")
    tree = call(home, holder, "GET", "actors")
    if as_json:
        say_json(tree)
        return
    _show_actor(tree, "", "")
    if tree["recent_crashes"]:
        say("\nRecent crashes", bold=True)
    for crash in tree["recent_crashes"]:
        when = time.strftime("%H:%M:%S", time.localtime(crash["ts"]))
        say(f"{when}  {crash['actor']}  restarts {crash['restarts']}  {one_line(crash['error'])}")


def _show_actor(actor: Json, branch: str, below: str) -> None:
    mailbox = "" if actor["mailbox_depth"] is None else f"  mailbox {actor['mailbox_depth']}"
    crash = f"  last crash: {one_line(actor['last_crash'], 80)}" if actor["last_crash"] else ""
    say(f"{branch + actor['name']:32} {actor['state']}  restarts {actor['restarts']}{mailbox}{crash}")
    for child in actor["children"]:
        is_last = child is actor["children"][-1]
        _show_actor(child, below + ("└─ " if is_last else "├─ "), below + ("   " if is_last else "│  "))


@click.command()
def demo() -> None:
    """Take a sample ticket through the real pipeline, with no credential."""
    from ..demo.run import run_demo

    run_demo()


COMMANDS = (start, stop, actors, demo)
