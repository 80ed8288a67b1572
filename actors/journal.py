"""Writes the tree's starts, crashes and restarts to the log, so that no supervisor has to wait for a disk."""

import logging
import time
from collections import deque

from attrs import frozen

from ..adapters.store.reader import ACTORS
from ..supervisors.mailbox import Mailbox
from ..supervisors.tree import Happening, Node, Notice
from .services import Services

_REMEMBERED = 20


@frozen(kw_only=True)
class Crash:
    actor: str
    error: str
    ts: float
    restarts: int
    """How often the actor has been restarted."""


class Journal:
    def __init__(self, services: Services) -> None:
        self.mailbox = Mailbox[Notice, None](capacity=4_096)
        self._services = services
        self._crashes = deque[tuple[Node, str, float]](maxlen=_REMEMBERED)

    def observe(self, notice: Notice) -> None:
        if notice.error:
            logging.getLogger("nh").error("%s crashed", notice.node.path, exc_info=notice.error)
            self._crashes.append((notice.node, notice.node.last_crash or "", time.time()))
        self.mailbox.tell(notice)

    def recent_crashes(self) -> tuple[Crash, ...]:
        """Workers come and go, so the live tree alone would soon show no trace of theirs."""
        return tuple(
            Crash(actor=node.path, error=error, ts=ts, restarts=node.restarts) for node, error, ts in self._crashes
        )

    async def run(self, _: Node) -> None:
        async for letter in self.mailbox:
            happening, node = letter.message.happening, letter.message.node
            body = {"actor": node.path, "text": f"{node.path} {happening.replace('_', ' ')}"}
            if happening is Happening.CRASHED:
                body["text"] += f": {self._services.credentials.redactor()(node.last_crash or '')}"
            stream = f"{ACTORS}/{node.subject}" if node.subject else ACTORS
            await self._services.log.note(stream, f"actor_{happening}", body)
