"""A vendor's program that talks in lines of JSON. It runs in an empty folder, with an environment that we build."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import AsyncGenerator, Mapping, Sequence
from pathlib import Path
from typing import Any

import trio
from attrs import define, field

from ...domain.failures import Cause, Trouble
from ..files import remove_tree
from ..process import GRACE_S, Running, open_process, run_process

TESTED_VERSIONS = {"claude": "2.1.358", "codex": "0.177.4"}

_PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}
_WAYS_OUT = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
_INHERITED = {"PATH", *_WAYS_OUT, *map(str.lower, _WAYS_OUT), *_CERTIFICATES}
"""Nothing else, since many variables choose another provider, account or server."""


class ProgramEnded(Exception):
    """Its text is the end of what the program wrote to stderr."""


def find_program(name: str, environment: Mapping[str, str]) -> str:
    found = shutil.which(name, path=environment.get("PATH", os.defpath))
    if found is None:
        raise Trouble(
            f"the {name} program is not on PATH; install it with `npm install -g {_PACKAGES[name]}`", Cause.ACCESS
        )
    return str(Path(found).absolute())


def environment_in(folder: Path, ours: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in ours.items() if name in _INHERITED}
    return {**inherited, "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8", "NO_COLOR": "1"}


@contextlib.asynccontextmanager
async def empty_folder() -> AsyncGenerator[Path]:
    """As its home, this hides the user's logins, hooks, plugins and instructions from the program."""
    folder = Path(tempfile.mkdtemp(prefix="nh-model-"))
    try:
        yield folder
    finally:
        with trio.move_on_after(GRACE_S, shield=True), contextlib.suppress(Trouble):
            await remove_tree(folder)


async def version_of(name: str, ours: Mapping[str, str]) -> str:
    async with empty_folder() as folder:
        argv = [find_program(name, ours), "--version"]
        asked = await run_process(argv, env=environment_in(folder, ours), cwd=folder, timeout_s=30)
    if not asked.ok:
        said = " ".join(asked.stderr.text.split())[-500:]
        raise Trouble(
            f"{argv[0]} does not start ({said}); put the program itself on PATH, not a version manager's shim"
        )
    return asked.stdout.text.strip()


@define
class Lines:
    """Raises `ProgramEnded`, and `trio.TooSlowError` after `silence_s`."""

    process: Running
    silence_s: float
    _unread: bytearray = field(factory=bytearray)

    async def send(self, message: object) -> None:
        # A program that has gone is noticed by `receive`, which can say why.
        with trio.fail_after(self.silence_s), contextlib.suppress(trio.BrokenResourceError):
            await self.process.stdin.send_all(f"{json.dumps(message)}\n".encode())

    async def receive(self) -> dict[str, Any]:
        with trio.fail_after(self.silence_s):
            # A wrapper script may print lines of its own.
            while not (line := await self._line()).startswith(b"{"):
                pass
        return json.loads(line)

    async def _line(self) -> bytes:
        await trio.lowlevel.checkpoint()
        while (end := self._unread.find(b"\n")) < 0:
            chunk = await self.process.stdout.receive_some()
            if not chunk:
                raise ProgramEnded(" ".join(self.process.last_words().split()))
            self._unread += chunk
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line


@contextlib.asynccontextmanager
async def open_lines(
    argv: Sequence[str], *, env: Mapping[str, str], cwd: Path, silence_s: float
) -> AsyncGenerator[Lines]:
    async with open_process(argv, env=env, cwd=cwd) as process:
        yield Lines(process, silence_s)
