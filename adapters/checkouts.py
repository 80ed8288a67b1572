"""Sandboxed working copies of a repository's commits, each with a throwaway git folder and no remote."""

import contextlib
import json
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import cached_property
from pathlib import Path

import trio
from attrs import evolve, field, frozen

from .config.repo import RepoConfig
from .files import remove_tree
from .git.contents import Contents, points_elsewhere
from .git.history import History
from .git.lender import Lender
from .git.trees import write_tree
from .sandbox.shell import Sandbox, Shell
from .setup.copies import Copies
from .setup.installer import Installer, InstallFailed
from .setup.plan import Plan
from .setup.store import Store

_FILLED = "filled.json"


@frozen(kw_only=True, slots=False)
class Checkouts:
    history: History
    checkout: Path
    """The user's own. It lends `copy_files`, submodules and large files, and is only read."""
    sandbox: Sandbox
    base: str
    config: RepoConfig
    """As the base commit has it."""
    scratch: Path
    """The task's own. Holds the clean checkouts while they are in use, and the set-ups of the task's commits."""
    cache: Path
    """Outlives the task, and is shared by every task on this repository. Only the base's own set-up writes to it."""
    _known_object_folders: list[Path] = field(factory=list[Path], init=False, eq=False)
    _known_to_point_elsewhere: dict[str, bool] = field(factory=dict[str, bool], init=False, eq=False)
    _left_out: dict[str, list[str]] = field(factory=dict[str, list[str]], init=False, eq=False)

    @cached_property
    def copies(self) -> Copies:
        patterns = self.config.copy_files
        return Copies(patterns=patterns, checkout=self.checkout, history=self.history, base=self.base, cache=self.cache)

    async def prepare(self) -> list[str]:
        """Raise `Trouble`, naming what is missing, unless the base's commands can run here.

        Returns notes on what its checkouts go without.
        """
        await self.copies.check()
        async with self._temporary_folder() as folder:
            if await self._points_elsewhere(self.base):
                await self.check_out(self.base, folder)
            (folder / "tree").mkdir(parents=True, exist_ok=True)
            await Shell(sandbox=self.sandbox, folder=folder).prove()
        await self._installer.for_base()
        return self._left_out.get(self.base, [])

    async def plan(self) -> Plan:
        """How the base is installed and tested."""
        return await self._installer.plan(self.base)

    async def has_setup(self) -> bool:
        return bool((await self._installer.for_base()).folder)

    @contextlib.asynccontextmanager
    async def clean(
        self, commit: str, *, writable: bool = True, alter: Callable[[Shell], Awaitable[None]] | None = None
    ) -> AsyncGenerator[Shell]:
        """A checkout that holds the commit and nothing that a model left behind. It is removed afterwards.

        `alter` changes its files, before anything is built from them.
        Raises `InstallFailed` when the commit's dependencies cannot be installed.
        """
        setup = await self._installer.for_commit(commit)
        async with self._temporary_folder() as folder:
            shell = await self.check_out(commit, folder)
            if alter:
                await alter(shell)
            if alter and setup.follows_source:
                await self._installer.rebuild(shell, setup)
            else:
                await self._installer.furnish(shell, setup)
            yield evolve(await self._installer.for_gates(shell, setup), writable=writable)

    async def check_out(self, commit: str, folder: Path) -> Shell:
        """Write the commit's files to `folder/tree`. No code of the repo's runs, and nothing is installed."""
        shell = await self._bare_shell(folder)
        git = await write_tree(commit, shell.reads[0], shell.tree)
        if await self._points_elsewhere(commit):
            lender = await Lender.of(self.checkout, may_fetch=commit == self.base)
            completed = await Contents(self.cache).complete(git, commit, lender)
            self._left_out[commit] = completed.notes
            (folder / _FILLED).write_text(json.dumps(completed.paths))
        if self.config.copy_files:
            await trio.to_thread.run_sync(self.copies.place, folder)
        return shell

    async def equip(self, commit: str, folder: Path) -> Shell:
        """Give a fresh checkout of `commit` what its commands need, and return the way to run them.

        If the commit's own dependencies cannot be installed, it gets the base's, so that a coder can repair it.
        """
        try:
            setup = await self._installer.for_commit(commit)
        except InstallFailed:
            if commit == self.base:
                raise
            setup = await self._installer.for_base()
        await self._installer.furnish(await self._bare_shell(folder), setup)
        return await self.shell(folder)

    async def shell(self, folder: Path) -> Shell:
        """The way to run commands in a checkout that is already equipped."""
        return await self._installer.for_coder(await self._bare_shell(folder))

    def installed_paths(self) -> tuple[str, ...]:
        """What set-up puts in a tree, relative to it. None of it belongs in a commit."""
        return (*self._installer.installed_paths(), *self.copies.paths)

    def filled_paths(self, folder: Path) -> list[str]:
        """The submodules and large files of the checkout in `folder`. No commit takes in a change to them."""
        return json.loads((folder / _FILLED).read_bytes()) if (folder / _FILLED).exists() else []

    @property
    def _installer(self) -> Installer:
        return Installer(
            history=self.history,
            sandbox=self.sandbox,
            base=self.base,
            config=self.config,
            shared=Store(self.cache / "setups"),
            private=Store(self.scratch / "setups"),
            check_out=self.check_out,
            copies=self.copies,
        )

    async def _points_elsewhere(self, commit: str) -> bool:
        if commit not in self._known_to_point_elsewhere:
            self._known_to_point_elsewhere[commit] = await points_elsewhere(self.history.git, commit)
        return self._known_to_point_elsewhere[commit]

    async def _bare_shell(self, folder: Path) -> Shell:
        if not self._known_object_folders:
            self._known_object_folders[:] = await self.history.object_folders()
        return Shell(sandbox=self.sandbox, folder=folder, reads=tuple(self._known_object_folders))

    @contextlib.asynccontextmanager
    async def _temporary_folder(self) -> AsyncGenerator[Path]:
        folder = self.scratch / secrets.token_hex(4)
        try:
            yield folder
        finally:
            # A cancelled caller must stop at once, so then the folder is left for whoever removes `scratch`.
            if trio.current_effective_deadline() > trio.current_time():
                await remove_tree(folder)
