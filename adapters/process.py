"""The one way to run a program: no terminal, capped output, a deadline, and nothing left running."""

import contextlib
import os
import secrets
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from pathlib import Path
from typing import IO

import trio
from attrs import define, field, frozen

from ..domain.failures import Trouble

NO_SUCH_PROGRAM = (126, 127)
"""What a shell exits with when it cannot run a program, or cannot find it."""

GRACE_S = 1
"""From TERM to KILL. Short, because pause and cancel must take effect within two seconds."""

# Our end of its pipe closes even on `kill -9`; a line on it means that the group has already ended.
_WATCHER = """
marked() {
    if [ -d /proc/self ]; then
        grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3
    else
        ps axeww -o pid= -o command= | awk "/NH_COMMAN[D]=$1/"' { print $1 }'
    fi
}
read _ || kill -s KILL -- "-$1"
for round in 1 2 3 4 5; do
    strays=$([ "$2" ] && marked "$2")
    [ "$strays" ] || exit
    kill -s KILL $strays
done
"""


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
    pass_fds: Sequence[int] = (),
    end_strays: bool = False,
) -> Finished:
    """Run `argv` in a session of its own. However this returns or is cancelled, its process group has ended.

    With `end_strays`, so have descendants that left the group. They are known by a variable that they inherit.
    """
    await trio.lowlevel.checkpoint_if_cancelled()
    stdout, stderr = Output(keep_bytes), Output(keep_bytes)
    mark = secrets.token_hex(16) if end_strays else ""
    env = {**env, "NH_COMMAND": mark} if mark else env
    errors = subprocess.STDOUT if merge_stderr else subprocess.PIPE
    with (
        _as_input(stdin) as source,
        _spawned(argv, env, cwd, source, errors, pass_fds) as (process, exited),
        _watched(process, mark) as watcher,
    ):
        async with trio.open_nursery() as readers:
            for pipe, output in ((process.stdout, stdout), (process.stderr, stderr)):
                if pipe:
                    readers.start_soon(_drain, pipe, output)
            try:
                with trio.move_on_after(timeout_s) as deadline:
                    await trio.lowlevel.wait_readable(exited)
            finally:
                await _end_group(process, exited, (signal.SIGTERM, signal.SIGKILL))
                if mark:
                    await _end_strays(watcher)
            # A descendant that left the group may hold the pipes open for ever.
            readers.cancel_scope.relative_deadline = GRACE_S
    return Finished(process.returncode, stdout, stderr, deadline.cancelled_caught)


@frozen
class Running:
    stdin: trio.abc.SendStream
    stdout: trio.abc.ReceiveStream
    _stderr: IO[bytes]

    def last_words(self, most_bytes: int = 500) -> str:
        descriptor = self._stderr.fileno()
        start = max(os.fstat(descriptor).st_size - most_bytes, 0)
        return os.pread(descriptor, most_bytes, start).decode(errors="replace")


@contextlib.asynccontextmanager
async def open_process(argv: Sequence[str], *, env: Mapping[str, str], cwd: Path) -> AsyncGenerator[Running]:
    """A program to talk to. When the block ends, its process group is killed, with no time to do anything more."""
    await trio.lowlevel.checkpoint_if_cancelled()
    with (
        tempfile.TemporaryFile() as stderr,
        _spawned(argv, env, cwd, subprocess.PIPE, stderr, ()) as (process, exited),
        _watched(process, ""),
    ):
        assert process.stdin
        assert process.stdout
        stdin, stdout = (trio.lowlevel.FdStream(os.dup(pipe.fileno())) for pipe in (process.stdin, process.stdout))
        async with stdin, stdout:
            try:
                yield Running(stdin, stdout, stderr)
            finally:
                await _end_group(process, exited, (signal.SIGKILL,))


@contextlib.contextmanager
def _as_input(data: bytes) -> Generator[int | IO[bytes]]:
    if not data:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


@contextlib.contextmanager
def _spawned(
    argv: Sequence[str | Path],
    env: Mapping[str, str],
    cwd: Path | None,
    stdin: int | IO[bytes],
    stderr: int | IO[bytes],
    pass_fds: Sequence[int],
) -> Generator[tuple[subprocess.Popen[bytes], int]]:
    """The process, and a descriptor that becomes readable when it exits."""
    with contextlib.ExitStack() as stack:
        try:
            # Not trio's own spawn: that forks from a worker thread, and bubblewrap dies when the thread retires.
            process = subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Trouble(f"cannot run {argv[0]}: {error}") from error
        stack.enter_context(process)
        stack.callback(process.kill)
        exited = _watch_exit(process.pid)
        stack.callback(os.close, exited)
        yield process, exited


def _watch_exit(pid: int) -> int:
    """A descriptor that is readable once the process has exited. It does not reap the process."""
    if sys.platform == "linux":
        return os.pidfd_open(pid)
    with contextlib.closing(select.kqueue()) as queue, contextlib.suppress(ProcessLookupError):
        queue.control([select.kevent(pid, select.KQ_FILTER_PROC, select.KQ_EV_ADD, select.KQ_NOTE_EXIT)], 0)
        return os.dup(queue.fileno())
    # It has exited already, and a pipe with no writer is always readable.
    reader, writer = os.pipe()
    os.close(writer)
    return reader


@contextlib.contextmanager
def _watched(process: subprocess.Popen[bytes], mark: str) -> Generator[subprocess.Popen[bytes]]:
    """Meanwhile, if we die, so does the process's group and whatever bears the mark."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER, "nh-watcher", str(process.pid), mark],
        env={"PATH": os.environ.get("PATH", os.defpath)},
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield watcher
        finally:
            watcher.kill()


async def _end_strays(watcher: subprocess.Popen[bytes]) -> None:
    assert watcher.stdin
    assert watcher.stdout
    with contextlib.suppress(BrokenPipeError), trio.move_on_after(GRACE_S, shield=True):
        watcher.stdin.write(b"\n")
        await trio.lowlevel.wait_readable(watcher.stdout)


async def _end_group(process: subprocess.Popen[bytes], exited: int, signals: Sequence[int]) -> None:
    # The leader is reaped only afterwards, so its number cannot have passed to a stranger.
    for how in signals:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, how)
        with trio.move_on_after(GRACE_S, shield=True):
            await trio.lowlevel.wait_readable(exited)
    process.poll()


async def _drain(pipe: IO[bytes], output: Output) -> None:
    async with trio.lowlevel.FdStream(os.dup(pipe.fileno())) as stream:
        async for chunk in stream:
            output.add(chunk)
