"""Runs the repo's or the model's code, confined to one working copy."""

import os
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve, field, frozen

from ...domain.failures import Trouble
from ..process import Finished, run_process
from ..redaction import without_url_credentials
from . import proxy
from .bubblewrap import HOW_TO_GET_ONE, bubblewrap
from .network import Network
from .toolchains import Toolchains

# Every working copy appears at one path, so environments and editable installs carry over between them.
# Development containers keep the user's checkout in /workspace, and its objects would be mounted into the tree.
TREE = Path("/nh/workspace" if os.path.lexists("/workspace") else "/workspace")
HOME = Path("/home/nh")
TMP = Path("/tmp")
_USERS = Path("/etc/passwd")

_UNATTENDED = {
    "CI": "true",
    "LANG": "C.UTF-8",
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
_OUR_PYTHON = Path(sys.executable).resolve()
_DOORWAY = (str(_OUR_PYTHON), "-I", "-S", "-c", Path(__file__).with_name("doorway.py").read_text(encoding="utf-8"))
_DOORWAY_NEEDS = (_OUR_PYTHON, Path(sysconfig.get_path("stdlib")).parent)


@frozen(kw_only=True)
class Sandbox:
    """How one repository's commands are confined."""

    enabled: bool
    toolchains: Toolchains
    hidden: tuple[Path, ...]
    """The user's home, ours and their checkout, wherever they are."""
    allow_hosts: tuple[str, ...] = ()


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
        if self.sandbox.enabled:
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
        argv = ["/usr/bin/env", "bash", "-c", *script]
        full_env = {**self._environment(), **(env or {})}
        run = partial(run_process, timeout_s=timeout_s, stdin=stdin, keep_bytes=keep_bytes, merge_stderr=merge_stderr)
        if not self.sandbox.enabled:
            return await run(argv, env=full_env, cwd=self.tree / cwd, end_strays=True)
        confinement = [*self._confinement(full_env), "--chdir", str(TREE / cwd), "--"]
        # Bubblewrap gets no environment of its own, which would be readable in /proc/1/environ.
        if not self.online:
            return await run([*confinement, *argv], env={})
        way_out = proxy.Proxy(evolve(self.network, allowed=(*self.network.allowed, *self.sandbox.allow_hosts)))
        async with way_out.serving() as channel:
            argv = [*confinement, *_DOORWAY, str(channel), str(proxy.PORT), *argv]
            finished = await run(argv, env={}, pass_fds=[channel])
        for refusal in sorted(way_out.refusals):
            (finished.stdout if merge_stderr else finished.stderr).add(f"\nnh: {refusal}\n".encode())
        return finished

    async def prove(self) -> None:
        """Raise `Trouble` unless a command really starts here."""
        trial = await self.run("true", timeout_s=30)
        if not trial.ok:
            raise Trouble(f"the sandbox does not start ({trial.stdout.text.strip()}): {HOW_TO_GET_ONE}")

    def _environment(self) -> dict[str, str]:
        home = self.inside(self.home)
        if self.sandbox.enabled:
            routes, java_routes = (proxy.VARIABLES, proxy.JAVA_OPTIONS) if self.online else ({}, ())
        else:
            routes = {name: without_url_credentials(os.environ[name]) for name in proxy.VARIABLES if name in os.environ}
            java_routes = ()
        # Java takes neither its home nor its proxy from the usual variables.
        java = dict.fromkeys(("MAVEN_OPTS", "GRADLE_OPTS"), " ".join((f"-Duser.home={home}", *java_routes)))
        places = {"HOME": str(home), "TMPDIR": str(self.inside(self.tmp)), "GRADLE_USER_HOME": str(home / ".gradle")}
        return {**_UNATTENDED, **self.sandbox.toolchains.env, **places, **routes, **java, **self.env}

    def _confinement(self, env: Mapping[str, str]) -> list[str]:
        mounts = [(self.tree, TREE, self.writable), (self.home, HOME, True), (self.tmp, TMP, True)]
        mounts += [(self._users_file(), _USERS, False), *((path, path, False) for path in self.reads)]
        mounts += [(path, path, True) for path in self.writes]
        shown = (*self.sandbox.toolchains.folders, *_DOORWAY_NEEDS)
        return bubblewrap(shown=shown, hidden=self.sandbox.hidden, mounts=mounts, env=env)

    def _users_file(self) -> Path:
        """Java, for one, looks the home folder up here instead of reading HOME."""
        file = self.folder / "passwd"
        if not file.exists():
            file.write_bytes(f"nh:x:{os.getuid()}:{os.getgid()}::{HOME}:/bin/bash\n".encode() + _USERS.read_bytes())
        return file
