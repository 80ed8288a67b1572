"""Finds the commit that each submodule is pinned to, and keeps it in a repository of our own."""

import posixpath
from pathlib import Path

from attrs import evolve, frozen

from ...domain.failures import Trouble
from ..files import resolve_inside
from .lender import Lender
from .program import Git
from .remote import Remote, checkout_as_remote, remote_at
from .trees import init_for


@frozen(kw_only=True)
class Submodule:
    name: str
    path: str
    url: str
    commit: str

    def lender(self, parent: Lender) -> Lender:
        return evolve(
            parent,
            checkout=parent.checkout / self.path,
            git_folder=resolve_inside(parent.git_folder / "modules", self.name) or parent.checkout / self.path / ".git",
            remote=self._remote(parent),
        )

    def is_switched_off(self, parent: Lender) -> bool:
        """By the user's own git config."""
        config, key = dict(parent.config), f"submodule.{self.name}"
        is_inactive = config.get(f"{key}.active", "true").lower() in ("false", "no", "off", "0", "")
        return is_inactive or config.get(f"{key}.update") == "none"

    def _remote(self, parent: Lender) -> Remote | None:
        if chosen := dict(parent.config).get(f"submodule.{self.name}.url"):
            return remote_at(chosen, parent.config, name="its remote")
        if self.url.startswith(("./", "../")):
            url = _resolved(self.url, parent.remote.url if parent.remote else str(parent.checkout))
            return remote_at(url, parent.config, name="its remote")
        # As with git itself, a repository may not name a folder of this machine unless the user allows it.
        config = [("protocol.file.allow", "never"), *parent.config]
        return remote_at(self.url, config, name="its remote") if self.url else None


async def submodules_of(git: Git, commit: str) -> list[Submodule]:
    """Without those that `update = none` marks as optional."""
    listed = await git.answer("config", "--blob", f"{commit}:.gitmodules", "--list", "-z") or ""
    declared = {key: value for key, _, value in (entry.partition("\n") for entry in listed.split("\0"))}
    names = {path.rstrip("/"): key.removesuffix(".path") for key, path in declared.items() if key.endswith(".path")}
    entries = await git.fields("--literal-pathspecs", "ls-tree", "-z", commit, "--", *names) if names else []
    return [
        Submodule(name=key.partition(".")[2], path=path, url=declared.get(f"{key}.url", ""), commit=about.split()[2])
        for about, _, path in (entry.partition("\t") for entry in entries)
        if about.split()[1] == "commit" and (key := names.get(path)) and declared.get(f"{key}.update") != "none"
    ]


async def obtain(submodule: Submodule, lender: Lender, store: Path) -> None:
    """`lender` is the submodule's own. Afterwards the bare repository `store` has its commit."""
    commit, pin = submodule.commit, f"refs/pins/{submodule.commit}"
    git = Git(store) if (store / "objects/info").is_dir() else await init_for(commit, store, "--bare")
    local = [folder for folder in (lender.checkout / ".git", lender.git_folder) if folder.exists()]
    attempts = [(checkout_as_remote(folder, lender.config), commit, pin) for folder in local]
    if lender.remote and lender.may_fetch:
        # Some servers give a commit only as part of a branch.
        attempts += [(lender.remote, commit, pin), (lender.remote, "refs/heads/*", f"refs/seen/{commit}/*")]
    failure = ""
    while await git.answer("rev-list", "--quiet", "--objects", commit, "--not", "--all") is None:
        if not attempts:
            raise Trouble(
                f"the submodule {submodule.path} is pinned to {commit[:8]}, which neither your checkout nor its remote "
                f"can supply{failure}; push that commit, or run `git submodule update --init` in your checkout"
            )
        remote, ref, into = attempts.pop(0)
        try:
            await remote.fetch(store, ref, into)
        except Trouble as trouble:
            failure = f" ({trouble})"


def _resolved(relative: str, parent: str) -> str:
    """`../lib.git` beside `host:team/app.git` is `host:team/lib.git`."""
    place, colon, path = parent.rpartition(":")
    slashes = "/" if path.startswith("//") else ""
    return place + colon + slashes + posixpath.normpath(posixpath.join(path.removeprefix(slashes), relative))
