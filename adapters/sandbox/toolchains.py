"""The caller's compilers and interpreters, shown read-only to sandboxed commands."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from .variables import FOLDER_VARIABLES, toolchain_variables


@frozen
class Toolchains:
    env: Mapping[str, str]
    folders: tuple[Path, ...]


def find_toolchains(caller: Mapping[str, str]) -> Toolchains:
    env = toolchain_variables(caller)
    on_path = [Path(entry) for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry.startswith("/")]
    env["PATH"] = os.pathsep.join(map(str, on_path))
    folders = [folder for entry in on_path for folder in _installation(entry)]
    folders += [Path(env[name]) for name in FOLDER_VARIABLES if name in env]
    return Toolchains(env, tuple(folder for folder in dict.fromkeys(folders) if folder.is_dir()))


def _installation(programs: Path) -> Iterator[Path]:
    """The folders that the programs in one PATH entry need."""
    yield programs
    prefix = programs.parent
    if (prefix / "pyvenv.cfg").is_file():
        yield prefix
        yield (programs / "python").resolve().parent.parent
    elif programs.name == "shims":
        yield prefix
    else:
        yield prefix / "lib"
