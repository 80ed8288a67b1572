"""Runs a gate on a task's commit."""

import trio
from attrs import evolve

from ...domain.linked import split_path, together
from ...domain.messages import BaselineDone, Judged
from ...domain.pipeline import gates_of
from ...domain.tickets import ChangedTest, Claim, Kind
from ...gates.change import Change, Tools
from ...gates.health import run_baseline
from ...gates.registry import load_gate
from .job import Job


async def take_baseline(job: Job) -> BaselineDone:
    for repo in job.repos:
        if fault := await run_baseline(repo.checkouts):
            return BaselineDone(job.safe_to_show(repo.about(fault)))
    return BaselineDone()


async def run_gate(job: Job, name: str, head: str) -> Judged:
    """With linked repositories, the reviewer sees them all at once, and every other gate takes them in turn."""
    assert job.task.base is not None, "a gate runs only once there is a base"
    gate, base = await trio.to_thread.run_sync(load_gate, name), job.task.base.commit
    each = [(repo, await _change(repo, name, head), _tools(repo)) for repo in job.repos]
    (_, change, tools), *others = each
    if name == "review" or not others:
        change = evolve(change, linked={repo.name: other for repo, other, _ in others})
        tools = evolve(tools, linked={repo.name: other for repo, _, other in others})
        return Judged(evolve(await gate(change, tools), base=base, head=head))
    touched = [entry for entry in each if entry[1].files] or each
    verdicts = [(repo.name, repo.prefix, await gate(change, tools)) for repo, change, tools in touched]
    return Judged(together(verdicts, base=base, head=head))


async def _change(job: Job, gate: str, head: str) -> Change:
    task, gates = job.task, gates_of(job.task)
    reviews = [setback for setback in task.setbacks if setback.source == "review"]
    return Change(
        history=job.history,
        base=job.base.commit,
        head=job.own(head),
        files=await job.history.changed_files(job.base.commit, job.own(head)),
        config=job.config,
        ticket=task.ticket,
        kind=task.kind,
        criteria=task.criteria,
        guidance=task.guidance,
        rules=job.rules,
        claim=_own_claim(job),
        objections=reviews[-1].findings if reviews else (),
        earlier=tuple(filter(None, map(task.verdict, gates[: gates.index(gate)]))),
    )


def _own_claim(job: Job) -> Claim:
    """A reason for changing a test counts only in the repository that it names."""
    claim = job.task.candidate.claim if job.task.candidate else Claim()
    linked = [repo.name for repo in job.repos[1:]]
    placed = ((*split_path(changed.path, linked), changed.reason) for changed in claim.test_changes)
    own = (ChangedTest(path, reason) for name, path, reason in placed if name == (job.name if job.repo else None))
    return evolve(claim, test_changes=tuple(own))


def _tools(job: Job) -> Tools:
    checkouts = None if job.task.kind is Kind.CODE_REVIEW else job.checkouts
    return Tools(settings=job.services.settings, redact=job.redact, checkouts=checkouts, agents=job.agents)
