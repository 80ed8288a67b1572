"""Independent test runs, side by side where that is safe."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from ...adapters.runners.suite import Suite
from ...domain.failures import Trouble

T = TypeVar("T")


def may_overlap(suite: Suite) -> bool:
    return suite.checkouts.sandbox.keeps_runs_apart


async def side_by_side(suite: Suite, *jobs: Callable[[], Awaitable[T]]) -> list[T]:
    """The jobs' results, in order. The first `Trouble` cancels the others, and is raised outside any group."""
    if not may_overlap(suite):
        return [await job() for job in jobs]
    results: dict[int, T] = {}
    troubles: list[Trouble] = []

    async def do(index: int) -> None:
        try:
            results[index] = await jobs[index]()
        except Trouble as trouble:
            troubles.append(trouble)
            nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        for index in range(len(jobs)):
            nursery.start_soon(do, index)
    if troubles:
        raise troubles[0]
    return [results[index] for index in range(len(jobs))]
