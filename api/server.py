"""Serves the app with hypercorn's protocol code, under an accept loop of ours.

Hypercorn's own loop lets one malformed handshake end the server, and lets a client that has stopped reading hold up
shutdown for ever. Here a connection's failure stays with it, and stopping closes every socket.
"""

import logging
import socket

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from quart_trio import QuartTrio

from ..domain.failures import Trouble


def listen(host: str, port: int) -> socket.socket:
    """The socket is bound once and outlives the server, so a restart refuses no caller."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Trouble(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another with --host or --port"
        ) from error


async def serve(app: QuartTrio, listening: socket.socket) -> None:
    config, context = Config(), WorkerContext(None)
    config.errorlog = logging.getLogger("nh.http")
    config.include_server_header = False

    async def connection(stream: trio.SocketStream) -> None:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_close_when_cancelled, stream)
                await TCPServer(ASGIWrapper(app), config, context, {}, stream).run()  # pyright: ignore[reportArgumentType]
                nursery.cancel_scope.cancel()
        except* Exception as errors:
            logging.getLogger("nh.http").warning("a connection failed", exc_info=errors)

    listener = trio.SocketListener(trio.socket.from_stdlib_socket(listening.dup()))
    await trio.serve_listeners(connection, [listener])


async def _close_when_cancelled(stream: trio.SocketStream) -> None:
    async with stream:
        await trio.sleep_forever()
