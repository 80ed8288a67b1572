"""The first and last steps of a task: making its private clone, and removing its working folder."""

from attrs import evolve

from ...adapters.config.repo import REPO_CONFIG, read_repo_config
from ...adapters.files import remove_tree
from ...adapters.git.mirror import Mirror
from ...adapters.setup.onboarding import onboarding_note
from ...domain.failures import Trouble
from ...domain.linked import joined
from ...domain.messages import Prepared, Saved, Tidied
from ...domain.task import Base
from ...domain.tickets import Kind
from ...gates.health import check_health
from .delivery import check_branch
from .job import Job


async def clone_base(job: Job, branch: str | None) -> Base:
    source = await job.source()
    mirror = Mirror(job.repo_folder / "git", source, await job.remote(source))
    async with job.services.mirror_locks[job.repo_path]:
        base = await mirror.fetch_base(branch, job.task.id)
        await mirror.clone(job.history.git.folder)
    return base


async def prepare(job: Job) -> Prepared:
    bases = [await _fetch(repo) for repo in job.repos]
    base = Base(
        branch=joined(each.branch for each in bases),
        commit=joined(each.commit for each in bases),
        notes=tuple(note for each in bases for note in each.notes),
    )
    for repo in evolve(job, task=evolve(job.task, base=base)).repos:
        await check_branch(repo)
        try:
            notes = await repo.checkouts.prepare()
            await _prove_healthy(repo)
        except Trouble as trouble:
            # Only a job with a base knows the secrets in `copy_files`.
            raise Trouble(repo.safe_to_show(repo.about(str(trouble))), trouble.cause, wait_s=trouble.wait_s) from None
        for note in filter(None, (*notes, await onboarding_note(repo.checkouts, repo.repo_folder))):
            base = evolve(base, notes=(*base.notes, repo.safe_to_show(repo.about(note))))
    return Prepared(base)


async def _prove_healthy(job: Job) -> None:
    if job.task.kind is Kind.INVESTIGATION:
        return
    if hooks := await job.hooks():
        await hooks.prepare()
    # A CI fix is there to repair the tests.
    if job.task.kind is not Kind.CI_FIX:
        await check_health(job.checkouts)


async def _fetch(job: Job) -> Base:
    base = await clone_base(job, None if job.repo else job.task.ticket.base_branch)
    warnings: list[str] = []
    read_repo_config(job.history.read(base.commit, REPO_CONFIG), warnings.append)
    return evolve(base, notes=tuple(job.safe_to_show(job.about(note)) for note in (*base.notes, *warnings[:10])))


async def save(job: Job) -> Saved:
    workspaces = [repo.workspace for repo in job.repos]
    intact = all(workspace.exists for workspace in workspaces)
    return Saved(joined([(await workspace.checkpoint()).commit for workspace in workspaces]) if intact else None)


async def tidy(job: Job) -> Tidied:
    checkpoint = None
    if job.task.base:
        checkpoint = (await save(job)).checkpoint if job.task.candidate is None else None
        for repo in job.repos:
            repo.workspace.give_up()
    await remove_tree(job.folder)
    return Tidied(checkpoint)
