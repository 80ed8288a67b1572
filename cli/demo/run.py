"""`nh demo`: the real pipeline in a scratch home, with a model that reads from a script."""

import os
import sys
import tempfile
import tomllib
from pathlib import Path

import trio

from ...adapters.agent.context import BYTES_PER_TOKEN, size_of
from ...adapters.git.program import Git
from ...adapters.home import Home
from ...adapters.models.model import Block, CallFailed, Reply, Request
from ...domain.failures import Cause
from ...domain.spend import Usage
from ..running import change_task
from ..terminal import say

_PAUSE_S = 0.3
"""So that someone who is watching can read along."""

_INTRODUCTION = """\
This takes a sample bug to a pull request's text, in a scratch folder that is removed afterwards.
Git, the sandbox, the tests and the gates are real. Only the model's replies are scripted:
no model is called, and the cost shown is what calls of this size would have cost.
"""


class ScriptedModel:
    def __init__(self, calls: list[Block]) -> None:
        self._calls = iter(enumerate(calls))

    async def reply(self, request: Request) -> Reply:
        await trio.sleep(_PAUSE_S if sys.stdout.isatty() else 0)
        for number, call in self._calls:
            read = size_of([request.system, request.tools, request.messages])
            usage = Usage(input=read // BYTES_PER_TOKEN, output=size_of(call) // BYTES_PER_TOKEN)
            return Reply(
                content=[{"type": "tool_use", "id": f"demo_{number}", **call}], stop_reason="tool_use", usage=usage
            )
        raise CallFailed("the demo's script has no reply for this", Cause.UNKNOWN)


def run_demo() -> None:
    script = tomllib.loads(Path(__file__).with_name("script.toml").read_text(encoding="utf-8"))
    say(_INTRODUCTION)
    with tempfile.TemporaryDirectory(prefix="nh-demo-") as scratch:
        home, repo = Home(Path(scratch, "home")), Path(scratch, "scores")
        home.create()
        home.config.write_text("llm: {auth_mode: api_key}\nserver: {port: 0}\n")
        trio.run(_make_repository, repo, script["files"])
        toolchain = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
        body = {**script["ticket"], "repo_path": str(repo), "toolchain": toolchain}
        change_task(home, body=body, done="created task {id}", as_json=False, model=ScriptedModel(script["replies"]))


async def _make_repository(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    git = Git(folder, settings=(("user.name", "nh demo"), ("user.email", "demo@localhost")))
    await git.run("init", "--quiet", "--initial-branch=main")
    await git.run("add", "--all")
    await git.run("commit", "--quiet", "--message=Add median()")
