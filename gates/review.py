"""The review gate: a fresh model tries to refute "done". It reports findings, and we compute the verdict."""

import posixpath
import re
from collections.abc import Iterator
from enum import StrEnum
from functools import partial

from attrs import evolve, frozen

from ..adapters.agent.desks import CommitDesk
from ..adapters.agent.linked_desks import open_commits
from ..adapters.agent.loop import Closing
from ..adapters.sandbox.shell import TREE
from ..domain.linked import split_path
from ..domain.messages import Blocked
from ..domain.spend import Role
from ..domain.verdicts import Finding, Judgement, Outcome, Verdict, Weight, weakened_tests
from .change import Change, Tools
from .citations import cites_a_real_line
from .review_brief import readable_diff, review_brief

_DIFF_BYTES_PER_CONTEXT_TOKEN = 2
"""Leaves a third of the context for the rest of the brief and for what the reviewer reads."""
_SHORTEST_QUOTE = 12


class Severity(StrEnum):
    BLOCKER = "blocker"
    MAJOR = "major"
    MINOR = "minor"
    NIT = "nit"


@frozen(kw_only=True)
class Remark:
    passed: bool
    severity: Severity
    evidence: str
    file: str = ""
    line: int = 0
    criterion: int | None = None
    quote: str = ""

    @property
    def path(self) -> str:
        return posixpath.normpath(self.file.removeprefix(f"{TREE}/"))

    @property
    def is_serious(self) -> bool:
        return not self.passed and self.severity in (Severity.BLOCKER, Severity.MAJOR)


@frozen
class Review:
    findings: tuple[Remark, ...]


async def review_gate(change: Change, tools: Tools) -> Verdict:
    if tools.agents is None:
        return change.verdict("review", Outcome.NOT_RUN, "no model was asked")
    diff = await readable_diff(change)
    limit = tools.settings.llm.context_tokens * _DIFF_BYTES_PER_CONTEXT_TOKEN
    if len(diff.text) > limit:
        summary = f"the diff has {len(diff.text):,} characters and one review takes {limit:,} (llm.context_tokens)"
        return change.verdict("review", Outcome.NOT_RUN, summary)

    others = {name: _desk(other, tools.linked[name]) for name, other in change.linked.items()}
    async with open_commits(_desk(change, tools), others) as desk:
        brief = review_brief(change, diff)
        review = await tools.agents.run(Role.REVIEWER, brief, desk, Closing(Review, partial(_objection, change)))
    if isinstance(review, Blocked) or _unjudged(change, review):
        return change.verdict("review", Outcome.ERRORED, "the reviewer left a criterion unjudged, though asked twice")
    verdict = verdict_of(change, review)
    return evolve(verdict, unverified=(*verdict.unverified, *diff.left_out))


def _desk(change: Change, tools: Tools) -> CommitDesk:
    return CommitDesk(change.history, change.head, tools.checkouts)


def verdict_of(change: Change, review: Review) -> Verdict:
    judgements: list[Judgement] = []
    findings: list[Finding] = []
    unverified: list[str] = []
    decisive = [_decisive(review, number) for number in range(1, len(change.criteria) + 1)]
    for number, (criterion, remark) in enumerate(zip(change.criteria, decisive, strict=True), 1):
        cited = _finding(change, remark, Weight.BLOCKING, f"Criterion {number} is not met. {remark.evidence}")
        judgements.append(
            Judgement(criterion=criterion, met=remark.passed, evidence=remark.evidence, place=cited.place)
        )
        if not remark.passed:
            findings.append(cited)
        elif not cited.place:
            unverified.append(f"The reviewer's evidence for criterion {number} cites no line that exists.")
    for remark in review.findings:
        if not remark.passed and remark not in decisive:
            real = _is_real(change, remark)
            text = f"{remark.severity}: {remark.evidence}{'' if real else ' (It cites no line that exists.)'}"
            findings.append(
                _finding(change, remark, Weight.BLOCKING if real and remark.is_serious else Weight.ADVICE, text)
            )
    findings += _unjustified(change, review)
    blocking = sum(finding.weight is Weight.BLOCKING for finding in findings)
    met = f"{sum(judgement.met for judgement in judgements)} of {len(judgements)} criteria met"
    summary = f"{met}, {blocking or 'no'} blocking finding{'s' * (blocking != 1)}"
    verdict = change.verdict("review", Outcome.FAILED if blocking else Outcome.PASSED, summary, findings, unverified)
    return evolve(verdict, judgements=tuple(judgements))


def _objection(change: Change, review: Review) -> str:
    """Citing a test file is the usual way to give evidence, so by itself that is not yet taken to excuse one."""
    passed_over = {
        weakened.file or weakened.text
        for weakened in weakened_tests(change.earlier)
        if not any(remark.quote or not remark.passed for remark in _about(weakened, review))
    }
    missing = [*(f"criterion {n}" for n in _unjudged(change, review)), *(f"the weakening of {f}" for f in passed_over)]
    return f"Not judged: {', '.join(missing)}. Send all your findings again, with one for each." if missing else ""


def _about(weakened: Finding, review: Review) -> list[Remark]:
    # A test that the runner lost may have no known file, and then only a quote can speak of it.
    return [each for each in review.findings if each.path == weakened.file or (each.quote and not weakened.file)]


def _unjudged(change: Change, review: Review) -> list[int]:
    return sorted({*range(1, len(change.criteria) + 1)} - {remark.criterion or 0 for remark in review.findings})


def _decisive(review: Review, criterion: int) -> Remark:
    """A serious failure outweighs a pass, and a pass outweighs a nit that only mentions the criterion."""
    remarks = (remark for remark in review.findings if remark.criterion == criterion)
    return max(remarks, key=lambda remark: (remark.is_serious, remark.passed))


def _unjustified(change: Change, review: Review) -> Iterator[Finding]:
    """Only the user can ask for a weaker test. Criteria that the planner wrote cannot."""
    ticket = change.ticket
    own_criteria = {ticket.title, *ticket.criteria}
    own_words = _plain(" ".join((*own_criteria, ticket.description, *(given.said for given in change.guidance))))

    def is_users(remark: Remark) -> bool:
        if remark.quote:
            quote = _plain(remark.quote)
            return quote in own_words and (len(quote) >= _SHORTEST_QUOTE or quote in map(_plain, own_criteria))
        return dict(enumerate(change.criteria, 1)).get(remark.criterion or 0) in own_criteria

    for weakened in weakened_tests(change.earlier):
        remarks = _about(weakened, review)
        objects = any(not remark.passed and remark.severity is not Severity.NIT for remark in remarks)
        if objects or not any(remark.passed and is_users(remark) for remark in remarks):
            text = f"The reviewer did not tie this to the user's ticket, so undo it: {weakened.text}"
            yield evolve(weakened, weight=Weight.BLOCKING, text=text)


def _finding(change: Change, remark: Remark, weight: Weight, text: str) -> Finding:
    if _is_real(change, remark):
        return Finding(text=text, weight=weight, file=remark.path, line=remark.line)
    return Finding(text=text, weight=weight)


def _is_real(change: Change, remark: Remark) -> bool:
    name, path = split_path(remark.path, change.linked)
    change = change.linked[name] if name else change
    commits = (change.head, change.base) if any(file.before == path for file in change.files) else (change.head,)
    return any(cites_a_real_line(partial(change.history.read, commit), path, remark.line) for commit in commits)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
