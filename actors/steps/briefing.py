"""What a fresh planner, coder or investigator is told."""

import trio

from ...adapters.agent.briefs import (
    Brief,
    instructions,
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
    task, base = job.task, job.base.commit
    commands = await trio.to_thread.run_sync(test_commands, job.history, base, job.config)
    # The planner proposes criteria, so it is shown only the user's own.
    criteria = task.criteria if role is Role.CODER else task.ticket.criteria
    job_text = sections(
        ticket_sections(task.ticket, task.kind, criteria, task.guidance),
        rules_section(job.rules),
        section("plan", show_plan(task) if role is Role.CODER else ""),
        section("test_command", "\n".join(map(str, commands)) or "None is known."),
        section("work_so_far", await _work_so_far(job)),
        section("sent_back", _sent_back(task)),
        section("why_you_stopped", _diagnosis(task)),
    )
    background = sections(
        instructions(job.history, base),
        section("hints", "\n".join(job.config.playbook_hints)),
        await trio.to_thread.run_sync(repository_map, await job.history.paths(base)),
    )
    return Brief(job_text, background, len(task.guidance))


async def _work_so_far(job: Job) -> str:
    files = await job.history.changed_files(job.base.commit, job.task.checkpoint) if job.task.checkpoint else ()
    names = ", ".join(file.path for file in files[:_MOST_FILES]) + ", and more" * (len(files) > _MOST_FILES)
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
