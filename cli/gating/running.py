"""Runs a check to an exit code that can be trusted: 1 always means findings, and never a crash."""

import tempfile
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path

import click
import trio

from ...adapters.files import remove_tree
from ...domain.failures import Trouble
from ..terminal import one_line, say
from .judging import COULD_NOT_RUN


def exit_code_of(check: Callable[[Path], Awaitable[int]]) -> int:
    """`check` is given a scratch folder."""

    async def in_scratch() -> int:
        scratch = Path(tempfile.mkdtemp(prefix="nh-gate-"))
        try:
            return await check(scratch)
        finally:
            with trio.move_on_after(60, shield=True):
                await remove_tree(scratch)

    try:
        return trio.run(in_scratch)
    except* KeyboardInterrupt:
        raise click.Abort from None
    except* Trouble as troubles:
        say(f"error: {one_line(str(Trouble.first_in(troubles)), 2_000)}", err=True)
    except* Exception as errors:  # noqa: BLE001 - Python's own exit code for a crash would read as a failed gate
        say("".join(traceback.format_exception(errors)), err=True)
    return COULD_NOT_RUN
