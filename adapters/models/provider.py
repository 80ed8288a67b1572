"""Opens the model at the end of a billing path. A run bills one path and no other."""

import contextlib
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

import trio

from ..config.credentials import Credentials
from ..config.settings import Settings
from .claude import Claude
from .codex import Codex
from .driven import DialectClass, Driven, Launch
from .local import WholePrompts
from .model import Model
from .program import find_program
from .routes import Billing, Route

if TYPE_CHECKING:
    from .messages_api import MessagesApi

_DIALECTS: dict[str, DialectClass] = {"claude": Claude, "codex": Codex}
_PROGRAM_PATIENCE = 10
"""Times `llm.idle_timeout`. A program does not pass on the pings that show a thinking model to be alive."""
_NO_KEY = "none"
"""The SDK insists on a key, and a server that wants none ignores it."""


class Provider:
    def __init__(self, settings: Settings, credentials: Credentials, stand_in: Model | None = None) -> None:
        """`stand_in` answers in place of every real model, and needs no credential."""
        self.settings = settings
        self._credentials = credentials
        self._stand_in = stand_in
        self._clients: dict[tuple[Billing, str], MessagesApi] = {}
        self._connecting = trio.Lock()

    @contextlib.asynccontextmanager
    async def open(self, route: Route) -> AsyncGenerator[Model]:
        """The model for one run. Raises `Trouble` if a call could not even be tried, such as for want of a key."""
        if self._stand_in:
            yield self._stand_in
        elif route.program:
            async with contextlib.aclosing(Driven(self._launch(route, route.program))) as model:
                yield model
        elif route.billing is Billing.LOCAL:
            yield WholePrompts(await self._client(route))
        else:
            yield await self._client(route)

    async def aclose(self) -> None:
        with trio.move_on_after(1, shield=True):
            for client in self._clients.values():
                await client.close()

    def _launch(self, route: Route, program: str) -> Launch:
        environment = self._credentials.environment
        return Launch(
            route=route,
            dialect=_DIALECTS[program],
            key=route.key(self._credentials) or "",
            path=find_program(program, environment),
            environment=environment,
            silence_s=self.settings.llm.idle_timeout.total_seconds() * _PROGRAM_PATIENCE,
        )

    async def _client(self, route: Route) -> "MessagesApi":
        key = route.key(self._credentials) or _NO_KEY
        async with self._connecting:
            if (route.billing, key) not in self._clients:
                client = await trio.to_thread.run_sync(self._connect, route, key, abandon_on_cancel=True)
                self._clients[route.billing, key] = client
        return self._clients[route.billing, key]

    def _connect(self, route: Route, key: str) -> "MessagesApi":
        from .messages_api import MessagesApi

        idle_timeout_s = self.settings.llm.idle_timeout.total_seconds()
        return MessagesApi(key=key, key_name=route.key_name, base_url=route.base_url, idle_timeout_s=idle_timeout_s)
