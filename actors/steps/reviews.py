"""The first and last steps of reviewing someone else's pull request."""

from ...adapters.forges.projects import connect
from ...adapters.forges.pulls import locate_pull
from ...adapters.git.pulls import fetch_pull
from ...domain.failures import Trouble
from ...domain.messages import Prepared, Proposed
from ...domain.pull_request import review_comment
from ...domain.task import Base, Proposal, PullUnderReview
from .job import Job
from .workspaces import clone_base


async def fetch(job: Job) -> Prepared:
    project, number = locate_pull(job.task.ticket.external_id or "", job.services.settings.git)
    remote = await job.remote(await job.source())
    ours = job.project(remote)
    if remote is None or ours is None or ours.url.lower() != project.url.lower():
        raise Trouble(f"{job.task.ticket.repo_path} is not a checkout of {project.url}; give one with --repo")
    pull = await (await connect(project, job.services.credentials)).pull(number)
    await clone_base(job, pull.base_branch)
    base, head = await fetch_pull(remote, job.history.git, pull)
    subject = PullUnderReview(title=job.redact(pull.title), body=job.redact(pull.body), head=head)
    return Prepared(Base(branch=pull.base_branch, commit=base), subject)


async def post(job: Job, commit: str) -> Proposed:
    project, number = locate_pull(job.task.ticket.external_id or "", job.services.settings.git)
    body = job.safe_to_post(review_comment(job.task))
    url = await (await connect(project, job.services.credentials)).keep_comment(number, body)
    return Proposed(Proposal(commit=commit, body=body, url=url))
