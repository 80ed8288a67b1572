"""The websocket: a cursor over the log with no queue of its own, so a slow client delays nobody and misses nothing."""

import json
from collections.abc import Awaitable, Callable

import trio

from ..adapters.store.log import Log

_EVENTS_PER_READ = 200
_FRAME_BYTES = 256 << 10
"""Many clients close on a frame of 1 MiB."""


async def stream_events(log: Log, after: int, send: Callable[[str], Awaitable[None]]) -> None:
    while True:
        grown = log.grown
        frame: list[str] = []
        size = 0
        for event in log.read.events(after=after, limit=_EVENTS_PER_READ):
            text = json.dumps(event, ensure_ascii=False).encode(errors="replace").decode()
            size += len(text)
            if frame and size > _FRAME_BYTES:
                break
            frame.append(text)
            after = event["seq"]
        if frame:
            await send(f'{{"type": "events", "events": [{", ".join(frame)}]}}')
            # Sending to a client that has gone never yields.
            await trio.lowlevel.checkpoint()
        else:
            await grown.wait()
