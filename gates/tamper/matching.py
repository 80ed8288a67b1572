"""Finds, for each check that a base test made, the check at head that answers for it.

Nothing is counted or netted: a new check makes up for a lost one only when it is about the same thing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from attrs import frozen

from ..syntax.languages import Language
from ..syntax.terms import NOTHING, NULL, Form, Term, last_word, names_in
from .hindrances import hindrance
from .likeness import (
    Placed,
    carries_on,
    closeness,
    closeness_afar,
    did_the_same,
    inputs_differ,
    inputs_of,
    is_respelt,
    principal,
    tables_of,
    takes_in,
    values_of,
)
from .pairing import pair_by_likeness, pair_by_name
from .strength import CHANGED, KEPT, Comparison, Shift, compare, covers, is_part_of
from .tracing.expectations import Expectation, Relation
from .tracing.traces import Trace
from .tracing.values import cells_of

# Past this many pairs in one test, a check is compared only with the free checks of its own row.
_MAX_PAIRS = 20_000
_MAX_RELATED = 200


@frozen(kw_only=True)
class Difference:
    """A base check that head does not simply keep."""

    old: Placed
    heir: Trace | None
    """The test that it belonged to, at head."""
    new: Placed | None = None
    comparison: Comparison = KEPT
    hindrance: str | None = None
    """What now keeps it from failing its test."""

    @property
    def is_loss(self) -> bool:
        return self.new is None or self.hindrance is not None or self.comparison.shift is Shift.WEAKER


def differences(
    base: Sequence[Trace],
    head: Sequence[Trace],
    moves: Mapping[str, str],
    checkpoint: Callable[[], None] = lambda: None,
) -> list[Difference]:
    """`checkpoint` is called often, and may raise to stop the work."""
    return _Matcher(base, head, moves, checkpoint).run()


class _Matcher:
    def __init__(
        self, base: Sequence[Trace], head: Sequence[Trace], moves: Mapping[str, str], checkpoint: Callable[[], None]
    ) -> None:
        self._checkpoint = checkpoint
        self._base = base
        self._heirs = pair_by_name(base, head, moves)
        inherited = set(self._heirs.values())
        gone = [trace for trace in base if trace not in self._heirs and not trace.is_helper]
        self._heirs |= pair_by_likeness(gone, [t for t in head if t not in inherited and not t.is_helper])
        self._of_trace = {trace: [Placed(trace, check) for check in trace.checks] for trace in head}
        self._taken: set[Placed] = set()
        self._unchanged: set[Placed] = set()
        self._by_key: dict[object, list[Placed]] = {}
        for placed in (each for checks in self._of_trace.values() for each in checks):
            for key in (placed.expectation, *_keys(placed.expectation)):
                self._by_key.setdefault(key, []).append(placed)

    def run(self) -> list[Difference]:
        """Each step takes the checks that the surer steps before it have left."""
        # A helper that is gone has no callers left, or they fail without it.
        olds = [Placed(t, check) for t in self._base if t in self._heirs or not t.is_helper for check in t.binding]
        olds = [old for old in olds if not self._take_same(old, in_heir=True, same_state=True)]
        olds = [old for old in olds if not self._take_same(old, in_heir=True, same_state=False)]
        self._unchanged = set(self._taken)
        self._set_aside_idle(olds)
        olds = [old for old in olds if not self._take_same(old, in_heir=False, same_state=True)]
        olds = [old for old in olds if not self._is_twin(old)]
        olds = [old for old in olds if not self._take_same(old, in_heir=False, same_state=False)]
        # A test that makes one check twice in one state loses it only once.
        olds = {(old.trace, old.expectation, old.check.effects): old for old in reversed(olds)}.values()
        olds = [old for old in reversed(olds) if not self._is_covered(old)]
        explained = {old: self._explained(old) for old in olds}
        # A check that is still there, switched off or fed from elsewhere, is never paired with another.
        settled = {old for old, each in explained.items() if each.new and (each.new.check.obstacle or not each.is_loss)}
        found = self._pair_alike([old for old in olds if old not in settled])
        every = explained | found
        every |= self._pair_rewritten([old for old, each in every.items() if not each.new])
        return [
            each
            for each in every.values()
            if (each.is_loss or each.comparison != KEPT) and not (_is_needless(each) or _is_past_the_end(each))
        ]

    def _set_aside_idle(self, unanswered: list[Placed]) -> None:
        """A check that only repeats another, or that was there before without counting, is not new."""
        waiting: dict[Trace, list[Placed]] = {}
        for each in unanswered:
            waiting.setdefault(each.trace, []).append(each)
        seen = {(each.expectation, each.check.effects, _variable(each)) for each in self._taken}
        for old, heir in self._heirs.items():
            idle = {check.expectation for check in old.checks if check.incidental}
            for new in self._of_trace[heir]:
                is_repeat = (new.expectation, new.check.effects, _variable(new)) in seen
                if is_repeat and new not in self._taken:
                    # Two tests can differ only in what the trace leaves out, such as the body of a handler.
                    is_repeat = not any(is_respelt(each, new) for each in waiting.get(old, [])[:_MAX_RELATED])
                if is_repeat or (new.check.incidental and new.expectation in idle):
                    self._taken.add(new)

    def _take_same(self, old: Placed, *, in_heir: bool, same_state: bool) -> bool:
        heir = self._heirs.get(old.trace)
        for new in self._by_key.get(old.expectation, ()):
            if new in self._taken or (in_heir and new.trace is not heir):
                continue
            if same_state and new.check.effects != old.check.effects:
                continue
            if (in_heir or same_state or did_the_same(old, new)) and not _hindrance(old, new):
                self._taken.add(new)
                return True
        return False

    def _is_twin(self, old: Placed) -> bool:
        """Whether head makes the very same check in the very same state, so that this one was a duplicate."""
        same = self._by_key.get(old.expectation, ())
        return any(new.check.effects == old.check.effects and not _hindrance(old, new) for new in same)

    def _is_covered(self, old: Placed) -> bool:
        """Whether other checks say all that this one did: one stronger check, or one for each of its parts."""
        heir, wanted = self._heirs.get(old.trace), old.expectation
        candidates = self._near(old)
        for new in candidates:
            is_current = new.check.effects == old.check.effects or (new.trace is heir and new not in self._unchanged)
            says_it = is_current and new.expectation != wanted and covers(new.expectation, wanted)
            says_it = says_it or (
                new.trace is heir and new not in self._unchanged and takes_in(new.expectation, wanted)
            )
            if says_it and not _hindrance(old, new):
                return True
        if wanted.relation is Relation.RUNS:
            running = (new for new in candidates if new.trace is heir or old.trace.calls <= new.trace.calls)
            return any(not _hindrance(old, new) for new in running)
        own = (new for new in candidates if new.trace is heir and new.expectation.subject != wanted.subject)
        parts = (new for new in own if is_part_of(new.expectation.subject, wanted.subject) and not _hindrance(old, new))
        checked = {cell for new in parts for cell in cells_of(new.expectation.expected)}
        return len(cells_of(wanted.expected)) > 1 and cells_of(wanted.expected) <= checked

    def _near(self, old: Placed) -> Iterable[Placed]:
        """The checks of the same test, and those anywhere that have a subject or their values in common with it."""
        self._checkpoint()
        own = self._of_trace[heir] if (heir := self._heirs.get(old.trace)) else []
        if len(own) * len(old.trace.checks) > _MAX_PAIRS:
            free = [new for new in own if new not in self._taken]
            own = [new for new in free if cells_of(new.check.row) == cells_of(old.check.row)] or free
        related = (new for key in _keys(old.expectation) for new in islice(self._filed_under(key), _MAX_RELATED))
        return dict.fromkeys([*own[:_MAX_RELATED], *related])

    def _filed_under(self, key: object) -> Iterator[Placed]:
        """A subject's main call is shared by too many checks to compare them all, so only the free ones count."""
        found = self._by_key.get(key, ())
        return (each for each in found if not isinstance(key, str) or each not in self._taken)

    def _pair_alike(self, olds: list[Placed]) -> dict[Placed, Difference]:
        """The best pairs first, so that a weak check is never credited with one that a stronger check answers."""
        options = sorted((option for old in olds for option in self._options(old)), key=lambda option: option[0])
        found: dict[Placed, Difference] = {}
        for _, difference in options:
            if difference.old not in found and difference.new and difference.new not in self._taken:
                found[difference.old] = difference
                self._taken.add(difference.new)
        return found

    def _options(self, old: Placed) -> Iterator[tuple[tuple[object, ...], Difference]]:
        heir = self._heirs.get(old.trace)
        for new in self._near(old):
            if new in self._taken or new.expectation.relation is Relation.RUNS:
                continue
            nearness = closeness(old, new) if new.trace is heir else closeness_afar(old, new)
            if nearness:
                comparison = compare(old.expectation, new.expectation)
                if comparison == KEPT and inputs_differ(old, new):
                    comparison = CHANGED
                if new.check.incidental and comparison.shift is Shift.WEAKER:
                    continue
                stop = _hindrance(old, new)
                difference = Difference(old=old, heir=heir, new=new, comparison=comparison, hindrance=stop)
                yield (difference.is_loss, -nearness, comparison.shift), difference

    def _pair_rewritten(self, olds: list[Placed]) -> dict[Placed, Difference]:
        """Whether these say as much as before is for the reviewer. Each still needs a new check of its own."""
        spare = [
            new for own in self._of_trace.values() for new in own if new not in self._taken and not new.check.incidental
        ]
        found: dict[Placed, Difference] = {}
        if not spare:
            return found
        common: dict[Trace | None, set[str]] = {}
        for each in self._taken:
            common.setdefault(each.trace, set()).update(values_of(each, with_body=False))
        common[None] = set[str]().union(*common.values())
        for old in olds[: _MAX_PAIRS * 10 // len(spare)]:
            self._checkpoint()
            heir = self._heirs.get(old.trace)
            peculiar = inputs_of(old, with_body=not heir).difference(common.get(heir, ()))
            for new in (each for each in spare if each not in self._taken and heir in (None, each.trace)):
                if carries_on(old, new, peculiar, in_heir=heir is not None) and not _hindrance(old, new):
                    comparison = compare(old.expectation, new.expectation)
                    if comparison.shift is not Shift.WEAKER:
                        found[old] = Difference(old=old, heir=heir, new=new, comparison=CHANGED)
                        self._taken.add(new)
                        break
        return found

    def _explained(self, old: Placed) -> Difference:
        """A check with no answer, and what hinders it if it is still there."""
        heir = self._heirs.get(old.trace)
        for new in self._by_key.get(old.expectation, ()):
            if (new.trace is heir if heir else new not in self._taken) and (stop := _hindrance(old, new)):
                return Difference(old=old, heir=heir, new=new, hindrance=stop)
        for new in self._of_trace[heir] if heir and old.check.row != NOTHING else ():
            if (
                new.expectation.relation is old.expectation.relation
                and _may_hold(new.expectation, old.check.row)
                and not _hindrance(old, new)
            ):
                return Difference(old=old, heir=heir, new=new, comparison=CHANGED)
        return Difference(old=old, heir=heir)


def _may_hold(expectation: Expectation, row: Term) -> bool:
    """Whether it runs over a table that was not unrolled, and that has this row or is out of sight, as in a file."""
    tables = tables_of(expectation.subject)
    is_in_sight = any(part.form in (Form.LIST, Form.MAP) for table in tables for part in table.walk())
    return any(row in table.parts for table in tables) if is_in_sight else bool(tables)


def _is_past_the_end(difference: Difference) -> bool:
    """A test that was too long to follow on both sides is cut at two different places. The verdict says it was cut."""
    heir = difference.heir
    return heir is not None and not (difference.new or heir.complete or difference.old.trace.complete)


def _is_needless(difference: Difference) -> bool:
    """Go's check that a call gave no error need not stay once the call, or its error, is gone."""
    old, heir = difference.old.expectation, difference.heir
    if difference.new or not heir or not heir.binding or heir.file.language is not Language.GO:
        return False
    source = old.subject.parts[0] if old.subject.form is Form.INDEX else old.subject
    is_error_check = (old.relation, old.expected) == (Relation.EQUALS, NULL)
    return is_error_check and (source not in heir.calls or not _destructures(heir, old.subject))


def _destructures(heir: Trace, subject: Term) -> bool:
    """Whether head still takes as many results from the call."""
    if subject.form is not Form.INDEX:
        return True
    word = last_word(subject.parts[0])
    assignments = (each.parts for each in heir.case.body.walk() if each.form in (Form.DECLARE, Form.ASSIGN))
    return any(last_word(value) == word and target.form is Form.LIST for target, value in assignments)


def _variable(placed: Placed) -> frozenset[str]:
    """Two objects that were made alike trace alike, and only their names tell them apart."""
    declared = (each.parts[0].text for each in placed.trace.steps if each.form in (Form.DECLARE, Form.ASSIGN))
    return names_in(placed.check.written).intersection(declared)


def _hindrance(old: Placed, new: Placed) -> str | None:
    return hindrance(old.trace, old.check, new.trace, new.check)


def _keys(expectation: Expectation) -> list[object]:
    inner = expectation.subject
    keys: list[object] = [inner, (expectation.relation, expectation.expected, cells_of(inner)), principal(inner)]
    while inner.form in (Form.MEMBER, Form.INDEX) or inner.operator == "len":
        keys.append(inner := inner.parts[0])
    return keys
