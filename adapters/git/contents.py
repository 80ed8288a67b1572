"""Completes a fresh checkout with what its commit only points to: large files and submodules."""

import os
from pathlib import Path

from attrs import frozen

from ..files import remove_tree
from .large_files import fill_large_files, pointers_in
from .lender import Lender
from .program import Git
from .submodules import obtain, submodules_of
from .trees import write_tree


async def points_elsewhere(git: Git, commit: str) -> bool:
    """A quick look, which may say yes for nothing."""
    search = ("grep", "--quiet", "-E", r"filter=lfs|^\s*\[submodule", commit, "--", "*.gitattributes", ".gitmodules")
    return await git.answer(*search) is not None


@frozen
class Contents:
    cache: Path

    async def complete(self, git: Git, commit: str, lender: Lender) -> list[str]:
        """Returns the paths that were filled. No commit takes in a change to them."""
        if pointers := await pointers_in(git):
            await fill_large_files(git, pointers, lender, self.cache / "lfs")
        submodules = await submodules_of(git, commit) if os.path.lexists(git.folder / ".gitmodules") else []
        for submodule in submodules:
            store, own = self.cache / f"submodules-{len(submodule.commit)}.git", submodule.lender(lender)
            await obtain(submodule, own, store)
            inner = await write_tree(submodule.commit, store / "objects", git.folder / submodule.path)
            await self.complete(inner, submodule.commit, own)
            # As plain files it cannot be moved to another commit, and a build's `git submodule update` passes it by.
            await remove_tree(inner.folder / ".git")
            await git.run("config", f"submodule.{submodule.name}.update", "none")
        return [*(submodule.path for submodule in submodules), *(pointer.path for pointer in pointers)]
