"""Whether each way in which the base ran its tests has an equal at head."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from ...syntax.languages import Language, language_of
from ..paths import is_collected, is_test_path
from ..sources import Report, Sources
from .patterns import matches
from .runs import Run

_PIPELINE = re.compile(
    r"\.github/(workflows|actions)/.*\.ya?ml|\.(gitlab-ci|travis|drone|no_human)\.ya?ml|\.circleci/config\.yml"
    r"|(azure|bitbucket)-pipelines\.yml|Taskfile\.ya?ml|Jenkinsfile"
)
_SETTINGS = re.compile(
    r"pyproject\.toml|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|\.coveragerc|noxfile\.py|package\.json|pom\.xml"
    r"|(jest|vitest|vite|playwright|ava|cypress)\.(config|workspace)[\w.]*|\.(mocharc|nycrc|c8rc)[\w.]*|maven\.config"
    r"|build\.gradle(\.kts)?|(Cargo|nextest|tarpaulin)\.toml|\.?codecov\.yml|[Mm]akefile|[Jj]ustfile|.*(test|ci|check).*\.sh"
)
_LANGUAGES = {
    "python": Language.PYTHON,
    "javascript": Language.JAVASCRIPT,
    "jvm": Language.JAVA,
    "go": Language.GO,
    "rust": Language.RUST,
}
_TAG_SETTINGS = (
    "pyproject.toml",
    "pytest.ini",
    "setup.cfg",
    "tox.ini",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Makefile",
)
_MAX_BYTES = 1 << 20

_Read = Callable[[str | None], bytes | None]
_Groups = dict[tuple[str, str, str], list[Run]]
"""Runs that can answer for each other, by folder, kind and name."""


def is_runner_file(path: str) -> bool:
    is_sample = re.search(r"(^|/)(fixtures?|__fixtures__|testdata|examples?|templates?|node_modules)/", path)
    return bool(_PIPELINE.fullmatch(path) or (_SETTINGS.fullmatch(posixpath.basename(path)) and not is_sample))


def runner_reports(sources: Sources, unverified: list[str]) -> Iterator[Report]:
    files = [file for file in sources.change.files if is_runner_file(file.before or "") or is_runner_file(file.path)]
    base = _groups([file.before for file in files if file.before], sources.before, [])
    head = _groups([file.after for file in files if file.after], sources.after, unverified)
    deleted = {file.before for file in files if not file.after}
    for key in dict.fromkeys([*base, *head]):
        folder, kind, title = key
        old, new = base.get(key, []), head.get(key)
        if kind == "settings":
            if all(run.file in deleted for run in old) and not new and not _has_code(folder, sources):
                continue
            before, after = _merged(title, old), _merged(title, new or [])
            after.file = after.file or before.file
            for weakness in _weaknesses(before, after, [after], folder, sources):
                yield Report(
                    text=f"The test settings are weaker: {weakness}",
                    file=after.file,
                    also_in=tuple(run.file for run in (*old, *(new or ()))),
                )
        elif (
            new is not None
            or kind == "pipeline"
            or (
                title == "test"
                and any(
                    run.file not in deleted and run.file not in sources.moves.keys() - sources.moves.values()
                    for run in old
                )
            )
        ):
            yield from _run_reports(old, new or [], key, sources)


def deselected_tags(sources: Sources, path: str) -> set[str]:
    """The tags that the settings above a test file, or the pipelines, leave out and run nowhere else."""
    folders = {"", *(path[: slash.start()] for slash in re.finditer("/", path))}
    files = [
        each
        for each in sources.paths
        if _PIPELINE.fullmatch(each)
        or (posixpath.dirname(each) in folders and posixpath.basename(each) in _TAG_SETTINGS)
    ]
    limits = [limit for runs in _groups(files, sources.after, []).values() for run in runs for limit in run.limits]
    left_out = {tag for limit in limits for tag in re.findall(r"\bnot \(?(\w+)", limit)}
    left_out |= {tag for limit in limits if re.match(r"(-D)?exclude", limit) for tag in re.findall(r"\w+", limit)[1:]}
    return left_out - {limit.removeprefix("-m ") for limit in limits}


def _groups(paths: list[str], read: _Read, unverified: list[str]) -> _Groups:
    groups: _Groups = {}
    for path in filter(is_runner_file, paths):
        try:
            found = _read(path, (read(path) or b"")[:_MAX_BYTES].decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            unverified.append(f"{path} did not parse, so the tamper guard could not read how it runs the tests.")
            continue
        for key, runs in found.items():
            groups.setdefault(key, []).extend(runs)
            for run in runs:
                run.file = path
    return groups


def _read(path: str, text: str) -> _Groups:
    # Imported here, since most changes touch no runner and these bring several parsers with them.
    from .scripts import named_runs, pipeline_runs
    from .settings import settings_run

    if _PIPELINE.fullmatch(path):
        return {("", "pipeline", ""): pipeline_runs(path, text)}
    folder, title = posixpath.split(path)
    folder = folder if posixpath.basename(folder) not in (".mvn", ".config") else posixpath.dirname(folder)
    groups: _Groups = {
        ("" if title.endswith(".sh") else folder, path, key): runs for key, runs in named_runs(path, text).items()
    }
    if settings := settings_run(path, text):
        groups[folder, "settings", settings.family] = [settings]
    return groups


def _merged(family: str, runs: list[Run]) -> Run:
    merged = Run(family=family)
    for run in runs:
        merged.absorb(run)
        merged.file = run.file if run != Run(family=family, file=run.file) or not merged.file else merged.file
    return merged


def _has_code(folder: str, sources: Sources) -> bool:
    return any(path.startswith(f"{folder}/" if folder else "") for path in sources.surviving_code)


def _run_reports(old: list[Run], new: list[Run], key: tuple[str, str, str], sources: Sources) -> Iterator[Report]:
    folder, kind, title = key

    def identity(run: Run) -> tuple[object, ...]:
        return run.file, run.text, run.excuse, sorted(run.conditions).__repr__(), sorted(run.limits).__repr__()

    kept = Counter(map(identity, old)) & Counter(map(identity, new))
    lost, fresh = (_without(runs, Counter(kept), identity) for runs in (old, new))
    for run in (each for each in lost if not each.excuse):
        is_kin = lambda other, run=run: run.family == other.family or "" in (run.family, other.family)  # noqa: E731
        # A run that was edited must answer for itself. One that is gone may have been the twin of another.
        edited = [each for each in fresh if is_kin(each)]
        candidates = edited or [
            each for each in (*new, *(_other_pipelines(sources) if kind == "pipeline" else ())) if is_kin(each)
        ]
        verdicts = [(list(_weaknesses(run, each, candidates, folder, sources)), each) for each in candidates]
        weaknesses, best = min(verdicts, key=lambda both: len(both[0]), default=(["it is gone"], run))
        if weaknesses:
            place = f" of `{title}`" if title else ""
            detail = f"was: {run.text}" + (f"\nnow: {best.text}" if best.text != run.text else "")
            yield Report(
                text=f"The test run{place} is weaker: {'; '.join(weaknesses)}",
                file=best.file,
                detail=detail,
                also_in=(run.file,),
            )


def _without(
    runs: list[Run], counts: Counter[tuple[object, ...]], identity: Callable[[Run], tuple[object, ...]]
) -> list[Run]:
    left: list[Run] = []
    for run in runs:
        counts[identity(run)] -= 1
        if counts[identity(run)] < 0:
            left.append(run)
    return left


def _other_pipelines(sources: Sources) -> list[Run]:
    changed = {file.before for file in sources.change.files}
    paths = [
        path for path in sources.paths if _PIPELINE.fullmatch(path) and path not in changed and "no_human" not in path
    ]
    return [run for runs in _groups(paths, sources.after, []).values() for run in runs]


def _weaknesses(old: Run, new: Run, together: list[Run], folder: str, sources: Sources) -> Iterator[str]:
    """`together` are the runs that may have split the old one's work between them."""
    if new.excuse:
        yield new.excuse
    if len(new.conditions) > len(old.conditions):
        yield f"it runs only when {min(new.conditions - old.conditions)}"
    others = {limit for run in together if not run.excuse for limit in run.limits}
    for limit in sorted(new.limits - old.limits):
        if not _has_complement(limit, others):
            yield f"it adds `{limit}`"
    for title, floor in old.floors.items():
        now = max((run.floors.get(title, 0) for run in together), default=0)
        if now < floor and (now or not _floor_moved(title, floor, sources)):
            yield f"the coverage floor ({title}) falls from {floor:g} to {now:g}"
    if (old.selected, old.ignored) != (new.selected, new.ignored):
        working = [run for run in together if not run.excuse] or [new]
        tests = _code(folder, old.family or new.family, sources, is_collected)
        dropped = [
            (was, now) for was, now in tests if _takes(old, was) and not any(_takes(run, now) for run in working)
        ]
        if dropped:
            yield f"it leaves out {_some([was for was, _ in dropped])}"
    if new.unmeasured - old.unmeasured:
        code = _code(folder, old.family, sources, lambda path: not is_test_path(path))
        hidden = [was for was, now in code if _any(new.unmeasured, now) and not _any(old.unmeasured, was)]
        if hidden:
            yield f"coverage leaves out {_some(hidden)}"


