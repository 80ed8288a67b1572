"""`go test`, through its JSON event stream."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from shlex import quote
from typing import Any

from .results import Result, Status
from .runner import Call, NoReport, Remains, Runner, read_regular

_STATUSES = {"pass": Status.PASSED, "fail": Status.FAILED, "skip": Status.SKIPPED}
_PROGRESS = re.compile(r"\s*(=== (RUN|PAUSE|CONT|NAME)|--- (FAIL|PASS|SKIP))")

_Key = tuple[str, str]
"""A package, and a test in it or nothing."""


def _instrument(call: Call) -> list[str]:
    selected = ["-run", quote(f"^({'|'.join(map(re.escape, call.only.names))})$")] if call.only else []
    own = (word for word in call.words[2:] if word != "-failfast")
    return [*call.words[:2], "-json", "-count=1", *selected, *own]


def _read(remains: Remains) -> Iterator[Result]:
    ended, printed = _replay(remains.output)
    if not ended:
        raise NoReport
    module = _module(remains)
    with_red_tests = {package for (package, test), status in ended.items() if test and status is Status.FAILED}
    for (package, test), status in ended.items():
        output = "".join(printed[package, test])
        is_own = module and f"{package}/".startswith(f"{module}/")
        place = posixpath.normpath(remains.cwd + package.removeprefix(module)) if is_own else ""
        if test:
            name, reason = test.partition("/")[0], output.strip().partition("\n")[0]
            yield Result(id=f"{package}.{test}", status=status, name=name, place=place, reason=reason, output=output)
        elif status is Status.FAILED and package not in with_red_tests:
            # Before Go 1.24, the compiler's errors are not events.
            output += "".join(re.findall(r"^[^{\n].*\n", remains.output, re.MULTILINE))
            reason = next(iter(re.findall(r"^\S+\.go:\d+.*", output, re.MULTILINE)), "the package failed")
            yield Result(id=package, status=Status.BROKEN, place=place, reason=reason, output=output)


def _replay(output: str) -> tuple[dict[_Key, Status], defaultdict[_Key, list[str]]]:
    """How each package and test ended, and what it printed."""
    ended: dict[_Key, Status] = {}
    printed: defaultdict[_Key, list[str]] = defaultdict(list)
    for event in _events(output):
        key = (event.get("Package") or event.get("ImportPath", ""), event.get("Test", ""))
        if event["Action"] in _STATUSES:
            ended[key] = _STATUSES[event["Action"]]
        elif event["Action"] == "run":
            # A test that exits the process, or is running at the time-out, never reports its end.
            ended[key] = Status.FAILED
        elif not _PROGRESS.match(event.get("Output", "")):
            printed[key].append(event.get("Output", ""))
        if "FailedBuild" in event:
            printed[key][:0] = printed[event["FailedBuild"], ""]
    return {key: status for key, status in ended.items() if not key[1].startswith("Benchmark")}, printed


def _events(output: str) -> Iterator[dict[str, Any]]:
    for line in output.split("\n"):
        if line.startswith('{"') and '"Action"' in line:
            with suppress(ValueError):
                yield json.loads(line)
        elif unbuilt := re.match(r"FAIL\t(\S+) \[(build|setup) failed\]", line):
            yield {"Action": "fail", "Package": unbuilt[1]}


def _module(remains: Remains) -> str:
    with suppress(NoReport):
        manifest = read_regular(remains.tree, f"{remains.cwd}/go.mod").decode(errors="replace")
        return next(iter(re.findall(r'^module\s+"?([^\s"]+)', manifest, re.MULTILINE)), "")
    return ""


GO = Runner(
    program="go test",
    instrument=_instrument,
    read=_read,
    declared=lambda project: "go test ./..." if "go.mod" in project.paths else None,
)
