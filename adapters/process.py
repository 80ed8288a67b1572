"""The one way to run a program: no terminal, capped output, a deadline, and nothing left running."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import IO

import trio
from attrs import define, field, frozen

from ..domain.failures import Trouble

GRACE_S = 1
"""From TERM to KILL. Short, because pause and cancel must take effect within two seconds."""


@define
class Output:
    """The head and tail of a stream, in bounded memory."""

    limit: int
    _head: bytearray = field(factory=bytearray)
    _tail: bytearray = field(factory=bytearray)
    dropped: int = 0

    def add(self, chunk: bytes | bytearray) -> None:
        room = self.limit // 2 - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = len(self._tail) - self.limit // 2
        if excess > 0:
            del self._tail[:excess]
            self.dropped += excess

    @property
    def data(self) -> bytes:
        gap = f"\n[... {self.dropped:,} bytes dropped ...]\n".encode() if self.dropped else b""
        return bytes(self._head + gap + self._tail)

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


@frozen
class Finished:
    exit_code: int
    stdout: Output
    stderr: Output
    timed_out: bool

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out


async def run_process(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    timeout_s: float,
    cwd: Path | None = None,
    stdin: bytes = b"",
    keep_bytes: int = 1 << 20,
    merge_stderr: bool = False,
) -> Finished:
    """Run `argv` in a session of its own. However this returns or is cancelled, its process group has ended."""
    stdout, stderr = Output(keep_bytes), Output(keep_bytes)
    with _spawned(argv, env, cwd, stdin, merge_stderr) as (process, exited):
        async with trio.open_nursery() as readers:
            for pipe, output in ((process.stdout, stdout), (process.stderr, stderr)):
                if pipe:
                    readers.start_soon(_drain, pipe, output)
            try:
                with trio.move_on_after(timeout_s) as deadline:
                    await trio.lowlevel.wait_readable(exited)
            finally:
                await _end_group(process, exited)
            # A descendant that left the group may hold the pipes open for ever.
            readers.cancel_scope.relative_deadline = GRACE_S
    return Finished(process.returncode, stdout, stderr, deadline.cancelled_caught)


@contextlib.contextmanager
def _spawned(
    argv: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None, stdin: bytes, merge_stderr: bool
) -> Generator[tuple[subprocess.Popen[bytes], int]]:
    """The process, and a descriptor that becomes readable when it exits."""
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(tempfile.TemporaryFile()) if stdin else None
        if source:
            source.write(stdin)
            source.seek(0)
        try:
            # Not trio's own spawn: that forks from a worker thread, and bubblewrap dies when the thread retires.
            process = subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=source or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise Trouble(f"cannot run {argv[0]}: {error}") from error
        stack.enter_context(process)
        stack.callback(process.kill)
        exited = os.pidfd_open(process.pid)
        stack.callback(os.close, exited)
        stack.enter_context(_tether(process.pid))
        yield process, exited


@contextlib.contextmanager
def _tether(group: int) -> Generator[None]:
    """Kill the process group if we die: our end of the watcher's pipe closes even on `kill -9`."""
    script = f"read _; kill -s KILL -- -{group}"
    with subprocess.Popen(
        ["/bin/sh", "-c", script],
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


async def _end_group(process: subprocess.Popen[bytes], exited: int) -> None:
    # The leader is reaped only afterwards, so its number cannot have passed to a stranger.
    for how in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, how)
        with trio.move_on_after(GRACE_S, shield=True):
            await trio.lowlevel.wait_readable(exited)
    process.poll()


async def _drain(pipe: IO[bytes], output: Output) -> None:
    async with trio.lowlevel.FdStream(os.dup(pipe.fileno())) as stream:
        async for chunk in stream:
            output.add(chunk)
