"""Puts the differences between two sides into words, one report for each test and kind."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..syntax.terms import NOTHING, show
from .doubts import doubt
from .matching import Difference
from .pairing import tokens
from .retired import Retired
from .sources import Report
from .tracing.expectations import Relation
from .tracing.traces import Trace

_MAX_LISTED = 5


def difference_reports(differences: Sequence[Difference], head: Sequence[Trace], retired: Retired) -> Iterator[Report]:
    by_test: dict[Trace, list[Difference]] = {}
    for each in differences:
        by_test.setdefault(each.old.trace, []).append(each)
    seen: set[tuple[str, int]] = set()
    # Tests come first, so that a helper is reported only for what no test has shown.
    for test, own in sorted(by_test.items(), key=lambda item: item[0].is_helper):
        news = [each for each in own if not test.is_helper or (test.file.path, each.old.check.written.line) not in seen]
        seen.update((test.file.path, each.old.check.written.line) for each in own)
        kinds = sorted(((_kind(each, head, retired), each) for each in news), key=lambda both: both[0])
        for (blocks, text), group in groupby(kinds, key=lambda both: both[0]):
            yield _report(test, text, [each for _, each in group], blocks=blocks)


def _kind(difference: Difference, head: Sequence[Trace], retired: Retired) -> tuple[bool, str]:
    old, heir = difference.old, difference.heir
    if unsure := doubt(difference, product_changed=retired.sources.changes_product):
        return False, unsure
    if difference.hindrance:
        return True, difference.hindrance
    if difference.new:
        why = difference.comparison.why
        return (True, f"has a weaker check: {why}") if why else (False, "expects something else")
    used = tokens(old.expectation.subject) | tokens(old.expectation.expected)
    if gone := min((used if heir else used | tokens(old.trace.case.body)) & retired.names, default=None):
        return False, f"{'lost a check' if heir else 'is gone'} along with `{gone}`, which the change removes"
    if not heir:
        is_still_there = any(
            t.is_helper and t.case.declaration.parts[1:2] == old.trace.case.declaration.parts[1:2] for t in head
        )
        return True, "is no longer collected" if is_still_there else "is gone, and no other test checks the same"
    if old.check.row != NOTHING and any(check.written == old.check.written for check in heir.binding):
        return True, "lost rows of its table"
    if old.check.written in heir.case.body.walk():
        return True, "has a check that is no longer reached, or can no longer fail"
    return True, "lost a check"


def _report(test: Trace, text: str, group: list[Difference], *, blocks: bool) -> Report:
    first = group[0]
    now = first.new.trace if first.new else first.heir
    line = first.new.check.line if first.new else now.case.declaration.line if now else test.case.declaration.line
    lines = [line for each in group[:_MAX_LISTED] for line in _quoted(each)]
    more = [f"and {len(group) - _MAX_LISTED} more"] if len(group) > _MAX_LISTED else []
    return Report(
        text=f"{'The helper ' if test.is_helper else ''}`{test.case.title}` {text}",
        file=(now or test).file.path,
        line=line or None,
        detail="\n".join([*lines, *more]),
        blocks=blocks,
        also_in=(test.file.path,),
    )


def _quoted(difference: Difference) -> Iterator[str]:
    old = difference.old
    row = f" for {show(old.check.row, 3)}" if old.check.row != NOTHING and not difference.new else ""
    yield f"was: {old.expectation}"[:300] + f"{row[:200]} (line {old.check.line})"
    if (
        difference.new
        and difference.new.expectation != old.expectation
        and old.expectation.relation is not Relation.RUNS
    ):
        yield f"now: {difference.new.expectation}"[:300]
