"""Checkouts of a real repository, and a sandbox around an empty folder."""

from attrs import evolve

from nh.adapters.checkouts import Checkouts
from nh.adapters.config.repo import REPO_CONFIG, read_repo_config
from nh.adapters.git.history import History
from nh.adapters.git.program import Git
from nh.adapters.sandbox.shell import Shell
from support.changes import make_sandbox
from support.repos import git


def checkouts_of(repo, *, task="task", **sandbox):
    """With the repo's present commit as the base. Every task on one repo shares a cache."""
    history, base = History(Git(repo)), git(repo, "rev-parse", "HEAD")
    return Checkouts(
        history=history,
        checkout=repo,
        sandbox=evolve(make_sandbox(repo), **sandbox),
        base=base,
        config=read_repo_config(history.read(base, REPO_CONFIG)),
        scratch=repo.parent / task,
        cache=repo.parent / "cache",
    )


def make_shell(tmp_path, *hidden, **sandbox):
    (tmp_path / "work/tree").mkdir(parents=True)
    return Shell(sandbox=evolve(make_sandbox(*hidden), **sandbox), folder=tmp_path / "work")


async def output_of(shell, command):
    finished = await shell.run(command, timeout_s=280)
    assert finished.ok, finished.stdout.text
    return finished.stdout.text.strip()


async def output_at(checkouts, commit, command):
    async with checkouts.clean(commit) as shell:
        return await output_of(shell, command)
