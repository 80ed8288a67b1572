"""The HTTP proxy through which a sandbox reaches other machines."""

import contextlib
import socket
import urllib.request
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

import trio
from attrs import field, frozen

from ...domain.failures import Trouble
from .network import Network, Refused, is_listed
from .registries import Registries
from .requests import Request, basic_login, read_head, read_request
from .splice import Connection, splice

if TYPE_CHECKING:
    from .certificates import Trust

_MAX_REFUSALS_NAMED = 10
_OPENING_TIMEOUT_S = 60
_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"


@frozen
class Proxy:
    network: Network
    registries: Registries
    trust: "Trust | None"
    """Present whenever there are registries."""
    refusals: set[str] = field(factory=set[str], init=False)
    """A sentence for each host that was turned away."""

    async def attend(self, caller: trio.SocketStream) -> None:
        client: Connection = caller
        try:
            with trio.fail_after(_OPENING_TIMEOUT_S):
                request = await read_request(client)
                if self.trust and request.tunnels and request.place in self.registries.places("https"):
                    # A login can only be added to a request that we can read.
                    await client.send_all(_ESTABLISHED)
                    client = trio.SSLStream(caller, self.trust.as_registry, server_side=True)
                    request = await read_request(client, within=request)
                server, to_server, to_client = await self._connect(self.registries.logged_in(request))
        except (Refused, Trouble) as refusal:
            if len(self.refusals) < _MAX_REFUSALS_NAMED:
                self.refusals.add(str(refusal))
            await _answer(client, "403 Forbidden", str(refusal))
        except ValueError:
            await _answer(client, "400 Bad Request", "this is the sandbox's HTTP proxy")
        except (OSError, trio.TooSlowError) as error:
            await _answer(client, "502 Bad Gateway", f"the host cannot be reached: {str(error) or 'it timed out'}")
        else:
            self.network.reached.add("{}:{}".format(*request.place))
            await splice(client, server, to_server, to_client)

    async def _connect(self, request: Request) -> tuple[Connection, bytes, bytes]:
        """The connection, what to send on it first, and what to tell the client first."""
        (host, port), url = request.place, request.url
        # Asked before any look-up, since a name can carry data to whoever answers for it.
        if not is_listed(host, port, self.network.allowed) and request.place not in self.registries.places():
            raise Refused(f"the sandbox refused {host}:{port}; to allow it, add {host} to sandbox.allow_hosts")
        if upstream := _upstream_proxy(request):
            # Behind a company's proxy, outside names often do not resolve.
            with contextlib.suppress(OSError):
                await self._addresses(host, port)
            server = await trio.open_tcp_stream(upstream.hostname or "", upstream.port or 80)
        else:
            server = await _first_to_answer(await self._addresses(host, port), port)
        if url.scheme == "https":
            return await self._secured(server, request, upstream), request.passed_on(request.path_and_query), b""
        if upstream:
            return server, request.passed_on(url.netloc if request.tunnels else url.geturl(), *_login(upstream)), b""
        if request.tunnels:
            return server, request.body_so_far, _ESTABLISHED
        return server, request.passed_on(request.path_and_query), b""

    async def _secured(self, server: trio.SocketStream, request: Request, upstream: SplitResult | None) -> Connection:
        assert self.trust, "only a request to a registry is made over our own TLS"
        host, netloc = request.place[0], request.url.netloc
        secured = trio.SSLStream(server, self.trust.as_client, server_hostname=host, https_compatible=True)
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(server.socket)
            if upstream:
                tunnel = Request(method="CONNECT", url=request.url, headers=(f"Host: {netloc}",))
                await server.send_all(tunnel.passed_on(netloc, *_login(upstream)))
                (status, *_), _ = await read_head(server)
                if status.split()[1:2] != ["200"]:
                    raise OSError(f"the proxy that nh uses answered {status}")
            try:
                await secured.do_handshake()
            except trio.BrokenResourceError as error:
                advice = "if a company's authority signs for it, add that to sandbox.certificates"
                raise Refused(f"there is no secure connection to {host} ({error.__cause__}); {advice}") from error
            on_failure.pop_all()
        return secured

    async def _addresses(self, host: str, port: int) -> list[str]:
        found = [str(entry[4][0]) for entry in await trio.socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        if not all(map(self.network.accepts_address, found)):
            raise Refused(f"the sandbox refused {host}:{port}, which is this machine or a link-local address")
        return found


def _upstream_proxy(request: Request) -> SplitResult | None:
    """The proxy that the daemon's own environment names for this host."""
    named = urllib.request.getproxies().get("https" if request.tunnels else request.url.scheme or "http")
    if not named or urllib.request.proxy_bypass(request.place[0]):
        return None
    return urlsplit(named if "://" in named else f"http://{named}")


def _login(upstream: SplitResult) -> list[str]:
    login = basic_login(unquote(upstream.username or ""), unquote(upstream.password or ""))
    return [f"Proxy-Authorization: {login}"] if upstream.username else []


async def _first_to_answer(addresses: list[str], port: int) -> trio.SocketStream:
    """Connects by address, since a second look-up of the name could give one that was never checked."""
    for address in addresses[:-1]:
        with contextlib.suppress(OSError), trio.move_on_after(3):
            return await trio.open_tcp_stream(address, port)
    return await trio.open_tcp_stream(addresses[-1], port)


async def _answer(client: Connection, status: str, reason: str) -> None:
    body = f"nh: {reason}\n".encode()
    await client.send_all(
        f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body
    )
