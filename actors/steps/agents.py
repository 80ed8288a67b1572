"""Runs the planner, the coder or the investigator."""

from functools import partial

from attrs import evolve

from ...adapters.agent.agents import Agents
from ...adapters.agent.desks import CommitDesk, WorkingDesk
from ...adapters.agent.loop import Closing
from ...domain.messages import Blocked, Coded, Investigated, Planned
from ...domain.paths import is_ci_definition
from ...domain.spend import Role
from ...domain.task import Candidate
from ...domain.tickets import Claim, Plan
from ...gates.citations import check_citations
from .briefing import write_brief
from .job import Job


async def run_agent(job: Job, role: Role) -> Planned | Coded | Investigated | Blocked:
    assert job.agents is not None, "an agent runs only in an open conversation"
    return await {Role.PLANNER: _plan, Role.CODER: _code, Role.INVESTIGATOR: _investigate}[role](job, job.agents)


async def _plan(job: Job, agents: Agents) -> Planned | Blocked:
    async with CommitDesk(job.history, job.base.commit, job.checkouts) as desk:
        plan = await agents.run(Role.PLANNER, partial(write_brief, job, Role.PLANNER), desk, Closing(Plan))
    if isinstance(plan, Blocked):
        return plan
    return Planned(evolve(plan, criteria=tuple(filter(str.strip, plan.criteria))))


async def _code(job: Job, agents: Agents) -> Coded | Blocked:
    task = job.task
    forbidden = (*job.services.settings.safety.forbidden_paths, *job.config.forbidden_paths_extra)
    desk = WorkingDesk(job.workspace, await job.workspace.open(), forbidden)
    claim = await agents.run(Role.CODER, partial(write_brief, job, Role.CODER), desk, Closing(Claim))
    if isinstance(claim, Blocked):
        return claim
    parent = task.pushed or job.base.commit
    commit = await job.workspace.commit(parent, job.safe_to_show(f"{task.ticket.title}\n\nTask: {task.id[:8]}\n"))
    outgoing = await job.history.changed_files(parent, commit)
    ci_files = {path for file in outgoing for path in (file.before, file.after) if path and is_ci_definition(path)}
    return Coded(Candidate(commit=commit, claim=claim, ci_files=tuple(sorted(ci_files))))


async def _investigate(job: Job, agents: Agents) -> Investigated | Blocked:
    check = partial(check_citations, job.history, job.base.commit)

    def objection(claim: Claim) -> str | None:
        citations = check(claim.summary)
        if not citations:
            return "The report cites nothing. Send it again with `path:line` for each claim about the code."
        unreal = ", ".join(citation for citation, real in citations.items() if not real)
        return unreal and f"These citations name no real line: {unreal}. Correct them and send the report again."

    async with CommitDesk(job.history, job.base.commit, job.checkouts) as desk:
        brief = partial(write_brief, job, Role.INVESTIGATOR)
        claim = await agents.run(Role.INVESTIGATOR, brief, desk, Closing(Claim, objection))
    if isinstance(claim, Blocked):
        return claim
    citations = check(claim.summary)
    unreal = [citation for citation, real in citations.items() if not real]
    verdict = f"{len(citations) - len(unreal)} of {len(citations)} citations name a real line at {job.base.commit[:8]}."
    warning = f" NOT VERIFIED: {', '.join(unreal)}." if unreal else "" if citations else " NOT VERIFIED."
    return Investigated(job.safe_to_show(f"{claim.summary.strip()}\n\n{verdict}{warning}"))
