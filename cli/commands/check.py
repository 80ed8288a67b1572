"""Commands that judge a change."""

import click

from ..showing import show_verdicts
from ..terminal import json_option, say, say_json
from .look import read_task


@click.command()
@click.argument("task_id", metavar="ID")
@json_option
def review(task_id: str, as_json: bool) -> None:
    """Show what the gates and the reviewer said of a task's latest commit."""
    verdicts = read_task(task_id)["verdicts"]
    if as_json:
        say_json(verdicts)
    elif verdicts:
        show_verdicts(verdicts)
    else:
        say("nothing has been judged yet")


COMMANDS = (review,)
