"""The repro gate: a new or changed test must fail on the base's source and pass with the change."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import trio
from attrs import evolve

from ..adapters.config.settings import ReproMode
from ..adapters.runners.results import Status
from ..domain.failures import Trouble
from ..domain.tickets import Kind
from ..domain.verdicts import Finding, Outcome, Verdict, Weight
from .baseline import suites_for
from .change import Change, Tools
from .proof.missing import Gaps, gaps_of
from .proof.trial import Observation, Seen, Trial, try_on_base
from .proof.unnoticed import Reverts, revert_each_hunk
from .suite.edits import Edits, read_edits
from .suite.wording import counted, presentable, timed_out

NAME = "repro"
_HOW_TO_PROVE = (
    "Add a test that fails on the base's source because of the bug, using only names that exist there, "
    "in a file that loads there. If no test can show it, say why in `why_no_proof`."
)


async def repro_gate(change: Change, tools: Tools) -> Verdict:
    mode = tools.settings.repro_gate.mode
    if mode is ReproMode.OFF:
        return _not_proved(change, "`repro_gate.mode` is off")
    try:
        verdict = await _prove(change, tools)
    except Trouble as trouble:
        verdict = change.verdict(NAME, Outcome.ERRORED, str(trouble))
    binds = mode is ReproMode.REQUIRED or change.kind is Kind.BUGFIX
    if verdict.outcome is Outcome.FAILED:
        verdict = _excused(verdict, change, binds=binds)
    elif verdict.outcome is Outcome.ERRORED and not binds:
        verdict = _not_proved(change, f"the proof errored, and this change needs none: {verdict.summary}")
    return presentable(verdict, tools.redact)


async def _prove(change: Change, tools: Tools) -> Verdict:
    """The verdict as if the proof were binding."""
    if tools.checkouts is None:
        return _not_proved(change, "this change's code may not be run here")
    suites = await suites_for(tools.checkouts, change.files)
    if not suites:
        return _not_proved(change, "the base declares no test command")
    edits = await read_edits(change)
    if not edits.sources:
        return _not_proved(change, "the change touches no source file")
    gaps = await trio.to_thread.run_sync(gaps_of, edits)
    trials = [await try_on_base(suite, edits, gaps) for suite in suites]
    verdict = await trio.to_thread.run_sync(_judge, trials, edits, gaps)
    if verdict.outcome is Outcome.ERRORED:
        return verdict
    # A test can read a docstring, so such a change may be proved. It need not be.
    if verdict.outcome is Outcome.FAILED and await trio.to_thread.run_sync(_only_comments, edits):
        return _not_proved(change, "the change touches only comments in its source files")
    return _with_reverts(verdict, await revert_each_hunk(trials, edits))


def _only_comments(edits: Edits) -> bool:
    return all(source.differs_only_in_comments() for source in edits.sources)


def _judge(trials: Sequence[Trial], edits: Edits, gaps: Gaps) -> Verdict:
    change = edits.change
    if proofs := [each for trial in trials for each in trial.proofs]:
        more = f" ({counted(len(proofs), 'such test')} in all)" if proofs[1:] else ""
        summary = f"proved: {proofs[0].test.id} {Seen.FAILS.value}{more}"
        return change.verdict(NAME, Outcome.PASSED, summary, _per_test(trials, edits, Weight.ADVICE))
    for trial in trials:
        for where, run in (("the base", trial.base), ("the change", trial.head), ("the base's source", trial.unfixed)):
            if run.timed_out:
                return change.verdict(NAME, Outcome.ERRORED, timed_out(trial.suite, where))
    by_exit_code = [_by_exit_code(trial, edits, gaps) for trial in trials if not trial.head.reported]
    if proved := [verdict for verdict in by_exit_code if verdict.outcome is Outcome.PASSED]:
        return proved[0]
    if len(by_exit_code) == len(trials):
        return by_exit_code[0]
    findings = [*_per_test(trials, edits, Weight.BLOCKING), *_turned_green(trials)]
    if any(trial.observations for trial in trials):
        return _refused(change, "no new or changed test shows the base's source behaving differently", findings)
    return _refused(change, "the change has no new or changed test that passes", findings)


def _by_exit_code(trial: Trial, edits: Edits, gaps: Gaps) -> Verdict:
    change, command, output = edits.change, trial.suite.command, trial.unfixed.output
    if not (edits.test_paths and trial.base.ok and trial.head.ok):
        why = "does not pass on both commits" if edits.test_paths else "no changed file is known to be a test"
        return _not_proved(change, f"{command} reports no single tests, and {why}")
    if trial.unfixed.ok:
        return _refused(change, f"with the change's tests, {command} {Seen.PASSES.value}")
    seen = Finding(text=f"What {command} printed on the base's source", weight=Weight.ADVICE, detail=output)
    if trial.unfixed.could_not_start or gaps.explain_exit(output):
        why = f"with the change's tests, {command} {Seen.DOES_NOT_LOAD.value}"
        return _refused(change, why, [evolve(seen, weight=Weight.BLOCKING)])
    summary = f"proved by exit code only: with the change's tests, {command} {Seen.FAILS.value}"
    caveat = f"{command} reports no single tests, so which of them failed on the base's source, and why, is unchecked."
    return change.verdict(NAME, Outcome.PASSED, summary, [seen], [caveat])


def _per_test(trials: Sequence[Trial], edits: Edits, weight: Weight) -> Iterator[Finding]:
    """The proofs come first, and the rows of one table that fared alike share a finding."""
    alike: defaultdict[object, list[Observation]] = defaultdict(list)
    for each in (each for trial in trials for each in trial.observations):
        alike[each.seen, tuple(edits.declared.of(each.test)) or each.test.id].append(each)
    for first, *rest in sorted(alike.values(), key=lambda group: list(Seen).index(group[0].seen)):
        file, line = edits.locate(first.test)
        name = first.test.id + (f" (and {len(rest):,} more of its cases)" if rest else "")
        yield Finding(text=f"{name} {first.seen.value}", weight=weight, file=file, line=line, detail=first.on_base)


def _turned_green(trials: Sequence[Trial]) -> Iterator[Finding]:
    """No proof by our rule, but the best ground there is for a `why_no_proof`."""
    for trial in trials:
        before = trial.base.by_id()
        for result in trial.head.results:
            if result.status is Status.PASSED and result.id in before and before[result.id].red:
                text = f"{result.id} was failing on the base and passes with the change"
                yield Finding(text=text, weight=Weight.ADVICE, detail=before[result.id].output)


def _with_reverts(verdict: Verdict, reverts: Reverts) -> Verdict:
    text = "No new or changed test notices when this hunk is reverted"
    findings = [
        Finding(text=text, weight=Weight.ADVICE, file=hunk.path, line=hunk.line, detail=hunk.patch)
        for hunk in reverts.unnoticed
    ]
    hunks = counted(reverts.total, "source hunk")
    unverified = list(verdict.unverified)
    if reverts.untried:
        unverified.append(f"Time ran out before {reverts.untried:,} of the {hunks} could be reverted and tested.")
    if reverts.inconclusive:
        unverified.append(
            f"The tests notice the whole change but none of its {hunks} alone; they may be running a built copy."
        )
    return evolve(
        verdict,
        summary=verdict.summary + (f"; no test notices {len(findings):,} of {hunks}" if findings else ""),
        # First, so that a long list of tests cannot crowd them out.
        findings=(*findings, *verdict.findings),
        unverified=tuple(unverified),
    )


def _excused(verdict: Verdict, change: Change, *, binds: bool) -> Verdict:
    """A missing proof stands as a failure only where it binds and the coder gave no reason."""
    reason = (change.claim.why_no_proof or "").strip()
    if binds and not reason:
        return evolve(verdict, findings=(Finding(text=_HOW_TO_PROVE), *verdict.findings))
    weight = Weight.CLAIMED if binds else Weight.ADVICE
    claims = [Finding(text=f"The coder gives no proof, because: {reason}", weight=weight)] if reason else []
    excused = _not_proved(change, verdict.summary)
    findings = (*claims, *(evolve(finding, weight=Weight.ADVICE) for finding in verdict.findings))
    return evolve(excused, findings=findings, unverified=(*excused.unverified, *verdict.unverified))


def _refused(change: Change, why: str, findings: Sequence[Finding] = ()) -> Verdict:
    return change.verdict(NAME, Outcome.FAILED, why, findings)


def _not_proved(change: Change, why: str) -> Verdict:
    unverified = ["No test was seen to fail without this change and pass with it."]
    return change.verdict(NAME, Outcome.NOT_RUN, why, unverified=unverified)
