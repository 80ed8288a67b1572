"""Tells whether the processes that a test started are still running, from outside any sandbox."""

import contextlib
import secrets
from pathlib import Path

import trio


def unique_sleep():
    """A command that takes five minutes, and that no other process on the machine runs."""
    return f"sleep 300.{secrets.randbelow(10**12)}"


def count_running(command):
    wanted, count = command.replace(" ", "\0").encode() + b"\0", 0
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            count += file.read_bytes() == wanted
    return count


async def wait_until_running(command, count):
    with trio.fail_after(20):
        while count_running(command) != count:
            await trio.sleep(0.01)
