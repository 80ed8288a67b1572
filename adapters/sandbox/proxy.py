"""The sandbox's only way out: an HTTP proxy that lives as long as one command."""

import base64
import contextlib
import socket
import urllib.request
from collections.abc import AsyncGenerator
from urllib.parse import SplitResult, unquote, urlsplit

import trio
from attrs import field, frozen

from ...domain.failures import Trouble
from .network import Network, is_listed

PORT = 61128
"""On the sandbox's own loopback. It is above the range that the kernel hands out, so no test will be given it."""
_MAX_CONNECTIONS = 128
_MAX_HEAD_BYTES = 128 << 10
_MAX_REFUSALS_NAMED = 10
_OPENING_TIMEOUT_S = 60
_HOP_HEADERS = ("connection:", "proxy-connection:", "proxy-authorization:", "keep-alive:")

_URL = f"http://127.0.0.1:{PORT}"
_DIRECT = "localhost,127.0.0.1,::1"
VARIABLES = {
    **dict.fromkeys(("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"), _URL),
    **dict.fromkeys(("NO_PROXY", "no_proxy"), _DIRECT),
    **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), _URL),
}
JAVA_OPTIONS = (
    *(f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PORT}" for scheme in ("http", "https")),
    "-Daether.connector.http.useSystemProperties=true",
)


class _Refused(Exception):
    pass


@frozen(kw_only=True)
class _Request:
    method: str
    url: SplitResult
    host: str
    port: int
    headers: tuple[str, ...]
    body_so_far: bytes

    @property
    def tunnels(self) -> bool:
        return self.method == "CONNECT"

    def passed_on(self, target: str, *headers: str) -> bytes:
        # The next request may be for another host, so it must come on a new connection.
        closing = () if self.tunnels else ("Connection: close",)
        lines = (f"{self.method} {target} HTTP/1.1", *self.headers, *headers, *closing, "", "")
        return "\r\n".join(lines).encode("latin-1") + self.body_so_far


