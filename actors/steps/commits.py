"""Turns what the coder left in its folders into the commit that the gates judge."""

from ...domain.linked import joined
from ...domain.messages import Coded
from ...domain.paths import is_ci_definition
from ...domain.task import Candidate
from ...domain.tickets import Claim
from .job import Job


async def commit_work(job: Job, claim: Claim) -> Coded:
    commits = [await _commit(repo) for repo in job.repos]
    ci_files = [path for repo, commit in zip(job.repos, commits, strict=True) for path in await _ci_files(repo, commit)]
    return Coded(Candidate(commit=joined(commits), claim=claim, ci_files=tuple(ci_files)))


async def _commit(job: Job) -> str:
    message = job.safe_to_show(f"{job.task.ticket.title}\n\nTask: {job.task.id[:8]}\n")
    return await job.workspace.commit(job.last_pushed, message)


async def _ci_files(job: Job, commit: str) -> list[str]:
    outgoing = await job.history.changed_files(job.last_pushed, commit)
    paths = {path for file in outgoing for path in (file.before, file.after) if path and is_ci_definition(path)}
    return [job.prefix + path for path in sorted(paths)]