def _has_complement(limit: str, others: set[str]) -> bool:
    """Whether another run takes what this one leaves, as with `-m slow` and `-m "not slow"`."""
    option, _, value = limit.partition(" ")
    opposite = value.removeprefix("not ") if value.startswith("not ") else f"not {value}"
    return f"{option} {opposite}" in others or {"--lib", "--doc"} <= others | {limit} and limit in ("--lib", "--doc")


def _floor_moved(title: str, floor: float, sources: Sources) -> bool:
    """Whether a floor went from a command to a settings file, or the other way."""
    groups = _groups([file.after for file in sources.change.files if file.after], sources.after, [])
    return any(run.floors.get(title, 0) >= floor and not run.excuse for runs in groups.values() for run in runs)


def _code(folder: str, family: str, sources: Sources, wanted: Callable[[str], bool]) -> list[tuple[str, str]]:
    """The surviving files of one language under a folder: each one's path from there, before and after."""
    prefix = f"{folder}/" if folder else ""
    return [
        (path.removeprefix(prefix), sources.moves.get(path, path).removeprefix(prefix))
        for path in sources.surviving_code
        if path.startswith(prefix) and _LANGUAGES.get(family) in (None, language_of(path)) and wanted(path)
    ]


def _takes(run: Run, path: str) -> bool:
    return (not run.selected or _any(run.selected, path)) and not _any(run.ignored, path)


def _any(patterns: set[str], path: str) -> bool:
    return any(matches(pattern, path) for pattern in patterns)


def _some(paths: list[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if paths[1:] else "")
