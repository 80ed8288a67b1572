"""Follows a task over the daemon's websocket."""

import contextlib

from trio_websocket import ConnectionClosed, HandshakeError, open_websocket_url

from ..adapters.lock import Holder
from .client import authorization
from .progress import MOVING, Progress

_LARGEST_FRAME = 16 << 20


async def follow(holder: Holder, progress: Progress) -> None:
    """Until the task stops moving, or the daemon goes away."""
    if progress.catch_up()["status"] not in MOVING:
        return
    url = f"ws://{holder.address}/ws?after={progress.cursor}"
    headers = [(b"Authorization", authorization(progress.home).encode())]
    with contextlib.suppress(ConnectionClosed, HandshakeError):
        async with open_websocket_url(url, extra_headers=headers, max_message_size=_LARGEST_FRAME) as events:
            while progress.task_id not in str(await events.get_message()) or progress.catch_up()["status"] in MOVING:
                pass
