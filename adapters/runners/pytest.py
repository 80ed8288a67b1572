"""pytest, through its JUnit report."""

import re
from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from .junit import Case, cases_in
from .project import Project
from .results import Result, Status
from .runner import Call, Remains, Runner
from .unittest import python_test_files

_REPORT = "pytest.report"
_DECLARES_PYTEST = (
    r"(^|/)(pyproject\.toml|setup\.(cfg|py)|tox\.ini|noxfile\.py|Pipfile|[\w/-]*requirements[\w/-]*\.txt)$"
)
_NEEDS_PYTEST = re.compile(r"^(import pytest|from pytest\b|(async )?def test|class Test\w*(\(\))?:)", re.MULTILINE)


def options(reports: Path) -> list[str]:
    return [
        quote(f"--junitxml={reports / _REPORT}"),
        "--override-ini=junit_family=xunit1",
        "--continue-on-collection-errors",
        "--maxfail=0",
        "--tb=short",
    ]


def _instrument(call: Call) -> list[str]:
    return [*call.narrowed(name_words=1, switches=r"-[qvxsl]+|-r\w+|--(quiet|verbose)"), *options(call.reports)]


def _read(remains: Remains) -> Iterator[Result]:
    return map(_result, cases_in(remains.report(_REPORT)))


def _result(case: Case) -> Result:
    if case.reason in ("collection failure", "internal error"):
        errors = re.findall(r"^E   (\S.*)", case.output, re.MULTILINE)
        reason = errors[-1] if errors else case.reason
        return Result(
            id=case.file or case.name, status=Status.BROKEN, place=case.file, reason=reason, output=case.output
        )
    module = case.file.removesuffix(".py").replace("/", ".")
    if f"{case.classname}.".startswith(f"{module}."):
        place, scope = case.file, [case.file, *case.classname.removeprefix(module).split(".")]
    else:
        # An inherited or wrapped test, whose `file` is where its function was written.
        place, scope = "", [case.classname]
    test_id = "::".join(filter(None, [*scope, case.name]))
    return case.result(test_id=test_id, name=case.name.partition("[")[0], place=place)


def _declared(project: Project) -> str | None:
    own_settings = (
        path for path in project.matching(_DECLARES_PYTEST) if "/" not in path.removeprefix("requirements/")
    )
    uses_pytest = (
        project.matching(r"^(\.?pytest\.(ini|toml)|(tests?/)?conftest\.py)$")
        or any(re.search(r"^[^#\n]*\bpytest\b", project.text(path), re.MULTILINE) for path in own_settings)
        or any(map(_NEEDS_PYTEST.search, project.sample(python_test_files(project))))
    )
    return "python3 -m pytest" if uses_pytest else None


PYTEST = Runner(program=r"py\.?test", instrument=_instrument, read=_read, declared=_declared)
