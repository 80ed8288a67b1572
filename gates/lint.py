"""What the repo's own linter says about the changed lines. It is evidence for the reviewer, and never blocks."""

import os
import posixpath
from collections.abc import Sequence

import trio
from attrs import evolve, frozen

from ..adapters.linters import Complaint, Linter, find_linters, read_complaints
from ..adapters.process import NO_SUCH_PROGRAM
from ..adapters.sandbox.shell import Shell
from ..domain.failures import Trouble
from ..domain.verdicts import Finding, Outcome, Verdict, Weight
from .change import Change, Tools
from .changed_lines import added_lines
from .suite.wording import counted, presentable

NAME = "lint"
_TIMEOUT_S = 600
_KEPT_BYTES = 8 << 20


@frozen
class _Report:
    linter: Linter
    findings: Sequence[Finding] = ()
    why_unusable: str = ""
    was_cut: bool = False


async def lint_gate(change: Change, tools: Tools) -> Verdict:
    if tools.checkouts is None:
        return change.verdict(NAME, Outcome.NOT_RUN, "A linter would run the change's code, which is not allowed here")
    paths = [file.after for file in change.files if file.after]
    linters = await trio.to_thread.run_sync(find_linters, change.history, change.base, change.config, paths)
    if not linters:
        return change.verdict(NAME, Outcome.NOT_RUN, "The repo sets up no linter for these files")
    try:
        async with tools.checkouts.clean(change.head) as shell:
            # A `lint_cmd` may fetch its linter, as `npx` and `uvx` do.
            reports = [await _run(linter, evolve(shell, online=True), change) for linter in linters]
    except Trouble as trouble:
        return presentable(change.verdict(NAME, Outcome.NOT_RUN, str(trouble)), tools.redact)
    return presentable(_verdict(change, reports), tools.redact)


def _verdict(change: Change, reports: Sequence[_Report]) -> Verdict:
    unusable = [f"{report.linter.name} {report.why_unusable}" for report in reports if report.why_unusable]
    names = " and ".join(dict.fromkeys(report.linter.name for report in reports if not report.why_unusable))
    if not names:
        return change.verdict(NAME, Outcome.NOT_RUN, "; ".join(unusable))
    findings = [finding for report in reports for finding in report.findings]
    cut = [f"{report.linter.name} printed too much for all of it to be read" for report in reports if report.was_cut]
    summary = f"{names} had {counted(len(findings), 'complaint') if findings else 'no complaint'} on the changed lines"
    return change.verdict(NAME, Outcome.PASSED, summary, findings, (f"{gap}." for gap in (*unusable, *cut)))


async def _run(linter: Linter, shell: Shell, change: Change) -> _Report:
    finished = await shell.run(linter.command, cwd=linter.cwd, timeout_s=_TIMEOUT_S, keep_bytes=_KEPT_BYTES)
    if finished.timed_out:
        return _Report(linter, why_unusable="timed out")
    if finished.exit_code in NO_SUCH_PROGRAM:
        return _Report(linter, why_unusable="needs a program that is neither a dependency of the repo nor on PATH")
    output = finished.stdout.text
    complaints = await trio.to_thread.run_sync(read_complaints, output)
    by_path = await trio.to_thread.run_sync(_by_path, complaints, linter, shell, change)
    if not finished.ok and not by_path:
        return _Report(linter, why_unusable=f"failed without naming a line: {output.strip()[-300:]}")
    findings: list[Finding] = []
    for file in (file for file in change.files if file.after in by_path):
        added = await added_lines(change, file)
        findings += (
            Finding(text=complaint.message, weight=Weight.ADVICE, file=file.path, line=complaint.line)
            for complaint in dict.fromkeys(by_path[file.path])
            if any(complaint.line in lines for lines in added)
        )
    return _Report(linter, findings, was_cut=bool(finished.stdout.dropped))


def _by_path(
    complaints: Sequence[Complaint], linter: Linter, shell: Shell, change: Change
) -> dict[str, list[Complaint]]:
    """By path from the top of the tree, leaving out what names no file there."""
    top = str(shell.inside(shell.tree))
    grouped: dict[str, list[Complaint]] = {}
    for complaint in complaints:
        path = posixpath.relpath(posixpath.join(top, linter.cwd, complaint.path), top)
        if os.path.lexists(shell.tree / path):
            meant = [path]
        else:
            # The command changed folder first.
            meant = [file.path for file in change.files if file.path.endswith(f"/{path}")]
        if len(meant) == 1:
            grouped.setdefault(meant[0], []).append(complaint)
    return grouped
