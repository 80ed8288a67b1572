"""Private registries. The proxy adds their logins to downloads, so no command ever holds one."""

import re
from collections.abc import Callable
from urllib.parse import SplitResult, unquote, urlsplit

from attrs import evolve, frozen

from ..config.settings import Registry
from .network import Refused
from .requests import Request, basic_login, place_of

_STAND_IN = "added-by-nh"
# Others, such as X-HTTP-Method-Override and Host, could put the login to another use.
_DOWNLOAD_HEADERS = re.compile(
    r"(accept(-encoding)?|user-agent|range|if-[a-z-]+|cache-control|content-(type|length|encoding)"
    r"|transfer-encoding|git-protocol):",
    re.IGNORECASE,
)
_LEAVES_ITS_FOLDER = re.compile(r"/\.\.([/;]|$)|\\|%2e", re.IGNORECASE)


@frozen
class Registries:
    listed: tuple[Registry, ...] = ()
    secret: Callable[[str], str | None] = lambda _: None
    """By its name in `.env`."""

    @property
    def stand_ins(self) -> dict[str, str]:
        """For a repo's `.npmrc` and the like, which fail when the variable that they name is not set."""
        return {registry.login: _STAND_IN for registry in self.listed}

    def places(self, scheme: str | None = None) -> set[tuple[str, int]]:
        urls = (urlsplit(registry.url) for registry in self.listed)
        return {place_of(url) for url in urls if scheme in (None, url.scheme)}

    def logged_in(self, request: Request) -> Request:
        """Only a download gets the login, so it cannot be used to publish."""
        is_git_fetch = request.method == "POST" and request.url.path.endswith("/git-upload-pack")
        serving = [registry for registry in self.listed if _is_under(urlsplit(registry.url), request.url)]
        if not serving or not (request.method in ("GET", "HEAD") or is_git_fetch):
            return request
        registry = max(serving, key=lambda each: len(each.url))
        secret = self.secret(registry.login)
        if secret is None:
            raise Refused(f"{registry.url} needs a login; put {registry.login} in nh's .env")
        login = basic_login(registry.user, secret) if registry.user else f"Bearer {secret}"
        host = urlsplit(registry.url).netloc
        kept = filter(_DOWNLOAD_HEADERS.match, request.headers)
        return evolve(request, headers=(f"Host: {host}", f"Authorization: {login}", *kept))


def _is_under(registry: SplitResult, url: SplitResult) -> bool:
    same_server = (registry.scheme, place_of(registry)) == (url.scheme, place_of(url))
    inside = f"{url.path}/".startswith(f"{registry.path.rstrip('/')}/")
    return same_server and inside and not _LEAVES_ITS_FOLDER.search(unquote(url.path))
