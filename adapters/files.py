"""File operations that are safe on folders which a model's commands have written to."""

import os
import sys
import tempfile
from pathlib import Path

from ..domain.failures import Trouble
from .process import run_process

_TIMEOUT_S = 3600
_CLONING_IF_POSSIBLE = "-c" if sys.platform == "darwin" else "--reflink=auto"


def resolve_inside(root: Path, relative: str | Path) -> Path | None:
    """Where `relative` really leads, links followed; None when that is outside `root`."""
    target = Path(os.path.realpath(root / relative))
    return target if target.is_relative_to(os.path.realpath(root)) else None


async def remove_tree(folder: Path) -> None:
    # Go's module cache, for one, makes its folders read-only.
    script = 'rm -rf -- "$1" 2>/dev/null || { chmod -R -- u+rwX "$1"; rm -rf -- "$1"; }'
    if os.path.lexists(folder):
        await _run(f"remove {folder}", "/bin/sh", "-c", script, "sh", folder)


async def copy_tree(source: Path, target: Path) -> None:
    """Links are copied as links, and no file is shared with `source` in a way that lets a write reach it."""
    # Without the dot, a folder would be copied into a target that exists, rather than over it.
    contents = f"{source}/." if source.is_dir() and not source.is_symlink() else source
    await _run(f"copy {source}", "cp", "-a", _CLONING_IF_POSSIBLE, "--", contents, target)


async def _run(purpose: str, *argv: str | Path) -> None:
    """A program does the work, since a thread could not be cancelled halfway through a large folder."""
    finished = await run_process(argv, env={"PATH": os.environ.get("PATH", os.defpath)}, timeout_s=_TIMEOUT_S)
    if not finished.ok:
        reason = finished.stderr.text.strip().partition("\n")[0]
        raise Trouble(f"cannot {purpose} ({reason}); check the disk's free space and the folder's permissions")


def write_private(path: Path, text: str) -> None:
    """Replace `path` in one step with a file that only its owner can read."""
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    Path(draft).replace(path)
