"""An expectation as one test reaches it, with whatever stands between it and a failing run."""

from enum import StrEnum
from functools import lru_cache

from attrs import evolve, frozen

from ...syntax.terms import NOTHING, NULL, Form, Term, call, last_word, name, negated
from .expectations import Expectation, Relation, expectations_of, opposite
from .values import truth


class Obstacle(StrEnum):
    SKIPPED = "is now skipped or expected to fail"
    UNCOLLECTED = "is no longer collected"
    SWALLOWED = "now has its failure caught and dropped"
    DETACHED = "now runs after the test has ended"


@frozen(kw_only=True, eq=False)
class Check:
    expectation: Expectation
    written: Term
    """The assertion itself, which may stand in a helper."""
    line: int
    """Where the test reaches it."""
    row: Term = NOTHING
    """The row of a table that it is made for."""
    effects: int = 0
    """A digest of what the test did before it, since the same words can check different states."""
    obstacle: Obstacle | None = None
    guards: tuple[Term, ...] = ()
    """What must be true for it to be reached."""
    requirements: tuple[Term, ...] = ()
    """What must be true for its test not to be skipped."""
    doubles: frozenset[str] = frozenset()
    awaited: bool = False
    incidental: bool = False
    """Made by a fixture or an `unwrap`. It can stand in for a lost check, and is not missed itself."""


@lru_cache(maxsize=4096)
def called_names(term: Term) -> frozenset[str]:
    """What a term calls, and the names that it calls them through."""
    calls = [each.parts[0] for each in term.walk() if each.form is Form.CALL]
    owners = [callee.parts[0] for callee in calls if callee.form is Form.MEMBER and callee.parts[0].form is Form.NAME]
    return frozenset(last_word(each) for each in (*calls, *owners)) - {""}


def concluded(checks: list[Check], last_act: Check | None) -> list[Check]:
    """A test's checks, with what only its end can tell."""
    checks = _without_idle_guards(checks)
    if last_act is None:
        return checks
    # Go checks for a panic in a function that it defers before the call.
    recovered = Expectation(call(name("recover")), Relation.DIFFERS, NULL)
    panics = Expectation(last_act.expectation.subject, Relation.RAISES)
    checks = [evolve(check, expectation=panics) if check.expectation == recovered else check for check in checks]
    if any(not check.incidental for check in checks):
        return [*checks, evolve(last_act, incidental=True)]
    unwrapped = [
        evolve(check, incidental=False)
        if check.expectation.expected == name("Ok") and check.expectation.subject == last_act.expectation.subject
        else check
        for check in checks
    ]
    return [*unwrapped, last_act]


def _without_idle_guards(checks: list[Check]) -> list[Check]:
    """Drop each guard that hides nothing, because the test fails or checks the same when it is false."""
    guards = dict.fromkeys(guard for check in checks for guard in check.guards)
    if not guards:
        return checks
    by_subject: dict[Term, list[Check]] = {}
    for check in checks:
        if not check.obstacle:
            by_subject.setdefault(check.expectation.subject, []).append(check)

    def is_asserted(guard: Term) -> bool:
        return all(
            any(guard not in c.guards and _settles(c.expectation, each) for c in by_subject.get(each.subject, ()))
            for each in expectations_of(guard)
        )

    def has_twin(check: Check, guard: Term) -> bool:
        twins = by_subject.get(check.expectation.subject, ())
        return any(negated(guard) in c.guards and c.expectation.relation is check.expectation.relation for c in twins)

    hiding = {guard for guard in guards if not is_asserted(guard)}
    return [
        evolve(check, guards=tuple(g for g in check.guards if g in hiding and not has_twin(check, g)))
        if check.guards
        else check
        for check in checks
    ]


def _settles(asserted: Expectation, condition: Expectation) -> bool:
    loose = (Relation.TRUTHY, Relation.FALSY, Relation.RAISES, Relation.DIFFERS)
    return asserted == condition or (condition.relation in loose and not _rules_out(asserted, condition))


def _rules_out(asserted: Expectation, condition: Expectation) -> bool:
    """Whether the condition is false in every run that passes, so that what stands under it is dead."""
    if asserted.relation is Relation.EQUALS and condition.relation in (Relation.TRUTHY, Relation.FALSY):
        return truth(asserted.expected) is (condition.relation is Relation.FALSY)
    if (asserted.relation, condition.relation) == (Relation.FALSY, Relation.DIFFERS):
        return condition.expected == NULL
    return opposite([asserted]) == [condition]
