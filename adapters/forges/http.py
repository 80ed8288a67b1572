"""JSON over HTTP for every outside service: each failure is named by its cause, and a token goes to one host."""

import time
from collections.abc import Mapping
from typing import Any

import httpx
import trio
from attrs import field, frozen

from ...domain.failures import Cause, Trouble

_TIMEOUT_S = 30
_TOTAL_S = 120
_MOST_PAGES = 200
_RATE_LIMIT_WAIT_S = 60


class Rejected(Trouble):
    """The service understood, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, Cause.ACCESS if status in (401, 403, 404) else Cause.UNKNOWN)
        self.status = status


@frozen(kw_only=True)
class Service:
    name: str
    base_url: str
    headers: Mapping[str, str] = field(repr=False)
    credential: str
    """The name of the key, for the message when it is refused."""

    async def call(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        return self._json(await self._send(method, self.base_url + path, body, query))

    async def pages(self, path: str, **query: str | int) -> list[Any]:
        """Every item of a paged list."""
        items: list[Any] = []
        url, query = self.base_url + path, {**query, "per_page": 100}
        for _ in range(_MOST_PAGES):
            response = await self._send("GET", url, None, query)
            items += self._json(response)
            url, query = response.links.get("next", {}).get("url"), {}
            if not url:
                return items
        raise Trouble(f"{self.name} lists more than {_MOST_PAGES} pages at {path}", Cause.UNKNOWN)

    async def _send(self, method: str, url: str, body: object, query: Mapping[str, str | int]) -> httpx.Response:
        ours, asked = httpx.URL(self.base_url), httpx.URL(url)
        if (asked.scheme, asked.netloc) != (ours.scheme, ours.netloc):
            raise Trouble(f"{self.name} pointed us at another host, {asked.host}", Cause.UNKNOWN)
        try:
            with trio.fail_after(_TOTAL_S):
                # Loading the certificates is slow enough to stall the event loop.
                client = await trio.to_thread.run_sync(lambda: httpx.AsyncClient(timeout=_TIMEOUT_S))
                async with client:
                    response = await client.request(method, url, json=body, params=query or None, headers=self.headers)
        except (httpx.HTTPError, trio.TooSlowError) as error:
            raise Trouble(f"{self.name} cannot be reached ({type(error).__name__})", Cause.OUTAGE) from error
        if not response.is_success:
            raise self._failure(response, f"{method} {asked.path}")
        return response

    def _failure(self, response: httpx.Response, request: str) -> Trouble:
        status, said = response.status_code, " ".join(response.text.split())[:500]
        message = f"{self.name} answered {status} to {request}: {said}"
        exhausted = response.headers.get("x-ratelimit-remaining") == "0"
        if status == 429 or (status == 403 and (exhausted or "rate limit" in said.lower())):
            after, reset = response.headers.get("retry-after", ""), response.headers.get("x-ratelimit-reset", "")
            wait_s = int(reset) - time.time() if exhausted and reset.isdecimal() else _RATE_LIMIT_WAIT_S
            return Trouble(message, Cause.OUTAGE, wait_s=int(after) if after.isdecimal() else wait_s)
        if status >= 500:
            return Trouble(message, Cause.OUTAGE)
        if response.is_redirect:
            return Trouble(f"{message}; if the repository has moved, update its remote's URL")
        return Rejected(f"{message}; check {self.credential}" if status in (401, 403, 404) else message, status)

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError as error:
            raise Trouble(f"{self.name} answered with something other than JSON", Cause.OUTAGE) from error
