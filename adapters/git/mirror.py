"""Our copy of a repository's base branches. Each task's private clone borrows its objects from here."""

import hashlib
import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from attrs import frozen

from ...domain.failures import Trouble
from ...domain.task import Base
from ..config.repo import REPO_CONFIG, read_repo_config
from .history import History
from .program import Git
from .remote import Remote
from .source import Source


def repo_folder(repos: Path, checkout: str) -> Path:
    """Where everything that we keep about one repository goes."""
    return repos / hashlib.sha256(checkout.encode()).hexdigest()[:16]


async def choose_base(
    given: str | None, default: str, history: History, commit_of: Callable[[str], Awaitable[str]]
) -> tuple[str, str]:
    """The branch and its commit: the one given, else the one that the default branch's settings name, else that."""
    name = given or default
    commit = await commit_of(name)
    named = read_repo_config(history.read(commit, REPO_CONFIG)).base_branch
    return (named, await commit_of(named)) if not given and named and named != name else (name, commit)


@frozen
class Mirror:
    """Only one task at a time may use a mirror's methods."""

    folder: Path
    source: Source
    remote: Remote | None

    async def fetch_base(self, branch: str | None, task_id: str) -> Base:
        """Fetch the branch that the task starts from: the one given, the one the repo names, or the default."""
        await self._create(self.folder)
        notes: list[str] = []
        default, live = await self._remote_heads(notes)
        # A local ref stands in when there is no remote, or it cannot be reached.
        known = await self.source.branches()
        into = f"refs/bases/{task_id}"
        default = branch or default or await self.source.default_branch({*(live or known)})
        fetch = partial(self._fetch, into=into, live=live, known=known)
        name, commit = await choose_base(branch, default, History(Git(self.folder)), fetch)
        if self.remote and name not in live and (not notes or known[name].startswith("refs/heads/")):
            # Pushing the task's branch would publish all of it, and no gate has seen that.
            raise Trouble(
                " ".join((f"{self.remote.name} is not known to have the branch {name}; push it first.", *notes))
            )
        own = await self.source.git.answer("rev-parse", "--verify", "--quiet", f"refs/heads/{name}") or commit
        if own != commit and await Git(self.folder).answer("merge-base", "--is-ancestor", own, commit) is None:
            notes.append(f"Commits on your local {name} that are not pushed were left out.")
        if count := await self.source.uncommitted_files():
            notes.append(f"Uncommitted changes in your checkout ({count} file{'s' * (count > 1)}) were left out.")
        return Base(branch=name, commit=commit, notes=tuple(notes))

    async def clone(self, folder: Path) -> None:
        """A bare repository with no remote, no hooks and no objects of its own yet."""
        await self._create(folder)
        (folder / "objects/info/alternates").write_text(f"{self.folder / 'objects'}\n")
        if (self.folder / "shallow").exists():
            shutil.copy(self.folder / "shallow", folder)

    async def _create(self, folder: Path) -> None:
        if not (folder / "objects/info").is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            object_format = dict(self.source.config).get("extensions.objectformat", "sha1")
            await Git(folder).run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")

    async def _remote_heads(self, notes: list[str]) -> tuple[str | None, dict[str, str]]:
        try:
            return await self.remote.heads(self.folder) if self.remote else (None, {})
        except Trouble as trouble:
            notes.append(f"The base could not be fetched, so it may be stale ({trouble}).")
            return None, {}

    async def _fetch(self, name: str, into: str, live: dict[str, str], known: dict[str, str]) -> str:
        git = Git(self.folder)
        if self.remote and name in live:
            if name in known and not await git.line("for-each-ref", "--count=1"):
                await self._seed(known[name], into)
            if await git.answer("rev-list", "--quiet", "--objects", live[name], "--not", "--all") is None:
                await self.remote.fetch(self.folder, f"refs/heads/{name}", into)
            else:
                await git.run("update-ref", into, live[name])
        elif name in known:
            await self.source.as_remote.fetch(self.folder, known[name], into)
        else:
            some = ", ".join(sorted({*live, *known})[:8])
            raise Trouble(f"there is no branch {name!r} to start from (there are: {some}); create it, or use --base")
        return await git.line("rev-parse", into)

    async def _seed(self, ref: str, into: str) -> None:
        """Take what the user already has from their disk, so that only the rest crosses the network."""
        is_partial = any(key.endswith(".promisor") for key, _ in self.source.config)
        if not is_partial:
            await self.source.as_remote.fetch(self.folder, ref, into)
