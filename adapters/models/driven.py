"""Makes a vendor's agent program answer one call at a time, like an API, so that our own loop can run it.

The program cannot call the model again until its tools have answered, and they answer only when we are asked for the
next reply, which is after that call was reserved. Whenever the conversation is anything but the program's own plus
those answers (after a crash, a steer or a shrink), a new program is started on a recap.
"""

import contextlib
import json
import re
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import trio
from attrs import define, field, frozen

from ...domain.failures import Cause, Trouble
from .model import LONGEST_CALL_S, Block, CallFailed, Reply, Request
from .program import Lines, ProgramEnded, empty_folder, environment_in, open_lines
from .routes import Route

_GO_ON = "Those were your own earlier turns in this job. Go on from there, by calling your tools."


class Dialect(Protocol):
    """One run of one vendor's program."""

    @property
    def begun(self) -> bool:
        """Whether the call in hand may already be costing money."""
        ...

    def prepare(self, folder: Path) -> tuple[list[str], dict[str, str]]:
        """The program's arguments and its own variables. Any file that it needs is written into `folder`."""
        ...

    async def begin(self, lines: Lines, prompt: str) -> None: ...

    async def reply(self, lines: Lines, results: Mapping[str, Block]) -> Reply:
        """Answer the last reply's tool calls, by id, and read the next reply. Raises `CallFailed`."""
        ...


class DialectClass(Protocol):
    def __call__(self, route: Route, key: str, request: Request) -> Dialect: ...


@frozen(kw_only=True)
class Launch:
    route: Route
    dialect: DialectClass
    path: str
    key: str = field(repr=False)
    environment: Mapping[str, str] = field(repr=False)
    silence_s: float


@define
class _Run:
    dialect: Dialect
    lines: Lines
    told: Sequence[Block] = ()
    """The messages that its latest reply answered."""


@define
class Driven:
    launch: Launch
    _cleanup: contextlib.AsyncExitStack = field(factory=contextlib.AsyncExitStack)
    _run: _Run | None = None

    async def reply(self, request: Request) -> Reply:
        held = False
        try:
            reply = await self._reply(request)
            held = _waits_for_us(reply, request)
            return reply
        finally:
            if not held:
                await self.aclose()

    async def aclose(self) -> None:
        self._run = None
        await self._cleanup.aclose()

    async def _reply(self, request: Request) -> Reply:
        name = self.launch.route.program
        results = _only_results_since(self._run.told, request.messages) if self._run else {}
        try:
            with trio.fail_after(LONGEST_CALL_S):
                run = self._run if self._run and results else await self._start(request)
                run.told = request.messages
                return await run.dialect.reply(run.lines, results)
        except trio.TooSlowError as error:
            said = f"{name} said nothing for {self.launch.silence_s:g} s, or never finished"
            raise CallFailed(said, Cause.OUTAGE, billed=True, wait_s=1) from error
        except ProgramEnded as error:
            if results or self._begun:
                raise CallFailed(f"{name} ended in mid-run ({error})", Cause.OUTAGE, billed=self._begun) from error
            said = f"{name} ended before it called the model ({error}); update it, then run `nh doctor`"
            raise CallFailed(said, Cause.ACCESS) from error
        except (ValueError, KeyError, TypeError) as error:
            said = f"{name} sent something that nh cannot read ({error!r}); `nh doctor` names a version that works"
            raise CallFailed(said, Cause.ACCESS, billed=self._begun) from error

    @property
    def _begun(self) -> bool:
        return self._run is not None and self._run.dialect.begun

    async def _start(self, request: Request) -> _Run:
        await self.aclose()
        launch = self.launch
        dialect = launch.dialect(launch.route, launch.key, request)
        self._run = _Run(dialect, await self._cleanup.enter_async_context(_started(launch, dialect)))
        await dialect.begin(self._run.lines, await trio.to_thread.run_sync(recap, request.messages))
        return self._run


@contextlib.asynccontextmanager
async def _started(launch: Launch, dialect: Dialect) -> AsyncGenerator[Lines]:
    async with contextlib.AsyncExitStack() as stack:
        try:
            folder = await stack.enter_async_context(empty_folder())
            arguments, variables = dialect.prepare(folder)
            env = {**environment_in(folder, launch.environment), **variables}
            opening = open_lines([launch.path, *arguments], env=env, cwd=folder, silence_s=launch.silence_s)
            lines = await stack.enter_async_context(opening)
        except (Trouble, OSError) as error:
            raise CallFailed(f"{error}; `nh doctor` tries it again", Cause.ACCESS) from error
        yield lines


def _waits_for_us(reply: Reply, request: Request) -> bool:
    """A program deals with a cut reply, an unknown tool or broken arguments by itself, and calls the model again."""
    offered = {tool["name"] for tool in request.tools}
    calls = [block for block in reply.content if block["type"] == "tool_use"]
    return reply.stop_reason == "tool_use" and bool(calls) and all(c["name"] in offered and c["input"] for c in calls)


def _only_results_since(told: Sequence[Block], messages: Sequence[Block]) -> dict[str, Block]:
    """By call. Empty if anything else has changed."""
    latest = messages[-1]["content"]
    if messages[:-2] != told or any(block["type"] != "tool_result" for block in latest):
        return {}
    return {block["tool_use_id"]: block for block in latest}


def recap(messages: Sequence[Block]) -> str:
    """The conversation as one prompt. What tools printed is fenced off, so that it cannot pass for the user's words."""
    parts = [part for message in messages for part in _retold(message)]
    return "\n\n".join([*parts, _GO_ON] if len(messages) > 1 else parts)


def _retold(message: Block) -> Iterator[str]:
    for block in message["content"]:
        if block["type"] == "text":
            yield block["text"] if message["role"] == "user" else _fenced("you_said", block["text"])
        elif block["type"] == "tool_use":
            yield _fenced("you_called", f"{block['id']}: {block['name']} {json.dumps(block['input'])}")
        elif block["type"] == "tool_result":
            outcome = "failed" if block.get("is_error") else "gave"
            yield _fenced("tool_output", f"{block['tool_use_id']} {outcome}:\n{block['content']}")


def _fenced(tag: str, text: str) -> str:
    inside = re.sub(rf"<(?=\s*/\s*{tag})", "&lt;", text, flags=re.IGNORECASE)
    return f"<{tag}>\n{inside}\n</{tag}>"
