"""Runs one test command in a checkout, with each runner that it calls made to report test by test."""

import re
import secrets
import shlex
import shutil
from pathlib import Path

import trio
from attrs import evolve, frozen

from ..process import Finished
from ..sandbox.shell import Shell
from . import junit, pytest
from .commands import Command
from .known import RUNNERS
from .reading import KEPT_CHARACTERS, numbered, read_report, without_colour
from .results import Run, excerpt
from .runner import MAX_REPORT_BYTES, Call, Remains, Runner, Selection, folders_matching
from .scripts import find_program, rewrite_calls

_MAY_REPEAT = re.compile(r"\bdone\b|\(\)\s*[{(]|\bfunction\b")
_CHECKS_NOTHING = ("cd", "pushd", "popd", "echo", "printf", "true", "exit", "tee", "[")
_PYTEST_ENDED = re.compile(r"^(=+ )?\d+ (passed|failed|error).* in \d+\.\d+s", re.MULTILINE)


@frozen
class _Instrumented:
    script: str
    calls: dict[Path, Runner]
    """The runner of each call in it, by the folder for that call's report."""
    complete: bool


async def run_tests(shell: Shell, command: Command, *, timeout_s: float, only: Selection | None = None) -> Run:
    """`only` holds paths from the top of the tree."""
    reports = shell.tmp / f"nh-{secrets.token_hex(4)}"
    plan = await trio.to_thread.run_sync(_instrument, shell, command, reports, only)
    env = {"NH_JUNIT_DIR": str(shell.inside(reports))}
    if not plan.calls:
        # The command may still reach pytest, through a script of the repo's.
        env["PYTEST_ADDOPTS"] = " ".join(pytest.options(shell.inside(reports)))
    started = trio.current_time()
    finished = await shell.run(plan.script, cwd=command.cwd, env=env, timeout_s=timeout_s, keep_bytes=MAX_REPORT_BYTES)
    seconds = trio.current_time() - started
    return await trio.to_thread.run_sync(_read, shell, command, reports, plan, finished, seconds)


def _instrument(shell: Shell, command: Command, reports: Path, only: Selection | None) -> _Instrumented:
    reports.mkdir(parents=True)
    if only:
        only = evolve(only, paths=tuple(str(shell.inside(shell.tree) / path) for path in only.paths))
    calls: dict[Path, Runner] = {}
    others: list[str] = []

    def rewrite(words: tuple[str, ...]) -> list[str] | None:
        for runner in RUNNERS:
            if (start := find_program(words, runner.program)) is not None:
                folder = reports / f"{len(calls)}-call"
                _make_ready(runner, folder, shell.tree)
                calls[folder] = runner
                call = Call(words=words[start:], reports=shell.inside(folder), only=only)
                made = [*words[:start], *runner.instrument(call)]
                if _MAY_REPEAT.search(command.script):
                    # `time` is a keyword only as the first word.
                    made.insert(words[0] == "time", _setting_aside(call.reports))
                return made
        if calls and words[0] not in _CHECKS_NOTHING:
            others.append(words[0])
        return None

    script = rewrite_calls(command.script, rewrite)
    # Nothing says which of several calls runs the selected files.
    if only and len(calls) > 1:
        return _instrument(shell, command, reports / "all", None)
    return _Instrumented(script, calls, complete=bool(calls) and not others)


def _setting_aside(folder: Path) -> str:
    """A prefix for a call that may be made again. Each time, the folder moves to the next number and starts afresh."""
    name = shlex.quote(str(folder))
    return f"NH_EARLIER=$(set -- {name}*; mv {name} {name}.$#; cp -R {name}.1 {name})"


def _each_time(folder: Path) -> list[Path]:
    """The folders that one call reported to, in order. Number 1 was set aside before it first ran."""
    earlier = sorted(folder.parent.glob(f"{folder.name}.*"), key=lambda each: (len(each.name), each.name))
    return [*earlier[1:], folder]


def _make_ready(runner: Runner, folder: Path, tree: Path) -> None:
    folder.mkdir()
    for name, text in runner.helpers.items():
        (folder / name).write_text(text, encoding="utf-8")
    if runner.writes_to:
        # A checkout starts with the set-up's files, which include the reports of a run on the base.
        for stale in folders_matching(tree, runner.writes_to):
            shutil.rmtree(stale)


def _read(
    shell: Shell, command: Command, reports: Path, plan: _Instrumented, finished: Finished, seconds: float
) -> Run:
    output = without_colour(finished.stdout.text)
    remains = Remains(
        tree=shell.tree, cwd=command.cwd, reports=reports, seen_tree=shell.inside(shell.tree), output=output
    )
    calls = [(each, runner.read) for folder, runner in plan.calls.items() for each in _each_time(folder)]
    found = [
        read_report(read, evolve(remains, reports=folder)) if _is_in_place(folder, shell) else None
        for folder, read in (*(calls or [(reports, pytest.PYTEST.read)]), (reports, junit.read_any))
    ]
    # Two calls of a runner that reports on standard output each read all of it.
    distinct = dict.fromkeys(report for report in found if report is not None)
    # Every pytest that a script of the repo's starts writes to the same file.
    overwritten = not calls and found[0] is not None and len(_PYTEST_ENDED.findall(output)) > 1
    return Run(
        exit_code=finished.exit_code,
        output=remains.relative(excerpt(output, KEPT_CHARACTERS)).strip(),
        seconds=seconds,
        timed_out=finished.timed_out,
        expected_report=bool(calls),
        reported=bool(distinct),
        complete=plan.complete,
        lost_a_report=None in found[: len(calls)] or overwritten,
        results=tuple(numbered(result for report in distinct for result in report)),
    )


def _is_in_place(folder: Path, shell: Shell) -> bool:
    """Were it swapped for a link, its files would be judged against wherever that leads."""
    return folder.is_dir() and folder.resolve() == shell.folder.resolve() / folder.relative_to(shell.folder)
