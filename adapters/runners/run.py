"""Runs one test command in a checkout, and reads what it says of each test."""

import contextlib
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

import trio
from attrs import evolve

from ..process import Finished
from ..sandbox.shell import Shell
from . import junit, pytest
from .commands import Command
from .known import RUNNERS
from .results import Result, Run, excerpt
from .runner import MAX_REPORT_BYTES, Call, NoReport, Remains, Runner, Selection, folders_matching
from .scripts import find_program, rewrite_calls

_KEPT_CHARACTERS = 16_000
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# What a report of the wrong shape raises in the readers.
_MALFORMED = (NoReport, OSError, ParseError, ValueError, LookupError, TypeError, AttributeError, RecursionError)

Reader = tuple[Callable[[Remains], Iterator[Result]], Path]


async def run_tests(shell: Shell, command: Command, *, timeout_s: float, only: Selection | None = None) -> Run:
    """`only` holds paths from the top of the tree."""
    reports = shell.tmp / f"nh-{secrets.token_hex(4)}"
    script, readers = await trio.to_thread.run_sync(_instrument, shell, command, reports, only)
    env = {"NH_JUNIT_DIR": str(shell.inside(reports))}
    expected_report = bool(readers)
    if not expected_report:
        # The command may still reach pytest, through a script of the repo's.
        env["PYTEST_ADDOPTS"] = " ".join(pytest.options(shell.inside(reports)))
        readers = [(pytest.PYTEST.read, reports)]
    started = trio.current_time()
    finished = await shell.run(script, cwd=command.cwd, env=env, timeout_s=timeout_s, keep_bytes=MAX_REPORT_BYTES)
    seconds = trio.current_time() - started
    readers.append((junit.read_any, reports))
    run = await trio.to_thread.run_sync(_read, shell, command, readers, finished, seconds)
    return evolve(run, expected_report=expected_report)


def _instrument(shell: Shell, command: Command, reports: Path, only: Selection | None) -> tuple[str, list[Reader]]:
    reports.mkdir(parents=True)
    if only:
        only = evolve(only, paths=tuple(str(shell.inside(shell.tree) / path) for path in only.paths))
    readers: list[Reader] = []

    def rewrite(words: tuple[str, ...]) -> list[str] | None:
        for runner in RUNNERS:
            if (start := find_program(words, runner.program)) is not None:
                folder = reports / str(len(readers))
                _make_ready(runner, folder, shell.tree)
                readers.append((runner.read, folder))
                call = Call(words=words[start:], reports=shell.inside(folder), only=only)
                return [*words[:start], *runner.instrument(call)]
        return None

    script = rewrite_calls(command.script, rewrite)
    # Nothing says which of several calls runs the selected files.
    if only and len(readers) > 1:
        return _instrument(shell, command, reports / "all", None)
    return script, readers


def _make_ready(runner: Runner, folder: Path, tree: Path) -> None:
    folder.mkdir()
    for name, text in runner.helpers.items():
        (folder / name).write_text(text, encoding="utf-8")
    if runner.writes_to:
        # A checkout starts with the set-up's files, which include the reports of a run on the base.
        for stale in folders_matching(tree, runner.writes_to):
            shutil.rmtree(stale)


def _read(shell: Shell, command: Command, readers: Iterable[Reader], finished: Finished, seconds: float) -> Run:
    output = _COLOUR.sub("", finished.stdout.text)
    remains = Remains(
        tree=shell.tree, cwd=command.cwd, reports=shell.tmp, seen_tree=shell.inside(shell.tree), output=output
    )
    reports: list[tuple[Result, ...]] = []
    for read, folder in readers:
        with contextlib.suppress(*_MALFORMED):
            # Were a folder on the way swapped for a link, paths would be judged against wherever that leads.
            if folder.resolve() == shell.folder.resolve() / folder.relative_to(shell.folder):
                reports.append(tuple(_tidy(result, remains) for result in read(evolve(remains, reports=folder))))
    return Run(
        exit_code=finished.exit_code,
        output=remains.relative(excerpt(output, _KEPT_CHARACTERS)).strip(),
        seconds=seconds,
        timed_out=finished.timed_out,
        reported=bool(reports),
        # Two calls of a runner that reports on standard output each read all of it.
        results=tuple(_numbered(result for report in dict.fromkeys(reports) for result in report)),
    )


def _tidy(result: Result, remains: Remains) -> Result:
    def tidy(text: str, limit: int = _KEPT_CHARACTERS) -> str:
        # JSON can spell half a surrogate pair, which could be neither stored nor shown.
        plain = _COLOUR.sub("", excerpt(text, limit)).encode(errors="replace").decode()
        return remains.relative(plain).strip()

    return Result(
        id=tidy(result.id),
        status=result.status,
        name=tidy(result.name),
        place=tidy(result.place),
        reason=tidy(result.reason, 2_000) if result.red else "",
        output=tidy(result.output) if result.red else "",
    )


def _numbered(results: Iterable[Result]) -> Iterator[Result]:
    """Tests may share a title, and one that is red must not hide another."""
    seen: Counter[str] = Counter()
    for result in results:
        seen[result.id] += 1
        yield result if seen[result.id] == 1 else evolve(result, id=f"{result.id} #{seen[result.id]}")
