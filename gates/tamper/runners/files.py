"""Which files say how tests are run, and the runs in them."""

import posixpath
import re
from collections.abc import Callable, Iterable

from attrs import frozen

from ..sources import Sources
from .runs import Run

PIPELINE = "pipeline"
SETTINGS = "settings"

_PIPELINES = re.compile(
    r"\.github/(workflows|actions)/.*\.ya?ml|\.(gitlab-ci|travis|drone|no_human)\.ya?ml|\.circleci/config\.yml"
    r"|(azure|bitbucket)-pipelines\.yml|Taskfile\.ya?ml|Jenkinsfile"
)
_OTHERS = re.compile(
    r"pyproject\.toml|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|\.coveragerc|noxfile\.py|package\.json|pom\.xml"
    r"|(jest|vitest|vite|playwright|ava|cypress)\.(config|workspace)[\w.]*|\.(mocharc|nycrc|c8rc)[\w.]*|maven\.config"
    r"|build\.gradle(\.kts)?|(Cargo|nextest|tarpaulin)\.toml|\.?codecov\.yml|[Mm]akefile|[Jj]ustfile"
    r"|.*(test|ci|check).*\.sh"
)
_SAMPLES = re.compile(r"(^|/)(fixtures?|__fixtures__|testdata|examples?|templates?|node_modules)/")
_MAX_BYTES = 1 << 20


@frozen
class Group:
    """Runs that can answer for each other."""

    folder: str
    kind: str
    """PIPELINE, SETTINGS, or the path of a file of named scripts."""
    title: str = ""
    """The script's name, or the family that the settings are for."""


def is_pipeline(path: str) -> bool:
    return bool(_PIPELINES.fullmatch(path))


def is_runner_file(path: str) -> bool:
    return is_pipeline(path) or bool(_OTHERS.fullmatch(posixpath.basename(path)) and not _SAMPLES.search(path))


def grouped_runs(
    paths: Iterable[str | None], read: Callable[[str], bytes | None], unverified: list[str] | None = None
) -> dict[Group, list[Run]]:
    groups: dict[Group, list[Run]] = {}
    for path in filter(is_runner_file, filter(None, paths)):
        try:
            found = _read(path, (read(path) or b"")[:_MAX_BYTES].decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            if unverified is not None:
                unverified.append(f"{path} did not parse, so the tamper guard could not read how it runs the tests.")
            continue
        for group, runs in found.items():
            groups.setdefault(group, []).extend(runs)
            for run in runs:
                run.file = path
    return groups


def runs_at_head(paths: Iterable[str | None], sources: Sources) -> list[Run]:
    return [run for runs in grouped_runs(paths, sources.after).values() for run in runs]


def deselected_tags(sources: Sources, path: str) -> set[str]:
    """The tags that the pipelines, or the settings above a test file, leave out and run nowhere else."""
    folders = {"", *(path[: slash.start()] for slash in re.finditer("/", path))}
    files = (each for each in sources.paths if is_pipeline(each) or posixpath.dirname(each) in folders)
    limits = [limit for run in runs_at_head(files, sources) for limit in run.limits]
    left_out = {tag for limit in limits for tag in re.findall(r"\bnot \(?(\w+)", limit)}
    left_out |= {tag for limit in limits if re.match(r"(-D)?exclude", limit) for tag in re.findall(r"\w+", limit)[1:]}
    return left_out - {limit.removeprefix("-m ") for limit in limits}


def _read(path: str, text: str) -> dict[Group, list[Run]]:
    # Imported here, since most changes touch no runner and these bring several parsers with them.
    from .scripts import named_runs, pipeline_runs
    from .settings import settings_run

    if is_pipeline(path):
        return {Group("", PIPELINE): pipeline_runs(path, text)}
    # A shell script is called from the top, and the hidden folders hold the settings of the one above.
    folder = "" if path.endswith(".sh") else re.sub(r"(^|/)\.(mvn|config)$", "", posixpath.dirname(path))
    groups = {Group(folder, path, title): runs for title, runs in named_runs(path, text).items()}
    if settings := settings_run(path, text):
        groups[Group(folder, SETTINGS, settings.family)] = [settings]
    return groups
