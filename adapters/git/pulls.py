"""Brings a pull request's commits into a repository of ours. None of its files is checked out."""

from ...domain.failures import Cause, Trouble
from ..forges.pulls import Pull
from .program import Git
from .remote import Remote


async def fetch_pull(remote: Remote, git: Git, pull: Pull) -> tuple[str, str]:
    """The commit that it branched from, and its head."""
    await remote.fetch(git.folder, f"refs/heads/{pull.base_branch}", "refs/nh/target")
    await remote.fetch(git.folder, f"refs/pull/{pull.number}/head", "refs/nh/pull")
    base = await git.answer("merge-base", "refs/nh/target", "refs/nh/pull")
    if base is None:
        raise Trouble(f"the pull request shares no history with {pull.base_branch}", Cause.UNKNOWN)
    return base, await git.line("rev-parse", "refs/nh/pull")
