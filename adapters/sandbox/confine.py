"""The sandbox that the settings ask for."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..config.settings import SandboxMode, Settings
from ..home import Home
from .shell import Sandbox
from .toolchains import find_toolchains


def sandbox_for(settings: Settings, home: Home, checkout: Path, toolchain: Mapping[str, str]) -> Sandbox:
    """`toolchain` is the environment of whoever filed the ticket; without one, ours is used."""
    return Sandbox(
        enabled=settings.sandbox.mode is SandboxMode.REQUIRED,
        toolchains=find_toolchains(toolchain or os.environ),
        hidden=(Path.home(), home.root, checkout),
        allow_hosts=settings.sandbox.allow_hosts,
    )
