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

_NAMED = 5


async def points_elsewhere(git: Git, commit: str) -> bool:
    """A quick look, which may say yes for nothing."""
    search = ("grep", "--quiet", "-E", r"filter=lfs|^\s*\[submodule", commit, "--", "*.gitattributes", ".gitmodules")
    return await git.answer(*search) is not None


@frozen(kw_only=True)
class Completed:
    paths: list[str]
    """Of every submodule and large file. No commit takes in a change to them."""
    left_empty: list[str]
    left_as_pointers: list[str]

    @property
    def notes(self) -> list[str]:
        said = {
            "Submodules that your git config switches off were left empty": self.left_empty,
            "Large files that the Git LFS settings exclude were left as pointers": self.left_as_pointers,
        }
        return [f"{what}: {_some(paths)}." for what, paths in said.items() if paths]


@frozen
class Contents:
    cache: Path

    async def complete(self, git: Git, commit: str, lender: Lender) -> Completed:
        pointers = await pointers_in(git)
        unfetched = await fill_large_files(git, pointers, lender, self.cache / "lfs") if pointers else []
        empty: list[str] = []
        submodules = await submodules_of(git, commit) if os.path.lexists(git.folder / ".gitmodules") else []
        for submodule in submodules:
            # So that a build's `git submodule update` passes it by.
            await git.run("config", f"submodule.{submodule.name}.update", "none")
            if submodule.is_switched_off(lender):
                empty.append(submodule.path)
                continue
            store, own = self.cache / f"submodules-{len(submodule.commit)}.git", submodule.lender(lender)
            await obtain(submodule, own, store)
            inner = await write_tree(submodule.commit, store / "objects", git.folder / submodule.path)
            nested = await self.complete(inner, submodule.commit, own)
            empty += [f"{submodule.path}/{path}" for path in nested.left_empty]
            unfetched += [f"{submodule.path}/{path}" for path in nested.left_as_pointers]
            # As plain files it cannot be moved to another commit.
            await remove_tree(inner.folder / ".git")
        paths = [*(submodule.path for submodule in submodules), *(pointer.path for pointer in pointers)]
        return Completed(paths=paths, left_empty=empty, left_as_pointers=unfetched)


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:_NAMED]) + (f" and {len(paths) - _NAMED:,} more" if paths[_NAMED:] else "")
