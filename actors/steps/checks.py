"""Runs a gate on a task's commit."""

import trio

from ...domain.messages import BaselineDone, Judged
from ...domain.pipeline import gates_of
from ...domain.tickets import Kind
from ...gates.baseline import run_baseline
from ...gates.change import Change, Tools
from ...gates.registry import load_gate
from .job import Job


async def take_baseline(job: Job) -> BaselineDone:
    await run_baseline(job.checkouts)
    return BaselineDone()


async def run_gate(job: Job, name: str, head: str) -> Judged:
    task, gates = job.task, gates_of(job.task)
    assert task.candidate is not None, "a gate runs only on a candidate"
    reviews = [setback for setback in task.setbacks if setback.source == "review"]
    change = Change(
        history=job.history,
        base=job.base.commit,
        head=head,
        files=await job.history.changed_files(job.base.commit, head),
        config=job.config,
        ticket=task.ticket,
        kind=task.kind,
        criteria=task.criteria,
        guidance=task.guidance,
        rules=job.rules,
        claim=task.candidate.claim,
        objections=reviews[-1].findings if reviews else (),
        earlier=tuple(filter(None, map(task.verdict, gates[: gates.index(name)]))),
    )
    checkouts = None if task.kind is Kind.CODE_REVIEW else job.checkouts
    tools = Tools(settings=job.services.settings, redact=job.redact, checkouts=checkouts, agents=job.agents)
    gate = await trio.to_thread.run_sync(load_gate, name)
    return Judged(await gate(change, tools))
