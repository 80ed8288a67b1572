"""The tools that work on files and run commands. One set serves every role and every backend."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import trio
from attrs import frozen

from ..conversion import Malformed, structure, well_formed
from ..models.model import Block
from ..redaction import MASK, Redactor
from .desks import Desk, ToolError
from .editing import EditFailed, as_shown, decode, overwrite, replace_once
from .refusals import why_refused

MOST_OUTPUT_BYTES = 16_000
MOST_READ_CHARACTERS = 32_000
LONGEST_LINE = 2_000
LONGEST_COMMAND_S = 3_600
LONGEST_COMMAND_BYTES = 100_000
"""Linux refuses an argument of 128 KiB."""
MOST_AT_ONCE = 4

T = TypeVar("T")


@frozen
class Read:
    path: str
    offset: int = 1
    limit: int = 2_000


@frozen
class Bash:
    command: str
    timeout_s: float = 120
    repo: str | None = None


@frozen
class Write:
    path: str
    content: str


@frozen
class Edit:
    path: str
    old: str
    new: str


@frozen
class Result:
    text: str
    failed: bool = False


def arguments_of(call: Block, kind: type[T]) -> T:
    """Raises `ToolError`. Models write null for an argument that they mean to leave out."""
    try:
        return structure(_without_nulls(call["input"]), kind)
    except Malformed as error:
        raise ToolError(f"bad arguments for {call['name']}: {error}") from error


def summary_of(call: Block) -> str:
    subject = " ".join(str(call["input"].get("command") or call["input"].get("path") or "").split())
    return f"{call['name']} {subject if len(subject) <= 160 else subject[:157] + '...'}".strip()


@frozen
class Toolbox:
    desk: Desk
    offered: tuple[str, ...]
    redact: Redactor

    async def run(self, calls: Sequence[Block], done: Callable[[Block, Result], Awaitable[None]]) -> None:
        """Calls run side by side when none can change what another sees, and otherwise in order."""

        async def run_one(call: Block) -> None:
            async with limiter:
                await done(call, await self._result(call))

        limiter = trio.CapacityLimiter(MOST_AT_ONCE)
        if "write" in self.offered and any(call["name"] != "read" for call in calls):
            for call in calls:
                await run_one(call)
            return
        # A checkout is made on first use, which must not happen twice at once. A bad call is reported when it runs.
        for call in (call for call in calls if call["name"] == "bash" and "bash" in self.offered):
            with contextlib.suppress(ToolError):
                await self.desk.shell(arguments_of(call, Bash).repo)
        async with trio.open_nursery() as nursery:
            for call in calls:
                nursery.start_soon(run_one, call)

    async def _result(self, call: Block) -> Result:
        try:
            match call["name"] if call["name"] in self.offered else None:
                case "read":
                    result = await self._read(arguments_of(call, Read))
                case "bash":
                    result = await self._bash(arguments_of(call, Bash))
                case "write":
                    result = await self._write(arguments_of(call, Write))
                case "edit":
                    result = await self._edit(arguments_of(call, Edit))
                case _:
                    raise ToolError(f"there is no such tool; you have {', '.join(self.offered)}")
        except (ToolError, EditFailed) as error:
            result = Result(str(error), failed=True)
        except OSError as error:
            result = Result(error.strerror or str(error), failed=True)
        return Result(self.redact(well_formed(result.text)), result.failed)

    async def _read(self, given: Read) -> Result:
        data = await self._existing(given.path)
        if b"\0" in data[:8_000]:
            raise ToolError(f"{given.path} is binary, {len(data):,} bytes")
        return Result(await trio.to_thread.run_sync(_listing, data, max(given.offset, 1), max(given.limit, 1)))

    async def _bash(self, given: Bash) -> Result:
        if "\0" in given.command or len(given.command.encode()) > LONGEST_COMMAND_BYTES:
            raise ToolError("a command cannot hold a NUL or pass 100 KB; write a script to a file instead")
        if refusal := why_refused(given.command):
            raise ToolError(refusal)
        timeout_s = min(max(given.timeout_s, 1), LONGEST_COMMAND_S)
        shell = await self.desk.shell(given.repo)
        finished = await shell.run(given.command, timeout_s=timeout_s, keep_bytes=MOST_OUTPUT_BYTES)
        ending = f"[stopped after {timeout_s:g} s]" if finished.timed_out else f"[exit {finished.exit_code}]"
        output = finished.stdout.text.replace("\0", "").rstrip()
        return Result(output if finished.ok and output else f"{output}\n{ending}".lstrip(), failed=not finished.ok)

    async def _write(self, given: Write) -> Result:
        data = await self.desk.read(given.path) or b""
        if MASK in given.content and self.redact(decode(data)) != decode(data):
            raise ToolError(f"{MASK} stands for a secret in this file, and writing it would lose that; use edit")
        await self.desk.write(given.path, await trio.to_thread.run_sync(overwrite, data, given.content))
        return Result(f"wrote {given.path}")

    async def _edit(self, given: Edit) -> Result:
        if MASK in given.old and MASK.encode() not in await self._existing(given.path):
            raise ToolError(f"{MASK} stands for a secret that you cannot see; edit the text around it")
        edited, line = await trio.to_thread.run_sync(
            replace_once, await self._existing(given.path), given.old, given.new
        )
        await self.desk.write(given.path, edited)
        return Result(f"edited {given.path} at line {line}")

    async def _existing(self, path: str) -> bytes:
        data = await self.desk.read(path)
        if data is None:
            raise ToolError(f"there is no file {path}")
        return data


def _listing(data: bytes, first: int, limit: int) -> str:
    lines = as_shown(decode(data)).removeprefix("\ufeff").removesuffix("\n").split("\n") if data else []
    shown: list[str] = []
    room = MOST_READ_CHARACTERS
    for number, line in enumerate(lines[first - 1 : first - 1 + limit], first):
        shown.append(f"{number}\t{line[:LONGEST_LINE]}{' [line cut]' * (len(line) > LONGEST_LINE)}")
        room -= len(shown[-1])
        if room < 0:
            break
    following = first + len(shown)
    if not shown or following <= len(lines):
        shown.append(f"[{len(lines)} lines in all{f'; go on with offset {following}' if shown else ''}]")
    return "\n".join(shown)


def _without_nulls(value: Any) -> Any:
    if type(value) is list:
        return [*map(_without_nulls, value)]  # pyright: ignore[reportUnknownArgumentType]
    if type(value) is dict:
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}  # pyright: ignore[reportUnknownVariableType]
    return value
