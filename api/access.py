"""Who may call. A web page can reach loopback, so being local is never enough."""

import hmac
import ipaddress
import secrets
from urllib.parse import urlsplit

from attrs import field, frozen
from werkzeug.datastructures import Headers

from ..adapters.files import write_private
from ..adapters.home import Home
from .backend import HttpError

EVERY_ADDRESS = ("0.0.0.0", "::", "")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def operator_token(home: Home) -> str:
    if not (home.token.exists() and home.token.read_text().strip()):
        write_private(home.token, secrets.token_urlsafe(32))
    home.token.chmod(0o600)
    return home.token.read_text().strip()


@frozen(kw_only=True)
class Access:
    host: str
    port: int
    token: str = field(repr=False)

    def check(self, path: str, headers: Headers) -> None:
        host, origin = headers.get("Host", ""), headers.get("Origin")
        if not self._is_ours(host):
            raise HttpError(403, "the Host header does not name this daemon")
        # Another port on this machine is another site, and may be serving a repository's own pages.
        if origin is not None and not (origin == f"http://{host}" or origin in self._loopback_origins):
            raise HttpError(403, "the Origin header names another site")
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        is_operator = scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self.token.encode())
        if not is_operator and path != "/healthz":
            raise HttpError(401, "send `Authorization: Bearer <token>`, with the `token` file in the nh home folder")

    @property
    def _loopback_origins(self) -> tuple[str, ...]:
        return (f"http://localhost:{self.port}", f"http://127.0.0.1:{self.port}")

    def _is_ours(self, host: str) -> bool:
        """A name that someone else controls can be pointed at us; an address cannot."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in (*_LOOPBACK, self.host.lower()) or (
                self.host in EVERY_ADDRESS and bool(ipaddress.ip_address(name))
            )
        except ValueError:
            return False
