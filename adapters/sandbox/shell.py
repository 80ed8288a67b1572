"""Runs the repo's or the model's code, confined to one working copy."""

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from attrs import evolve, field, frozen

from ...domain.failures import Trouble
from ..config.settings import SandboxProgram
from ..process import Finished, run_process
from ..redaction import without_url_credentials
from . import bubblewrap, srt
from .gateway import JAVA_VARIABLES, ROUTING_VARIABLES, Gateway
from .launch import Launch
from .network import Network
from .proxy import Proxy
from .registries import Registries
from .toolchains import Toolchains
from .variables import BUNDLE_VARIABLES
from .visibility import Mount, View

if TYPE_CHECKING:
    from .certificates import Trust

# Every working copy appears at one path, so environments and editable installs carry over between them.
# Development containers keep the user's checkout in /workspace, and its objects would be mounted into the tree.
TREE = Path("/nh/workspace" if os.path.lexists("/workspace") else "/workspace")
HOME = Path("/home/nh")
TMP = Path("/tmp")
_USERS = Path("/etc/passwd")

_UNATTENDED = {
    "CI": "true",
    "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    # Python trusts bytecode by size and whole seconds, and a model edits faster than that.
    "PYTHONDONTWRITEBYTECODE": "1",
}


@frozen(kw_only=True)
class Sandbox:
    """How one repository's commands are confined."""

    enabled: bool
    program: SandboxProgram = SandboxProgram.BUBBLEWRAP
    toolchains: Toolchains
    hidden: tuple[Path, ...]
    """The user's home, ours and their checkout, wherever they are."""
    allow_hosts: tuple[str, ...] = ()
    allow_ports: tuple[int, ...] = ()
    open_loopback: bool = False
    registries: Registries = Registries()
    certificates: tuple[str, ...] = ()

    @property
    def has_fixed_paths(self) -> bool:
        """Whether every working copy appears at `TREE`."""
        return self.enabled and self.program is SandboxProgram.BUBBLEWRAP

    @property
    def keeps_runs_apart(self) -> bool:
        """Whether two commands at once share no port, no temporary file and no test database."""
        return self.has_fixed_paths and not self.allow_ports

    def trust(self) -> "Trust":
        """Slow the first time, so call it in a thread."""
        from .certificates import make_trust

        hosts = sorted({host for host, _ in self.registries.places("https")})
        callers = filter(None, map(self.toolchains.env.get, BUNDLE_VARIABLES))
        return make_trust(tuple(hosts), self.certificates, tuple(callers))


