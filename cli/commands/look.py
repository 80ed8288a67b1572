"""Commands that read. They go straight to the database, so they work the same with no daemon."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from ...adapters.home import Home
from ...adapters.lock import find_holder
from ...adapters.store.reader import Json, open_reader
from ...domain.statuses import ASKING, LANES, NEEDS_YOU, PARKED, WORKING, Status
from ..progress import Progress
from ..running import drive, finish, request
from ..showing import show_blocker, show_event, show_spend, show_task, show_tasks
from ..terminal import json_option, say, say_json, say_table, usd

_task_id = click.argument("task_id", metavar="ID")
_SHOWN_IN_STATUS = 20


def read_task(prefix: str) -> Json:
    with open_reader(Home().database) as store:
        return store.task(prefix)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the daemon, the lanes and today's spend."""
    home = Home()
    holder = find_holder(home)
    with open_reader(home.database) as store:
        counts, spent = store.counts(), store.spent_today() / 1e6
        current = store.tasks(statuses=(*NEEDS_YOU, *WORKING), limit=_SHOWN_IN_STATUS)
    lanes = {lane: sum(counts.get(each, 0) for each in statuses) for lane, statuses in LANES.items()}
    if as_json:
        daemon = holder and {"pid": holder.pid, "url": f"http://{holder.address}", "foreground": holder.foreground}
        say_json({"daemon": daemon, "lanes": lanes, "statuses": counts, "spent_today_usd": spent})
        return
    running = "one task is running in the foreground" if holder and holder.foreground else "daemon running"
    say(
        f"{running} at http://{holder.address} (pid {holder.pid})"
        if holder
        else "daemon not running; `nh start` starts it"
    )
    say(", ".join(f"{count} {lane}" for lane, count in lanes.items()) + f"; {usd(spent)} spent today")
    if current:
        say()
        show_tasks(current)


@click.command("list")
@click.option(
    "--status", "statuses", multiple=True, type=click.Choice([str(each) for each in Status], case_sensitive=False)
)
@click.option("--repo", metavar="PATH", help="Only this checkout's tasks.")
@click.option("--limit", type=click.IntRange(1, 2**31), default=100, show_default=True)
@json_option
def list_tasks(statuses: tuple[str, ...], repo: str | None, limit: int, as_json: bool) -> None:
    """List tasks, newest first."""
    folder = Path(repo).expanduser().resolve() if repo else None
    root = folder and next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    with open_reader(Home().database) as store:
        tasks = store.tasks(statuses=statuses, repo_path=str(root) if root else None, limit=limit)
    if as_json:
        say_json(tasks)
    elif tasks:
        show_tasks(tasks)
    else:
        say("no such tasks" if statuses or repo else 'no tasks; `nh task add "what should change"` adds one')


@click.command()
@_task_id
@json_option
def show(task_id: str, as_json: bool) -> None:
    """Show a task, with its question or its pull request."""
    (say_json if as_json else show_task)(read_task(task_id))


@click.command()
@click.option("--all", "everything", is_flag=True, help="Include the agents that have finished.")
@json_option
def agents(everything: bool, as_json: bool) -> None:
    """Show the agents at work, and what each is doing."""
    with open_reader(Home().database) as store:
        tasks = store.tasks() if everything else store.tasks(statuses=WORKING, limit=-1)
    found = [agent for task in tasks for agent in _agents_of(task) if everything or agent["running"]]
    if as_json:
        say_json(found)
    elif found:
        rows = [
            (a["task_id"][:8], a["role"], a["attempt"] or "-", a["turns"], usd(a["cost_usd"]), a["activity"] or "-")
            for a in found
        ]
        say_table(("TASK", "ROLE", "ATTEMPT", "TURNS", "COST", "DOING"), rows)
    else:
        say("no agent is at work")


def _agents_of(task: Json) -> list[Json]:
    current = (task["agent"], task["attempts"]) if task["status"] in WORKING and task["agent"] else None
    runs = {(row["role"], row["attempt"]): row for row in task["spend"]}
    if current:
        runs.setdefault(current, {"role": current[0], "attempt": current[1], "turns": 0, "cost_usd": 0})
    return [
        {
            "task_id": task["id"],
            **row,
            "running": key == current,
            "activity": (task["activity"] or "starting") if key == current else None,
        }
        for key, row in runs.items()
    ]


@click.command()
@_task_id
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the task stops.")
@json_option
def logs(task_id: str, follow: bool, as_json: bool) -> None:
    """Show a task's events, and what each role spent.

    With --json the events are one list, or with --follow, one a line.
    """
    events: list[Json] = []

    def show_one(event: Json) -> None:
        if not as_json:
            show_event(event, with_calls=True)
        elif follow:
            click.echo(json.dumps(event))
        else:
            events.append(event)

    progress = Progress(Home(), read_task(task_id)["id"], show_one)
    task = drive(progress, take_over=False) if follow else progress.catch_up()
    if not as_json:
        show_spend(task)
    elif not follow:
        say_json(events)


@click.command()
@_task_id
@json_option
def watch(task_id: str, as_json: bool) -> None:
    """Follow a task to its next stop, starting it if it is staged.

    With no daemon running, the task runs here. The exit code is that of `nh task add`.
    """
    home, task = Home(), read_task(task_id)
    overdue = (
        task["status"] in PARKED and task["wake_at"] and datetime.fromisoformat(task["wake_at"]) < datetime.now(UTC)
    )
    # With no daemon, nothing else would wake it.
    if task["status"] == Status.STAGED or (overdue and find_holder(home) is None):
        request(home, "POST", "tasks", task["id"], "resume")
    progress = Progress(home, task["id"], lambda event: show_event(event, err=as_json))
    finish(drive(progress, take_over=True), as_json=as_json)


@click.command()
@_task_id
@json_option
def diff(task_id: str, as_json: bool) -> None:
    """Show a task's change so far."""
    import trio

    from ...adapters.config.credentials import Credentials
    from ...adapters.task_diff import task_diff

    home, task = Home(), read_task(task_id)
    patch = trio.run(task_diff, home, task, Credentials(home).redactor())
    if as_json:
        say_json({"base": task["base_commit"], "head": task["head_commit"], "diff": patch.decode(errors="replace")})
    elif not patch:
        say("no changes yet", err=True)
    elif sys.stdout.isatty():
        for line in patch.decode(errors="replace").removesuffix("\n").split("\n"):
            say(line.removesuffix("\r"), colour={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
    else:
        # Byte for byte, so that it can be applied.
        click.echo(patch, nl=False)


@click.command()
@click.option("--full", is_flag=True, help="Show each whole report.")
@json_option
def blocked(full: bool, as_json: bool) -> None:
    """Show the tasks that have stopped, and what each needs."""
    with open_reader(Home().database) as store:
        tasks = store.tasks(statuses=(*ASKING, *PARKED), limit=-1)
    if as_json:
        say_json(tasks)
        return
    for task in tasks:
        show_blocker(task, full=full)
        say()
    say('Answer with `nh reply ID "..."` or `nh reply ID --choose N`.' if tasks else "nothing is blocked")


COMMANDS = (status, agents, logs, watch, diff, blocked)
TASK_COMMANDS = (list_tasks, show)
