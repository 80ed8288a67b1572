"""Whether two checks are about the same thing, so that one may answer for the other."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from attrs import frozen

from ..syntax.terms import FALSE, NOTHING, TRUE, Form, Term, last_word, listed
from .pairing import overlap, tokens
from .strength import rank
from .tracing.checks import Check, called_names
from .tracing.expectations import Expectation, Relation
from .tracing.traces import Trace
from .tracing.values import cells_of, is_data

# A long test that is rewritten under another name still shows what it is about. Two short tests always look alike.
_MANY_CHECKS = 4
# An equality with true or false says no more than a test of membership.
_ONE_BIT, _ONE_VALUE = 3, 4
_SAME_SUBJECT, _NESTED_SUBJECT, _RELATED = 8, 4, 0.1


@frozen(eq=False)
class Placed:
    trace: Trace
    check: Check

    @property
    def expectation(self) -> Expectation:
        return self.check.expectation


def closeness(old: Placed, new: Placed) -> float:
    """For two checks of one test. Higher is surer, and 0 means that they are about different things."""
    before, after = old.expectation, new.expectation
    same_relation = before.relation is after.relation
    same_value = same_relation and before.expected == after.expected
    agreement = same_value + same_relation / 2
    if before.subject in (after.subject, after.expected):
        return _SAME_SUBJECT + agreement + (old.check.effects == new.check.effects)
    shows_nothing = after.subject.form is Form.THROW or (is_data(after.subject) and not is_data(before.subject))
    if shows_nothing or (not same_value and _is_another_row(old, new)):
        return 0
    if before.expected != after.expected and _are_other_parts(before.subject, after.subject):
        is_set_up_anew = old.trace.steps - new.trace.steps and new.trace.steps - old.trace.steps
        return _RELATED / 2 if is_set_up_anew else 0
    alike = overlap(tokens(before.subject), tokens(after.subject))
    if not is_data(before.expected):  # Either side may be the subject.
        alike = max(alike, overlap(tokens(before.expected), tokens(after.subject)))
    if before.subject in _inside(after.subject) or after.subject in _inside(before.subject):
        return _NESTED_SUBJECT + agreement + alike
    signs = (
        alike >= 0.3,
        same_value and (before.expected != NOTHING or alike > 0),
        principal(before.subject) == principal(after.subject) != "",
        old.check.written == new.check.written,
        any(
            len(cell.text) > 3 and cell.form is Form.STRING
            for cell in cells_of(before.subject) & cells_of(after.subject)
        ),
    )
    if any(signs):
        return _RELATED + agreement + alike + sum(signs) / 4
    return _RELATED / 2 if _is_rewritten(old.trace, new.trace) else 0


def closeness_afar(old: Placed, new: Placed) -> float:
    """For a check in another test, where a likeness that would do inside one test could hide a deletion."""
    before, after = old.expectation, new.expectation
    same_value = before.relation is after.relation and before.expected == after.expected
    same_call = principal(before.subject) == principal(after.subject)
    if before.subject == after.subject:
        same_state = old.check.effects == new.check.effects or (same_value and did_the_same(old, new))
        if same_state or _has_inputs(before.subject):
            return _NESTED_SUBJECT
    inputs = cells_of(before.subject)
    shares_call = len(inputs) > 1 and called_names(before.subject) & called_names(after.subject)
    if same_value and inputs == cells_of(after.subject) and (same_call or shares_call):
        return 1
    is_rewrite = (
        min(len(old.trace.binding), len(new.trace.binding)) >= _MANY_CHECKS and before.relation is after.relation
    )
    alike = overlap(tokens(before.subject), tokens(after.subject))
    return _RELATED + alike / 2 if is_rewrite and same_call and alike >= 0.5 and old.check.row == NOTHING else 0


def carries_on(old: Placed, new: Placed, peculiar: frozenset[str], *, in_heir: bool) -> bool:
    """Whether a check that looks nothing like a lost one is that one rewritten.

    A masked deletion drops the awkward case and adds another. A rewrite keeps the case, so the inputs that no other
    check has (`peculiar`) turn up again, in a check that is as strong and goes through some of the same code.
    """
    before, after = old.expectation, new.expectation
    values = values_of(new, with_body=not in_heir)
    if peculiar:
        is_same_case = len(peculiar & values) > len(peculiar) / 2
    else:
        is_same_case = values_of(old, with_body=not in_heir) <= values and tokens(before.subject) <= tokens(
            after.subject
        )
        is_same_case |= (
            in_heir and old.check.written == new.check.written and tokens(old.check.row) <= tokens(new.check.row)
        )
    shares_code = not called_names(before.subject).isdisjoint(called_names(after.subject))
    # A test that is written afresh with twice the checks picks its own cases.
    has_grown = in_heir and len(new.trace.binding) >= 2 * len(old.trace.binding)
    return (
        (is_same_case or (has_grown and shares_code and _is_rewritten(old.trace, new.trace)))
        and rank(after) >= min(rank(before), _ONE_BIT if before.expected in (TRUE, FALSE) else _ONE_VALUE)
        and not is_data(after.subject)
        and after.subject.form is not Form.THROW
        and not (before.expected != after.expected and _are_other_parts(before.subject, after.subject))
        and (in_heir or shares_code)
    )


def is_respelt(old: Placed, new: Placed) -> bool:
    """Whether it reads the same thing for the same inputs and expects the same, by another route."""
    before, after = old.expectation, new.expectation
    return (
        (before.relation, before.expected, before.margin) == (after.relation, after.expected, after.margin)
        and principal(before.subject) == principal(after.subject)
        and cells_of(before.subject) == cells_of(after.subject) != frozenset()
        and cells_of(old.trace.case.body) <= cells_of(new.trace.case.body)
    )


def values_of(placed: Placed, *, with_body: bool) -> frozenset[str]:
    """The plain values that make a check the case that it is. The body adds those of its set-up."""
    own = _cells(placed.expectation.subject) | _cells(placed.expectation.expected) | _cells(placed.check.row)
    return own | _cells(placed.trace.case.body) if with_body else own


def inputs_of(placed: Placed, *, with_body: bool) -> frozenset[str]:
    """Its values less the results, since an easier case often has the same result."""
    results = (_cells(check.expectation.expected) for check in (placed.trace.binding if with_body else [placed.check]))
    return values_of(placed, with_body=with_body).difference(*results) | _cells(placed.expectation.subject)


@lru_cache(maxsize=4096)
def _cells(term: Term) -> frozenset[str]:
    """A long text counts word by word, since a rewrite may cut it up. In a short one, each character is the case."""
    texts = (cell.text for cell in cells_of(term))
    return frozenset(each for text in texts for each in (re.findall(r"\w+", text) if len(text) > 30 else [text]))


@lru_cache(maxsize=1024)
def _inside(term: Term) -> frozenset[Term]:
    return frozenset(term.walk())


@lru_cache(maxsize=4096)
def tables_of(subject: Term) -> tuple[Term, ...]:
    """The tables that it runs over and that were not unrolled."""
    return tuple(each.parts[0] for each in subject.walk() if each.operator == "each")


def _has_inputs(subject: Term) -> bool:
    """Whether its own arguments say which case it is, as a getter's cannot."""
    return any(map(cells_of, next((each.parts[1:] for each in subject.walk() if each.form is Form.CALL), ())))


