"""The head of an HTTP request, as far as the proxy must understand it."""

import base64
from urllib.parse import SplitResult, urlsplit

import trio
from attrs import frozen

_MAX_HEAD_BYTES = 128 << 10
_HOP_HEADERS = ("connection:", "proxy-connection:", "proxy-authorization:", "keep-alive:")


@frozen(kw_only=True)
class Request:
    method: str
    url: SplitResult
    headers: tuple[str, ...]
    body_so_far: bytes = b""

    @property
    def tunnels(self) -> bool:
        return self.method == "CONNECT"

    @property
    def place(self) -> tuple[str, int]:
        return place_of(self.url)

    @property
    def path_and_query(self) -> str:
        return self.url._replace(scheme="", netloc="", path=self.url.path or "/").geturl()

    def passed_on(self, target: str, *headers: str) -> bytes:
        # The next request may be for another host, so it must come on a new connection.
        closing = () if self.tunnels else ("Connection: close",)
        lines = (f"{self.method} {target} HTTP/1.1", *self.headers, *headers, *closing, "", "")
        return "\r\n".join(lines).encode("latin-1") + self.body_so_far


def place_of(url: SplitResult) -> tuple[str, int]:
    return (url.hostname or "").rstrip("."), url.port or (443 if url.scheme == "https" else 80)


def basic_login(user: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"


async def read_head(stream: trio.abc.ReceiveStream) -> tuple[list[str], bytes]:
    """Its lines, and what came after it. Raises ValueError unless every reader would find the same lines."""
    received = b""
    while b"\r\n\r\n" not in received:
        chunk = await stream.receive_some()
        received += chunk
        if not chunk or len(received) > _MAX_HEAD_BYTES:
            raise ValueError("no head")
    head, _, rest = received.partition(b"\r\n\r\n")
    lines = head.decode("latin-1").split("\r\n")
    if any(letter in line for line in lines for letter in "\r\n\0"):
        raise ValueError("a stray line ending")
    return lines, rest


async def read_request(client: trio.abc.ReceiveStream, *, within: Request | None = None) -> Request:
    """A request to a proxy, or else one that came through the tunnel `within`. Raises ValueError for anything else."""
    (first, *headers), body = await read_head(client)
    method, target, _ = first.split()
    if within:
        if method == "CONNECT" or not target.startswith("/"):
            raise ValueError("no path")
        url = urlsplit(f"https://{within.url.netloc}{target}")
    else:
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    host, _ = place_of(url)
    is_host = host and len(host) < 256 and host.isascii() and host.isprintable()
    if not is_host or not (within or url.scheme in ("", "http")):
        raise ValueError("no host")
    kept = tuple(header for header in headers if not header.lower().startswith(_HOP_HEADERS))
    # Without a user name, so that a proxy further on cannot read another host from it than we did.
    url = url._replace(netloc=url.netloc.rpartition("@")[2])
    return Request(method=method, url=url, headers=kept, body_so_far=body)
