"""The git program, run so that it never prompts, never runs a hook and never follows a stray variable."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import field, frozen

from ...domain.failures import Cause, Trouble
from ..process import Finished, run_process
from ..redaction import without_url_credentials

MAX_OUTPUT_BYTES = 256 << 20

Setting = tuple[str, str]

_ALWAYS: tuple[Setting, ...] = (
    ("core.hooksPath", os.devnull),
    ("core.fsmonitor", "false"),
    ("core.quotePath", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
)
NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
# Other GIT_ variables, set when we are called from a hook or an alias, would point git at another repository.
_INHERITED = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_PROXY",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NO",
)


class GitFailed(Trouble):
    def __init__(self, command: str, finished: Finished) -> None:
        said = "it timed out" if finished.timed_out else " ".join(finished.stderr.text.split())
        super().__init__(f"git {command} failed: {without_url_credentials(said)[:2000]}", Cause.UNKNOWN)


def settings_env(settings: Sequence[Setting] = ()) -> dict[str, str]:
    """Settings as variables, since they may hold a token and arguments are public."""
    pairs = (*_ALWAYS, *settings)
    env = {"GIT_CONFIG_COUNT": str(len(pairs)), "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    for index, (key, value) in enumerate(pairs):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env


@frozen
class Git:
    """Git in one folder: a working tree or a bare repository."""

    folder: Path
    as_user: bool = field(default=False, kw_only=True)
    """Use the user's own config and credentials. Only for their checkout and their remote."""
    settings: tuple[Setting, ...] = field(default=(), kw_only=True, repr=False)

    @property
    def env(self) -> dict[str, str]:
        if self.as_user:
            env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_INHERITED)}
        else:
            env = {"PATH": os.environ.get("PATH", os.defpath), **NO_USER_CONFIG}
        return env | settings_env(self.settings)

    async def attempt(
        self, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None, timeout_s: float = 900
    ) -> Finished:
        return await run_process(
            ["git", "-C", self.folder, *arguments],
            env={**self.env, **(env or {})},
            stdin=stdin,
            timeout_s=timeout_s,
            keep_bytes=MAX_OUTPUT_BYTES,
        )

    async def run(self, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        finished = await self.attempt(*arguments, stdin=stdin, env=env)
        if not finished.ok:
            raise GitFailed(str(arguments[0]), finished)
        if finished.stdout.dropped:
            raise Trouble(f"git {arguments[0]} printed more than the limit of 256 MiB", Cause.UNKNOWN)
        return finished.stdout.data

    async def line(self, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(await self.run(*arguments, stdin=stdin, env=env)).strip()

    async def answer(self, *arguments: str | Path) -> str | None:
        """The output of a question to which git may say no."""
        finished = await self.attempt(*arguments)
        return os.fsdecode(finished.stdout.data).strip() if finished.ok else None

    async def fields(self, *arguments: str | Path) -> list[str]:
        """The NUL-separated output of a command given `-z`."""
        return os.fsdecode(await self.run(*arguments)).split("\0")[:-1]