def takes_in(whole: Expectation, part: Expectation) -> bool:
    """Whether a check of one field has become a check of the whole value, now made a little differently."""
    is_field = part.subject.form in (Form.MEMBER, Form.INDEX) and part.relation is whole.relation is Relation.EQUALS
    is_inside = whole.expected.form in (Form.LIST, Form.MAP) and part.expected in whole.expected.walk()
    return is_field and is_inside and overlap(tokens(part.subject), tokens(whole.subject)) >= 0.6


def did_the_same(old: Placed, new: Placed) -> bool:
    """Whether the same words in two tests are likely to check the same state."""
    if cells_of(old.expectation.subject) or old.trace.calls <= new.trace.calls:
        return True
    return overlap(tokens(old.trace.case.body), tokens(new.trace.case.body)) > 0.3


def inputs_differ(old: Placed, new: Placed) -> bool:
    """Whether the check, as written, now feeds the product other values."""
    rewritten = old.check.written != new.check.written or old.check.row != new.check.row
    return rewritten and bool(cells_of(old.expectation.subject) - cells_of(new.expectation.subject))


def principal(subject: Term) -> str:
    """The outermost thing that a subject calls or reads."""
    return next((last_word(each) for each in subject.walk() if each.form in (Form.CALL, Form.MEMBER)), "")


def _is_rewritten(old: Trace, new: Trace) -> bool:
    """Whether a test now goes about its work in another way. Swapping only an assertion is not that."""
    return len(old.steps - new.steps) > 1 and len(new.steps - old.steps) > 1


def _are_other_parts(before: Term, after: Term) -> bool:
    """Whether two subjects are different fields, or different getters, of the very same value."""
    before, after = (
        each.parts[0] if each.form is Form.CALL and not each.parts[1:] else each for each in (before, after)
    )
    is_field = before.form is after.form and before.form in (Form.MEMBER, Form.INDEX)
    return is_field and before.parts[0] == after.parts[0] and before.parts[0].form is not Form.NAME


def _is_another_row(old: Placed, new: Placed) -> bool:
    """Whether a table now holds another case in this one's place, as opposed to the same case edited."""
    rows, subject = (old.check.row, new.check.row), old.expectation.subject
    if cells_of(rows[0]) == cells_of(rows[1]) or tables_of(subject):
        return False
    if NOTHING in rows and cells_of(subject) <= cells_of(new.expectation.subject):
        return False
    before, after = _values(old), _values(new)
    return bool(before) and (len(before) <= 12 or _are_unlike(before, after))


@lru_cache(maxsize=4096)
def _are_unlike(before: str, after: str) -> bool:
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    return matcher.quick_ratio() < 0.6 or matcher.ratio() < 0.6


def _values(placed: Placed) -> str:
    cells = cells_of(listed([placed.check.row, placed.expectation.expected]))
    return " ".join(sorted(cell.text for cell in cells))[:400]
