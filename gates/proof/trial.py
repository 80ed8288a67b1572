"""Runs the change's tests on the base's source, and says what each of them shows."""

from collections.abc import Sequence
from enum import Enum
from functools import partial

import trio
from attrs import evolve, frozen

from ...adapters.runners.results import Result, Run, Status
from ...adapters.runners.runner import Selection
from ...adapters.runners.suite import Suite, Version
from ..baseline import on_both
from ..suite.edits import Edits
from ..suite.overlap import side_by_side
from .missing import Gaps

QUICK_S = 3.0
"""A suite this quick is run whole: picking tests would save less than checking the pick costs."""


class Seen(Enum):
    FAILS = "fails on the base's source and passes with the change"
    PASSES = "passes on the base's source too, so it proves nothing"
    LACKS_A_NAME = "fails on the base's source only because it uses a name or file that the change adds"
    DOES_NOT_LOAD = "does not import or compile on the base's source, which proves nothing"
    DOES_NOT_RUN = "does not run on the base's source"


@frozen
class Observation:
    test: Result
    seen: Seen
    on_base: str = ""
    """What it printed there."""


@frozen(kw_only=True)
class Trial:
    suite: Suite
    base: Run
    head: Run
    unfixed: Run
    """The change's tests on the base's source."""
    only: Selection | None = None
    observations: tuple[Observation, ...] = ()

    @property
    def proofs(self) -> list[Observation]:
        return [each for each in self.observations if each.seen is Seen.FAILS]


async def start_early(suite: Suite, edits: Edits) -> None:
    """Make the run that `try_on_base` will ask for, if that is known before the head's results are."""
    if edits.test_paths and edits.sources:
        base = await suite.on(Version(edits.unfixed.commit))
        if base.seconds < QUICK_S and not base.broken:
            await suite.on(edits.unfixed)


async def try_on_base(suite: Suite, edits: Edits, gaps: Gaps) -> Trial:
    change = edits.change
    base, head = await on_both(suite, change)
    trial = Trial(suite=suite, base=base, head=head, unfixed=base)
    if not edits.test_paths or base.timed_out or head.broken:
        return trial
    own = await trio.to_thread.run_sync(_own_tests, trial, edits)
    only = await trio.to_thread.run_sync(_selection, own, edits)

    async def observed(trial: Trial) -> Trial:
        return evolve(trial, observations=await trio.to_thread.run_sync(_observe, own, trial.unfixed, edits, gaps))

    async def selected() -> Trial | None:
        if only is None:
            return None
        versions = (Version(change.head), edits.unfixed)
        alone, unfixed = await side_by_side(suite, *(partial(suite.on, version, only) for version in versions))
        # A test that needs the rest of the suite would fail on the base's source for that reason alone.
        independent = alone.passed >= {test.id for test in own}
        return await observed(evolve(trial, head=alone, unfixed=unfixed, only=only)) if independent else None

    tried = await selected() if base.seconds >= QUICK_S else None
    if tried is None:
        tried = await observed(evolve(trial, unfixed=await suite.on(edits.unfixed)))
        # With some runners, another test's crash keeps these from running at all.
        if not tried.proofs and any(each.seen is Seen.DOES_NOT_RUN for each in tried.observations):
            tried = await selected() or tried
    return tried if tried.proofs else await _with_indirect_proofs(tried, edits, gaps)


async def _with_indirect_proofs(trial: Trial, edits: Edits, gaps: Gaps) -> Trial:
    """A test can change through its data or a helper. Its code is as it was, so it must fail twice to be no flake."""
    steady = (trial.base.passed & trial.head.passed) - {each.test.id for each in trial.observations}
    turned = [result for result in trial.unfixed.results if result.status is Status.FAILED and result.id in steady]
    if not turned:
        return trial
    again = await trial.suite.afresh(edits.unfixed, trial.only)
    found = await trio.to_thread.run_sync(_observe, turned, again, edits, gaps)
    return evolve(trial, observations=(*trial.observations, *(each for each in found if each.seen is not Seen.PASSES)))


def _own_tests(trial: Trial, edits: Edits) -> list[Result]:
    """The new and changed tests that pass on the head."""
    ran_before = {result.id for result in trial.base.results if result.ran}
    unloaded = {result.place for result in trial.base.results if result.status is Status.BROKEN}

    def is_new(result: Result) -> bool:
        moved = bool(edits.declared.of(result)) and edits.former_place(result.place) != result.place
        return result.id not in ran_before and not moved and not unloaded & {"", result.place}

    passing = (result for result in trial.head.results if result.status is Status.PASSED)
    return [result for result in passing if edits.touches(result) or is_new(result)]


def _selection(tests: Sequence[Result], edits: Edits) -> Selection | None:
    """None unless these tests are all that the change can have affected: any test may use a changed helper."""
    homes = [edits.declared.of(test) for test in tests]
    if not tests or not all(homes) or set(edits.test_paths) != {test.path for test in edits.declared.tests}:
        return None
    paths = {declared.path for home in homes for declared in home}
    return Selection(paths=tuple(sorted(paths)), names=tuple(sorted({test.name for test in tests})))


def _observe(tests: Sequence[Result], unfixed: Run, edits: Edits, gaps: Gaps) -> tuple[Observation, ...]:
    results = unfixed.by_id()
    unloaded = [result for result in unfixed.results if result.status is Status.BROKEN]

    def observe(test: Result) -> Observation:
        there = results.get(test.id)
        if there and there.status is Status.PASSED:
            return Observation(test, Seen.PASSES)
        if there and there.status is Status.FAILED:
            lacking = gaps.explain(there.reason, there.output)
            return Observation(test, Seen.LACKS_A_NAME if lacking else Seen.FAILS, there.output)
        if cause := next((result for result in unloaded if result.may_be_in(test.place)), None):
            return Observation(test, Seen.DOES_NOT_LOAD, cause.output)
        if not unfixed.reported:
            return Observation(test, Seen.DOES_NOT_LOAD, unfixed.output)
        return Observation(test, Seen.DOES_NOT_RUN)

    # An untouched test whose id exists only on the head takes that id from the source, or from chance.
    return tuple(each for each in map(observe, tests) if each.seen is not Seen.DOES_NOT_RUN or edits.touches(each.test))
