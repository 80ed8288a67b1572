"""Joins two connections."""

import contextlib

import trio

Connection = trio.SocketStream | trio.SSLStream[trio.SocketStream]


async def splice(client: Connection, server: Connection, to_server: bytes = b"", to_client: bytes = b"") -> None:
    """Each side is first sent what is given for it. This ends, and closes `server`, when the server has finished."""
    try:
        async with trio.open_nursery() as upload:
            upload.start_soon(_pump, client, server, to_server)
            await _pump(server, client, to_client)
            upload.cancel_scope.cancel()
    finally:
        await trio.aclose_forcefully(server)
    await client.aclose()


async def _pump(source: Connection, sink: Connection, first: bytes) -> None:
    with contextlib.suppress(trio.BrokenResourceError):
        await sink.send_all(first)
        async for chunk in source:
            await sink.send_all(chunk)
    # TLS cannot close one direction alone.
    if isinstance(sink, trio.SocketStream):
        with contextlib.suppress(trio.BrokenResourceError):
            await sink.send_eof()
