"""The sandbox on macOS: `srt`, from the npm package @anthropic-ai/sandbox-runtime.

It starts from the host's own file system and cannot move a folder, so it is told what to deny.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncGenerator, Iterator, Sequence
from pathlib import Path

from ...domain.failures import Trouble
from .gateway import Gateway
from .launch import OR_UNCONFINED, Launch
from .visibility import View, credentials_in, holds, real

HOW_TO_GET_IT = (
    "install srt (`npm install --global @anthropic-ai/sandbox-runtime`) and ripgrep, "
    f"on Linux also bubblewrap and socat, {OR_UNCONFINED}"
)
_PROXY_PORT_ON_LINUX = 3128
"""There srt relays this port of the sandbox's own loopback to ours."""
_SHARED_BY_SRT = ("/tmp/claude", "/private/tmp/claude")


@contextlib.asynccontextmanager
async def launching(
    argv: Sequence[str], view: View, gateway: Gateway, *, open_loopback: bool
) -> AsyncGenerator[Launch]:
    program = shutil.which("srt")
    if program is None:
        raise Trouble(f"there is no sandbox, so the model's commands cannot run: {HOW_TO_GET_IT}")
    # srt leaves placeholder files in the folder where it starts, and its sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="nh-", dir="/tmp", ignore_cleanup_errors=True) as own:
        async with gateway.serving_loopback() as port:
            network = {"httpProxyPort": port, "socksProxyPort": port, "allowLocalBinding": open_loopback}
            settings: dict[str, object] = {
                "network": {"allowedDomains": [], "deniedDomains": [], **network},
                "filesystem": _file_rules(view, package=real(Path(program)).parents[1]),
            }
            Path(own, "settings.json").write_text(json.dumps(settings))
            env = gateway.routed(view.env, _PROXY_PORT_ON_LINUX if sys.platform == "linux" else port)
            enter = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(view.cwd)]
            command = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in env.items()), *enter, *argv]
            # srt itself is unconfined, so it must not find its own programs on a PATH that leads into the tree.
            outside = {"PATH": os.environ.get("PATH", os.defpath), "HOME": own, "TMPDIR": own}
            wrapped = [program, "--settings", f"{own}/settings.json", "--", *command]
            yield Launch(wrapped, env=outside, cwd=Path(own), end_strays=True)


def _file_rules(view: View, package: Path) -> dict[str, object]:
    secrets, shown = view.secrets(), {*view.harmless()}
    # One that is shown along with its folder may be a link, which cannot be mounted over.
    topmost = sorted(place for place in shown if shown.isdisjoint(place.parents))
    toolchains = [place for place in topmost if any(holds(secret, place) for secret in secrets)]
    writable = [mount.host for mount in view.mounts if mount.writable]
    read_only = [m.host for m in view.mounts if not m.writable and any(holds(each, m.host) for each in writable)]
    rules = {
        "denyRead": [*secrets, *(file for place in topmost for file in credentials_in(place))],
        "allowRead": [package, *toolchains, *(part for mount in view.mounts for part in _around(mount.host, writable))],
        "allowWrite": writable,
        "denyWrite": [*read_only, *filter(os.path.exists, _SHARED_BY_SRT)],
    }
    return {"allowGitConfig": True, **{rule: [*map(str, paths)] for rule, paths in rules.items()}}


def _around(folder: Path, writable: Sequence[Path]) -> Iterator[Path]:
    """The folder, in parts if it holds something writable, which srt on Linux would cover with a read-only mount."""
    if any(holds(folder, path) and path != folder for path in writable):
        for entry in folder.iterdir():
            yield from _around(entry, writable)
    else:
        yield folder