@frozen
class Proxy:
    network: Network
    refusals: set[str] = field(factory=set[str], init=False)
    """A sentence for each host that was turned away."""

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncGenerator[int]:
        """Gives the descriptor through which the doorway is to send its listening socket."""
        ours, theirs = socket.socketpair()
        trouble = None
        with ours, theirs:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._serve, ours)
                try:
                    yield theirs.fileno()
                except Trouble as raised:
                    # Kept out of the nursery, which would wrap it in a group.
                    trouble = raised
                nursery.cancel_scope.cancel()
        if trouble:
            raise trouble

    async def _serve(self, channel: socket.socket) -> None:
        await trio.lowlevel.wait_readable(channel)
        _, (descriptor,), _, _ = socket.recv_fds(channel, 1, 1)
        slots = trio.Semaphore(_MAX_CONNECTIONS)

        async def attend(client: trio.SocketStream) -> None:
            with contextlib.suppress(trio.BrokenResourceError, OSError), client.socket:
                await self._attend(client)
            slots.release()

        with trio.socket.socket(fileno=descriptor) as listening:
            listening.set_inheritable(False)
            listener = trio.SocketListener(listening)
            async with trio.open_nursery() as clients:
                while True:
                    await slots.acquire()
                    clients.start_soon(attend, await listener.accept())

    async def _attend(self, client: trio.SocketStream) -> None:
        try:
            with trio.fail_after(_OPENING_TIMEOUT_S):
                request = await _read_request(client)
                server, to_server, to_client = await self._connect(request)
        except _Refused as refusal:
            if len(self.refusals) < _MAX_REFUSALS_NAMED:
                self.refusals.add(str(refusal))
            await _answer(client, "403 Forbidden", str(refusal))
        except ValueError:
            await _answer(client, "400 Bad Request", "this is the sandbox's HTTP proxy")
        except (OSError, trio.TooSlowError) as error:
            await _answer(client, "502 Bad Gateway", f"the host cannot be reached: {str(error) or 'it timed out'}")
        else:
            self.network.reached.add(f"{request.host}:{request.port}")
            with server.socket:
                async with trio.open_nursery() as upload:
                    upload.start_soon(_pump, client, server, to_server)
                    await _pump(server, client, to_client)
                    upload.cancel_scope.cancel()

    async def _connect(self, request: _Request) -> tuple[trio.SocketStream, bytes, bytes]:
        """The connection, what to send on it first, and what to tell the client first."""
        host, port, url = request.host, request.port, request.url
        # Asked before any look-up, since a name can carry data to whoever answers for it.
        if not is_listed(host, port, self.network.allowed):
            raise _Refused(f"the sandbox refused {host}:{port}; to allow it, add {host} to sandbox.allow_hosts")
        if upstream := _upstream_proxy(request):
            # Behind a company's proxy, outside names often do not resolve.
            with contextlib.suppress(OSError):
                await self._addresses(host, port)
            server = await trio.open_tcp_stream(upstream.hostname or "", upstream.port or 80)
            return server, request.passed_on(url.netloc if request.tunnels else url.geturl(), *_login(upstream)), b""
        server = await _first_to_answer(await self._addresses(host, port), port)
        if request.tunnels:
            return server, request.body_so_far, b"HTTP/1.1 200 Connection established\r\n\r\n"
        return server, request.passed_on(url._replace(scheme="", netloc="", path=url.path or "/").geturl()), b""

    async def _addresses(self, host: str, port: int) -> list[str]:
        found = [str(entry[4][0]) for entry in await trio.socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        if not all(map(self.network.accepts_address, found)):
            raise _Refused(f"the sandbox refused {host}:{port}, which is this machine or a link-local address")
        return found


async def _read_request(client: trio.SocketStream) -> _Request:
    """Raises ValueError for anything but a proxy request."""
    received = b""
    while b"\r\n\r\n" not in received:
        chunk = await client.receive_some()
        received += chunk
        if not chunk or len(received) > _MAX_HEAD_BYTES:
            raise ValueError("no request head")
    head, _, body = received.partition(b"\r\n\r\n")
    first, *headers = head.decode("latin-1").split("\r\n")
    method, target, _ = first.split()
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    host = (url.hostname or "").rstrip(".")
    if not (host and len(host) < 256 and host.isascii() and host.isprintable()) or url.scheme not in ("", "http"):
        raise ValueError("no host")
    kept = tuple(header for header in headers if not header.lower().startswith(_HOP_HEADERS))
    # Without a user name, so that a proxy further on cannot read another host from it than we did.
    url = url._replace(netloc=url.netloc.rpartition("@")[2])
    return _Request(method=method, url=url, host=host, port=url.port or 80, headers=kept, body_so_far=body)


def _upstream_proxy(request: _Request) -> SplitResult | None:
    """The proxy that the daemon's own environment names for this host."""
    named = urllib.request.getproxies().get("https" if request.tunnels else "http")
    if not named or urllib.request.proxy_bypass(request.host):
        return None
    return urlsplit(named if "://" in named else f"http://{named}")


def _login(upstream: SplitResult) -> list[str]:
    login = unquote(f"{upstream.username}:{upstream.password or ''}").encode()
    return [f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}"] if upstream.username else []


async def _first_to_answer(addresses: list[str], port: int) -> trio.SocketStream:
    """Connects by address, since a second look-up of the name could give one that was never checked."""
    for address in addresses[:-1]:
        with contextlib.suppress(OSError), trio.move_on_after(3):
            return await trio.open_tcp_stream(address, port)
    return await trio.open_tcp_stream(addresses[-1], port)


async def _answer(client: trio.SocketStream, status: str, reason: str) -> None:
    body = f"nh: {reason}\n".encode()
    await client.send_all(
        f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body
    )


async def _pump(source: trio.SocketStream, sink: trio.SocketStream, first: bytes) -> None:
    with contextlib.suppress(trio.BrokenResourceError):
        await sink.send_all(first)
        async for chunk in source:
            await sink.send_all(chunk)
    with contextlib.suppress(trio.BrokenResourceError):
        await sink.send_eof()
