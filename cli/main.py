"""The `nh` command. Its modules import only what every command needs, and each command imports the rest."""

import atexit
import gc
import os
import sqlite3
import sys

import click

from ..domain.failures import Trouble
from .commands import add, auth, check, config, daemon, decide, doctor, init, look, repos
from .terminal import one_line, say

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="nh-actors", message="nh %(version)s")
def nh() -> None:
    """Take a ticket to a reviewed pull request. nh never merges on its own."""


@nh.group()
def task() -> None:
    """Add, list, show and control tasks."""


for command in (*add.COMMANDS, *look.COMMANDS, *decide.COMMANDS, *check.COMMANDS, *daemon.COMMANDS, config.config):
    nh.add_command(command)
for command in (init.init, auth.auth, doctor.doctor, *repos.COMMANDS):
    nh.add_command(command)
for command in (*add.TASK_COMMANDS, *look.TASK_COMMANDS, *decide.TASK_COMMANDS):
    task.add_command(command)


def main() -> None:
    """Every expected error is one line on stderr."""
    # Start-up makes a great many objects and almost no garbage, and neither does exit need a last collection.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        sys.exit(nh.main(prog_name="nh", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as asked:
        say(asked.format_message())
    except click.UsageError as error:
        _fail(f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'nh'} --help`.", 2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except sqlite3.DatabaseError as error:
        _fail(f"nh.db cannot be read ({error}); restore it from a backup, or move it aside", 1)
    except (Trouble, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, exit_code: int) -> None:
    say(f"error: {one_line(message, 2_000)}", err=True)
    sys.exit(exit_code)
