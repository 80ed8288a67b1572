"""The sandbox on Linux. Its file system starts empty, so whatever is not named here is out of reach."""

import contextlib
import os
import shutil
import sys
import sysconfig
from collections.abc import AsyncGenerator, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from ...domain.failures import Trouble
from .gateway import Gateway
from .launch import OR_UNCONFINED, Launch
from .visibility import View, credentials_in, holds, real

HOW_TO_GET_IT = (
    f"install bubblewrap (`apt-get install bubblewrap`) and allow unprivileged user namespaces, {OR_UNCONFINED}"
)
PROXY_PORT = 61128
"""On the sandbox's own loopback. It is above the range that the kernel hands out, so no test will be given it."""

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/snap", "/sys/fs/cgroup")
_OUR_PYTHON = Path(sys.executable).resolve()
_DOORWAY = (str(_OUR_PYTHON), "-I", "-S", "-c", Path(__file__).with_name("doorway.py").read_text(encoding="utf-8"))
_DOORWAY_NEEDS = (_OUR_PYTHON, Path(sysconfig.get_path("stdlib")).parent)

Layer = tuple[Path, tuple[str, ...]]
"""A place inside the sandbox, and the arguments that fill it."""


@contextlib.asynccontextmanager
async def launching(argv: Sequence[str], view: View, gateway: Gateway) -> AsyncGenerator[Launch]:
    # Bubblewrap gets no environment of its own, which would be readable in /proc/1/environ.
    view = evolve(view, shown=(*view.shown, *_DOORWAY_NEEDS), env=gateway.routed(view.env, PROXY_PORT))
    confinement = _arguments(view)
    ports = ",".join(map(str, gateway.ports_inside(PROXY_PORT)))
    if not ports:
        yield Launch([*confinement, *argv])
        return
    async with gateway.serving_doorway(PROXY_PORT) as channel:
        yield Launch([*confinement, *_DOORWAY, str(channel), ports, *argv], pass_fds=(channel,))


def _arguments(view: View) -> list[str]:
    program = shutil.which("bwrap")
    if program is None:
        raise Trouble(f"there is no sandbox, so the model's commands cannot run: {HOW_TO_GET_IT}")
    argv = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"]
    layers = [*_read_only_layers(view)]
    layers += [(mount.inside, ("--bind" if mount.writable else "--ro-bind", str(mount.host))) for mount in view.mounts]
    # A mount covers whatever was mounted below it earlier, so parents go first.
    for inside, how in sorted(layers, key=lambda layer: len(layer[0].parts)):
        argv += [*how, str(inside)]
    argv += ["--remount-ro", "/", "--clearenv"]
    for name, value in view.env.items():
        argv += ["--setenv", name, value]
    return [*argv, "--chdir", str(view.cwd), "--"]


def _read_only_layers(view: View) -> Iterator[Layer]:
    secrets = view.secrets()
    visible = list(filter(os.path.exists, map(Path, _SYSTEM)))
    for folder in visible:
        target = real(folder)
        yield folder, ("--ro-bind", str(target))
        inner = (path for path in secrets if holds(target, path) and path != target)
        yield from (_mask(folder / path.relative_to(target)) for path in inner)
    for place in sorted(view.harmless(), key=lambda path: len(path.parts)):
        if not any(_shows(folder, place, secrets) for folder in visible):
            visible.append(place)
            yield place, ("--ro-bind-try", str(real(place)))
            yield from map(_mask, credentials_in(place))


def _shows(folder: Path, place: Path, masked: Sequence[Path]) -> bool:
    return holds(folder, place) and not any(holds(folder, path) and holds(path, place) for path in masked)


def _mask(path: Path) -> Layer:
    return path, ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)
