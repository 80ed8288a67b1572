"""What a fresh planner, coder or investigator is told."""

import trio

from ...adapters.agent.briefs import (
    Brief,
    instructions,
    linked_section,
    repository_map,
    rules_section,
    section,
    sections,
    ticket_sections,
)
from ...adapters.runners.commands import test_commands
from ...domain.reports import show_findings, show_plan
from ...domain.spend import Role
from ...domain.task import Task
from .job import Job

_MOST_FINDINGS = 20
_MOST_FILES = 50


async def write_brief(job: Job, role: Role) -> Brief:
    task = job.task
    # The planner proposes criteria, so it is shown only the user's own.
    criteria = task.criteria if role is Role.CODER else task.ticket.criteria
    job_text = sections(
        ticket_sections(task.ticket, task.kind, criteria, task.guidance),
        linked_section(repo.name for repo in job.repos[1:]),
        rules_section(rule for repo in job.repos for rule in repo.rules),
        section("plan", show_plan(task) if role is Role.CODER else ""),
        section("test_command", "\n".join([await _test_commands(repo) for repo in job.repos])),
        section("work_so_far", await _work_so_far(job)),
        section("sent_back", _sent_back(task)),
        section("why_you_stopped", _diagnosis(task)),
    )
    return Brief(job_text, sections(*[await _background(repo) for repo in job.repos]), len(task.guidance))


async def _test_commands(job: Job) -> str:
    commands = await trio.to_thread.run_sync(test_commands, job.history, job.base.commit, job.config)
    return (f"In {job.name}: " if job.repo else "") + ("\n".join(map(str, commands)) or "None is known.")


async def _background(job: Job) -> str:
    paths = [job.prefix + path for path in await job.history.paths(job.base.commit)]
    return sections(
        instructions(job.history, job.base.commit, job.prefix),
        section("hints", "\n".join(job.config.playbook_hints)),
        await trio.to_thread.run_sync(repository_map, paths),
    )


async def _work_so_far(job: Job) -> str:
    paths: list[str] = []
    if saved := job.task.checkpoint:
        for repo in job.repos:
            files = await repo.history.changed_files(repo.base.commit, repo.own(saved))
            paths += (repo.prefix + file.path for file in files)
    names = ", ".join(paths[:_MOST_FILES]) + ", and more" * (len(paths) > _MOST_FILES)
    return names and f"Earlier work on this ticket is still in the tree; `git status` shows it. Changed: {names}"


def _sent_back(task: Task) -> str:
    """The setbacks since work last went out: the latest in full, and the others so that they are not repeated."""
    if not task.setbacks or task.setbacks[-1].attempt != task.attempts - 1:
        return ""
    lines = [f"Attempt {setback.attempt} ({setback.source}): {setback.summary}" for setback in task.setbacks[-3:]]
    findings = task.setbacks[-1].findings
    more = f"\n- and {len(findings) - _MOST_FINDINGS} more" * (len(findings) > _MOST_FINDINGS)
    advice = f"Fix these:\n{show_findings(findings[:_MOST_FINDINGS])}{more}" if findings else "Try another way."
    return "\n".join((*lines, advice))


def _diagnosis(task: Task) -> str:
    stop = task.diagnosis
    if stop is None:
        return ""
    tried = f"Tried: {'; '.join(stop.tried)}" if any(stop.tried) else ""
    resumed = "The task has since been resumed, so check whether this still holds."
    return "\n".join(filter(None, (f"{stop.category}: {stop.why}", stop.evidence, tried, resumed)))
