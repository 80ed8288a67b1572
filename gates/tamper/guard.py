"""The whole comparison, from a change to reports."""

from collections.abc import Iterator

from attrs import frozen

from ...adapters.git.history import ChangedFile
from ..syntax.languages import language_of
from .hooks import hook_reports
from .matching import differences
from .modules import module_reports
from .pairing import pair_by_name
from .paths import is_test_path
from .reports import difference_reports
from .retired import Retired
from .runners.comparison import deselected_tags, is_runner_file, runner_reports
from .sources import Report, Sources
from .suites.model import Case
from .suites.reading import SuiteFile, may_hold_tests, read_suite
from .tracing.traces import Side, Trace, surrounds

MAX_FILE_BYTES = 2 << 20
# One test that reaches a new stand-in is enough to report it.
_MAX_BYSTANDERS = 10
_UNREAD_LANGUAGES = (".rb", ".kt", ".cs", ".php", ".swift", ".scala", ".c", ".cc", ".cpp", ".ex", ".exs", ".groovy")
_EXPECTED_OUTPUT = (".snap", ".golden", ".ambr", ".approved.txt", ".stderr", ".stdout")


@frozen
class Examination:
    reports: list[Report]
    unverified: list[str]
    files_read: int


def examine(sources: Sources) -> Examination:
    files = sources.change.files
    unverified = [
        f"{file.before} is in a language that the tamper guard does not read."
        for file in files
        if file.before and file.before.endswith(_UNREAD_LANGUAGES) and is_test_path(file.before)
    ]
    base, head, oversized = _read(
        sources, [file for file in files if may_hold_tests(file.before or "") or may_hold_tests(file.after or "")]
    )
    unverified += [
        f"{path} is over {MAX_FILE_BYTES >> 20} MiB, so the tamper guard did not read it." for path in oversized
    ]
    unverified += [
        f"{file.path} did not parse at line {file.error_line}, so the tamper guard may have misread it."
        for file in head
        if file.error_line
    ]
    bystanders = _bystanders(sources, base, head)
    old, new = _traces([*base, *bystanders]), _traces([*head, *bystanders])
    unverified += [
        f"`{trace.case.title}` in {trace.file.path} is too long for the tamper guard to follow to its end."
        for trace in new
        if not trace.complete
    ]
    reports = [
        *difference_reports(differences(old, new, sources.moves), new, Retired(sources)),
        *_tag_reports(old, new, sources),
        *hook_reports(base, head, sources),
        *module_reports(sources),
        *runner_reports(sources, unverified),
        *(
            Report(text="Recorded output that tests compare with is changed or gone", file=file.path, blocks=False)
            for file in files
            if file.before
            and file.before.endswith(_EXPECTED_OUTPUT)
            and sources.before(file.before) != sources.after(file.after)
        ),
    ]
    read = {file.path for file in (*base, *head)} | {file.path for file in files if is_runner_file(file.path)}
    return Examination(reports, unverified, len(read))


def _read(sources: Sources, files: list[ChangedFile]) -> tuple[list[SuiteFile], list[SuiteFile], list[str]]:
    base: list[SuiteFile] = []
    head: list[SuiteFile] = []
    oversized: list[str] = []
    for file in files:
        before, after = sources.before(file.before), sources.after(file.after)
        # A file that only grew past the limit still has its base read, so padding it hides nothing.
        if len(before or b"") > MAX_FILE_BYTES or len(after or b"") > MAX_FILE_BYTES:
            oversized.append(file.path)
            after = None
            before = before if len(before or b"") <= MAX_FILE_BYTES else None
        for side, path, source in ((base, file.before, before), (head, file.after, after)):
            if path and source is not None and (suite := read_suite(path, source)):
                side.append(suite)
    return base, head, oversized


def _bystanders(sources: Sources, base: list[SuiteFile], head: list[SuiteFile]) -> list[SuiteFile]:
    """Unchanged test files that name something which a changed hook now replaces."""
    replaced = {each for file in head for each in Side(head).replaced_around(file)}
    replaced -= {each for file in base for each in Side(base).replaced_around(file)} if replaced else set[str]()
    changed = {file.before for file in sources.change.files}
    found: list[SuiteFile] = []
    for path in sources.tests_mentioning(*(each.rpartition(" ")[2] for each in sorted(replaced))) if replaced else ():
        file = read_suite(path, (sources.before(path) or b"")[:MAX_FILE_BYTES]) if path not in changed else None
        if file and any(surrounds(other, file) for other in head):
            found.append(file)
        if len(found) == _MAX_BYSTANDERS:
            break
    return found


def _traces(files: list[SuiteFile]) -> list[Trace]:
    side = Side(files)
    tests = [side.trace(file, case) for file in files for case in file.suite.cases]
    return [*tests, *(trace for file in files for trace in side.trace_helpers(file))]


def _tag_reports(old: list[Trace], new: list[Trace], sources: Sources) -> Iterator[Report]:
    """A tag is harmless in itself, unless the runner is set to leave it out."""
    if any(trace.case.tags for trace in new):
        for before, after in pair_by_name(old, new, sources.moves).items():
            gained = set(after.case.tags) - set(before.case.tags)
            if (
                gained
                and before.binding
                and (tag := min(gained & deselected_tags(sources, after.file.path), default=None))
            ):
                text = f"`{after.case.title}` is now tagged `{tag}`, which the runner is set to leave out"
                yield Report(text=text, file=after.file.path, line=after.case.declaration.line)
