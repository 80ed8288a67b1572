"""A real two-commit repository and a real sandbox, as a gate receives them."""

import os
import sys
from pathlib import Path

from nh.adapters.checkouts import Checkouts
from nh.adapters.config.repo import REPO_CONFIG, read_repo_config
from nh.adapters.config.settings import Settings
from nh.adapters.git.history import History
from nh.adapters.git.program import Git
from nh.adapters.redaction import Redactor
from nh.adapters.sandbox.shell import Sandbox
from nh.adapters.sandbox.toolchains import find_toolchains
from nh.domain.tickets import Kind, Ticket
from nh.gates.change import Change, Tools
from support.repos import commit, git, make_repo

# The sample repositories' tests run with this environment's own Python and pytest.
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


async def make_change(tmp_path, before, after, **fields):
    repo = make_repo(tmp_path / "repo", before)
    base = git(repo, "rev-parse", "HEAD")
    git(repo, "switch", "--quiet", "-c", "change")
    head = commit(repo, after)
    history = History(Git(repo))
    defaults = {
        "ticket": Ticket(title="Fix the bug", repo_path=str(repo)),
        "kind": Kind.BUGFIX,
        "criteria": ("Fix the bug",),
        "config": read_repo_config(history.read(base, REPO_CONFIG)),
    }
    files = await history.changed_files(base, head)
    return Change(history=history, base=base, head=head, files=files, **defaults | fields)


def make_sandbox(*hidden, enabled=True):
    toolchains = find_toolchains({**os.environ, "PATH": PATH})
    return Sandbox(enabled=enabled, toolchains=toolchains, hidden=(Path.home(), *hidden))


async def make_tools(tmp_path, change, **fields):
    checkouts = Checkouts(
        history=change.history,
        checkout=change.history.git.folder,
        sandbox=make_sandbox(change.history.git.folder),
        base=change.base,
        config=change.config,
        scratch=tmp_path / "scratch",
        cache=tmp_path / "cache",
    )
    await checkouts.prepare()
    return Tools(**{"settings": Settings(), "redact": Redactor(), "checkouts": checkouts} | fields)
