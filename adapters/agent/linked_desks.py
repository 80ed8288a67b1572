"""A desk over several repositories, for a task that links them."""

import contextlib
from collections.abc import AsyncGenerator, Mapping

from attrs import frozen

from ...domain.linked import joined, split_path
from ..sandbox.shell import Shell
from ..workspace import Checkpoint
from .desks import CommitDesk, Desk, ToolError


@frozen
class LinkedDesks:
    first: Desk
    others: Mapping[str, Desk]

    @property
    def runs_commands(self) -> bool:
        return self.first.runs_commands

    async def read(self, path: str) -> bytes | None:
        name, inside = split_path(path, self.others)
        return await self._at(name).read(inside)

    async def write(self, path: str, data: bytes) -> None:
        name, inside = split_path(path, self.others)
        await self._at(name).write(inside, data)

    async def shell(self, repo: str | None = None) -> Shell:
        return await self._at(repo and repo.strip("@/")).shell()

    async def save(self) -> Checkpoint | None:
        saved = [checkpoint for desk in (self.first, *self.others.values()) if (checkpoint := await desk.save())]
        if not saved:
            return None
        return Checkpoint(joined(each.commit for each in saved), joined(each.tree for each in saved))

    def _at(self, name: str | None) -> Desk:
        if name and name not in self.others:
            raise ToolError(f"leave out `repo` for the main repository; the linked ones are {', '.join(self.others)}")
        return self.others[name] if name else self.first


def linked(first: Desk, others: Mapping[str, Desk]) -> Desk:
    return LinkedDesks(first, others) if others else first


@contextlib.asynccontextmanager
async def open_commits(first: CommitDesk, others: Mapping[str, CommitDesk]) -> AsyncGenerator[Desk]:
    async with contextlib.AsyncExitStack() as stack:
        for desk in (first, *others.values()):
            await stack.enter_async_context(desk)
        yield linked(first, others)
