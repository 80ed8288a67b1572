"""The one way in which any role uses a model."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from attrs import frozen

from ...domain.messages import Blocked
from ...domain.spend import Role
from ...domain.tickets import WorkerBackend
from ..conversion import well_formed
from ..models.provider import Provider
from ..models.routes import route_of
from ..redaction import Redactor
from .briefs import Brief
from .calls import Caller
from .desks import Desk
from .loop import Closing, Conversation
from .overseer import Overseer
from .roles import TOOLS
from .toolbox import Toolbox
from .transcript import Transcript

T = TypeVar("T")


@frozen(kw_only=True)
class Agents:
    provider: Provider
    backend: WorkerBackend | None = None
    """In place of `worker.backend`."""
    overseer: Overseer
    redact: Redactor
    transcript: Path | None = None
    """If it holds a conversation already, that is continued."""

    async def run(
        self, role: Role, write_brief: Callable[[], Awaitable[Brief]], desk: Desk, closing: Closing[T]
    ) -> T | Blocked:
        """Work until the role's closing tool is called. `Trouble` and cancellation leave it ready to continue."""
        transcript = await Transcript.open(self.transcript)
        if not transcript.entries:
            brief = await write_brief()
            job, background = (self.redact(well_formed(text)) for text in (brief.job, brief.background))
            await transcript.append({"type": "brief", "job": job, "background": background, "heard": brief.heard})
        offered = tuple(name for name in TOOLS[role] if name != "bash" or desk.runs_commands)
        llm, route = self.provider.settings.llm, route_of(self.provider.settings, self.backend)
        async with self.provider.open(route) as model:
            caller = Caller(model, route, llm, self.overseer, self.redact, role, offered, transcript)
            return await Conversation(caller, Toolbox(desk, offered, self.redact), closing).run()
