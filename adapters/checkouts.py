"""Sandboxed working copies of a repository's commits, each with a throwaway git folder and no remote."""

import contextlib
import secrets
import shutil
from collections.abc import AsyncGenerator
from pathlib import Path

import trio
from attrs import evolve, field, frozen

from .config.repo import RepoConfig
from .files import remove_tree
from .git.history import History
from .git.program import Git
from .sandbox.shell import Sandbox, Shell
from .setup.installer import Installer, InstallFailed
from .setup.store import Store

_SHA256_LENGTH = 64


@frozen(kw_only=True)
class Checkouts:
    history: History
    sandbox: Sandbox
    base: str
    config: RepoConfig
    """As the base commit has it."""
    scratch: Path
    """The task's own. Holds the clean checkouts while they are in use, and the set-ups of the task's commits."""
    cache: Path
    """Outlives the task, and is shared by every task on this repository. Only the base's own set-up writes to it."""
    _known_object_folders: list[Path] = field(factory=list[Path], init=False, eq=False)

    async def prepare(self) -> None:
        """Raise `Trouble`, naming what is missing, unless the base's commands can run here."""
        async with self._temporary_folder() as folder:
            (folder / "tree").mkdir(parents=True)
            await Shell(sandbox=self.sandbox, folder=folder).prove()
        await self._installer.for_base()

    @contextlib.asynccontextmanager
    async def clean(self, commit: str, *, writable: bool = True) -> AsyncGenerator[Shell]:
        """A checkout that holds the commit and nothing that a model left behind. It is removed afterwards.

        Raises `InstallFailed` when the commit's dependencies cannot be installed.
        """
        setup = await self._installer.for_commit(commit)
        async with self._temporary_folder() as folder:
            shell = await self.check_out(commit, folder)
            await self._installer.furnish(shell, setup)
            yield evolve(await self._installer.for_gates(shell, setup), writable=writable)

    async def check_out(self, commit: str, folder: Path) -> Shell:
        """Write the commit's files to `folder/tree`. No code of the repo's runs, and nothing is installed."""
        tree = folder / "tree"
        tree.mkdir(parents=True)
        git = Git(tree)
        object_format = "sha256" if len(commit) == _SHA256_LENGTH else "sha1"
        await git.run("init", "--quiet", "--template=", f"--object-format={object_format}")
        shell = await self._bare_shell(folder)
        objects = shell.reads[0]
        (tree / ".git/objects/info/alternates").write_text(f"{objects}\n")
        if (shallow := objects.parent / "shallow").exists():
            shutil.copy(shallow, tree / ".git")
        with (tree / ".git/config").open("a") as config:
            config.write("[user]\nname = nh\nemail = nh@localhost\n")
        await git.run("checkout", "--quiet", "-B", "work", commit)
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
        return self._installer.installed_paths()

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
        )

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
