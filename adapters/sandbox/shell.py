"""Runs the repo's or the model's code, confined to one working copy."""

import contextlib
import os
import secrets
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

from ...domain.failures import Trouble
from ..process import Finished, run_process
from .bubblewrap import HOW_TO_GET_ONE, bubblewrap
from .toolchains import Toolchains

# Every working copy appears at one path, so environments and editable installs carry over between them.
TREE = Path("/workspace")
HOME = Path("/home/nh")
TMP = Path("/tmp")

_UNATTENDED = {
    "CI": "true",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    # Python trusts bytecode by size and whole seconds, and a model edits faster than that.
    "PYTHONDONTWRITEBYTECODE": "1",
}


@frozen(kw_only=True)
class Sandbox:
    """How one repository's commands are confined."""

    enabled: bool
    toolchains: Toolchains
    hidden: tuple[Path, ...]
    """The user's home, ours and their checkout, wherever they are."""
    allow_hosts: tuple[str, ...] = ()


@frozen(kw_only=True)
class Shell:
    """A sandbox around one working copy. `folder` holds its `tree`, `home` and `tmp`."""

    sandbox: Sandbox
    folder: Path
    writable: bool = True
    """Whether commands may change the tree. They can always write to `home` and `tmp`."""
    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    """Further host paths, shown at their own place."""

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def tmp(self) -> Path:
        return self.folder / "tmp"

    def inside(self, path: Path) -> Path:
        """A path under `tree`, `home` or `tmp`, as commands see it."""
        if self.sandbox.enabled:
            for host, seen in ((self.tree, TREE), (self.home, HOME), (self.tmp, TMP)):
                if path.is_relative_to(host):
                    return seen / path.relative_to(host)
        return path

    async def run(
        self,
        command: str | Sequence[str],
        *,
        timeout_s: float,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        keep_bytes: int = 1 << 20,
        merge_stderr: bool = True,
    ) -> Finished:
        """Run a bash script or an argument list. No process that it starts outlives the call."""
        for folder in (self.home, self.tmp):
            folder.mkdir(parents=True, exist_ok=True)
        argv = ["bash", "-c", command] if isinstance(command, str) else list(command)
        places = {"HOME": str(self.inside(self.home)), "TMPDIR": str(self.inside(self.tmp))}
        full_env = {**_UNATTENDED, **self.sandbox.toolchains.env, **places, **(env or {})}
        if self.sandbox.enabled:
            argv = [*self._confinement(full_env), "--chdir", str(TREE / cwd), "--", *argv]
            # Its own environment would be readable from inside, in /proc/1/environ.
            return await run_process(
                argv, env={}, timeout_s=timeout_s, keep_bytes=keep_bytes, merge_stderr=merge_stderr
            )
        mark = secrets.token_hex(8)
        try:
            return await run_process(
                argv,
                env={**full_env, "NH_COMMAND": mark},
                cwd=self.tree / cwd,
                timeout_s=timeout_s,
                keep_bytes=keep_bytes,
                merge_stderr=merge_stderr,
            )
        finally:
            _kill_marked(f"NH_COMMAND={mark}".encode())

    async def prove(self) -> None:
        """Raise `Trouble` unless a command really starts here."""
        trial = await self.run("true", timeout_s=30)
        if not trial.ok:
            raise Trouble(f"the sandbox does not start ({trial.stdout.text.strip()}): {HOW_TO_GET_ONE}")

    def _confinement(self, env: Mapping[str, str]) -> list[str]:
        mounts = [(self.tree, TREE, self.writable), (self.home, HOME, True), (self.tmp, TMP, True)]
        mounts += [(path, path, False) for path in self.reads]
        mounts += [(path, path, True) for path in self.writes]
        return bubblewrap(shown=self.sandbox.toolchains.folders, hidden=self.sandbox.hidden, mounts=mounts, env=env)


def _kill_marked(mark: bytes) -> None:
    """With no process namespace, descendants that left their group are known by a variable that they inherit."""
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if mark in environ.read_bytes():
                os.kill(int(environ.parent.name), signal.SIGKILL)
