"""Runs one test command in a checkout, with each runner that it calls made to report test by test."""

import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

import trio
from attrs import evolve

from ..process import Finished
from ..sandbox.shell import Shell
from . import junit, pytest
from .commands import Command
from .known import RUNNERS
from .reading import KEPT_CHARACTERS, numbered, read_report, without_colour
from .results import Run, excerpt
from .runner import MAX_REPORT_BYTES, Call, Remains, Runner, Selection, folders_matching
from .scripts import find_program, rewrite_calls


async def run_tests(shell: Shell, command: Command, *, timeout_s: float, only: Selection | None = None) -> Run:
    """`only` holds paths from the top of the tree."""
    reports = shell.tmp / f"nh-{secrets.token_hex(4)}"
    script, calls = await trio.to_thread.run_sync(_instrument, shell, command, reports, only)
    env = {"NH_JUNIT_DIR": str(shell.inside(reports))}
    if not calls:
        # The command may still reach pytest, through a script of the repo's.
        env["PYTEST_ADDOPTS"] = " ".join(pytest.options(shell.inside(reports)))
    started = trio.current_time()
    finished = await shell.run(script, cwd=command.cwd, env=env, timeout_s=timeout_s, keep_bytes=MAX_REPORT_BYTES)
    seconds = trio.current_time() - started
    return await trio.to_thread.run_sync(_read, shell, command, reports, calls, finished, seconds)


def _instrument(
    shell: Shell, command: Command, reports: Path, only: Selection | None
) -> tuple[str, dict[Path, Runner]]:
    """The script to run, and the runner of each call in it, by the folder for that call's report."""
    reports.mkdir(parents=True)
    if only:
        only = evolve(only, paths=tuple(str(shell.inside(shell.tree) / path) for path in only.paths))
    calls: dict[Path, Runner] = {}

    def rewrite(words: tuple[str, ...]) -> list[str] | None:
        for runner in RUNNERS:
            if (start := find_program(words, runner.program)) is not None:
                folder = reports / str(len(calls))
                _make_ready(runner, folder, shell.tree)
                calls[folder] = runner
                call = Call(words=words[start:], reports=shell.inside(folder), only=only)
                return [*words[:start], *runner.instrument(call)]
        return None

    script = rewrite_calls(command.script, rewrite)
    # Nothing says which of several calls runs the selected files.
    return _instrument(shell, command, reports / "all", None) if only and len(calls) > 1 else (script, calls)


def _make_ready(runner: Runner, folder: Path, tree: Path) -> None:
    folder.mkdir()
    for name, text in runner.helpers.items():
        (folder / name).write_text(text, encoding="utf-8")
    if runner.writes_to:
        # A checkout starts with the set-up's files, which include the reports of a run on the base.
        for stale in folders_matching(tree, runner.writes_to):
            shutil.rmtree(stale)


def _read(
    shell: Shell, command: Command, reports: Path, calls: Mapping[Path, Runner], finished: Finished, seconds: float
) -> Run:
    output = without_colour(finished.stdout.text)
    remains = Remains(
        tree=shell.tree, cwd=command.cwd, reports=reports, seen_tree=shell.inside(shell.tree), output=output
    )
    readers = [(folder, runner.read) for folder, runner in (calls or {reports: pytest.PYTEST}).items()]
    found = [
        read_report(read, evolve(remains, reports=folder)) if _is_in_place(folder, shell) else None
        for folder, read in (*readers, (reports, junit.read_any))
    ]
    # Two calls of a runner that reports on standard output each read all of it.
    distinct = dict.fromkeys(report for report in found if report is not None)
    return Run(
        exit_code=finished.exit_code,
        output=remains.relative(excerpt(output, KEPT_CHARACTERS)).strip(),
        seconds=seconds,
        timed_out=finished.timed_out,
        expected_report=bool(calls),
        reported=bool(distinct),
        complete=bool(calls) and None not in found[: len(calls)],
        results=tuple(numbered(result for report in distinct for result in report)),
    )


def _is_in_place(folder: Path, shell: Shell) -> bool:
    """Were it swapped for a link, its files would be judged against wherever that leads."""
    return folder.is_dir() and folder.resolve() == shell.folder.resolve() / folder.relative_to(shell.folder)
