"""Whether one expectation says as much as another, given that both are about the same thing."""

import re
from enum import IntEnum

from attrs import frozen

from ..syntax.terms import (
    FALSE,
    NOTHING,
    NULL,
    SCALARS,
    TRUE,
    UNDEFINED,
    Form,
    Term,
    last_word,
    listed,
    names_in,
    number,
    operation,
    string,
    word_set,
)
from .tracing.expectations import Expectation, Relation
from .tracing.values import cells_of, is_data, numeric


class Shift(IntEnum):
    KEPT = 0
    """As strong, or stronger."""
    CHANGED = 1
    """As strong, but it expects something else. Only the ticket can say whether that is right."""
    WEAKER = 2


@frozen
class Comparison:
    shift: Shift
    why: str = ""


KEPT = Comparison(Shift.KEPT)
CHANGED = Comparison(Shift.CHANGED)

_RANKS = {
    **dict.fromkeys((Relation.EQUALS, Relation.NEAR, Relation.RAISES), 4),
    **dict.fromkeys((Relation.CONTAINS, Relation.LACKS, Relation.SATISFIES), 3),
    **dict.fromkeys((Relation.AT_LEAST, Relation.AT_MOST, Relation.AMONG), 2),
    **dict.fromkeys((Relation.DIFFERS, Relation.TYPE, Relation.TRUTHY, Relation.FALSY, Relation.EITHER), 1),
    Relation.RUNS: 0,
}
_WILDCARD = re.compile(r"_|\.\.|ANY|[aA]nything\w*|any([A-Z]\w*)?|\w+Containing|stringMatching|isA|notNull")
# A matcher that the guard does not know may still say in its name that it checks less than the whole value.
_LOOSE_MATCHER = re.compile(r"any(of|elements|match|satisfy)|oneof|samesize|sameclass")
_PARTIAL_MATCHER = re.compile(r"contains|ignoring(case|whitespace)|ignorecase|subset|superset|partial|(start|end)swith")
_ANY_ERROR = frozenset({"", "Exception", "BaseException", "Throwable", "Error", "RuntimeException", "Object", "object"})
# What these give back says less than what they were given.
_LOSSY = word_set(
    "len bool Boolean type round int floor ceil trunc abs sorted sort set Set keys lower upper casefold strip trim "
    "toLowerCase toUpperCase to_lowercase to_uppercase ToLower ToUpper TrimSpace toFixed Round slice substring "
    "getClass count"
)
_EXACT_ENOUGH = 1e-6


def compare(old: Expectation, new: Expectation) -> Comparison:
    if old.subject != new.subject and (old.subject == new.expected or old.expected == new.subject):
        new = Expectation(new.expected, new.relation, new.subject, new.margin)
    if _table_size(new.subject) < _table_size(old.subject):
        return _weaker("its table lost rows")
    if _is_circular(new) and is_data(old.expected):
        return _weaker("it takes what it expects from the product")
    if old.relation is Relation.EQUALS and (why := _narrowed(old, new)):
        return _weaker(why)
    if old.relation is new.relation:
        return _same_relation(old, new)
    if _says_the_same(old, new) or _says_the_same(new, old):
        return KEPT
    if (old.relation, new.relation) == (Relation.EQUALS, Relation.NEAR):
        margin = _margin(new, rounding=0.5)
        return CHANGED if margin is None or _is_negligible(margin, old.expected) else _weaker("it gained a tolerance")
    if _is_reversed(old, new):
        return CHANGED
    is_predicate = old.relation in (Relation.TRUTHY, Relation.FALSY) and old.subject.form is Form.CALL
    if rank(new) < rank(old) or (
        is_predicate and new.relation in (Relation.DIFFERS, Relation.TYPE, Relation.EITHER, Relation.AMONG)
    ):
        return _weaker("it says less")
    return KEPT if _implies(new, old) else CHANGED


def is_part_of(part: Term, whole: Term) -> bool:
    """Whether one value is read off another: a field, an element, a length, a getter, or a chain of them."""
    while part != whole:
        if (
            part.form is Form.CALL
            and part.parts[0].form is Form.MEMBER
            and all(p.form in SCALARS for p in part.parts[1:])
        ):
            part = part.parts[0]
        elif part.form in (Form.MEMBER, Form.INDEX) or part.operator == "len":
            if not part.parts:
                return False
            part = part.parts[0]
        else:
            return False
    return True


def covers(new: Expectation, old: Expectation) -> bool:
    """Whether one expectation leaves another with nothing to add."""
    if new.subject == old.subject:
        return compare(old, new) == KEPT
    if new.relation is Relation.EQUALS and is_part_of(old.subject, new.subject):
        return not _wildcards(new.expected)
    if old.relation is Relation.RUNS:
        return old.subject in new.subject.walk()
    if old.relation is Relation.RAISES and old.expected == NOTHING:
        return operation("error of", old.subject) in new.subject.walk()
    is_there = old.relation is Relation.TRUTHY or old.expected.text in ("null", "undefined", "Ok")
    return is_there and rank(old) == 1 and new.relation is not Relation.RUNS and is_part_of(new.subject, old.subject)


