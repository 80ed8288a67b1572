"""The GitHub Action. It judges a pull request without running its code, and keeps one comment up to date."""

import json
import os
import secrets
import sys
from pathlib import Path
from typing import Any

from attrs import evolve

from ...adapters.config.credentials import Credentials
from ...adapters.config.loading import load_settings
from ...adapters.config.settings import AuthMode, Worker
from ...adapters.forges.github import GitHub, read_pull
from ...adapters.forges.pulls import Pull
from ...adapters.git.history import History
from ...adapters.git.program import Git
from ...adapters.home import Home
from ...domain.failures import Trouble
from ...domain.tickets import Ticket
from ..terminal import one_line, say, warn
from .judging import FAILED, PASSED, Judge
from .running import exit_code_of
from .subjects import Subject

_VARIABLES = {AuthMode.API_KEY: "ANTHROPIC_API_KEY", AuthMode.SUBSCRIPTION: "CLAUDE_CODE_OAUTH_TOKEN"}
_PREFIXES = {"sk-ant-api": AuthMode.API_KEY, "sk-ant-oat": AuthMode.SUBSCRIPTION}
_MODES = {"auto": None, "api_key": AuthMode.API_KEY, "oauth": AuthMode.SUBSCRIPTION}
_CHECKOUT = "use actions/checkout with `ref` set to the pull request's head commit, and `fetch-depth: 0`"


async def run_action(scratch: Path) -> int:
    credential, token = _secret("credential"), _secret("github_token")
    fails, dry_run = _flag("fail_on_findings", "true"), _flag("dry_run", "false")
    most_files = _input("max_files", "50")
    if not most_files.isdecimal() or not int(most_files[:9]):
        raise Trouble(f"max_files is {most_files!r}; it takes a whole number above zero")
    api_url, repository = os.environ.get("GITHUB_API_URL", "https://api.github.com"), os.environ["GITHUB_REPOSITORY"]
    github = GitHub.connect(api_url, repository, token=token, token_name="github_token and `pull-requests: write`")
    pull = await _pull_of_event(github)
    if pull is None or pull.from_fork:
        _publish(
            f"nh did not review this: {'it comes from a fork' if pull else 'no open pull request is at this commit'}."
        )
        return PASSED

    mode, home = _mode_of(credential), Home()
    # Only the credential that was given may pay, whatever else the job's environment holds.
    for name in _VARIABLES.values():
        os.environ.pop(name, None)
    credentials = Credentials(home, {**os.environ, _VARIABLES[mode]: credential, "GITHUB_TOKEN": token})
    settings = load_settings(home, warn)
    judge = Judge(
        settings=evolve(settings, worker=Worker(), llm=evolve(settings.llm, auth_mode=mode, auth_profile="default")),
        credentials=credentials,
        scratch=scratch,
        tell=lambda text: say(f"nh: {one_line(text)}"),
        most_reviewed_files=int(most_files[:9]),
    )
    subject = await _checked_out(pull)
    judged = await judge.judge(subject, Ticket(title=subject.title, description=subject.description, repo_path=""))
    _publish(judged.markdown)
    if not dry_run:
        await github.keep_comment(pull.number, judged.markdown)
    return PASSED if judged.exit_code == FAILED and not fails else judged.exit_code


async def _pull_of_event(github: GitHub) -> Pull | None:
    name = os.environ.get("GITHUB_EVENT_NAME")
    if name not in ("pull_request", "workflow_run"):
        why = (
            "it hands secrets to strangers' pull requests"
            if name == "pull_request_target"
            else "it has no pull request"
        )
        raise Trouble(f"nh does not run on {name}, because {why}; use pull_request or workflow_run")
    event: Any = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if name == "pull_request":
        return read_pull(event["pull_request"])
    # The event's own list of pull requests is empty for forks.
    return await github.open_pull_at(event["workflow_run"]["head_sha"])


async def _checked_out(pull: Pull) -> Subject:
    git = Git(Path(os.environ.get("GITHUB_WORKSPACE", ".")).absolute(), as_user=True)
    if await git.answer("rev-parse", "HEAD") != pull.head:
        raise Trouble(f"the checkout is not at the pull request's head, {pull.head[:8]}; {_CHECKOUT}")
    base = await git.answer("merge-base", "--end-of-options", pull.base, pull.head)
    if base is None:
        raise Trouble(f"the checkout lacks the history back to {pull.base_branch}; {_CHECKOUT}")
    title = pull.title or "This change"
    return Subject(history=History(git), base=base, head=pull.head, title=title, description=pull.body, may_run=False)


def _mode_of(credential: str) -> AuthMode:
    given = _input("credential_mode", "auto").lower()
    told = next((mode for prefix, mode in _PREFIXES.items() if credential.startswith(prefix)), None)
    if not credential:
        raise Trouble("the credential input is empty; pass a repository secret that holds an API key or an OAuth token")
    if given not in _MODES:
        raise Trouble(f"credential_mode is {given!r}; it takes {', '.join(_MODES)}")
    mode = _MODES[given] or told
    if mode is None or told not in (None, mode):
        raise Trouble(f"the credential's prefix does not fit credential_mode {given}; set that to api_key or oauth")
    return mode


def _input(name: str, default: str = "") -> str:
    return os.environ.pop(f"INPUT_{name.upper()}", "").strip() or default


def _secret(name: str) -> str:
    value = _input(name)
    for word in value.split():
        say(f"::add-mask::{word}")
    return value


def _flag(name: str, default: str) -> bool:
    value = _input(name, default).lower()
    if value not in ("true", "false"):
        raise Trouble(f"{name} is {value!r}; it takes true or false")
    return value == "true"


def _publish(markdown: str) -> None:
    # The runner obeys lines that start with `::`, and the pull request wrote some of these.
    resume = secrets.token_hex(16)
    say(f"::stop-commands::{resume}\n{markdown}\n::{resume}::")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
            print(markdown, file=file)


if __name__ == "__main__":
    sys.exit(exit_code_of(run_action))
