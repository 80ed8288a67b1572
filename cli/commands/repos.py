"""Commands that try a repository's own commands, as a task would run them."""

import sys
from pathlib import Path

import click

from ..terminal import json_option

repo_argument = click.argument("repo", default=".", type=click.Path(path_type=Path, resolve_path=True))


@click.command()
@repo_argument
@click.option("--confirm", is_flag=True, help="Keep the result for this repository's tasks.")
@click.option("--agent", is_flag=True, help="Ask a read-only model for the commands.")
@click.option("--base", metavar="BRANCH", help="Default: the branch that a task would start from.")
@click.option("--install", metavar="COMMAND", help="In place of the derived command.")
@click.option("--test", metavar="COMMAND", help="In place of the derived command.")
@click.option("--lint", metavar="COMMAND", help="In place of the derived command.")
@click.option("--copy", metavar="PATH", multiple=True, help="An ignored file that the tests need. Repeat for more.")
@json_option
def onboard(
    repo: Path,
    *,
    confirm: bool,
    agent: bool,
    base: str | None,
    install: str | None,
    test: str | None,
    lint: str | None,
    copy: tuple[str, ...],
    as_json: bool,
) -> None:
    """Derive a repository's install, test and lint commands, and prove each in the sandbox.

    Exits 0 when tasks can work on it, 1 when they cannot, and 2 when nothing could be tried.
    """
    from ...adapters.setup.onboarding import Onboarding
    from ..gating.running import exit_code_of
    from ..onboarding.onboard import Request

    given = Onboarding(install_cmd=install, test_cmd=test, lint_cmd=lint, copy_files=copy)
    request = Request(repo=repo, branch=base, given=given, ask_model=agent, confirm=confirm, as_json=as_json)
    sys.exit(exit_code_of(request.carry_out))


@click.command("test")
@repo_argument
@click.option("--base", metavar="REF", help="Where the commands come from. Default: the default branch.")
@json_option
def run_tests(repo: Path, base: str | None, as_json: bool) -> None:
    """Run the tests of the last commit as the gates do: in a clean, sandboxed checkout.

    Exits 0 when they pass, 1 when any fails, and 2 when none ran.
    """
    from functools import partial

    from ..gating.running import exit_code_of
    from ..onboarding.testing import try_head

    sys.exit(exit_code_of(partial(try_head, repo, base, as_json)))


COMMANDS = (onboard, run_tests)
