"""The model that the settings name, connected when it is first needed. A run bills one path and no other."""

from typing import TYPE_CHECKING

import trio

from ...domain.failures import Trouble
from ..config.credentials import Credentials
from ..config.settings import AuthMode, Llm
from .model import Reply, Request

if TYPE_CHECKING:
    from .messages_api import MessagesApi

API_KEY = "ANTHROPIC_API_KEY"


def check_billing_path(llm: Llm, credentials: Credentials) -> None:
    if llm.auth_mode is AuthMode.SUBSCRIPTION and credentials.get(API_KEY):
        raise Trouble(
            f"{API_KEY} is set but llm.auth_mode is subscription, so it is not clear which should pay; "
            f"set `llm.auth_mode: api_key` in {credentials.home.config}, or remove the key"
        )


class Provider:
    def __init__(self, llm: Llm, credentials: Credentials) -> None:
        self._llm = llm
        self._credentials = credentials
        self._by_key: dict[str, MessagesApi] = {}
        self._connecting = trio.Lock()

    async def ready(self) -> None:
        await self._connected()

    async def reply(self, request: Request) -> Reply:
        return await (await self._connected()).reply(request)

    async def aclose(self) -> None:
        with trio.move_on_after(1, shield=True):
            for api in self._by_key.values():
                await api.close()

    async def _connected(self) -> "MessagesApi":
        home = self._credentials.home
        check_billing_path(self._llm, self._credentials)
        if self._llm.auth_mode is AuthMode.SUBSCRIPTION:
            raise Trouble(
                f"this version cannot use a Claude subscription; set `llm.auth_mode: api_key` in {home.config} "
                f"and {API_KEY} in {home.env}, then restart nh"
            )
        key = self._credentials.get(API_KEY)
        if key is None:
            raise Trouble(f"there is no {API_KEY}; set it in {home.env}")
        async with self._connecting:
            if key not in self._by_key:
                self._by_key[key] = await trio.to_thread.run_sync(self._connect, key, abandon_on_cancel=True)
        return self._by_key[key]

    def _connect(self, key: str) -> "MessagesApi":
        from .messages_api import MessagesApi

        idle_timeout_s = self._llm.idle_timeout.total_seconds()
        return MessagesApi(key=key, key_name=API_KEY, base_url=self._llm.base_url, idle_timeout_s=idle_timeout_s)
