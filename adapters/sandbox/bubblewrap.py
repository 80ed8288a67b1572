"""The bubblewrap command line. The file system starts empty, so whatever is not named here is out of reach."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...domain.failures import Trouble

HOW_TO_GET_ONE = (
    "install bubblewrap (`apt-get install bubblewrap`) and allow unprivileged user namespaces, "
    "or set `sandbox.mode: off` to run the model's commands unconfined"
)
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/snap", "/sys/fs/cgroup")
# Only root could read these, but containers often run us as root.
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
_TOOLCHAIN_SECRETS = ("pip.conf", ".condarc", ".npmrc", "etc/npmrc", ".netrc", ".env", "credentials.toml")

Layer = tuple[Path, tuple[str, ...]]
"""A place inside the sandbox, and the arguments that fill it."""


def bubblewrap(
    *, shown: Sequence[Path], hidden: Sequence[Path], mounts: Sequence[tuple[Path, Path, bool]], env: Mapping[str, str]
) -> list[str]:
    """Arguments up to `--chdir`. A mount is (on the host, inside, writable); `shown` folders keep their paths."""
    program = shutil.which("bwrap")
    if program is None:
        raise Trouble(f"there is no sandbox, so the model's commands cannot run: {HOW_TO_GET_ONE}")
    argv = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"]
    layers = [*_read_only_layers(shown, hidden)]
    layers += [(inside, ("--bind" if writable else "--ro-bind", str(host))) for host, inside, writable in mounts]
    # A mount covers whatever was mounted below it earlier, so parents go first.
    for inside, how in sorted(layers, key=lambda layer: len(layer[0].parts)):
        argv += [*how, str(inside)]
    argv += ["--remount-ro", "/", "--clearenv"]
    for name, value in env.items():
        argv += ["--setenv", name, value]
    return argv


def _read_only_layers(shown: Sequence[Path], hidden: Sequence[Path]) -> Iterator[Layer]:
    secrets = [*map(_real, filter(os.path.exists, (*hidden, *map(Path, _SYSTEM_SECRETS))))]
    visible = list(filter(os.path.exists, map(Path, _SYSTEM)))
    for folder in visible:
        real = _real(folder)
        yield folder, ("--ro-bind", str(real))
        yield from (_mask(folder / path.relative_to(real)) for path in secrets if _holds(real, path) and path != real)
    for place in sorted(_harmless(shown, secrets), key=lambda path: len(path.parts)):
        if not any(_shows(folder, place, secrets) for folder in visible):
            visible.append(place)
            yield place, ("--ro-bind-try", str(_real(place)))
        yield from (_mask(place / name) for name in _TOOLCHAIN_SECRETS if _is_plain_file(place / name))


def _shows(folder: Path, place: Path, masked: Sequence[Path]) -> bool:
    return _holds(folder, place) and not any(_holds(folder, path) and _holds(path, place) for path in masked)


def _harmless(shown: Sequence[Path], secrets: Sequence[Path]) -> Iterator[Path]:
    """Each place and where it really is, unless that would show a secret folder, or the code in a checkout."""
    checkouts = [path for path in secrets if os.path.lexists(path / ".git") and path != _real(Path.home())]
    places = {place: _real(place) for place in shown}
    environments = [real for real in places.values() if _is_environment(real)]
    for place, real in places.items():
        is_users_code = any(_holds(path, real) for path in checkouts) and not any(_holds(e, real) for e in environments)
        if not is_users_code and not any(_holds(real, path) for path in secrets):
            yield from dict.fromkeys((place, real))


def _is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def _is_plain_file(path: Path) -> bool:
    return os.path.lexists(path) and not path.is_symlink() and path.is_file()


def _mask(path: Path) -> Layer:
    return path, ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _holds(folder: Path, path: Path) -> bool:
    # Asked a thousand times for each command, and `is_relative_to` is many times slower.
    return path.parts[: len(folder.parts)] == folder.parts
