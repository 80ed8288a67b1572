"""Jest, and Vitest, which writes the same JSON report."""

import re
from collections.abc import Iterator

from .javascript import error_line
from .results import Result, Status
from .runner import Call, Remains, Runner

_REPORT = "report.json"
_STATUSES = {"passed": Status.PASSED, "failed": Status.FAILED}
_SWITCHES = r"--(ci|verbose|silent|runInBand|run|globals)|-i"


def _instrument_jest(call: Call) -> list[str]:
    # Otherwise jest reads the paths as patterns, and `[id].test.js` does not match itself.
    by_path = ["--runTestsByPath"] if call.only else []
    return [*_to_the_end(call, "test"), *by_path, "--json", f"--outputFile={call.report(_REPORT)}"]


def _instrument_vitest(call: Call) -> list[str]:
    reporters = ["--reporter=default", "--reporter=json", f"--outputFile.json={call.report(_REPORT)}"]
    return [*_to_the_end(call, "run"), *reporters]


def _to_the_end(call: Call, subcommand: str) -> list[str]:
    """The call, made to go on past a failure and to report even when it finds no test."""
    words = call.narrowed(name_words=2 if call.words[1:2] == (subcommand,) else 1, switches=_SWITCHES)
    own = re.sub(r" (--bail([ =]\d+)?|--passWithNoTests)(?= |$)", "", " ".join(words))
    return [own, "--bail=0", "--passWithNoTests"]


def _read(remains: Remains) -> Iterator[Result]:
    for suite in remains.json(_REPORT)["testResults"]:
        file, tests = remains.relative(suite["name"]), suite["assertionResults"]
        for test in tests:
            output = "\n".join(test.get("failureMessages") or ())
            yield Result(
                id=" > ".join(filter(None, [file, *test["ancestorTitles"], test["title"]])),
                status=_STATUSES.get(test["status"], Status.SKIPPED),
                name=test["title"],
                place=file,
                reason=error_line(output),
                output=output,
            )
        if suite["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
            # Vitest's report has only the error's first line. Its console has the place.
            output = suite["message"] if "\n" in suite["message"] else f"{suite['message']}\n\n{remains.output}"
            yield Result(id=file, status=Status.BROKEN, place=file, reason=error_line(output), output=output)


JEST = Runner(program=r"jest(\.js)?|(react-scripts|craco) test", instrument=_instrument_jest, read=_read)
VITEST = Runner(program="vitest", instrument=_instrument_vitest, read=_read)