@frozen(kw_only=True)
class Shell:
    """A sandbox around one working copy. `folder` holds its `tree`, `home` and `tmp`."""

    sandbox: Sandbox
    folder: Path
    writable: bool = True
    """Whether commands may change the tree. They can always write to `home` and `tmp`."""
    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    """Further host paths, shown at their own place."""
    env: Mapping[str, str] = field(factory=dict[str, str])
    """What set-up adds to every command's environment."""
    network: Network = field(factory=Network)
    """Widened by the sandbox's `allow_hosts`."""
    online: bool = True
    """If not, sandboxed commands have no proxy, and no variables that name one."""

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def tmp(self) -> Path:
        return self.folder / "tmp"

    def inside(self, path: Path) -> Path:
        """A path under `tree`, `home` or `tmp`, as commands see it."""
        if self.sandbox.has_fixed_paths:
            for host, seen in ((self.tree, TREE), (self.home, HOME), (self.tmp, TMP)):
                if path.is_relative_to(host):
                    return seen / path.relative_to(host)
        return path

    async def run(
        self,
        command: str | Sequence[str],
        *,
        timeout_s: float,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        keep_bytes: int = 1 << 20,
        merge_stderr: bool = True,
    ) -> Finished:
        """Run a bash script or an argument list. No process that it starts outlives the call."""
        for folder in (self.home, self.tmp):
            folder.mkdir(parents=True, exist_ok=True)
        # Through bash either way, so that a missing program is exit code 127 with the sandbox on or off.
        script = [command] if isinstance(command, str) else ['exec "$@"', "bash", *command]
        sandbox = self.sandbox
        needs_trust = self.online and (sandbox.certificates or sandbox.registries.listed)
        trust = await trio.to_thread.run_sync(sandbox.trust, abandon_on_cancel=True) if needs_trust else None
        view, gateway = self._view(cwd, env or {}, trust), self._gateway(trust)
        async with self._launching(["/usr/bin/env", "bash", "-c", *script], view, gateway) as launch:
            finished = await run_process(
                launch.argv,
                env=launch.env,
                cwd=launch.cwd,
                pass_fds=launch.pass_fds,
                end_strays=launch.end_strays,
                timeout_s=timeout_s,
                stdin=stdin,
                keep_bytes=keep_bytes,
                merge_stderr=merge_stderr,
            )
        for notice in gateway.notices:
            (finished.stdout if merge_stderr else finished.stderr).add(f"\nnh: {notice}\n".encode())
        return finished

    async def prove(self) -> None:
        """Raise `Trouble` unless a command really starts here."""
        sandbox = self.sandbox
        uses_srt = sandbox.enabled and sandbox.program is SandboxProgram.SRT
        if uses_srt and sandbox.allow_ports and not sandbox.open_loopback:
            raise Trouble("srt cannot open single ports; drop sandbox.allow_ports, or see sandbox.open_loopback")
        trial = await self.run("true", timeout_s=30)
        if not trial.ok:
            advice = srt.HOW_TO_GET_IT if uses_srt else bubblewrap.HOW_TO_GET_IT
            raise Trouble(f"the sandbox does not start ({trial.stdout.text.strip()}): {advice}")

    def _launching(
        self, argv: Sequence[str], view: View, gateway: Gateway
    ) -> contextlib.AbstractAsyncContextManager[Launch]:
        if not self.sandbox.enabled:
            ours = {name: without_url_credentials(os.environ[name]) for name in ROUTING_VARIABLES if name in os.environ}
            return contextlib.nullcontext(Launch(argv, env={**ours, **view.env}, cwd=view.cwd, end_strays=True))
        if self.sandbox.program is SandboxProgram.SRT:
            return srt.launching(argv, view, gateway, open_loopback=self.sandbox.open_loopback)
        return bubblewrap.launching(argv, view, gateway)

    def _gateway(self, trust: "Trust | None") -> Gateway:
        network = evolve(self.network, allowed=(*self.network.allowed, *self.sandbox.allow_hosts))
        return Gateway(
            Proxy(network, self.sandbox.registries, trust) if self.online else None, self.sandbox.allow_ports
        )

    def _view(self, cwd: str, env: Mapping[str, str], trust: "Trust | None") -> View:
        home, certificates = self.inside(self.home), self.folder / "certificates"
        bundles, java_trust = trust.install(certificates) if trust else ({}, "")
        # Java takes neither its home nor its certificates from the usual variables.
        java = dict.fromkeys(JAVA_VARIABLES, f"-Duser.home={home} {java_trust}".strip())
        places = {"HOME": str(home), "TMPDIR": str(self.inside(self.tmp)), "GRADLE_USER_HOME": str(home / ".gradle")}
        ours = {**self.sandbox.registries.stand_ins, **_UNATTENDED, **self.sandbox.toolchains.env, **places, **java}
        access = [(self.tree, self.writable), (self.home, True), (self.tmp, True)]
        mounts = [Mount(path, self.inside(path), writable) for path, writable in access]
        mounts += [Mount(path, path, False) for path in (*self.reads, *([certificates] if trust else []))]
        mounts += [Mount(path, path, True) for path in self.writes]
        if self.sandbox.has_fixed_paths:
            mounts.append(Mount(self._users_file(), _USERS, False))
        return View(
            shown=self.sandbox.toolchains.folders,
            hidden=self.sandbox.hidden,
            mounts=mounts,
            cwd=self.inside(self.tree) / cwd,
            env={**ours, **bundles, **self.env, **env},
        )

    def _users_file(self) -> Path:
        """Java, for one, looks the home folder up here instead of reading HOME."""
        file = self.folder / "passwd"
        if not file.exists():
            file.write_bytes(f"nh:x:{os.getuid()}:{os.getgid()}::{HOME}:/bin/bash\n".encode() + _USERS.read_bytes())
        return file
