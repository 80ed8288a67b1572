"""Commands that file a task."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import click

from ...adapters.home import Home
from ...adapters.sandbox.variables import toolchain_variables
from ...domain.failures import Trouble
from ..running import change_task
from ..terminal import json_option

KINDS = ("feature", "bugfix", "ci_fix", "test_gap", "investigation", "code_review")
BACKENDS = ("claude", "codex", "local")
_LARGEST_DESCRIPTION = 256 << 10


def _absolute(_context: click.Context, _option: click.Parameter, path: str) -> Path:
    return Path(path).expanduser().resolve()


repo_option = click.option(
    "--repo",
    default=".",
    metavar="PATH",
    callback=_absolute,
    help="The git checkout. Default: this folder.",
)

_OPTIONS = (
    click.argument("sentence", required=False),
    repo_option,
    click.option("--linked-repo", multiple=True, metavar="PATH", help="Another checkout that the change spans."),
    click.option("--title", help="Default: the sentence's first line."),
    click.option("--description", default=""),
    click.option("--description-file", type=click.File("rb"), help="Read the description from a file, or - for stdin."),
    click.option("--criteria", multiple=True, help="One acceptance criterion. Repeat for more."),
    click.option("--external-id", help="The ticket's id elsewhere. One id is never two tasks."),
    click.option("--priority", type=click.Choice(["high", "medium", "low"], case_sensitive=False)),
    click.option("--base", metavar="BRANCH", help="Default: the repository's default branch."),
    click.option("--backend", type=click.Choice(BACKENDS, case_sensitive=False), help="Default: worker.backend."),
    click.option("--approve-plan", is_flag=True, help="Stop after the plan, for your approval."),
    click.option("--no-run", is_flag=True, help="Stage it. `nh watch ID` starts it."),
    click.option("--max-usd", type=click.FloatRange(0, 1e6, min_open=True), help="This task's own spend cap."),
    json_option,
)


def _ticket_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@_ticket_options
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), help="Default: inferred from the ticket.")
def add(**given: Any) -> None:
    """Add a task.

    With no daemon running, this runs the task to its next stop, and exits 0 when it is ready for you to review,
    3 when it needs you, and 1 when it failed.
    """
    _file(**given)


@click.command()
@_ticket_options
def investigate(**given: Any) -> None:
    """Ask a question about a repository. Nothing is changed."""
    _file(**given, kind="investigation")


def _file(sentence: str | None, title: str | None, description_file: BinaryIO | None, **given: Any) -> None:
    sentence = (sentence or "").strip()
    if re.fullmatch(r"https?://\S+", sentence):
        raise Trouble("this version cannot read an issue from its URL; give its text with --title and --description")
    if title is None:
        title, _, sentence = sentence.partition("\n")
    if not title.strip():
        raise click.UsageError("Say what should change, in a sentence or with --title.")
    from_file = description_file.read(_LARGEST_DESCRIPTION + 1) if description_file else b""
    if len(from_file) > _LARGEST_DESCRIPTION:
        raise Trouble("the description is larger than a ticket's limit of 256 KiB; shorten it or split it")
    parts = (sentence, given["description"], from_file.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"))
    body = {
        "title": title,
        "description": "\n\n".join(part.strip() for part in parts if part.strip()),
        "repo_path": str(given["repo"]),
        "linked_repos": [str(Path(path).expanduser().resolve()) for path in given["linked_repo"]],
        "acceptance_criteria": given["criteria"],
        "base_branch": given["base"],
        "plan_approval": given["approve_plan"],
        "staged": given["no_run"],
        "toolchain": toolchain_variables(os.environ),
        **{name: given[name] for name in ("kind", "priority", "external_id", "backend", "max_usd")},
    }
    change_task(Home(), body=body, done="created task {id}", as_json=given["as_json"])


COMMANDS = (investigate,)
TASK_COMMANDS = (add,)
