"""Commands that judge a change."""

import sys
from itertools import starmap
from pathlib import Path
from typing import Any

import click

from ...adapters.home import Home
from ..running import change_task
from ..showing import show_verdicts
from ..terminal import json_option, one_line, say, say_json, warn
from .add import KINDS, repo_option
from .look import read_task


@click.command()
@click.argument("subject", metavar="ID_OR_URL")
@repo_option
@json_option
def review(subject: str, repo: Path, as_json: bool) -> None:
    """Show a task's verdicts, or review a pull request and post the findings.

    For a pull request, --repo is your checkout of its repository. Its code is never run.
    """
    if "/" in subject:
        body = {
            "title": f"Review {subject}"[:500],
            "kind": "code_review",
            "external_id": subject,
            "repo_path": str(repo),
        }
        change_task(Home(), body=body, done="created task {id}", as_json=as_json)
        return
    verdicts = read_task(subject)["verdicts"]
    if as_json:
        say_json(verdicts)
    elif verdicts:
        show_verdicts(verdicts)
    else:
        say("nothing has been judged yet")


@click.command()
@repo_option
@click.option("--base", metavar="REF", help="Default: the branch that a task would start from.")
@click.option("--pr", metavar="URL", help="Judge this pull request instead, without running its code.")
@click.option("--title", help="Default: the first commit's subject, or the pull request's title.")
@click.option("--description")
@click.option("--criteria", multiple=True, help="One acceptance criterion. Repeat for more.")
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), help="A bugfix must be proved.")
@click.option("--test-changes", nargs=2, multiple=True, metavar="PATH REASON", help="Why a test had to get weaker.")
@click.option("--why-no-proof", metavar="REASON", help="Why no test can prove this fix.")
@click.option("--only", metavar="G,G", help="Any of safety, tamper, tests, repro, lint and review.")
@click.option("--no-review", is_flag=True, help="Call no model.")
@json_option
def gate(repo: Path, only: str | None, no_review: bool, as_json: bool, **given: Any) -> None:
    """Run the gates on this branch's commits, with no daemon.

    Prints Markdown, and exits 0 when they pass, 1 when one fails, and 2 when they could not run.
    """
    import attrs

    from ...adapters.config.credentials import Credentials
    from ...adapters.config.loading import load_settings
    from ...domain.pipeline import GATES
    from ...domain.tickets import MAX_TITLE_CHARACTERS, ChangedTest, Claim, Kind, Ticket
    from ..gating import subjects
    from ..gating.judging import Judge
    from ..gating.running import exit_code_of

    chosen = GATES if only is None else only.lower().replace(",", " ").split()
    gates = [name for name in chosen if not (no_review and name == "review")]
    if not gates or set(gates) - set(GATES):
        raise click.UsageError(f"--only takes at least one of {', '.join(GATES)}.")
    claim = Claim(test_changes=tuple(starmap(ChangedTest, given["test_changes"])), why_no_proof=given["why_no_proof"])
    if claim != Claim() and "review" not in gates:
        raise click.UsageError("Only the review can accept --test-changes or --why-no-proof, so it must run.")
    if given["pr"] and given["base"]:
        raise click.UsageError("A pull request has its own base, so --pr takes no --base.")

    async def check(scratch: Path) -> int:
        home = Home()
        settings, credentials = load_settings(home, warn), Credentials(home)
        if given["pr"]:
            subject = await subjects.pull_request(given["pr"], repo, scratch, settings, credentials)
        else:
            subject = await subjects.local_branch(repo, given["base"])
        ticket = Ticket(
            title=given["title"] or subject.title[:MAX_TITLE_CHARACTERS],
            description=given["description"] or ("" if given["title"] else subject.description),
            criteria=given["criteria"],
            kind=given["kind"] and Kind(given["kind"]),
            repo_path=str(repo),
        )
        judge = Judge(settings=settings, credentials=credentials, scratch=scratch, tell=_progress, gates=gates)
        judged = await judge.judge(subject, ticket, claim)
        if as_json:
            from ...adapters.conversion import map_text

            say_json(map_text(attrs.asdict(judged), credentials.redactor()))
        else:
            say(judged.markdown.rstrip())
        return judged.exit_code

    sys.exit(exit_code_of(check))


def _progress(text: str) -> None:
    say(one_line(text, 400), err=True)


COMMANDS = (review, gate)
