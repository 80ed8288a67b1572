"""The only code that sends a task's work anywhere. Both steps are safe to repeat after a crash."""

from collections.abc import Mapping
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
    for repo in _changed(job, commit):
        await check_branch(repo)
        source, ours = await repo.source(), repo.history.git.folder
        if remote := await repo.remote(source):
            await remote.push(ours, repo.own(commit), job.task.branch)
        else:
            await source.create_branch(ours, commit_ref(repo.own(commit)), job.task.branch)
    return Pushed(commit)


async def propose(job: Job, commit: str) -> Proposed:
    changed = _changed(job, commit)
    proposed = {repo.repo: await _propose(repo, {}) for repo in changed}
    if len(changed) > 1:
        # Only now is each one's address known.
        places = {repo.name: proposed[repo.repo][1] for repo in changed}
        proposed = {repo.repo: await _propose(repo, places) for repo in changed}
    url, *linked_urls = (proposed[repo.repo][1] if repo.repo in proposed else None for repo in job.repos)
    body = proposed[changed[0].repo][0]
    return Proposed(Proposal(commit=commit, body=body, url=url, linked_urls=tuple(linked_urls)))


def _changed(job: Job, commit: str) -> list[Job]:
    return [repo for repo in job.repos if repo.own(commit) != repo.base.commit]


async def _propose(job: Job, siblings: Mapping[str, str | None]) -> tuple[str, str | None]:
    """The pull request's text, and its URL if one could be opened."""
    task, remote = job.task, (await job.source()).remote
    project, others = job.project(remote), {name: url for name, url in siblings.items() if name != job.name}
    if project is None:
        pushed = remote and f"was pushed to {remote.name}, which is not on GitHub"
        notice = (
            f"No PR was opened. The branch `{task.branch}` {pushed or 'is in your repository, which has no remote'}."
        )
        return job.safe_to_post(pull_request_text(task, notice=notice, siblings=others)), None
    body, title = job.safe_to_post(pull_request_text(task, siblings=others)), job.safe_to_post(task.ticket.title)
    forge = await connect(project, job.services.credentials)
    return body, await forge.propose(branch=task.branch, base=job.base.branch, title=title, body=body)
