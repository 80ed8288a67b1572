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


def bubblewrap(
    *, shown: Sequence[Path], hidden: Sequence[Path], mounts: Sequence[tuple[Path, Path, bool]], env: Mapping[str, str]
) -> list[str]:
    """Arguments up to `--chdir`. A mount is (on the host, inside, writable); `shown` folders keep their paths."""
    program = shutil.which("bwrap")
    if program is None:
        raise Trouble(f"there is no sandbox, so the model's commands cannot run: {HOW_TO_GET_ONE}")
    argv = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"]
    layers = [*_read_only_layers(shown, hidden)]
    layers += [(inside, ["--bind" if writable else "--ro-bind", str(host)]) for host, inside, writable in mounts]
    # A mount covers whatever was mounted below it earlier, so parents go first.
    for inside, how in sorted(layers, key=lambda layer: len(layer[0].parts)):
        argv += [*how, str(inside)]
    argv += ["--remount-ro", "/", "--clearenv"]
    for name, value in env.items():
        argv += ["--setenv", name, value]
    return argv


def _read_only_layers(shown: Sequence[Path], hidden: Sequence[Path]) -> Iterator[tuple[Path, list[str]]]:
    system = [path for path in map(Path, _SYSTEM) if path.exists()]
    secret = [path.resolve() for path in (*hidden, *map(Path, _SYSTEM_SECRETS)) if path.exists()]
    visible: list[Path] = []
    for folder in (*system, *sorted(shown, key=lambda path: len(path.parts))):
        real = folder.resolve()
        covered = [path for path in secret if path.is_relative_to(real)]
        already_visible = any(map(folder.is_relative_to, visible)) and not any(map(real.is_relative_to, secret))
        if already_visible or (covered and folder not in system):
            continue
        visible.append(folder)
        yield folder, ["--ro-bind-try", str(real)]
        for path in covered:
            if path != real:
                yield folder / path.relative_to(real), ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
