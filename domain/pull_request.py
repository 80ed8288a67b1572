"""The evidence for a change, in Markdown. Results come from our own verdicts, never from the model's word."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from .markdown import block, code, inline
from .spend import dollars
from .task import Task
from .verdicts import Finding, Outcome, Verdict, weakened_tests

MAX_CHARACTERS = 60_000
"""GitHub refuses a body of more than 65,536."""
_FINDINGS_CHARACTERS = 7_000
"""For each gate, so that one with much to say cannot crowd out the others."""
_LONGEST_TEXT = 2_000
_DETAIL_LINES = 8

_OUTCOMES = {
    Outcome.PASSED: "passed",
    Outcome.FAILED: "**FAILED**",
    Outcome.NOT_RUN: "**NOT RUN**",
    Outcome.ERRORED: "**ERRORED**",
}


def pull_request_text(task: Task, *, notice: str = "", siblings: Mapping[str, str | None] | None = None) -> str:
    """`siblings` are the other repositories that the change spans, with their pull requests."""
    summary = task.candidate.claim.summary if task.candidate else ""
    notes = [*(task.base.notes if task.base else ())]
    if task.no_plan_because:
        notes.append(f"There was no plan, because {task.no_plan_because}.")
    if task.scope:
        notes.append(f"The user narrowed the ticket to: {task.scope}")
    said = _section("What the coder says it did", [inline(_clipped(summary))] if summary else [])
    places = [f"- {code(name)}: {url or f'the branch {code(task.branch)}'}" for name, url in (siblings or {}).items()]
    linked = _section("Part of one change, checked and reviewed together with", places)
    text = evidence(task.verdicts, notes, introduction=f"{said}\n\n{linked}".strip())
    return within_limit(f"> {inline(notice)}\n\n{text}" if notice else text, footer=_footer(task))


def review_comment(task: Task) -> str:
    failed = any(verdict.outcome is Outcome.FAILED for verdict in task.verdicts)
    text = evidence(task.verdicts, ["The change's own code was not run, so its tests, proof and linter were not."])
    return within_limit(
        f"# nh review: {'changes needed' if failed else 'no blocking findings'}\n\n{text}", footer=_footer(task)
    )


def evidence(verdicts: Sequence[Verdict], notes: Iterable[str] = (), *, introduction: str = "") -> str:
    excused = weakened_tests(verdicts)
    criteria = [
        f"- [{'x' if judgement.met else ' '}] {inline(_clipped(judgement.criterion))}\n"
        f"  - {_place(judgement.place)}{inline(_clipped(judgement.evidence))}"
        for verdict in verdicts
        for judgement in verdict.judgements
    ]
    unverified = [*(sentence for verdict in verdicts for sentence in verdict.unverified), *notes]
    sections = (
        _section("Read first: tests were weakened or removed", map(_finding, excused)),
        introduction,
        _section("Acceptance criteria", criteria),
        _section("Checks", map(_check, verdicts)),
        _section("Not verified", [f"- {inline(_clipped(text))}" for text in unverified]),
    )
    return "\n\n".join(filter(None, sections))


def within_limit(text: str, *, footer: str = "") -> str:
    if len(text) > MAX_CHARACTERS:
        # Cut between top-level items, so that no code block is left open.
        text = text[: max(text.rfind("\n- ", 0, MAX_CHARACTERS), 0)] + "\n\nThe rest is too long to show here."
    return f"{text}\n\n{footer}".strip() + "\n"


def _check(verdict: Verdict) -> str:
    outcome = _OUTCOMES[verdict.outcome]
    if verdict.gate == "repro" and verdict.outcome is Outcome.NOT_RUN:
        outcome = "**NOT PROVED**"
    lines = [_finding(finding, "  ") for finding in verdict.findings]
    sizes = itertools.accumulate(map(len, lines))
    shown = [line for line, size in zip(lines, sizes, strict=True) if size <= _FINDINGS_CHARACTERS]
    if more := len(lines) - len(shown):
        shown.append(f"  - and {more} more")
    return "\n".join((f"- **{verdict.gate}** {outcome}: {inline(_clipped(verdict.summary))}", *shown))


def _finding(finding: Finding, indent: str = "") -> str:
    line = f"{indent}- {_place(finding.place)}{inline(_clipped(finding.text))}"
    # An error is at the end of its traceback.
    ending = "\n".join(finding.detail.strip("\n").splitlines()[-_DETAIL_LINES:])
    return f"{line}\n{block(_clipped(ending), f'{indent}  ')}" if ending.strip() else line


def _footer(task: Task) -> str:
    by_role: dict[str, int] = {}
    for account in task.ledger.accounts:
        by_role[account.role] = by_role.get(account.role, 0) + account.micros
    parts = ", ".join(f"{role} {dollars(amount)}" for role, amount in by_role.items())
    unpriced = f", and {task.ledger.unpriced_tokens:,} tokens of a model with no known price"
    cost = f"{dollars(task.ledger.micros)} at list price ({parts}){unpriced if task.ledger.unpriced_tokens else ''}"
    judged = f"{task.candidate.commit[:8]} against {task.base.commit[:8]}" if task.candidate and task.base else ""
    attempts = f"{task.attempts} attempt{'s' * (task.attempts > 1)}. " if task.attempts else ""
    return f"---\nCost: {cost}. {attempts}Checked {judged} by nh, task {task.id[:8]}. nh never merges on its own."


def _section(title: str, items: Iterable[str]) -> str:
    body = "\n".join(items)
    return f"## {title}\n\n{body}" if body else ""


def _place(place: str) -> str:
    return f"{code(place)}: " if place else ""


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} [cut]"
