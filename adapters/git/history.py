"""Reads commits: their files and the differences between them. Nothing here writes or needs a working tree."""

import os
import subprocess
from functools import cached_property
from pathlib import Path

import pygit2
from attrs import evolve, frozen

from .program import Git

_ABSENT = "000000"
# Set here so that neither the user's config nor the repo's attributes can change what a diff shows.
_DIFF_OPTIONS = ("--find-renames", "--no-ext-diff", "--no-textconv", "--no-color")


@frozen
class ChangedFile:
    before: str | None
    """Its path on the base; None for a new file."""
    after: str | None
    """Its path on the head; None for a deleted file."""

    @property
    def path(self) -> str:
        return self.after or self.before or ""


@frozen(slots=False)
class History:
    git: Git

    def read(self, commit: str, path: str) -> bytes | None:
        """One file at a commit; None when there is no such file. Quick, and safe to call from a thread."""
        try:
            entry = self._library[commit].peel(pygit2.Tree)[path]
        except KeyError:
            if commit in self._library:
                return None
        except (pygit2.GitError, ValueError):
            pass
        else:
            if not isinstance(entry, pygit2.Blob):
                return None
            if entry.id in self._library:
                return entry.data
        # libgit2 cannot open reftable or SHA-256 repositories, and does not fetch what a partial clone lacks.
        argv = ["git", "-C", self.git.folder, "cat-file", "blob", f"{commit}:{path}"]
        shown = subprocess.run(argv, env=self.git.env, capture_output=True, timeout=120, check=False)
        return shown.stdout if shown.returncode == 0 else None

    def text(self, commit: str, path: str) -> str | None:
        data = self.read(commit, path)
        return None if data is None else data.decode("utf-8-sig", errors="replace")

    async def paths(self, commit: str) -> list[str]:
        return await self.git.fields("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)

    async def changed_files(self, base: str, head: str) -> tuple[ChangedFile, ...]:
        fields = iter(await self.git.fields("diff-tree", "-r", "-z", "--raw", "--find-renames", base, head))
        files: list[ChangedFile] = []
        for record in fields:
            old_mode, new_mode, _, _, status = record.lstrip(":").split()
            before = next(fields)
            after = next(fields) if status.startswith("R") else before
            files.append(ChangedFile(None if old_mode == _ABSENT else before, None if new_mode == _ABSENT else after))
        return tuple(files)

    async def diff(self, base: str, head: str, *paths: str, context: int = 3, prefix: str = "") -> bytes:
        """A patch that `git apply` accepts. Only a file's bytes can make it binary, never an attribute."""
        # Git takes attributes from a working tree or an index, so it is given neither.
        folder = Path(await self.git.line("rev-parse", "--absolute-git-dir"))
        git = evolve(self.git, folder=folder, settings=(*self.git.settings, ("core.attributesFile", os.devnull)))
        env = {"GIT_INDEX_FILE": str(folder / "no-such-index"), "GIT_LITERAL_PATHSPECS": "1"}
        options = (*_DIFF_OPTIONS, f"--unified={context}", f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}")
        return await git.run("diff-tree", "-p", *options, base, head, "--", *paths, env=env)

    async def object_folders(self) -> tuple[Path, ...]:
        """Every folder that this repository reads objects from, its own first."""
        own = await self.git.line("rev-parse", "--path-format=absolute", "--git-path", "objects")
        listing = await self.git.line("count-objects", "--verbose")
        borrowed = (line.removeprefix("alternate: ") for line in listing.splitlines() if line.startswith("alternate: "))
        return tuple(map(Path, (own, *borrowed)))

    @cached_property
    def _library(self) -> pygit2.Repository:
        return pygit2.Repository(str(self.git.folder))
