"""Runs the planner, the coder or the investigator."""

from contextlib import AbstractAsyncContextManager
from functools import partial

from attrs import evolve

from ...adapters.agent.agents import Agents
from ...adapters.agent.desks import CommitDesk, Desk, WorkingDesk
from ...adapters.agent.linked_desks import linked, open_commits
from ...adapters.agent.loop import Closing
from ...domain.linked import split_path
from ...domain.messages import Blocked, Coded, Investigated, Planned
from ...domain.spend import Role
from ...domain.tickets import Claim, Plan
from ...gates.citations import check_citations
from .briefing import write_brief
from .commits import Committer
from .job import Job


async def run_agent(job: Job, role: Role) -> Planned | Coded | Investigated | Blocked:
    assert job.agents is not None, "an agent runs only in an open conversation"
    return await {Role.PLANNER: _plan, Role.CODER: _code, Role.INVESTIGATOR: _investigate}[role](job, job.agents)


async def _plan(job: Job, agents: Agents) -> Planned | Blocked:
    async with _at_the_base(job) as desk:
        plan = await agents.run(Role.PLANNER, partial(write_brief, job, Role.PLANNER), desk, Closing(Plan))
    if isinstance(plan, Blocked):
        return plan
    return Planned(evolve(plan, criteria=tuple(filter(str.strip, plan.criteria))))


async def _code(job: Job, agents: Agents) -> Coded | Blocked:
    desk = linked(await _working_desk(job), {repo.name: await _working_desk(repo) for repo in job.repos[1:]})
    committer = await Committer.open(job)
    closing = Closing(Claim, obstacle=committer.ask_hooks)
    claim = await agents.run(Role.CODER, partial(write_brief, job, Role.CODER), desk, closing)
    return claim if isinstance(claim, Blocked) else await committer.commit(claim)


async def _working_desk(job: Job) -> WorkingDesk:
    forbidden = (*job.services.settings.safety.forbidden_paths, *job.config.forbidden_paths_extra)
    shell = await job.workspace.open()
    filled = (f"/{path}" for path in job.checkouts.filled_paths(job.workspace.folder))
    return WorkingDesk(job.workspace, shell, (*forbidden, *filled))


def _at_the_base(job: Job) -> AbstractAsyncContextManager[Desk]:
    first, *others = (CommitDesk(repo.history, repo.base.commit, repo.checkouts) for repo in job.repos)
    return open_commits(first, dict(zip((repo.name for repo in job.repos[1:]), others, strict=True)))


async def _investigate(job: Job, agents: Agents) -> Investigated | Blocked:
    def read(path: str) -> bytes | None:
        name, inside = split_path(path, (repo.name for repo in job.repos[1:]))
        repo = next((repo for repo in job.repos[1:] if repo.name == name), job)
        return repo.history.read(repo.base.commit, inside)

    check = partial(check_citations, read)

    def objection(claim: Claim) -> str | None:
        citations = check(claim.summary)
        if not citations:
            return "The report cites nothing. Send it again with `path:line` for each claim about the code."
        unreal = ", ".join(citation for citation, real in citations.items() if not real)
        return unreal and f"These citations name no real line: {unreal}. Correct them and send the report again."

    async with _at_the_base(job) as desk:
        brief = partial(write_brief, job, Role.INVESTIGATOR)
        claim = await agents.run(Role.INVESTIGATOR, brief, desk, Closing(Claim, objection))
    if isinstance(claim, Blocked):
        return claim
    citations = check(claim.summary)
    unreal = [citation for citation, real in citations.items() if not real]
    verdict = f"{len(citations) - len(unreal)} of {len(citations)} citations name a real line at {job.base.commit[:8]}."
    warning = f" NOT VERIFIED: {', '.join(unreal)}." if unreal else "" if citations else " NOT VERIFIED."
    return Investigated(job.safe_to_show(f"{claim.summary.strip()}\n\n{verdict}{warning}"))
