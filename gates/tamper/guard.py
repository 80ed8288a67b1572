"""The whole comparison, from a change to reports."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from attrs import Factory, define
from trio.from_thread import check_cancelled

from .hooks import hook_reports
from .matching import differences
from .modules import module_reports
from .pairing import pair_by_name
from .paths import is_test_path
from .reports import difference_reports
from .retired import Retired
from .runners.comparison import runner_reports
from .runners.files import deselected_tags, is_runner_file
from .sources import Report, Sources
from .suites.reading import SuiteFile, may_hold_tests, read_suite
from .tracing.traces import Entry, Side, Trace, replaced_around, surrounds

MAX_FILE_BYTES = 2 << 20
# One test that reaches a new stand-in is enough to report it.
_MAX_BYSTANDERS = 10
_OTHER_LANGUAGES = (".rb", ".kt", ".cs", ".php", ".swift", ".scala", ".c", ".cc", ".cpp", ".exs", ".groovy")
_RECORDED_OUTPUT = (".snap", ".golden", ".ambr", ".approved.txt", ".stderr", ".stdout")


@define
class Examination:
    reports: list[Report] = Factory(list[Report])
    unverified: list[str] = Factory(list[str])
    has_read_anything: bool = False


def examine(sources: Sources) -> Examination:
    """For a trio worker thread. When its task is cancelled, it stops at the next file, test or check."""
    found = Examination()
    base, head = _read(sources, found.unverified)
    bystanders = _bystanders(sources, base, head)
    found.reports += _test_reports(Side([*base, *bystanders]), Side([*head, *bystanders]), sources, found.unverified)
    found.reports += hook_reports(base, head, sources)
    found.reports += module_reports(sources)
    found.reports += runner_reports(sources, found.unverified)
    found.reports += _recording_reports(sources)
    found.has_read_anything = bool(base or head) or any(is_runner_file(file.path) for file in sources.change.files)
    return found


def _read(sources: Sources, unverified: list[str]) -> tuple[list[SuiteFile], list[SuiteFile]]:
    def read(path: str | None, source: bytes | None) -> list[SuiteFile]:
        check_cancelled()
        # A file that grows past the limit loses its tests in the guard's eyes, so padding one hides nothing.
        if path and source and len(source) > MAX_FILE_BYTES:
            unverified.append(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, so the tamper guard did not read it.")
            return []
        return [file] if path and source and (file := read_suite(path, source)) else []

    base: list[SuiteFile] = []
    head: list[SuiteFile] = []
    for changed in sources.change.files:
        if may_hold_tests(changed.before or "") or may_hold_tests(changed.path):
            base += read(changed.before, sources.before(changed.before))
            head += read(changed.after, sources.after(changed.after))
        elif changed.before and changed.before.endswith(_OTHER_LANGUAGES) and is_test_path(changed.before):
            unverified.append(f"{changed.before} is in a language that the tamper guard does not read.")
    for path, line in {file.path: file.error_line for file in (*base, *head) if file.error_line}.items():
        unverified.append(f"{path} did not parse at line {line}, so the tamper guard may have misread it.")
    return base, head


def _bystanders(sources: Sources, base: list[SuiteFile], head: list[SuiteFile]) -> list[SuiteFile]:
    """Unchanged test files that name something which a changed hook now replaces."""
    replaced = {each for file in head for each in replaced_around(file)}
    if replaced:
        replaced -= {each for file in base for each in replaced_around(file)}
    words = sorted(each.removeprefix("module ") for each in replaced if " = " not in each)
    changed = {file.before for file in sources.change.files}
    paths = (path for path in (sources.tests_mentioning(*words) if words else ()) if path not in changed)
    under_a_hook = (path for path in paths if any(surrounds(other, path) for other in head))
    files = (read_suite(path, (sources.before(path) or b"")[:MAX_FILE_BYTES]) for path in under_a_hook)
    return list(islice(filter(None, files), _MAX_BYSTANDERS))


def _test_reports(base: Side, head: Side, sources: Sources, unverified: list[str]) -> Iterator[Report]:
    old, new = _disturbed(base, head)
    found = differences(old, new, sources.moves, check_cancelled)
    # A test that the change left alone matters only as the twin of one that seems lost.
    if any(each.is_loss for each in found):
        found = differences(_traced(base, base.entries), _traced(head, head.entries), sources.moves, check_cancelled)
    cut = (f"`{each.case.title}` in {each.file.path}" for each in (*old, *new) if not each.complete)
    unverified += [f"{test} is too long for the tamper guard to follow." for test in cut]
    yield from difference_reports(found, new, Retired(sources))
    yield from _tag_reports(old, new, sources)


def _disturbed(base: Side, head: Side) -> tuple[list[Trace], list[Trace]]:
    """The traces of the tests that differ between the sides, in themselves or in anything that they use."""
    before, after = ({entry: side.digest(entry) for entry in side.entries} for side in (base, head))
    counts = Counter(before.values()), Counter(after.values())
    old = _traced(base, (entry for entry, digest in before.items() if counts[0][digest] != counts[1][digest]))
    new = _traced(head, (entry for entry, digest in after.items() if old and counts[0][digest] != counts[1][digest]))
    return old, new


def _traced(side: Side, entries: Iterable[Entry]) -> list[Trace]:
    traces: list[Trace] = []
    for entry in entries:
        check_cancelled()
        traces.append(side.trace(entry))
    return traces


def _tag_reports(old: list[Trace], new: list[Trace], sources: Sources) -> Iterator[Report]:
    """A tag is harmless in itself, unless the runner is set to leave it out."""
    for before, after in pair_by_name(old, new, sources.moves).items():
        gained = set(after.case.tags) - set(before.case.tags) - {"parametrize"}
        if gained and before.binding and (tags := gained & deselected_tags(sources, after.file.path)):
            text = f"`{after.case.title}` is now tagged `{min(tags)}`, which the runner is set to leave out"
            yield Report(text=text, file=after.file.path, line=after.case.declaration.line)


def _recording_reports(sources: Sources) -> Iterator[Report]:
    for file in sources.change.files:
        if file.path.endswith(_RECORDED_OUTPUT) and sources.before(file.before) not in (
            None,
            sources.after(file.after),
        ):
            yield Report(
                text="Recorded output that tests compare with is changed or gone", file=file.path, blocks=False
            )
