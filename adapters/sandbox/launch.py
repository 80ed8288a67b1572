"""A command as one kind of sandbox wraps it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import field, frozen

OR_UNCONFINED = "or set `sandbox.mode: off` to run the model's commands unconfined"


@frozen
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str] = field(factory=dict[str, str], kw_only=True)
    cwd: Path | None = field(default=None, kw_only=True)
    pass_fds: Sequence[int] = field(default=(), kw_only=True)
    end_strays: bool = field(default=False, kw_only=True)
    """For a sandbox that has no process tree of its own to end."""
