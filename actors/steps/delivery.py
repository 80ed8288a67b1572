"""The only code that sends a task's work anywhere. Both steps are safe to repeat after a crash."""

from fnmatch import fnmatchcase

from ...adapters.forges.projects import connect
from ...adapters.workspace import commit_ref
from ...domain.failures import Trouble
from ...domain.messages import Proposed, Pushed
from ...domain.pull_request import pull_request_text
from ...domain.task import Proposal
from .job import Job


async def check_branch(job: Job) -> None:
    branch, protected = job.task.branch, job.services.settings.git.never_push_to
    if branch == job.base.branch or any(fnmatchcase(branch, pattern) for pattern in protected):
        raise Trouble(f"{branch} is protected by git.never_push_to; change git.branch_prefix and add the task again")
    if await job.history.git.answer("check-ref-format", f"refs/heads/{branch}") is None:
        raise Trouble(f"{branch!r} is not a name that git allows; change git.branch_prefix and add the task again")


async def push(job: Job, commit: str) -> Pushed:
    await check_branch(job)
    source, ours = await job.source(), job.history.git.folder
    if remote := await job.remote(source):
        await remote.push(ours, commit, job.task.branch)
    else:
        await source.create_branch(ours, commit_ref(commit), job.task.branch)
    return Pushed(commit)


async def propose(job: Job, commit: str) -> Proposed:
    task, remote = job.task, (await job.source()).remote
    project = job.project(remote)
    if project is None:
        where = (
            f"was pushed to {remote.name}, which is not on GitHub"
            if remote
            else "is in your repository, which has no remote"
        )
        notice = f"No PR was opened. The branch `{task.branch}` {where}."
        return Proposed(Proposal(commit=commit, body=job.safe_to_post(pull_request_text(task, notice=notice))))
    body, title = job.safe_to_post(pull_request_text(task)), job.safe_to_post(task.ticket.title)
    forge = await connect(project, job.services.credentials)
    url = await forge.propose(branch=task.branch, base=job.base.branch, title=title, body=body)
    return Proposed(Proposal(commit=commit, body=body, url=url))
