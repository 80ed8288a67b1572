"""A sandbox's ways out, open for as long as one command runs: the proxy, and the ports that the user allows."""

import contextlib
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from functools import partial

import trio
from attrs import field, frozen

from ...domain.failures import Trouble
from .proxy import Proxy
from .splice import splice

_PROXY_NAMES = ("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
_DIRECT = dict.fromkeys(("NO_PROXY", "no_proxy"), "localhost,127.0.0.1,::1")
ROUTING_VARIABLES = (*_PROXY_NAMES, *_DIRECT)
JAVA_VARIABLES = ("MAVEN_OPTS", "GRADLE_OPTS")
_MAX_CONNECTIONS = 128

Attendant = Callable[[trio.SocketStream], Awaitable[None]]


@frozen
class Gateway:
    proxy: Proxy | None
    ports: tuple[int, ...]
    """Each leads from the sandbox's loopback to this machine's."""
    _silent_ports: set[int] = field(factory=set[int], init=False)

    @property
    def notices(self) -> list[str]:
        """What went wrong on the way out, which the command's own output may not say."""
        silent = (
            f"nothing on this machine answers on port {port}, from sandbox.allow_ports" for port in self._silent_ports
        )
        return sorted((*(self.proxy.refusals if self.proxy else ()), *silent))

    def routed(self, env: Mapping[str, str], proxy_port: int) -> Mapping[str, str]:
        if self.proxy is None:
            return env
        # Java does not take its proxy from the usual variables.
        options = [f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={proxy_port}" for scheme in ("http", "https")]
        options.append("-Daether.connector.http.useSystemProperties=true")
        java = {name: " ".join((env.get(name, ""), *options)) for name in JAVA_VARIABLES}
        return {**dict.fromkeys(_PROXY_NAMES, f"http://127.0.0.1:{proxy_port}"), **_DIRECT, **env, **java}

    def ports_inside(self, proxy_port: int) -> dict[int, Attendant]:
        relays: dict[int, Attendant] = {port: partial(self._relay, port) for port in self.ports}
        return {**relays, proxy_port: self.proxy.attend} if self.proxy else relays

    @contextlib.asynccontextmanager
    async def serving_doorway(self, proxy_port: int) -> AsyncGenerator[int]:
        """Gives the descriptor through which the doorway is to send a listening socket for each of `ports_inside`."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            async with _meanwhile(partial(_serve_received, ours, [*self.ports_inside(proxy_port).values()])):
                yield theirs.fileno()

    @contextlib.asynccontextmanager
    async def serving_loopback(self) -> AsyncGenerator[int]:
        """Gives the proxy's port on this machine. With no proxy, it hangs up on every caller."""
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listening:
            async with _meanwhile(
                partial(_serve, listening, self.proxy.attend if self.proxy else trio.aclose_forcefully)
            ):
                yield listening.getsockname()[1]

    async def _relay(self, port: int, client: trio.SocketStream) -> None:
        try:
            server = await trio.open_tcp_stream("localhost", port)
        except OSError:
            self._silent_ports.add(port)
        else:
            await splice(client, server)


@contextlib.asynccontextmanager
async def _meanwhile(serve: Callable[[], Awaitable[None]]) -> AsyncGenerator[None]:
    trouble = None
    async with trio.open_nursery() as nursery:
        nursery.start_soon(serve)
        try:
            yield
        except Trouble as raised:
            # Kept out of the nursery, which would wrap it in a group.
            trouble = raised
        nursery.cancel_scope.cancel()
    if trouble:
        raise trouble


async def _serve_received(channel: socket.socket, attendants: list[Attendant]) -> None:
    await trio.lowlevel.wait_readable(channel)
    _, descriptors, _, _ = socket.recv_fds(channel, 1, len(attendants))
    with contextlib.ExitStack() as sockets:
        async with trio.open_nursery() as servers:
            for descriptor, attendant in zip(descriptors, attendants, strict=True):
                listening = sockets.enter_context(socket.socket(fileno=descriptor))
                listening.set_inheritable(False)
                servers.start_soon(_serve, listening, attendant)


async def _serve(listening: socket.socket, attendant: Attendant) -> None:
    listener = trio.SocketListener(trio.socket.from_stdlib_socket(listening))
    slots = trio.Semaphore(_MAX_CONNECTIONS)

    async def attend(client: trio.SocketStream) -> None:
        with contextlib.suppress(trio.BrokenResourceError, OSError), client.socket:
            await attendant(client)
        slots.release()

    async with trio.open_nursery() as clients:
        while True:
            await slots.acquire()
            clients.start_soon(attend, await listener.accept())
