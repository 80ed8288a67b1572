"""The first and last steps of a task: making its private clone, and removing its working folder."""

from attrs import evolve

from ...adapters.config.repo import REPO_CONFIG, read_repo_config
from ...adapters.files import remove_tree
from ...adapters.git.mirror import Mirror
from ...domain.messages import Prepared, Tidied
from ...domain.task import Base
from .delivery import check_branch
from .job import Job


async def clone_base(job: Job, branch: str | None) -> Base:
    source = await job.source()
    mirror = Mirror(job.repo_folder / "git", source, await job.remote(source))
    async with job.services.mirror_locks[job.task.ticket.repo_path]:
        base = await mirror.fetch_base(branch, job.task.id)
        await mirror.clone(job.history.git.folder)
    return base


async def prepare(job: Job) -> Prepared:
    task = job.task
    base = await clone_base(job, task.ticket.base_branch)
    warnings: list[str] = []
    read_repo_config(job.history.read(base.commit, REPO_CONFIG), warnings.append)
    base = evolve(base, notes=tuple(map(job.safe_to_show, (*base.notes, *warnings[:10]))))
    job = evolve(job, task=evolve(task, base=base))
    await check_branch(job)
    await job.checkouts.prepare()
    return Prepared(base)


async def tidy(job: Job) -> Tidied:
    # After a finished run the last checkpoint is current, but a cancel can land in the middle of a turn.
    unsaved = job.task.base and job.task.candidate is None and job.workspace.exists
    saved = await job.workspace.checkpoint() if unsaved else None
    if job.task.base:
        job.workspace.give_up()
    await remove_tree(job.folder)
    return Tidied(saved.commit if saved else None)
