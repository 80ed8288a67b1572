"""One test command, run on clean checkouts. A run that can be trusted is remembered, and never made twice at once."""

import contextlib
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec
import trio
from attrs import field, frozen

from ...domain.failures import Cause, Trouble
from ..checkouts import Checkouts
from ..files import resolve_inside, write_private
from ..sandbox.shell import Shell
from ..setup.installer import InstallFailed
from ..setup.plan import digest, toolchain_identity
from .commands import Command
from .results import Run
from .run import run_tests
from .runner import Selection

_REMEMBERED_S = 24 * 3600
"""Tests also depend on the date and on installed packages, which no key can hold."""

_making: WeakValueDictionary[Path, trio.Lock] = WeakValueDictionary()


@frozen
class Version:
    """A commit, perhaps with some of its files changed."""

    commit: str
    donor: str = field(default="", kw_only=True)
    taken: tuple[str, ...] = field(default=(), kw_only=True)
    """Paths that are as `donor` has them: gone, if it lacks them."""
    rewritten: Mapping[str, bytes] = field(factory=dict[str, bytes], kw_only=True)


@frozen
class Suite:
    checkouts: Checkouts
    command: Command

    @property
    def timeout_s(self) -> float:
        return self.checkouts.config.test_timeout.total_seconds()

    async def on(self, version: Version, only: Selection | None = None, *, anew: bool = False) -> Run:
        """If the caller that is making this run is cancelled, the next in line makes it."""
        name = self._record(version, only)
        shared, own = self.checkouts.cache / name, self.checkouts.scratch / name
        is_base = version == Version(self.checkouts.base)
        async with _making.setdefault(shared, trio.Lock()):
            run = None if anew else await trio.to_thread.run_sync(_recall, shared)
            # A failure may be the machine's, and mended since. Only the base's are checked before they are relied on.
            if not is_base and not anew and not (run and run.green):
                run = await trio.to_thread.run_sync(_recall, own)
            if run is None:
                run = await self.afresh(version, only)
                if not run.broken:
                    await trio.to_thread.run_sync(_remember, shared if is_base or run.green else own, run)
            return run

    async def afresh(self, version: Version, only: Selection | None = None, timeout_s: float | None = None) -> Run:
        alter = partial(_alter, version) if version.taken or version.rewritten else None
        try:
            async with self.checkouts.clean(version.commit, alter=alter) as shell:
                return await run_tests(shell, self.command, timeout_s=timeout_s or self.timeout_s, only=only)
        except InstallFailed as failure:
            if alter is None:
                raise
            # A mixture of two commits that does not build is a result, like one that does not compile.
            return Run(exit_code=1, output=str(failure), seconds=0, expected_report=True)

    def forget(self, version: Version) -> None:
        (self.checkouts.cache / self._record(version)).unlink(missing_ok=True)

    def key(self, version: Version, only: Selection | None = None) -> str:
        sandbox, config = self.checkouts.sandbox, self.checkouts.config
        machine = toolchain_identity(sandbox), sandbox.toolchains.env["PATH"], sandbox.allow_hosts
        return digest(version, only, self.command, config, machine, self.checkouts.copies.stamp)

    def _record(self, version: Version, only: Selection | None = None) -> str:
        return f"test-runs/{self.key(version, only)}.json"


async def _alter(version: Version, shell: Shell) -> None:
    if version.taken:
        restore = ["git", "--literal-pathspecs", "restore", f"--source={version.donor}", "--staged", "--worktree"]
        restored = await shell.run([*restore, "--", *version.taken], timeout_s=300)
        if not restored.ok:
            raise Trouble(f"cannot combine the files of two commits: {restored.stdout.text.strip()}", Cause.UNKNOWN)
    for name, content in version.rewritten.items():
        if path := resolve_inside(shell.tree, name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _recall(path: Path) -> Run | None:
    try:
        return None if _expired(path) else msgspec.json.decode(path.read_bytes(), type=Run)
    except (OSError, msgspec.DecodeError):
        return None


def _remember(path: Path, run: Run) -> None:
    # A full disk costs only the next caller's time.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_private(path, msgspec.json.encode(run).decode())
        for old in filter(_expired, path.parent.iterdir()):
            old.unlink()


def _expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > _REMEMBERED_S
