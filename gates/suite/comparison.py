"""Compares the runs of one test command on the base and on the head."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from functools import cached_property

from attrs import frozen

from ...adapters.runners.results import Result, Run, Status
from ...adapters.runners.suite import Suite
from ...domain.verdicts import Finding, Outcome, Weight
from .edits import Edits
from .vanished import vanished_tests
from .wording import tally, timed_out

_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


class _Failure(Enum):
    EDITED = "{fails}, and this change wrote or edited it"
    OLD = "was already failing on the base"
    NEW = "is new and fails"
    FLAKY = "is flaky: it failed, then passed on a rerun"
    CAUSED = "{fails} with this change"


@frozen
class Report:
    """One command's share of the verdict."""

    outcome: Outcome
    summary: str
    findings: tuple[Finding, ...] = ()
    unverified: tuple[str, ...] = ()
    listed: Run | None = None
    """The head's run, if it was judged test by test."""


@frozen(kw_only=True, slots=False)
class Comparison:
    suite: Suite
    edits: Edits
    base: Run
    head: Run
    rerun: Run | None = None

    def doubts_the_base(self) -> bool:
        """Whether an old failure now has another reason. The base's run may date from before the machine was mended."""
        return not self._obstacle() and any(self._fails_differently(red) for red in self._red)

    def deserves_rerun(self) -> bool:
        """Whether something failed that a second run could excuse."""
        if self._obstacle():
            return False
        if not self.head.reported:
            return self.base.ok and not self.head.ok and not self.base.reported and not self.edits.test_paths
        return self.head.ran_tests and _Failure.CAUSED in map(self._kind, self._red)

    def report(self) -> Report:
        return self._obstacle() or (self._by_test() if self.head.reported else self._by_exit_code())

    def _obstacle(self) -> Report | None:
        for where, run in (("the change", self.head), ("the base", self.base), ("a rerun", self.rerun)):
            if run and run.timed_out:
                return self._errored(timed_out(self.suite, where), run)
        if self.base.broken and self.head.broken and (self.head.reported or self.head.could_not_start):
            said = next((result.reason for result in self.head.results if result.red), None)
            cause = said or self.head.output.rpartition("\n")[2] or f"exit code {self.head.exit_code}"
            if not self.suite.command.set_up:
                text = f"{self.suite.command} cannot run ({cause}); list it in `test_commands` to have it set up"
                return Report(Outcome.NOT_RUN, text, (), (f"No test in {self.suite.command.cwd} was run.",))
            advice = "install what it needs, or set `install_cmd` and `test_cmd` in .no_human.yml"
            return self._errored(f"{self.suite.command} cannot run on the base either ({cause}); {advice}", self.head)
        return None

    def _errored(self, summary: str, run: Run) -> Report:
        printed = Finding(text=f"What {self.suite.command} printed", weight=Weight.ADVICE, detail=_evidence(run))
        return Report(Outcome.ERRORED, summary, (printed,))

    def _by_exit_code(self) -> Report:
        command, code, output = self.suite.command, self.head.exit_code, self.head.output
        caveat = (f"{command} was judged by its exit code alone, so a test that stopped running would go unseen.",)
        if self.base.ran_tests:
            text = f"{command} ended with exit code {code} before it reported any test; on the base: {tally(self.base)}"
            return Report(Outcome.FAILED, text, (Finding(text=text, detail=output),))
        if self.head.ok:
            return Report(Outcome.PASSED, f"{command}: passed, by exit code only", (), caveat)
        if self.base.broken:
            text = f"{command} fails on the base too, and its exit code cannot show whether anything else broke"
            finding = Finding(text=f"{command} was already failing", weight=Weight.ADVICE, detail=output)
            return Report(Outcome.NOT_RUN, text, (finding,), (f"{text}.",))
        if self.rerun and self.rerun.ok:
            flake = Finding(text=f"{command} is flaky: it failed, then passed", weight=Weight.ADVICE, detail=output)
            return Report(Outcome.PASSED, f"{command}: passed on a rerun, by exit code only", (flake,), caveat)
        text = f"{command}: failed with exit code {code}, and passes on the base"
        return Report(Outcome.FAILED, text, (Finding(text=text, detail=output),))

    def _by_test(self) -> Report:
        command = self.suite.command
        findings = [self._finding(result) for result in self._red]
        if not _any_blocks(findings):
            # A failure can take other tests down with it, and those have not been tampered with.
            heads = [run for run in (self.head, self.rerun) if run]
            findings += [*vanished_tests(self.base, heads, self.edits), *self._unexplained_exit()]
        if not _any_blocks(findings) and not self.head.passed | self._passed_on_rerun:
            text = f"no test of {command} passes on either commit" if self._red else f"{command} found no test to run"
            return Report(Outcome.NOT_RUN, text, tuple(findings), ("No test was seen to pass.",))
        kinds = Counter(map(self._kind, self._red))
        old, flaky = kinds[_Failure.OLD], kinds[_Failure.FLAKY]
        notes = [text for count, text in ((old, f"{old:,} already failing"), (flaky, f"{flaky:,} flaky")) if count]
        summary = f"{command}: {tally(self.head)}" + (f" ({', '.join(notes)})" if notes else "")
        outcome = Outcome.FAILED if _any_blocks(findings) else Outcome.PASSED
        return Report(outcome, summary, tuple(findings), tuple(self._unverified()), self.head)

    def _finding(self, result: Result) -> Finding:
        kind = self._kind(result)
        text = kind.value.format(fails="does not load" if result.status is Status.BROKEN else "fails")
        text += ", though with another error" * self._fails_differently(result)
        weight = Weight.ADVICE if kind in (_Failure.OLD, _Failure.FLAKY) else Weight.BLOCKING
        file, line = self.edits.locate(result)
        return Finding(text=f"{result.id} {text}", weight=weight, file=file, line=line, detail=result.output)

    def _unexplained_exit(self) -> Iterator[Finding]:
        """A coverage threshold, say, or a second program in the script."""
        last = self.rerun or self.head
        if self.base.ok and not last.ok and not any(result.red for result in last.results):
            text = f"{self.suite.command} exits with code {last.exit_code} though no test fails; on the base it passes"
            yield Finding(text=text, detail=last.output)

    def _unverified(self) -> Iterator[str]:
        command = self.suite.command
        if self.base.broken:
            yield f"{command} cannot run on the base, so a test that stopped running would go unseen."
        elif not self.head.ok and not self._red:
            yield f"{command} exits with code {self.head.exit_code} though no test fails, as it does on the base."
        elif not self.head.ok and (self.head.lost_a_report or not self.head.complete):
            yield f"{command} fails, and not every part of it reported its tests, so a new failure could go unseen."
        elif self.head.lost_a_report:
            yield f"Not every part of {command} reported its tests, so a new failure could go unseen."

    def _kind(self, result: Result) -> _Failure:
        """The change's own tests are never excused."""
        if self.edits.touches(result):
            return _Failure.EDITED
        if self._old_failure(result):
            return _Failure.OLD
        if result.status is Status.FAILED and result.id not in self._before:
            return _Failure.NEW
        return _Failure.FLAKY if self._recovered(result) else _Failure.CAUSED

    def _old_failure(self, result: Result) -> Result | None:
        if before := self._before.get(result.id):
            return before if before.red else None
        unloaded = (
            each for each in self._unloaded if result.status is Status.FAILED and each.place in ("", result.place)
        )
        return next(unloaded, None) or self._red_before_a_move.get((result.name, self.edits.former_place(result.place)))

    def _fails_differently(self, result: Result) -> bool:
        old = self._old_failure(result) if self._kind(result) is _Failure.OLD else None
        return old is not None and _ADDRESS.sub("", old.reason) != _ADDRESS.sub("", result.reason)

    def _recovered(self, result: Result) -> bool:
        if self.rerun and result.status is Status.BROKEN:
            return self.rerun.ran_tests and all(again.id != result.id for again in self.rerun.results)
        return result.id in self._passed_on_rerun

    @cached_property
    def _red(self) -> list[Result]:
        return [result for result in self.head.results if result.red]

    @cached_property
    def _before(self) -> dict[str, Result]:
        return self.base.by_id()

    @cached_property
    def _unloaded(self) -> list[Result]:
        return [result for result in self.base.results if result.status is Status.BROKEN]

    @cached_property
    def _red_before_a_move(self) -> dict[tuple[str, str], Result]:
        now = self.head.by_id()
        return {(each.name, each.place): each for each in self.base.results if each.red and each.id not in now}

    @cached_property
    def _passed_on_rerun(self) -> set[str]:
        return self.rerun.passed if self.rerun else set()


def _any_blocks(findings: list[Finding]) -> bool:
    return any(finding.weight is Weight.BLOCKING for finding in findings)


def _evidence(run: Run) -> str:
    return next((result.output for result in run.results if result.red and result.output), run.output)
