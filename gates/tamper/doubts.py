"""Seeming losses that rest on a guess. The guard blocks what it can show, and hands these to the reviewer."""

from attrs import evolve

from ..syntax.terms import NOTHING, Form, Term, last_word, names_in, word_set
from .hindrances import hindrance, new_condition
from .likeness import Placed
from .matching import Difference
from .pairing import name_words
from .strength import Shift, is_narrowed, rank
from .tracing.checks import Check
from .tracing.expectations import Expectation, Relation
from .tracing.traces import Trace
from .tracing.values import cells_of, is_data

# The least rank of a check that names a value, or a part of one.
_CONCRETE = 3
_AS_TEXT = word_set("str repr String toString to_string stringify dumps Sprint Sprintf format format!")
_UNFOLLOWED = word_set("does changed if")


def doubt(difference: Difference, *, product_changed: bool) -> str | None:
    """What to tell the reviewer of a loss that the guard cannot show. None for one that it can."""
    old, new, heir = difference.old, difference.new, difference.heir
    is_weaker = difference.comparison.shift is Shift.WEAKER
    if new and difference.hindrance:
        if not is_weaker and _is_skip_respelt(old, new):
            return f"{difference.hindrance}, in place of another condition"
    elif new:
        if is_weaker and product_changed and _expects_anew(old.expectation, new.expectation):
            return "expects something else, with a looser kind of check"
    elif heir and _is_still_made(old, heir):
        return "keeps an assertion, but the guard cannot tell whether it checks the same"
    elif heir and _has_crossed_a_helper(old, heir):
        return "moved a check into or out of a helper that the guard cannot follow"
    return None


def _is_skip_respelt(old: Placed, new: Placed) -> bool:
    """One condition for another. To add one, turn one round or aim it at another value is to skip more."""
    before, after = old.check.requirements, new.check.requirements
    if new_condition(before, after, strictly=False):
        return False
    if hindrance(old.trace, evolve(old.check, requirements=after), new.trace, new.check):
        return False
    dropped, added = set(before) - set(after), set(after) - set(before)
    known = {word for each in dropped for cell in cells_of(each) for word in name_words(cell.text)}
    is_renamed = all(name_words(cell.text) <= known for each in added for cell in cells_of(each))
    return is_renamed or not any(_reads(each) & _reads(other) for each in added for other in dropped)


def _reads(condition: Term) -> set[str]:
    """What a condition asks about: `platform` in `sys.platform == "win32"`."""
    owners = {each.parts[0].text for each in condition.walk() if each.form is Form.MEMBER}
    return set(names_in(condition)) - owners or set(names_in(condition))


def _expects_anew(old: Expectation, new: Expectation) -> bool:
    """Whether it asks about something else, and for a value that the old check did not hold."""
    if rank(new) < _CONCRETE or new.relation is Relation.LACKS or is_data(new.subject) or is_narrowed(old, new):
        return False
    if old.relation is Relation.RAISES:
        is_other_subject = new.relation is not Relation.RAISES
    else:
        is_as_text = last_word(new.subject) in _AS_TEXT and old.subject in new.subject.walk()
        is_other_subject = old.subject != new.subject and not is_as_text and old.subject not in new.expected.walk()
    known = [cell.text.lower() for cell in cells_of(old.expected)]
    values = (cell.text.lower() for cell in cells_of(new.expected) if any(map(str.isalnum, cell.text)))
    return is_other_subject and any(all(value not in text for text in known) for value in values)


def _is_still_made(old: Placed, heir: Trace) -> bool:
    """Whether head reaches the very same assertion as often, for the same inputs or for ones that cannot be read."""
    before = [each for each in old.trace.binding if each.written == old.check.written]
    after = [each for each in _able(old, heir) if each.written == old.check.written]
    if len(after) < len(before):
        return False
    subject, row = old.expectation.subject, old.check.row
    return any(
        cells_of(row) <= cells_of(each.row)
        and each.expectation.relation is old.expectation.relation
        and (_is_opaque(subject) or (row == NOTHING and cells_of(subject) <= cells_of(each.expectation.subject)))
        for each in after
    )


def _is_opaque(subject: Term) -> bool:
    """Whether the trace holds code that it did not turn into a value."""
    return any(
        each.form in (Form.FUNCTION, Form.IF, Form.OTHER) or each.operator in _UNFOLLOWED for each in subject.walk()
    )


def _has_crossed_a_helper(old: Placed, heir: Trace) -> bool:
    """Whether a new check is about the same value, and just one of the two is a helper known only by its name."""
    known = {each.expectation for each in old.trace.checks}
    written = {each.written for each in old.trace.checks}
    fresh = (each for each in _able(old, heir) if each.expectation not in known and each.written not in written)
    return any(
        _hands_over(old.expectation, each.expectation) or _hands_over(each.expectation, old.expectation)
        for each in fresh
        if rank(each.expectation) >= _CONCRETE
    )


def _hands_over(helper: Expectation, plain: Expectation) -> bool:
    if helper.relation is not Relation.SATISFIES or plain.relation is Relation.SATISFIES:
        return False
    given = helper.subject.parts if helper.subject.form is Form.LIST else ()
    return any(not is_data(each) and each.parts and each in plain.subject.walk() for each in given)


def _able(old: Placed, heir: Trace) -> list[Check]:
    """The checks at head that are about the product, and that bind as the old one did."""
    about_the_product = (each for each in heir.binding if not is_data(each.expectation.subject))
    return [each for each in about_the_product if not hindrance(old.trace, old.check, heir, each)]
