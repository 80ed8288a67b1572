"""The sandbox that the settings ask for."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ..config.credentials import Credentials
from ..config.settings import SandboxMode, SandboxProgram, Settings
from ..home import Home
from ..lock import find_holder
from .registries import Registries
from .shell import Sandbox
from .toolchains import find_toolchains


def sandbox_for(settings: Settings, home: Home, checkout: Path, toolchain: Mapping[str, str]) -> Sandbox:
    """`toolchain` is the environment of whoever filed the ticket; without one, ours is used."""
    chosen = settings.sandbox
    usual = SandboxProgram.SRT if sys.platform == "darwin" else SandboxProgram.BUBBLEWRAP
    # The daemon may be on another port than the settings say, through `--port` or a port of 0.
    holder = find_holder(home) if chosen.allow_ports else None
    ours = (settings.server.port, holder and holder.port)
    return Sandbox(
        enabled=chosen.mode is SandboxMode.REQUIRED,
        program=chosen.program or usual,
        toolchains=find_toolchains(toolchain or os.environ),
        hidden=(Path.home(), home.root, checkout),
        allow_hosts=chosen.allow_hosts,
        allow_ports=tuple(port for port in chosen.allow_ports if port not in ours),
        open_loopback=chosen.open_loopback,
        registries=Registries(chosen.registries, Credentials(home).get),
        certificates=chosen.certificates,
    )
