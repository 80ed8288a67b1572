"""JUnit XML, the report that most runners can write."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from attrs import frozen

from .results import Result, Status
from .runner import NoReport, Remains, read_regular


@frozen(kw_only=True)
class Case:
    classname: str
    name: str
    file: str
    status: Status
    reason: str
    output: str

    def result(self, *, test_id: str, name: str, place: str) -> Result:
        return Result(id=test_id, status=self.status, name=name, place=place, reason=self.reason, output=self.output)


def cases_in(report: bytes) -> Iterator[Case]:
    for case in ElementTree.fromstring(report).iter("testcase"):
        problem = next((child for child in case if child.tag in ("failure", "error")), None)
        status = Status.PASSED if case.find("skipped") is None else Status.SKIPPED
        reason = output = ""
        if problem is not None:
            status = Status.FAILED
            kind, message = problem.get("type", ""), problem.get("message", "")
            reason = message if message.startswith(kind) else f"{kind}: {message}"
            output = (problem.text or reason).strip()
        classname, name, file = (case.get(attribute, "") for attribute in ("classname", "name", "file"))
        yield Case(classname=classname, name=name, file=file, status=status, reason=reason, output=output)


def cases_under(root: Path, folders: Iterable[Path]) -> Iterator[Case]:
    for folder in folders:
        for path in sorted(folder.glob("*.xml")):
            yield from cases_in(read_regular(root, path))


def read_any(remains: Remains) -> Iterator[Result]:
    """Reports from a runner that nh does not know."""
    cases = list(cases_under(remains.reports, [remains.reports]))
    if not cases:
        raise NoReport
    for case in cases:
        test_id = f"{case.classname}::{case.name}" if case.classname else case.name
        yield case.result(test_id=test_id, name=case.name, place=remains.relative(case.file))
