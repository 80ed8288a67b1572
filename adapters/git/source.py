"""The user's own repository. A task reads it, and writes nothing to it but its own branch."""

import shutil
from pathlib import Path

from attrs import evolve, field, frozen

from ...domain.failures import Trouble
from .program import Git, GitFailed, Setting
from .remote import Remote, checkout_as_remote, configured_remote

_USUAL_DEFAULTS = ("main", "master", "trunk")


async def repository_root(path: str) -> Path:
    """The top of the checkout that holds `path`."""
    folder = Path(path)
    if "\0" in path or len(path) > 4096 or not folder.is_absolute() or not folder.is_dir():
        raise Trouble(f"{path[:300]!r} is not a folder; give the absolute path of a git checkout")
    found = await Git(folder, as_user=True).attempt("rev-parse", "--show-toplevel", "--verify", "--quiet", "HEAD")
    top = found.stdout.text.partition("\n")[0]
    if not top:
        raise Trouble(f"{path} is not a git checkout ({GitFailed('rev-parse', found)}); give the path of one")
    if not found.ok:
        raise Trouble(f"{top} has no commits yet; make a first commit for the task to start from")
    return Path(top)


@frozen
class Source:
    git: Git
    config: list[Setting] = field(repr=False)

    @classmethod
    async def open(cls, checkout: Path) -> "Source":
        git = Git(checkout, as_user=True)
        if not checkout.is_dir():
            raise Trouble(f"the repository {checkout} is no longer there; put it back")
        entries = (entry.partition("\n") for entry in await git.fields("config", "--list", "-z"))
        # A key with no value means true.
        return cls(git, [(key, value if has_value else "true") for key, has_value, value in entries])

    @property
    def remote(self) -> Remote | None:
        return configured_remote(self.git.folder, self.config)

    @property
    def as_remote(self) -> Remote:
        return checkout_as_remote(self.git.folder, self.config)

    async def branches(self) -> dict[str, str]:
        """The ref of each branch by name: the remote's as last seen, or else the local one."""
        prefixes = ("refs/heads/", *([f"refs/remotes/{self.remote.name}/"] if self.remote else []))
        refs = (await self.git.line("for-each-ref", "--format=%(refname)", *prefixes)).splitlines()
        found = {ref.removeprefix(prefix): ref for prefix in prefixes for ref in refs if ref.startswith(prefix)}
        return {name: ref for name, ref in found.items() if name != "HEAD"}

    async def default_branch(self, branches: set[str]) -> str:
        """The likeliest of `branches`, for when the remote does not say."""
        prefix = f"refs/remotes/{self.remote.name}/" if self.remote else ""
        last_seen = await self.git.answer("symbolic-ref", "--quiet", f"{prefix}HEAD") if prefix else None
        current = await self.git.answer("symbolic-ref", "--quiet", "--short", "HEAD")
        for name in ((last_seen or "").removeprefix(prefix), *_USUAL_DEFAULTS, current):
            if name in branches:
                return name
        if len(branches) == 1:
            return next(iter(branches))
        raise Trouble(f"cannot tell which branch of {self.git.folder} to start from; add the task again with --base")

    async def uncommitted_files(self) -> int:
        # Git fails when a required filter is missing, and what to install is said where the files are needed.
        without_lfs = (("filter.lfs.process", ""), ("filter.lfs.clean", ""), ("filter.lfs.required", "false"))
        git = self.git if shutil.which("git-lfs") else evolve(self.git, settings=without_lfs)
        return len(await git.fields("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"))

    async def create_branch(self, ours: Path, ref: str, branch: str) -> None:
        """Git refuses unless this only moves the branch forward, and refuses a branch that is checked out."""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
        fetched = await self.git.attempt("fetch", *options, ours, f"{ref}:refs/heads/{branch}")
        if "checked out" in fetched.stderr.text:
            raise Trouble(f"{branch} is checked out, so nh will not move it; switch to another branch")
        if not fetched.ok:
            raise GitFailed("fetch", fetched)
