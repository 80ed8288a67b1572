"""The variables that make commands use a checkout's own dependencies and its own code."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from attrs import evolve

from ..files import resolve_inside
from ..sandbox.shell import Shell
from .source_folders import source_folders

VENV_NAMES = (".venv", "venv")
_NOT_TO_BE_SHADOWED = sys.stdlib_module_names - {"test"} | {"sitecustomize", "usercustomize", "pytest", "_pytest"}
_LARGEST_MANIFEST = 1 << 20
_QUIET = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "YARN_ENABLE_TELEMETRY": "0",
    "UV_LINK_MODE": "copy",
    # Its data is most of `target`, which every checkout gets a copy of.
    "CARGO_INCREMENTAL": "0",
}


def with_environment(shell: Shell, projects: Iterable[str], venvs: Iterable[str]) -> Shell:
    """`projects` are the folders, from the top of the tree, whose Python code must be importable.

    The first of `venvs` that exists is activated.
    """
    user_base = shell.inside(shell.home) / ".local"
    path = [shell.sandbox.toolchains.env["PATH"], user_base / "bin"]
    folders = dict.fromkeys((*projects, *_nested_projects(shell.tree)))
    roots = [shell.inside(root) for project in folders for root in _import_roots(shell.tree, project)]
    # Ahead of site-packages, where the user's checkout or a copy of the base may be installed.
    env = {**_QUIET, "PYTHONPATH": os.pathsep.join(map(str, roots))}
    if venv := next(filter(is_venv, (shell.tree / name for name in venvs)), None):
        path.insert(0, shell.inside(venv) / "bin")
        env |= dict.fromkeys(("VIRTUAL_ENV", "NH_VENV"), str(shell.inside(venv)))
    elif not shell.sandbox.enabled:
        # Nothing else keeps a model's `pip install` out of the user's own environment.
        env |= {"PIP_PREFIX": str(user_base), "PIP_IGNORE_INSTALLED": "1"}
    return evolve(shell, env={**env, "PATH": os.pathsep.join(map(str, path))})


def is_venv(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg")


def _nested_projects(tree: Path) -> list[str]:
    """Only where the top folder is not a Python project itself."""
    if _is_project(tree):
        return []
    return sorted(folder.name for folder in tree.glob("*") if _is_project(folder))


def _is_project(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in ("pyproject.toml", "setup.py"))


def _import_roots(tree: Path, project: str) -> Iterator[Path]:
    declared = source_folders(partial(_manifest, tree, project))
    for root in (tree / project / folder for folder in dict.fromkeys((*declared, "src", "."))):
        if resolve_inside(tree, root) and os.access(root, os.R_OK | os.X_OK) and root.is_dir():
            modules = {entry.stem for entry in root.iterdir() if entry.suffix == ".py" or _is_package(entry)}
            # A `types.py` there would take the place of Python's own.
            if "__init__" not in modules and not modules & _NOT_TO_BE_SHADOWED:
                yield root


def _manifest(tree: Path, project: str, name: str) -> str:
    file = resolve_inside(tree, Path(project, name))
    if file and os.access(file, os.R_OK) and file.is_file() and file.stat().st_size <= _LARGEST_MANIFEST:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _is_package(folder: Path) -> bool:
    return os.path.lexists(folder / "__init__.py")
