"""File operations that are safe on folders which a model's commands have written to."""

import os
import shutil
import stat
from pathlib import Path

import trio


def resolve_inside(root: Path, relative: str | Path) -> Path | None:
    """Where `relative` really leads, links followed; None when that is outside `root`."""
    target = Path(os.path.realpath(root / relative))
    return target if target.is_relative_to(os.path.realpath(root)) else None


async def remove_tree(folder: Path) -> None:
    await trio.to_thread.run_sync(_remove_tree, folder)


def _remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Go's module cache, for one, makes its folders read-only.
        folder.chmod(stat.S_IRWXU)
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


def write_private(path: Path, text: str) -> None:
    """Replace `path` in one step with a file that only its owner can read."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(0o600)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
