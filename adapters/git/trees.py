"""Writes a commit's files to a folder, under a throwaway git folder that only borrows its objects."""

import shutil
from pathlib import Path

from .program import Git

_SHA256_LENGTH = 64


async def init_for(commit: str, folder: Path, *options: str) -> Git:
    """A repository with no hooks that can hold `commit`."""
    folder.mkdir(parents=True, exist_ok=True)
    git, object_format = Git(folder), "sha256" if len(commit) == _SHA256_LENGTH else "sha1"
    await git.run("init", "--quiet", "--template=", f"--object-format={object_format}", *options)
    return git


async def write_tree(commit: str, objects: Path, tree: Path) -> Git:
    git = await init_for(commit, tree)
    (tree / ".git/objects/info/alternates").write_text(f"{objects}\n")
    if (shallow := objects.parent / "shallow").exists():
        shutil.copy(shallow, tree / ".git")
    with (tree / ".git/config").open("a") as config:
        config.write("[user]\nname = nh\nemail = nh@localhost\n")
    await git.run("checkout", "--quiet", "-B", "work", commit)
    return git
