"""Compares the runs of one test command on the base and on the head."""

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from ...adapters.runners.results import Result, Run, Status
from ...adapters.runners.suite import Suite
from ...domain.verdicts import Finding, Outcome, Weight
from .declarations import Declarations
from .edits import Edits
from .vanished import vanished_tests
from .wording import tally, timed_out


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
    followed: Declarations
    base: Run
    head: Run
    rerun: Run | None = None

    def deserves_rerun(self) -> bool:
        """Whether something failed that a second run could excuse."""
        if self._obstacle():
            return False
        if not self.head.reported:
            return self.base.ok and not self.head.ok and not self.base.reported and not self.edits.test_paths
        return self.head.ran_tests and any(not self._is_own(red) and not self._was_red(red) for red in self._red)

    def report(self) -> Report:
        return self._obstacle() or (self._by_test() if self.head.reported else self._by_exit_code())

    def _obstacle(self) -> Report | None:
        for where, run in (("the change", self.head), ("the base", self.base), ("a rerun", self.rerun)):
            if run and run.timed_out:
                return self._errored(timed_out(self.suite, where), run)
        if self.base.broken and self.head.broken and (self.head.reported or self.head.could_not_start):
            said = next((result.reason for result in self.head.results if result.red), None)
            cause = said or self.head.output.rpartition("\n")[2] or f"exit code {self.head.exit_code}"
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
            return Report(Outcome.NOT_RUN, f"NOT RUN: {text}", (finding,), (f"{text}.",))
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
            findings += [*vanished_tests(self.base, heads, self.edits, self.followed), *self._unexplained_exit()]
        if not _any_blocks(findings) and not self.head.passed | self._passed_on_rerun:
            text = f"no test of {command} passes on either commit" if self._red else f"{command} found no test to run"
            return Report(Outcome.NOT_RUN, f"NOT RUN: {text}", tuple(findings), ("No test was seen to pass.",))
        excused = [result for result in self._red if not self._is_own(result)]
        old, flaky = sum(map(self._was_red, excused)), sum(not self._was_red(r) and self._recovered(r) for r in excused)
        notes = [text for count, text in ((old, f"{old:,} already failing"), (flaky, f"{flaky:,} flaky")) if count]
        summary = f"{command}: {tally(self.head)}" + (f" ({', '.join(notes)})" if notes else "")
        outcome = Outcome.FAILED if _any_blocks(findings) else Outcome.PASSED
        return Report(outcome, summary, tuple(findings), tuple(self._unverified()), self.head)

    def _finding(self, result: Result) -> Finding:
        fails = "does not load" if result.status is Status.BROKEN else "fails"
        if self.edits.touches(result):
            text, weight = f"{fails}, and this change wrote or edited it", Weight.BLOCKING
        elif self._was_red(result):
            text, weight = "was already failing on the base", Weight.ADVICE
        elif self._is_own(result):
            text, weight = "is new and fails", Weight.BLOCKING
        elif self._recovered(result):
            text, weight = "is flaky: it failed, then passed on a rerun", Weight.ADVICE
        else:
            text, weight = f"{fails} with this change", Weight.BLOCKING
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
        elif not self.head.ok and not self.head.complete:
            yield f"{command} fails, and not every part of it reported its tests, so a new failure could go unseen."

    def _is_own(self, result: Result) -> bool:
        """The change's own tests are never excused."""
        is_new = result.status is Status.FAILED and result.id not in self._before and not self._was_red(result)
        return is_new or self.edits.touches(result)

    def _was_red(self, result: Result) -> bool:
        if result.id in self._before:
            return self._before[result.id].red
        if result.status is Status.FAILED and any(not r.place or r.place == result.place for r in self._unloaded):
            return True
        return (result.name, self.edits.former_place(result.place)) in self._red_before_a_move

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
    def _red_before_a_move(self) -> set[tuple[str, str]]:
        now = self.head.by_id()
        return {(result.name, result.place) for result in self.base.results if result.red and result.id not in now}

    @cached_property
    def _passed_on_rerun(self) -> set[str]:
        return self.rerun.passed if self.rerun else set()


def _any_blocks(findings: list[Finding]) -> bool:
    return any(finding.weight is Weight.BLOCKING for finding in findings)


def _evidence(run: Run) -> str:
    return next((result.output for result in run.results if result.red and result.output), run.output)
