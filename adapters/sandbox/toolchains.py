"""The caller's compilers and interpreters, shown read-only to sandboxed commands."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from .variables import PLACE_VARIABLES, toolchain_variables

# The system's packages link only to each other, and there are thousands of them.
_SYSTEM_PROGRAMS = tuple(map(Path, ("/bin", "/sbin", "/usr/bin", "/usr/sbin")))
_OWNS_ITS_FOLDER = ("pyvenv.cfg", "conda-meta", "lib/jvm.cfg", "pkg/tool", "bin/m2.conf", "init.d/readme.txt")
"""What marks a folder as holding one toolchain and nothing else: a venv, conda, a JDK, Go, Maven, Gradle."""
_MAX_LINKS = 8


@frozen
class Toolchains:
    env: Mapping[str, str]
    folders: tuple[Path, ...]
    """And single files, such as a certificate bundle."""


def find_toolchains(caller: Mapping[str, str]) -> Toolchains:
    home = Path(caller.get("HOME") or Path.home())
    env = toolchain_variables(caller)
    on_path = [Path(entry) for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry.startswith("/")]
    # Commands get another home, so what is found through this one has to be spelled out.
    on_path += sorted(home.glob(".local/share/uv/python/*/bin"), reverse=True)
    if os.path.lexists(home / ".rustup"):
        env.setdefault("RUSTUP_HOME", str(home / ".rustup"))
    if home / ".local/bin" in on_path:
        env["PYTHONUSERBASE"] = str(home / ".local")
    on_path = list(dict.fromkeys(on_path))
    env["PATH"] = os.pathsep.join(map(str, on_path))
    places = [Path(env[name]) for name in PLACE_VARIABLES if env.get(name, "").startswith("/")]
    for programs in on_path:
        with contextlib.suppress(OSError):
            if programs not in _SYSTEM_PROGRAMS:
                places.extend(_installation(programs))
                places.extend(_linked_from(programs))
    return Toolchains(env, tuple(filter(os.path.exists, dict.fromkeys(places))))


def _installation(programs: Path) -> Iterator[Path]:
    """What the programs in one folder need. Never all of a shared prefix: `~/.cargo` and `~/.local` hold tokens."""
    yield programs
    prefix = programs.parent
    if programs.name == "shims" or any((prefix / mark).exists() for mark in _OWNS_ITS_FOLDER):
        yield prefix
    elif programs.name == "bin":
        yield from (prefix / name for name in ("lib", "lib64", "libexec", "include"))
    if (settings := prefix / "pyvenv.cfg").is_file():
        for folder in re.findall(r"^home *= *(/.*\S)", settings.read_text(errors="replace"), re.MULTILINE):
            if Path(folder) != programs and not (Path(folder).parent / "pyvenv.cfg").exists():
                yield from _installation(Path(folder))


def _linked_from(programs: Path) -> Iterator[Path]:
    """What the links among `programs` lead to, as with pipx and `uv tool`."""
    with os.scandir(programs) as entries:
        links = {Path(entry.path) for entry in entries if entry.is_symlink()}
    for _ in range(_MAX_LINKS):
        targets = {Path(os.path.normpath(link.parent / link.readlink())) for link in links}
        yield from sorted(target for target in targets if target.is_file())
        for folder in sorted({target.parent for target in targets} - {programs, *_SYSTEM_PROGRAMS}):
            if folder.name == "bin":
                yield from _installation(folder)
        links = {target for target in targets if target.is_symlink()}
