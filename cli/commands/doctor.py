"""`nh doctor`."""

import time
from pathlib import Path

import click

from ...adapters.home import Home
from ..terminal import json_option, one_line, say, say_json, say_table
from .add import repo_option

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@repo_option
@click.option("--offline", is_flag=True, help="Call neither the model nor the remote.")
@json_option
def doctor(repo: Path, offline: bool, as_json: bool) -> None:
    """Try git, the sandbox, the credential and the forge, and show which guards have ever fired.

    This makes one small, paid call to each model. It exits 1 if anything failed.
    """
    import attrs
    import trio

    from ..checkup import Check, Health, check_up
    from ..guards import guard_records

    home, checks = Home(), list[Check]()

    def show(check: Check) -> None:
        checks.append(check)
        if not as_json:
            say(f"{check.health:8} {check.name:11} {one_line(check.said, 1_000)}", colour=_COLOURS.get(check.health))

    trio.run(check_up, home, repo, show, offline)
    guards = guard_records(home)
    healthy = all(check.health is not Health.FAILED for check in checks)
    if as_json:
        say_json({"ok": healthy, "checks": [*map(attrs.asdict, checks)], "guards": [*map(attrs.asdict, guards)]})
    else:
        say()
        rows = [(g.name, "-" if g.ran is None else g.ran, g.fired, _when(g.last_at, g.last_task)) for g in guards]
        say_table(("GUARD", "RAN", "FIRED", "LAST FIRED"), rows)
    raise click.exceptions.Exit(0 if healthy else 1)


def _when(at: float | None, task_id: str | None) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(at))}, task {task_id[:8]}" if task_id else "never"
