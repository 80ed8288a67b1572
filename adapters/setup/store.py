"""Finished set-ups on disk. Each is made once, whole or not at all, and is never changed afterwards."""

import contextlib
import fcntl
import json
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path

import trio
from attrs import asdict, field, frozen

from ..files import remove_tree, write_private

_RECORD = "setup.json"
_KEPT_UNUSED_S = 14 * 86_400
_LOCK_POLL_S = 0.1


def _texts(values: list[str] | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(values)


@frozen(kw_only=True)
class Setup:
    folder: str = ""
    """Holds the `home` and the `tree` that it left. Empty when there was nothing to install."""
    commit: str = ""
    installed: tuple[str, ...] = field(default=(), converter=_texts)
    """What it added to the tree."""
    hosts: tuple[str, ...] = field(default=(), converter=_texts)
    """Where it fetched from."""
    tests_fetch: bool = False
    """The tests themselves reached a host."""
    follows_source: bool = False
    """It holds something that was built from its commit, so it would be wrong for any other."""


def read_setup(record: Path) -> Setup | None:
    """None too when its files have gone."""
    try:
        setup = Setup(**json.loads(record.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return setup if not setup.folder or Path(setup.folder, _RECORD).exists() else None


def write_setup(record: Path, setup: Setup) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    write_private(record, json.dumps(asdict(setup)))


@frozen
class Store:
    root: Path

    def setups(self) -> list[Setup]:
        return list(filter(None, map(read_setup, self.root.glob(f"*/{_RECORD}"))))

    async def find_or_make(self, key: str, make: Callable[[Path], Awaitable[Setup]]) -> Setup:
        """Whoever asks for the same key meanwhile, in any process, waits and shares the result."""
        folder = self.root / key
        async with _locked(self.root / f"{key}.lock"):
            if setup := read_setup(folder / _RECORD):
                return setup
            # Without its record, a folder is what a failure or a crash left.
            await remove_tree(folder)
            setup = await make(folder)
            write_setup(folder / _RECORD, setup)
        await self._forget_unused()
        return setup

    async def _forget_unused(self) -> None:
        for lock in self.root.glob("*.lock"):
            folder = lock.with_suffix("")
            if folder.exists() and lock.stat().st_mtime < time.time() - _KEPT_UNUSED_S:
                async with _locked(lock):
                    (folder / _RECORD).unlink(missing_ok=True)
                    await remove_tree(folder)


def note_use(setup: Setup) -> None:
    Path(f"{setup.folder}.lock").touch()


@contextlib.asynccontextmanager
async def _locked(path: Path) -> AsyncGenerator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with path.open("a") as file:
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await trio.sleep(_LOCK_POLL_S)
        yield
