"""Puts the real content in place of Git LFS's pointers."""

import os
import re
import shutil
from pathlib import Path

import trio
from attrs import frozen

from ...domain.failures import Trouble
from ..files import remove_tree
from .lender import Lender
from .program import Git

_POINTER = re.compile(rb"version https://\S+\s+oid sha256:([0-9a-f]{64})\s+size (\d+)\s*")
_LONGEST_POINTER = 1024


@frozen
class Pointer:
    path: str
    oid: str
    size: int

    def find_in(self, stores: list[Path]) -> Path | None:
        files = (store / "objects" / self.oid[:2] / self.oid[2:4] / self.oid for store in stores)
        return next((file for file in files if file.is_file() and file.stat().st_size == self.size), None)


async def pointers_in(git: Git) -> list[Pointer]:
    """`git` is a fresh checkout's."""

    def read(path: str) -> Pointer | None:
        file = git.folder / path
        is_small = not file.is_symlink() and file.is_file() and file.stat().st_size <= _LONGEST_POINTER
        found = _POINTER.fullmatch(file.read_bytes()) if is_small else None
        return found and Pointer(path, found[1].decode(), int(found[2]))

    paths = await git.fields("ls-files", "-z", ":(attr:filter=lfs)")
    return await trio.to_thread.run_sync(lambda: list(filter(None, map(read, paths)))) if paths else []


async def fill_large_files(git: Git, pointers: list[Pointer], lender: Lender, store: Path) -> list[str]:
    """Returns the paths that stay pointers, because they are not here and the settings say not to fetch them."""
    stores = [lender.git_folder / dict(lender.config).get("lfs.storage", "lfs"), store]

    def fill(wanted: list[Pointer]) -> list[Pointer]:
        found = {pointer: pointer.find_in(stores) for pointer in wanted}
        for pointer, content in found.items():
            if content:
                shutil.copyfile(content, git.folder / pointer.path)
        return [pointer for pointer, content in found.items() if not content]

    absent = await trio.to_thread.run_sync(fill, pointers)
    unwanted = await _not_to_fetch(git, lender, absent) if absent else set[str]()
    if missing := [pointer for pointer in absent if pointer.path not in unwanted]:
        advice = await _fetch(git, lender, store)
        if missing := await trio.to_thread.run_sync(fill, missing):
            more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
            raise Trouble(f"Git LFS holds the content of {missing[0].path}{more}, which is not here; {advice}")
    # Git would otherwise see each as changed, and commit it whole.
    paths = b"".join(os.fsencode(pointer.path) + b"\0" for pointer in pointers)
    await git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=paths)
    return sorted(unwanted)


async def _not_to_fetch(git: Git, lender: Lender, pointers: list[Pointer]) -> set[str]:
    async def matched_by(key: str) -> set[str] | None:
        declared = await git.answer("config", "--blob", "HEAD:.lfsconfig", "--get", key) or ""
        patterns = filter(None, map(str.strip, dict(lender.config).get(key, declared).split(",")))
        # Git LFS matches these as git does the lines of a `.gitignore`.
        options = [f"--exclude={pattern}" for pattern in patterns]
        return set(await git.fields("ls-files", "-z", "--cached", "--ignored", *options)) if options else None

    paths = {pointer.path for pointer in pointers}
    included, excluded = await matched_by("lfs.fetchinclude"), await matched_by("lfs.fetchexclude")
    wanted = paths if included is None else included
    return paths - wanted.difference(excluded or ())


async def _fetch(git: Git, lender: Lender, store: Path) -> str:
    """Returns what the user can do if something is still missing."""
    advice = f"run `git lfs pull` in {lender.checkout}"
    if not shutil.which("git-lfs"):
        return f"install git-lfs (`apt-get install git-lfs`), then {advice}"
    if not (lender.remote and lender.may_fetch):
        return advice
    own = tuple(setting for setting in lender.config if re.match(r"lfs\.(?!storage)", setting[0]))
    config, fetched = git.folder / ".git/config", git.folder / ".git/lfs"
    before = config.read_bytes()
    try:
        await lender.remote.fetch_large_files(git.folder, own)
    except Trouble as trouble:
        return f"{advice}, since it could not be fetched ({trouble})"
    finally:
        # git-lfs notes the server's URL in the config and in its logs, with any login in it.
        config.write_bytes(before)
        await trio.to_thread.run_sync(_move_objects, fetched, store)
        await remove_tree(fetched)
    return advice


def _move_objects(source: Path, store: Path) -> None:
    for file in source.glob("objects/*/*/*"):
        target = store / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)
