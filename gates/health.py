"""Whether the base's tests can judge a change at all. Money spent on a base that fails this would be wasted."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

import trio
from attrs import evolve

from ..adapters.checkouts import Checkouts
from ..adapters.config.repo import REPO_CONFIG
from ..adapters.runners.collection import collecting
from ..adapters.runners.results import Result, Run, Status, excerpt
from ..adapters.runners.suite import Suite, Version
from ..adapters.setup.plan import digest
from ..domain.failures import Trouble
from .baseline import suites_for
from .suite.wording import tally

HEAD_START_S = 1.5
"""A small suite ends within this. Its one run is then both the check and the baseline."""
_NAMED = 3
_RED_TEST = re.compile(
    r"Assertion(Failed)?Error|^\s*(not ok|--- FAIL:|FAIL:) |\b[1-9]\d* (passed|passing)\b", re.MULTILINE
)
_MISSING = re.compile(r"ModuleNotFoundError|ImportError|Cannot find (module|package)|: (command )?not found")
_ADVICE = (
    f"Supply what is missing through install_cmd, copy_files or test_cmd in {REPO_CONFIG}; `nh onboard` tries them. "
    "If the ticket is to repair the tests, add it with --kind ci_fix."
)


async def check_health(checkouts: Checkouts) -> None:
    """Raise `Trouble`, naming what is missing, unless the base's tests load. Only a good result is remembered."""
    files = await checkouts.history.git.line("rev-parse", f"{checkouts.base}^{{tree}}")
    for suite in await suites_for(checkouts):
        record = checkouts.cache / "healthy" / suite.key(Version(files))
        if not record.exists():
            if fault := await _quick_look(suite):
                raise Trouble(f"{fault} {_ADVICE}")
            if not _doubt_shown(suite).exists():
                _mark(record)


async def run_baseline(checkouts: Checkouts) -> str | None:
    """Run the base's tests before a gate needs them, and return their fault, if any."""
    # A gate will meet the same trouble, and can report it.
    with contextlib.suppress(Trouble):
        for suite in await suites_for(checkouts):
            if fault := await _fault_of(suite):
                return fault
    return None


def fault_in(run: Run) -> str | None:
    """What makes a run useless. Some red tests do not, and nor does having no tests."""
    if run.timed_out:
        return None
    if fault := _fault_in_loading(run):
        return fault
    if _is_in_doubt(run):
        said = excerpt(run.output, 1500)
        return f"fails with exit code {run.exit_code}, perhaps before any test ran. It said:\n{said}\n"
    return f"has no passing test ({tally(run)}). {_reasons(run.results)}" if run.results and not run.passed else None


async def _quick_look(suite: Suite) -> str | None:
    loader = await trio.to_thread.run_sync(collecting, suite.command)
    # With a set-up to copy first, hardly any run would end in time.
    if loader is None or not await suite.checkouts.has_setup():
        with trio.move_on_after(HEAD_START_S):
            return await _fault_of(suite)
    return loader and await _fault_of(evolve(suite, command=loader), loads_only=True)


async def _fault_of(suite: Suite, *, loads_only: bool = False) -> str | None:
    base = Version(suite.checkouts.base)
    run = await suite.on(base)
    fault = _fault_in_loading(run) if loads_only else fault_in(run)
    if fault:
        # The user will put it right in a way that no key can see, such as by installing a package.
        suite.forget(base)
    if fault and not loads_only and _is_in_doubt(run):
        if _doubt_shown(suite).exists():
            return None
        _mark(_doubt_shown(suite))
        fault += "If that is only a red test, retry the task and it will go on."
    return fault and f"on the base, {suite.command} {fault}"


def _is_in_doubt(run: Run) -> bool:
    """Whether a command known only by its exit code failed, and nothing shows that a red test is why."""
    if run.timed_out or run.reported or run.could_not_start or not run.broken:
        return False
    return bool(_MISSING.search(run.output)) or not _RED_TEST.search(run.output)


def _doubt_shown(suite: Suite) -> Path:
    """Each task is stopped once, since another's retry says nothing of what this one's user has seen."""
    checkouts = suite.checkouts
    return checkouts.cache / "doubts" / digest(checkouts.scratch, suite.key(Version(checkouts.base)))


def _mark(record: Path) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    record.touch()


def _fault_in_loading(run: Run) -> str | None:
    if unloaded := [result for result in run.results if result.status is Status.BROKEN]:
        return f"cannot load its tests. {_reasons(unloaded)}"
    if run.could_not_start and run.broken and not run.timed_out:
        return f"does not start. It said:\n{excerpt(run.output, 1500)}\n"
    return None


def _reasons(results: Sequence[Result]) -> str:
    first_with = {result.reason: result.id for result in reversed(results) if result.reason}
    return " ".join(f"{name}: {excerpt(reason, 300)}." for reason, name in [*first_with.items()][-_NAMED:])