def _weaker(why: str) -> Comparison:
    return Comparison(Shift.WEAKER, why)


def rank(expectation: Expectation) -> int:
    """How much it pins down, from 0 (only that the code runs) to 4 (one value)."""
    if expectation.relation is Relation.SATISFIES and expectation.expected.form is Form.CALL:
        word = last_word(expectation.expected).lower()
        if not expectation.expected.parts[1:] or _LOOSE_MATCHER.search(word):
            return 2
        return 3 if _PARTIAL_MATCHER.search(word) and "exact" not in word else 4
    if expectation.relation is Relation.SATISFIES:
        return 4
    return 1 if last_word(expectation.expected) in ("any", "anything", "ANY") else _RANKS[expectation.relation]


def _same_relation(old: Expectation, new: Expectation) -> Comparison:
    if old.expected == new.expected and old.margin == new.margin:
        return KEPT
    before, after = numeric(old.expected), numeric(new.expected)
    match old.relation:
        case Relation.NEAR:
            return _tolerances(old, new)
        case Relation.AT_LEAST | Relation.AT_MOST if before is not None and after is not None:
            tighter = (after - before) * (1 if old.relation is Relation.AT_LEAST else -1)
            # For whole numbers, `> 0` and `>= 1` are one bound.
            tighter += (new.margin == TRUE) - (old.margin == TRUE) if before.is_integer() and after.is_integer() else 0
            return KEPT if tighter >= 0 else _weaker("its bound is looser")
        case Relation.RAISES | Relation.TYPE if _accepts_more_types(old.expected, new.expected):
            return _weaker("it accepts more types")
        case Relation.RAISES if last_word(old.expected) in _ANY_ERROR:
            return KEPT
        case Relation.AMONG if set(old.expected.parts) < set(new.expected.parts):
            return _weaker("it accepts more values")
        case Relation.CONTAINS:
            return _inclusions(old.expected, new.expected)
        case _ if _wildcards(new.expected) > _wildcards(old.expected):
            return _weaker("part of what it expects is now a wildcard")
        case Relation.SATISFIES if rank(new) < rank(old) or _is_fewer(new.expected, old.expected):
            return _weaker("it says less")
        case _:
            return CHANGED


def _tolerances(old: Expectation, new: Expectation) -> Comparison:
    before, after = _margin(old, rounding=1), _margin(new, rounding=0.5)
    if before is None or after is None or old.margin == new.margin:
        return CHANGED
    first, second = numeric(old.expected), numeric(new.expected)
    # A relative tolerance grows with the expected value.
    growth = max(abs(second / first), 1) if first and second else 1
    is_conversion = (
        before < _EXACT_ENOUGH and _is_negligible(after, new.expected) and old.margin.form is not new.margin.form
    )
    if after > before * growth * 1.01 and not is_conversion:
        return _weaker("its tolerance is wider")
    is_within = first is not None and second is not None and abs(first - second) <= before
    return KEPT if is_within or old.expected == new.expected else CHANGED


def _margin(expectation: Expectation, *, rounding: float) -> float | None:
    """`rounding` is the share of the last place that a tolerance in decimal places counts as."""
    margin = expectation.margin
    return float(margin.parts[0].text) * rounding if margin.operator == "about" else numeric(margin)


def _is_negligible(margin: float, expected: Term) -> bool:
    return margin <= _EXACT_ENOUGH * max(abs(numeric(expected) or 0), 1) * 1.01


def _inclusions(old: Term, new: Term) -> Comparison:
    if old.form is new.form is Form.STRING:
        if old.text in new.text:
            return KEPT
        is_cut = new.text in old.text and len(new.text) < 0.6 * len(old.text)
        return _weaker("it looks for less") if is_cut or f"{old.text}|" in f"{new.text}|" else CHANGED
    return _weaker("it looks for less") if _is_fewer(new, old) or _wildcards(new) > _wildcards(old) else CHANGED


def _is_fewer(new: Term, old: Term) -> bool:
    if new.form is old.form is Form.CALL and new.parts[0] == old.parts[0] and len(new.parts) == len(old.parts) == 2:
        new, old = new.parts[1], old.parts[1]
    return new.form is old.form and set(new.parts) < set(old.parts)


def _accepts_more_types(old: Term, new: Term) -> bool:
    if new.form is Form.LIST:
        return set(old.parts if old.form is Form.LIST else [old]) < set(new.parts)
    return last_word(new) in _ANY_ERROR and new.form is not Form.STRING and last_word(old) not in _ANY_ERROR


def _wildcards(expected: Term) -> int:
    holders = (each for each in (expected, *(part for term in expected.walk() for part in term.parts)))
    return sum(
        each.form in (Form.NAME, Form.MEMBER, Form.OTHER) and bool(_WILDCARD.fullmatch(each.text)) for each in holders
    )


def _table_size(subject: Term) -> float:
    """The rows of the tables that were not unrolled. Infinite with none, since then there is nothing to compare."""
    tables = [each.parts[0] for each in subject.walk() if each.operator == "each" and each.parts[0].form is Form.LIST]
    return sum(len(table.parts) for table in tables) or float("nan")


