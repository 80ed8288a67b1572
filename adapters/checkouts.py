"""Sandboxed working copies of a repository's commits, each with a throwaway git folder and no remote."""

import contextlib
import secrets
import shutil
from collections.abc import AsyncGenerator
from pathlib import Path

import trio
from attrs import evolve, frozen

from .config.repo import RepoConfig
from .files import remove_tree
from .git.history import History
from .git.program import Git
from .sandbox.shell import Sandbox, Shell

_SHA256_LENGTH = 64


@frozen(kw_only=True)
class Checkouts:
    history: History
    sandbox: Sandbox
    base: str
    config: RepoConfig
    """As the base commit has it."""
    scratch: Path
    """Holds the clean checkouts while they are in use."""
    cache: Path
    """Outlives the task, and is shared by every task on this repository. No sandbox can write to it."""

    async def prepare(self) -> None:
        """Raise `Trouble`, naming what is missing, unless the base's commands can run here."""
        async with self._temporary_folder() as folder:
            (folder / "tree").mkdir(parents=True)
            await Shell(sandbox=self.sandbox, folder=folder).prove()

    @contextlib.asynccontextmanager
    async def clean(self, commit: str, *, writable: bool = True) -> AsyncGenerator[Shell]:
        """A checkout that holds the commit and nothing that a model left behind. It is removed afterwards."""
        async with self._temporary_folder() as folder:
            await self.check_out(commit, folder)
            yield evolve(await self.equip(commit, folder), writable=writable)

    async def check_out(self, commit: str, folder: Path) -> None:
        """Write the commit's files to `folder/tree`. No code of the repo's runs."""
        tree = folder / "tree"
        tree.mkdir(parents=True)
        git = Git(tree)
        object_format = "sha256" if len(commit) == _SHA256_LENGTH else "sha1"
        await git.run("init", "--quiet", "--template=", f"--object-format={object_format}")
        objects = await self.history.object_folders()
        (tree / ".git/objects/info/alternates").write_text(f"{objects[0]}\n")
        if (shallow := objects[0].parent / "shallow").exists():
            shutil.copy(shallow, tree / ".git")
        with (tree / ".git/config").open("a") as config:
            config.write("[user]\nname = nh\nemail = nh@localhost\n")
        await git.run("checkout", "--quiet", "-B", "work", commit)

    async def equip(self, commit: str, folder: Path) -> Shell:
        """Give a fresh checkout of `commit` what its commands need, and return the way to run them."""
        return await self.shell(folder)

    async def shell(self, folder: Path) -> Shell:
        """The way to run commands in a checkout that is already equipped."""
        return Shell(sandbox=self.sandbox, folder=folder, reads=await self.history.object_folders())

    def installed_paths(self) -> tuple[str, ...]:
        """What set-up puts in a tree, relative to it. None of it belongs in a commit."""
        return ()

    @contextlib.asynccontextmanager
    async def _temporary_folder(self) -> AsyncGenerator[Path]:
        folder = self.scratch / secrets.token_hex(4)
        try:
            yield folder
        finally:
            # A cancelled caller must stop at once, so then the folder is left for whoever removes `scratch`.
            if trio.current_effective_deadline() > trio.current_time():
                await remove_tree(folder)
