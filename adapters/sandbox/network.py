"""Which hosts a sandboxed command may reach."""

import ipaddress
import socket
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from attrs import field, frozen

ANY_HOST = "*"


class Refused(Exception):
    """The proxy will not make a connection. Its message goes to the command."""


def is_outside(address: str) -> bool:
    """False for this machine, where our API listens, and for link-local addresses, where clouds hand out keys."""
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    if parsed.is_loopback or parsed.is_link_local or parsed.is_unspecified or parsed.is_multicast:
        return False
    try:
        # Only an address of this machine's can be bound.
        with socket.socket(socket.AF_INET if parsed.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            probe.bind((str(parsed), 0))
            # Where `ip_nonlocal_bind` is set, this is the step that fails. It sends nothing.
            probe.connect(probe.getsockname())
    except OSError:
        return True
    return False


@frozen
class Network:
    allowed: tuple[str, ...] = ()
    """Each is a host or `host:port`, and may hold a `*`."""
    reached: set[str] = field(factory=set[str], kw_only=True, eq=False)
    """Every `host:port` that a command has connected to."""
    accepts_address: Callable[[str], bool] = field(default=is_outside, kw_only=True)


def is_listed(host: str, port: int, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in (host, f"{host}:{port}"))