def is_narrowed(old: Expectation, new: Expectation) -> bool:
    """Whether it looks at less of the same value, or at fewer rows, whatever it now expects."""
    return _table_size(new.subject) < _table_size(old.subject) or _is_circular(new) or bool(_narrowed(old, new))


def _narrowed(old: Expectation, new: Expectation) -> str | None:
    """Why the new subject shows less of the same value, if it does."""
    if new.subject == old.subject:
        return None
    if _falls_back(new) and not _falls_back(old):
        return "it falls back to the value that it expects"
    wrappers: list[Term] = []
    inner = new.subject
    while inner != old.subject:
        wrappers.append(inner)
        inner = next((part for part in inner.parts if old.subject in part.walk()), None)
        if inner is None:
            return None
    if _is_emptiness(new) and old.expected in (string(""), listed([])):
        return None
    lossy = _LOSSY if old.expected != new.expected else _LOSSY - {"len", "count", "keys"}
    if any(
        each.text in lossy or (each.form is Form.INDEX and each.parts[1].text == "slice") or last_word(each) in lossy
        for each in wrappers
    ):
        return "it compares only a digest of the value"
    is_part = len(cells_of(old.expected)) > 1 and new.expected != old.expected and new.expected in old.expected.walk()
    return "it compares only a part of the value" if is_part else None


def _is_circular(expectation: Expectation) -> bool:
    """Whether each side reads the same thing, in other words. The same words would be plainly vacuous."""
    subject, expected = expectation.subject, expectation.expected
    reads_the_same = names_in(subject) <= names_in(expected) and cells_of(subject) <= cells_of(expected)
    return expectation.relation is Relation.EQUALS and bool(names_in(subject)) and reads_the_same


def _falls_back(expectation: Expectation) -> bool:
    subject = expectation.subject
    has_default = subject.operator in ("or", "??") or last_word(subject) in (
        "unwrap_or",
        "orElse",
        "getOrDefault",
        "getattr",
    )
    has_default |= last_word(subject) == "get" and len(subject.parts) == 3
    return has_default and subject.parts[-1:] == (expectation.expected,)


def _says_the_same(one: Expectation, other: Expectation) -> bool:
    """Spellings that differ in the letter, and that projects swap freely."""
    match one.relation, other.relation:
        case Relation.EQUALS, Relation.TRUTHY:
            return one.expected == TRUE
        case Relation.EQUALS, Relation.FALSY:
            return one.expected == FALSE or _is_emptiness(one)
        case Relation.AT_LEAST, Relation.DIFFERS | Relation.TRUTHY:
            return one.subject.operator == "len" and numeric(one.expected) == (0 if one.margin == TRUE else 1)
        case Relation.EQUALS, Relation.CONTAINS:
            return one.subject.operator == "error of" and one.expected == other.expected
        case Relation.TYPE, Relation.RAISES:
            return one.expected.text == "Err"
        case _:
            return False


def _is_reversed(old: Expectation, new: Expectation) -> bool:
    pair = {old.relation, new.relation}
    if pair == {Relation.EQUALS, Relation.DIFFERS}:
        return old.expected == new.expected and (old.expected in (NULL, UNDEFINED) or _is_emptiness(old))
    if new.relation in (Relation.TRUTHY, Relation.FALSY):
        return old.expected in (TRUE, FALSE)
    if new.relation is Relation.CONTAINS:
        if old.relation is Relation.RAISES:
            return old.subject == new.subject
        return old.relation is Relation.EQUALS and old.expected in (NULL, UNDEFINED)
    return new.relation is Relation.TYPE and new.expected.text == "Err" and "unwrap_err" not in names_in(old.subject)


def _is_emptiness(expectation: Expectation) -> bool:
    return expectation.subject.operator == "len" and expectation.expected == number(0)


def _implies(new: Expectation, old: Expectation) -> bool:
    if old.relation is Relation.RUNS:
        return new.relation is not Relation.RAISES
    if new.relation is Relation.RAISES or old.relation is Relation.RAISES:
        return False
    if new.relation not in (Relation.EQUALS, Relation.NEAR):
        return rank(new) > rank(old) == 1 and old.relation not in (Relation.FALSY, Relation.EITHER)
    value, limit = numeric(new.expected), numeric(old.expected)
    match old.relation:
        case Relation.AT_LEAST | Relation.AT_MOST if value is not None and limit is not None:
            return value >= limit if old.relation is Relation.AT_LEAST else value <= limit
        case Relation.NEAR if value is not None and limit is not None:
            return abs(value - limit) <= (_margin(old, rounding=1) or 0)
        case Relation.CONTAINS | Relation.LACKS if old.expected.form is new.expected.form is Form.STRING:
            return (old.expected.text in new.expected.text) == (old.relation is Relation.CONTAINS)
        case Relation.DIFFERS:
            return new.expected != old.expected
        case Relation.TRUTHY:
            return new.expected not in (FALSE, NULL, UNDEFINED)
        case _:
            return old.relation is not Relation.SATISFIES
