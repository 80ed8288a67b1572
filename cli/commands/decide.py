"""Commands that tell a task what to do."""

import click

from ...adapters.home import Home
from ...adapters.store.reader import open_reader
from ..running import change_task, request
from ..terminal import json_option, say, say_json, say_table

_task_id = click.argument("task_id", metavar="ID")
_remember = click.option("--remember", is_flag=True, help="Keep this as a rule for later tasks in the repository.")


def _send(task_id: str, action: str, body: object = None, *, done: str, as_json: bool, runs: bool = True) -> None:
    home = Home()
    with open_reader(home.database) as store:
        task_id = store.resolve(task_id)
    change_task(home, task_id, action, body=body, done=done, as_json=as_json, runs=runs)


@click.command()
@_task_id
@click.option("--no-merge", is_flag=True, help="Only record the approval, which is all this version does.")
@json_option
def approve(task_id: str, no_merge: bool, as_json: bool) -> None:
    """Approve a plan, a change to CI, or the finished work. Merging is left to you."""
    _send(task_id, "approve", done="approved task {id}; nothing was merged", as_json=as_json)


@click.command()
@_task_id
@click.option("--reason", required=True, help="What should be different.")
@_remember
@json_option
def reject(task_id: str, reason: str, remember: bool, as_json: bool) -> None:
    """Send finished work, or a plan, back."""
    _send(task_id, "send-back", {"message": reason, "remember": remember}, done="sent back task {id}", as_json=as_json)


@click.command()
@_task_id
@click.argument("answer", required=False)
@click.option("--choose", type=int, metavar="N", help="Take the option with this number.")
@_remember
@json_option
def reply(task_id: str, answer: str | None, choose: int | None, remember: bool, as_json: bool) -> None:
    """Answer a task's question."""
    if answer is None and choose is None:
        raise click.UsageError("Give an answer, or --choose N.")
    body = {"answer": answer, "choose": choose, "remember": remember}
    _send(task_id, "reply", body, done="answered task {id}", as_json=as_json)


@click.command()
@_task_id
@click.option("--fail", is_flag=True, help="End it as failed instead.")
@json_option
def unblock(task_id: str, fail: bool, as_json: bool) -> None:
    """Resume a parked or escalated task without an answer."""
    _send(
        task_id, "unblock", {"fail": fail}, done="failed task {id}" if fail else "unblocked task {id}", as_json=as_json
    )


@click.command()
@_task_id
@click.argument("message")
@json_option
def steer(task_id: str, message: str, as_json: bool) -> None:
    """Tell the coder something before its next model call."""
    _send(task_id, "steer", {"message": message}, done="steered task {id}", as_json=as_json, runs=False)


def _plain(action: str, past: str, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @_task_id
    @json_option
    def command(task_id: str, as_json: bool) -> None:
        _send(task_id, action, done=f"{past} task {{id}}", as_json=as_json)

    return command


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def rules(context: click.Context, as_json: bool) -> None:
    """List or remove what you taught with --remember."""
    if context.invoked_subcommand is None:
        context.invoke(list_rules, as_json=as_json)


@rules.command("list")
@json_option
def list_rules(as_json: bool) -> None:
    """List the rules."""
    with open_reader(Home().database) as store:
        found = store.rules()
    if as_json:
        say_json(found)
    elif found:
        say_table(("ID", "REPO", "RULE"), [(rule["id"], rule["repo_path"], rule["text"]) for rule in found])
    else:
        say("no rules; `nh reply --remember` and `nh reject --remember` add them")


@rules.command()
@click.argument("rule_id", metavar="ID", type=int)
def remove(rule_id: int) -> None:
    """Forget a rule."""
    say(f"removed rule {rule_id}: {request(Home(), 'DELETE', 'rules', str(rule_id))['text']}")


COMMANDS = (approve, reject, reply, unblock, steer, rules)
TASK_COMMANDS = (
    _plain("pause", "paused", "Stop a task's work, and keep it."),
    _plain("resume", "resumed", "Resume a paused or parked task, or start a staged one."),
    _plain("cancel", "cancelled", "End a task. Its commits are kept."),
    _plain("retry", "retrying", "Run an escalated, failed or cancelled task again."),
)
