"""The pre-commit framework and its hooks' environments, fetched once for the base's config and read-only after that."""

import os
from functools import partial
from pathlib import Path

from attrs import evolve

from ...domain.failures import Trouble
from ..checkouts import Checkouts
from ..redaction import without_url_credentials
from ..sandbox.network import ANY_HOST, Network
from ..sandbox.shell import Shell
from ..setup.plan import digest, toolchain_identity
from ..setup.store import Setup, Store, note_use

_FETCH = """
set -e
if ! command -v pre-commit >/dev/null; then
    python3 -m venv "$TOOLS/program"
    "$TOOLS/program/bin/pip" install --quiet --disable-pip-version-check pre-commit
    mkdir "$TOOLS/bin"
    ln -s ../program/bin/pre-commit "$TOOLS/bin"
fi
pre-commit install-hooks --config "$CONFIG"
"""
_TIMEOUT_S = 30 * 60
_OUTPUT_QUOTED = 3000


async def fetch_framework(checkouts: Checkouts, config: str) -> Path:
    """The folder to give to `with_framework`."""
    key = digest(checkouts.history.read(checkouts.base, config), toolchain_identity(checkouts.sandbox))
    setup = await Store(checkouts.cache / "hooks").find_or_make(key, partial(_fetch, checkouts, config))
    note_use(setup)
    return Path(setup.folder, "tools")


def with_framework(shell: Shell, tools: Path) -> Shell:
    """The environments name their own paths, so they are shown where they were made."""
    path = os.pathsep.join((str(tools / "bin"), shell.env.get("PATH") or shell.sandbox.toolchains.env["PATH"]))
    env = {**shell.env, "PATH": path, "PRE_COMMIT_HOME": str(tools / "environments")}
    return evolve(shell, reads=(*shell.reads, tools), env=env)


async def _fetch(checkouts: Checkouts, config: str, folder: Path) -> Setup:
    shell, tools = await checkouts.check_out(checkouts.base, folder), folder / "tools"
    tools.mkdir()
    shell = evolve(with_framework(shell, tools), reads=shell.reads, writes=(tools,), network=Network((ANY_HOST,)))
    finished = await shell.run(_FETCH, env={"TOOLS": str(tools), "CONFIG": config}, timeout_s=_TIMEOUT_S)
    if not finished.ok:
        output = without_url_credentials(finished.stdout.text.strip()[-_OUTPUT_QUOTED:])
        raise Trouble(
            f"the hooks in {config} could not be fetched; repair that, or set git.run_hooks: false. It said:\n{output}"
        )
    return Setup(folder=str(folder), commit=checkouts.base)
