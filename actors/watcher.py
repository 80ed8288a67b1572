"""Tells a task when its time has come: a retry, the end of a park, or a reminder."""

import time

import trio

from ..domain.effects import Wake
from ..domain.messages import Rang
from .line import Line

LONGEST_NAP_S = 15
"""trio's clock stops while a laptop sleeps, so the wall clock is read again at least this often."""


async def watch(wake: Wake, line: Line) -> None:
    while (left_s := wake.at - time.time()) > 0:  # noqa: ASYNC110 - nothing signals a jump of the wall clock
        await trio.sleep(min(left_s, LONGEST_NAP_S))
    await line.report(Rang())
