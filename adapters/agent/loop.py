"""The agent loop: call the model, run its tools, report the turn, until it calls its closing tool.

All of its state is in the transcript, so starting and resuming after a crash are the same thing.
"""

import hashlib
import re
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from attrs import frozen

from ...domain.failures import Cause, Trouble
from ...domain.messages import Blocked, Stepped
from ...domain.stuck import Step
from ..conversion import map_text
from ..models.model import Block
from .calls import CUT, Caller
from .context import calls_in, last_turn, unanswered_calls
from .desks import ToolError
from .toolbox import Result, Toolbox, arguments_of, summary_of
from .transcript import Entry

T = TypeVar("T")

_INTERRUPTED = Result(
    "Interrupted: nh was stopped meanwhile. This may have run in part; check before repeating it.", True
)
_CUT_OFF = "Your reply was too long and was cut off, so none of its tool calls ran. Work in smaller pieces."


@frozen
class Closing(Generic[T]):
    arguments: type[T]
    objection: Callable[[T], str | None] = lambda _: None
    """What is still wrong with well-formed arguments. The agent is told once; after that they stand."""
    obstacle: Callable[[T], Awaitable[str | None]] | None = None
    """What keeps the run from ending. It is asked each time, until it finds nothing."""


@frozen
class Conversation(Generic[T]):
    caller: Caller
    toolbox: Toolbox
    closing: Closing[T]

    async def run(self) -> T | Blocked:
        await self.caller.settle_last_reply()
        for call in self._working_calls():
            await self._answer(call, _INTERRUPTED)
        while True:
            if last_turn(self._entries) and (ending := await self._end_turn()) is not None:
                return ending
            await self.caller.call()
            if last_turn(self._entries)[0]["stop_reason"] == "refusal":
                await self._report_turn()
                raise Trouble(f"the {self.caller.role}'s model refused to go on; reword the ticket", Cause.UNKNOWN)
            await self.toolbox.run(self._working_calls(), self._answer)

    @property
    def _entries(self) -> list[Entry]:
        return self.caller.transcript.entries

    @property
    def _closers(self) -> set[str]:
        return {"blocked", self.toolbox.offered[-1]} & {*self.toolbox.offered}

    def _working_calls(self) -> list[Block]:
        return [call for call in unanswered_calls(self._entries) if call["name"] not in self._closers]

    async def _end_turn(self) -> T | Blocked | None:
        """An accepted closing call is never answered, so a restart finds it and ends the same way."""
        ending = None
        for call in unanswered_calls(self._entries):
            try:
                ending = ending or await self._close(call)
            except ToolError as error:
                await self._answer(call, Result(str(error), failed=True))
            except Trouble:
                await self._report_turn()
                raise
        await self._report_turn()
        return ending

    async def _close(self, call: Block) -> T | Blocked | None:
        # These arguments go on to the log and the pull request.
        call = map_text(call, self.toolbox.redact)
        if call["name"] == "blocked":
            return arguments_of(call, Blocked)
        turn = last_turn(self._entries)
        edits = {edit["id"] for edit in calls_in(turn[0]) if edit["name"] in ("write", "edit")}
        if any(entry["type"] == "result" and entry["failed"] and entry["id"] in edits for entry in turn):
            raise ToolError("Not accepted, because an edit in the same turn failed.")
        arguments = arguments_of(call, self.closing.arguments)
        objected = any(entry.get("objection") for entry in self._entries)
        if not objected and (objection := self.closing.objection(arguments)):
            await self._answer(call, Result(objection, failed=True), objection=True)
            return None
        if self.closing.obstacle and (obstacle := await self.closing.obstacle(arguments)):
            raise ToolError(self.toolbox.redact(obstacle))
        return arguments

    async def _answer(self, call: Block, result: Result, **marks: bool) -> None:
        entry = {"type": "result", "id": call["id"], "text": result.text, "failed": result.failed, **marks}
        await self.caller.transcript.append(entry)

    async def _report_turn(self) -> None:
        turn = last_turn(self._entries)
        if any(entry["type"] == "stepped" for entry in turn):
            return
        calls = calls_in(turn[0])
        if not calls:
            nudge = f"Go on, by calling a tool. When you are done, call `{self.toolbox.offered[-1]}`."
            await self.caller.transcript.append(
                {"type": "said", "text": _CUT_OFF if turn[0]["stop_reason"] == CUT else nudge}
            )
        earlier = next((entry for entry in reversed(self._entries) if entry["type"] == "stepped"), None)
        may_have_changed = earlier is None or any(call["name"] in ("bash", "write", "edit") for call in calls)
        saved = await self.toolbox.desk.save() if may_have_changed else None
        tree = saved.tree if saved else earlier["tree"] if earlier else ""
        results = {entry["id"]: entry for entry in turn if entry["type"] == "result"}
        steps = tuple(self._step(call, results.get(call["id"], {}), tree) for call in calls) or (
            Step(tree=_fingerprint(tree)),
        )
        await self.caller.overseer.report(Stepped(steps, saved.commit if saved else None))
        await self.caller.transcript.append({"type": "stepped", "tree": tree})

    def _step(self, call: Block, result: Entry, tree: str) -> Step:
        # Timings, addresses and temporary names differ between runs that are otherwise the same.
        steady = re.sub(r"0x[0-9a-f]+|\d+\.\d+|\d+ ?m?s\b|\d\d:\d\d:\d\d|/tmp/\S+", "", result.get("text", ""))
        return Step(
            tool=call["name"],
            summary=self.toolbox.redact(summary_of(call)),
            call=_fingerprint(f"{call['name']} {sorted(call['input'].items())}"),
            result=_fingerprint(steady),
            tree=_fingerprint(tree),
            failed=result.get("failed", False),
        )


def _fingerprint(text: str) -> str:
    return hashlib.blake2s(text.encode(errors="replace"), digest_size=6).hexdigest()
