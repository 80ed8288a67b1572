"""Sorts what set-up left in a tree into dependencies, which any commit can reuse, and what it built from the source."""

import os
import posixpath
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from .environment import is_venv

_DEPENDENCIES = (
    *("node_modules", ".pnpm-store", ".pnp.*", ".yarn", ".yarn/*", ".husky/_", "vendor"),
    *(".tox", ".nox", ".eggs", "*.egg-info", "_version.py"),
    *("uv.lock", "poetry.lock", "Cargo.lock", "yarn.lock", "package-lock.json", "pnpm-lock.yaml", "go.work.sum"),
)
_NEVER_KEPT = (".git", "__pycache__", ".gradle", ".kotlin", "go.sum")
"""A commit that lacks its `go.sum` builds nowhere else, so it must not build here."""


def untracked(tree: Path, tracked: Collection[str]) -> set[str]:
    """The topmost paths that are not the commit's. Links are never followed, since the repo's code made them."""
    folders = {path[:at] for path in tracked for at, letter in enumerate(path) if letter == "/"}

    def walk(folder: str) -> Iterator[str]:
        with os.scandir(tree / folder) as entries:
            for entry in entries:
                path = posixpath.join(folder, entry.name)
                if path in folders and entry.is_dir(follow_symlinks=False):
                    yield from walk(path)
                elif path not in tracked and path not in folders and entry.name not in _NEVER_KEPT:
                    yield path

    return set(walk(""))


def is_dependency(tree: Path, path: str) -> bool:
    named = any(fnmatchcase(f"/{path}", f"*/{pattern}") for pattern in _DEPENDENCIES)
    return named or is_venv(tree / path) or is_cargo_target(tree, path)


def is_cargo_target(tree: Path, path: str) -> bool:
    """It holds the compiled dependencies, and Cargo rebuilds the rest for any source file that is newer."""
    return posixpath.basename(path) == "target" and os.path.lexists((tree / path).with_name("Cargo.toml"))


def holds_copy_of_source(venv: Path) -> bool:
    """Whether a local folder was installed into it without `--editable`."""
    origins = venv.glob("lib/*/site-packages/*.dist-info/direct_url.json")
    texts = (origin.read_bytes().replace(b" ", b"") for origin in origins if origin.is_file())
    return any(b'"dir_info"' in text and b'"editable":true' not in text for text in texts)
