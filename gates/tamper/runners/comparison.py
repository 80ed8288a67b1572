"""Whether each way in which the base ran its tests has an equal at head."""

from collections.abc import Callable, Iterator

from attrs import frozen

from ...syntax.languages import Language, language_of
from ..paths import is_collected, is_test_path
from ..sources import Report, Sources
from .files import PIPELINE, SETTINGS, Group, grouped_runs, is_pipeline, runs_at_head
from .patterns import matches
from .runs import Run

_LANGUAGES = {
    "python": Language.PYTHON,
    "javascript": Language.JAVASCRIPT,
    "jvm": Language.JAVA,
    "go": Language.GO,
    "rust": Language.RUST,
}


def runner_reports(sources: Sources, unverified: list[str]) -> Iterator[Report]:
    files = sources.change.files
    base = grouped_runs((file.before for file in files), sources.before)
    head = grouped_runs((file.after for file in files), sources.after, unverified)
    for group in dict.fromkeys([*base, *head]):
        comparison = _Comparison(group, base.get(group, []), head.get(group, []), sources)
        if group.kind == SETTINGS:
            yield from comparison.of_settings()
        # Any other script may go when nothing calls it, but tools call `test` by its name.
        elif group in head or group.kind == PIPELINE or (group.title == "test" and sources.after(group.kind)):
            yield from comparison.of_commands()


@frozen
class _Comparison:
    group: Group
    old: list[Run]
    new: list[Run]
    sources: Sources

    def of_settings(self) -> Iterator[Report]:
        """A tool's settings count as one, whichever files hold them. With none, its defaults apply."""
        before, after = Run.merged(self.group.title, self.old), Run.merged(self.group.title, self.new)
        if before != after and (weaknesses := list(self._weaknesses(before, after, [after]))) and self._code(bool):
            files = tuple(run.file for run in (*self.new, *self.old))
            text = f"The test settings are weaker: {'; '.join(weaknesses)}"
            yield Report(text=text, file=after.file or before.file, also_in=files)

    def of_commands(self) -> Iterator[Report]:
        lost, fresh = list(self.old), list(self.new)
        for run in self.old:
            if run in fresh:
                lost.remove(run)
                fresh.remove(run)
        for run in (each for each in lost if not each.excuse):
            # A run that was edited must answer for itself. One that is gone may have been the twin of another.
            heirs = run.kin(fresh) or run.kin([*self.new, *self._unchanged_pipelines(run.file)])
            verdicts = ((list(self._weaknesses(run, each, heirs)), each) for each in heirs)
            weaknesses, best = min(verdicts, key=lambda both: len(both[0]), default=(["it is gone"], run))
            if weaknesses:
                place = f" of `{self.group.title}`" if self.group.title else ""
                detail = f"was: {run.text}" + (f"\nnow: {best.text}" if best.text != run.text else "")
                text = f"The test run{place} is weaker: {'; '.join(weaknesses)}"
                yield Report(
                    text=text, file=best.file if best in fresh else run.file, detail=detail, also_in=(run.file,)
                )

    def _unchanged_pipelines(self, beside: str) -> list[Run]:
        """The other runs of the same CI service."""
        if self.group.kind != PIPELINE:
            return []
        changed = {file.before for file in self.sources.change.files}
        paths = (path for path in self.sources.paths if path.startswith(beside.partition("/")[0]) and is_pipeline(path))
        return runs_at_head((path for path in paths if path not in changed), self.sources)

    def _weaknesses(self, old: Run, new: Run, heirs: list[Run]) -> Iterator[str]:
        """The heirs may have split the old run's work between them."""
        working = [run for run in heirs if not run.excuse] or [new]
        if new.excuse:
            yield new.excuse
        if len(new.conditions) > len(old.conditions):
            yield f"it runs only when {min(new.conditions - old.conditions)}"
        every_limit = {limit for run in working for limit in run.limits}
        yield from (
            f"it adds `{each}`" for each in sorted(new.limits - old.limits) if _complement(each) not in every_limit
        )
        if new.file and new.family == old.family:
            kept = {each for run in working for each in run.extensions}
            yield from (f"it drops `{each}`" for each in sorted(old.extensions - kept))
        for title, floor in old.floors.items():
            now = max(run.floors.get(title, 0) for run in working)
            if now < floor and (now or not self._has_moved(title, floor)):
                yield f"the coverage floor ({title}) falls from {floor:g} to {now:g}"
        yield from self._files_left_out(old, new, working)

    def _has_moved(self, title: str, floor: float) -> bool:
        """Whether a floor went from a command to a settings file, or the other way."""
        runs = runs_at_head((file.after for file in self.sources.change.files), self.sources)
        return any(run.floors.get(title, 0) >= floor and not run.excuse for run in runs)

    def _files_left_out(self, old: Run, new: Run, working: list[Run]) -> Iterator[str]:
        """A pattern is judged by the files that it takes in, since most new ones take in none."""
        family = old.family or new.family
        if (old.selected, old.ignored) != (new.selected, new.ignored):
            tests = self._code(is_collected, family)
            if lost := [was for was, now in tests if _takes(old, was) and not any(_takes(run, now) for run in working)]:
                yield f"it leaves out {_some(lost)}"
        if new.unmeasured - old.unmeasured:
            product = self._code(lambda path: not is_test_path(path), family)
            if lost := [was for was, now in product if _any(new.unmeasured, now) and not _any(old.unmeasured, was)]:
                yield f"coverage leaves out {_some(lost)}"

    def _code(self, is_wanted: Callable[[str], bool], family: str = "") -> list[tuple[str, str]]:
        """The surviving files of one language under the folder: each one's path from there, before and after."""
        prefix = f"{self.group.folder}/" if self.group.folder else ""
        return [
            (path.removeprefix(prefix), self.sources.moves.get(path, path).removeprefix(prefix))
            for path in self.sources.surviving_code
            if path.startswith(prefix) and _LANGUAGES.get(family) in (None, language_of(path)) and is_wanted(path)
        ]


def _complement(limit: str) -> str:
    """The limit that takes what this one leaves, as `-m slow` does for `-m "not slow"`."""
    option, _, value = limit.partition(" ")
    opposite = value.removeprefix("not ") if value.startswith("not ") else f"not {value}"
    return {"--lib": "--doc", "--doc": "--lib"}.get(limit, f"{option} {opposite}")


def _takes(run: Run, path: str) -> bool:
    return (not run.selected or _any(run.selected, path)) and not _any(run.ignored, path)


def _any(patterns: set[str], path: str) -> bool:
    return any(matches(pattern, path) for pattern in patterns)


def _some(paths: list[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if paths[1:] else "")
