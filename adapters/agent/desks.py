"""Where an agent works: the coder's own folder, or a read-only view of one commit."""

import contextlib
from pathlib import Path
from typing import Protocol

import trio
from attrs import define, field, frozen

from ...domain.paths import is_forbidden
from ..checkouts import Checkouts
from ..files import resolve_inside
from ..git.history import History
from ..sandbox.shell import TREE, Shell
from ..workspace import Checkpoint, Workspace

MAX_FILE_BYTES = 16 << 20


class ToolError(Exception):
    """Goes back to the model as the tool's result."""


class Desk(Protocol):
    @property
    def runs_commands(self) -> bool: ...

    async def read(self, path: str) -> bytes | None:
        """None when there is no such file."""

    async def write(self, path: str, data: bytes) -> None: ...

    async def shell(self, repo: str | None = None) -> Shell: ...

    async def save(self) -> Checkpoint | None:
        """Keep what has changed, so that it outlives the folder."""


def _relative(path: str) -> str:
    if "\0" in path:
        raise ToolError("a path cannot hold a NUL")
    return str(Path(path).relative_to(TREE) if Path(path).is_relative_to(TREE) else Path(path))


@frozen
class WorkingDesk:
    workspace: Workspace
    _shell: Shell
    forbidden: tuple[str, ...]
    runs_commands: bool = field(default=True, init=False)

    async def read(self, path: str) -> bytes | None:
        target = self._locate(path)
        if not target.exists():
            return None
        if target.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f"{path} is larger than the limit of 16 MiB; use bash")
        return await trio.Path(target).read_bytes()

    async def write(self, path: str, data: bytes) -> None:
        target = self._locate(path)
        if is_forbidden(str(target.relative_to(self._shell.tree.resolve())), self.forbidden):
            raise ToolError(f"{path} is a forbidden path here, and a change that touches it is never delivered")
        target.parent.mkdir(parents=True, exist_ok=True)
        await trio.Path(target).write_bytes(data)

    async def shell(self, repo: str | None = None) -> Shell:
        return self._shell

    async def save(self) -> Checkpoint:
        return await self.workspace.checkpoint()

    def _locate(self, path: str) -> Path:
        """These tools run outside the sandbox. No command runs beside them, so a link cannot change once checked."""
        target = resolve_inside(self._shell.tree, _relative(path))
        if target is None:
            raise ToolError(f"{path} is outside the checkout; for scratch files, use bash and $TMPDIR")
        if target.exists() and not target.is_file():
            raise ToolError(f"{path} is not a regular file; list a folder with bash")
        return target


@define
class CommitDesk(contextlib.AbstractAsyncContextManager["CommitDesk"]):
    """Files are read straight from git, so a checkout is made only if the agent runs a command."""

    history: History
    commit: str
    checkouts: Checkouts | None
    """None when the commit's code must not run."""
    _opened: Shell | None = None
    _cleanup: contextlib.AsyncExitStack = field(factory=contextlib.AsyncExitStack)

    @property
    def runs_commands(self) -> bool:
        return self.checkouts is not None

    async def read(self, path: str) -> bytes | None:
        relative = _relative(path)
        if relative.startswith(("/", "..")):
            raise ToolError(f"{path} is outside the checkout")
        return await trio.to_thread.run_sync(self.history.read, self.commit, relative)

    async def write(self, path: str, data: bytes) -> None:
        raise ToolError("the tree is read-only")

    async def shell(self, repo: str | None = None) -> Shell:
        if self.checkouts is None:
            raise ToolError("this change's code may not be run")
        if self._opened is None:
            self._opened = await self._cleanup.enter_async_context(self.checkouts.clean(self.commit, writable=False))
        return self._opened

    async def save(self) -> None:
        return None

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()
