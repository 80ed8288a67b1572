"""One process at a time runs the actors of a home. Its lock file tells the others where to reach it."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Generator
from typing import NamedTuple, TextIO

from ..domain.failures import Trouble
from .home import Home

_POLL_S = 0.01
_PROBE_S = 0.25
"""Longer than any other command holds the lock to see whether it is free."""
_START_S = 20


class Holder(NamedTuple):
    pid: int
    host: str
    port: int
    foreground: bool
    """True for a command that runs only its own task."""

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class AlreadyRunning(Trouble):
    pass


@contextlib.contextmanager
def hold_lock(home: Home) -> Generator[TextIO]:
    """The kernel drops the lock however the process ends, so a stale file means nothing."""
    home.create()
    with home.lock.open("a") as file:
        deadline = time.monotonic() + _PROBE_S
        while not _locks(file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise AlreadyRunning(f"nh is already running on {home.root}; `nh stop` ends it")
            time.sleep(_POLL_S)
        file.truncate(0)
        yield file


def announce(lock: TextIO, host: str, port: int, *, foreground: bool) -> Holder:
    holder = Holder(os.getpid(), host, port, foreground)
    print(json.dumps(holder), file=lock, flush=True)
    return holder


def find_holder(home: Home) -> Holder | None:
    deadline = time.monotonic() + _START_S
    with contextlib.suppress(FileNotFoundError), home.lock.open() as file:
        while not _locks(file, fcntl.LOCK_SH):
            file.seek(0)
            if (announcement := file.read()).endswith("\n"):
                return Holder(*json.loads(announcement))
            if time.monotonic() > deadline:
                raise Trouble(f"a process holds {home.lock} but has not started; see {home.log}")
            time.sleep(_POLL_S)
    return None


def _locks(file: TextIO, how: int) -> bool:
    try:
        fcntl.flock(file, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
