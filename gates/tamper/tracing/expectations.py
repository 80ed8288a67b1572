"""What an assertion says, whichever framework it is written in."""

import re
from enum import StrEnum

from attrs import astuple, frozen

from ...syntax.terms import (
    FALSE,
    NOTHING,
    NULL,
    SCALARS,
    TRUE,
    UNDEFINED,
    Form,
    Term,
    arguments_of,
    call,
    entry,
    last_word,
    member,
    name,
    names_in,
    negated,
    number,
    operation,
    show,
    string,
    word_set,
    words_of,
)
from .values import is_data, numeric, truth


class Relation(StrEnum):
    EQUALS = "equals"
    NEAR = "is near"
    DIFFERS = "differs from"
    AT_LEAST = "is at least"
    AT_MOST = "is at most"
    CONTAINS = "contains"
    LACKS = "lacks"
    AMONG = "is among"
    TYPE = "is a"
    TRUTHY = "is true"
    FALSY = "is false"
    RAISES = "raises"
    SATISFIES = "satisfies"
    """A matcher that we do not know."""
    EITHER = "has a true part"
    RUNS = "runs"
    """All that a test with no assertion shows."""


@frozen(cache_hash=True)
class Expectation:
    subject: Term
    relation: Relation
    expected: Term = NOTHING
    margin: Term = NOTHING
    """The tolerance of NEAR. True for a bound that leaves out its own value."""

    def __str__(self) -> str:
        within = f" within {show(self.margin)}" if self.relation is Relation.NEAR else ""
        strictly = {Relation.AT_LEAST: "is more than", Relation.AT_MOST: "is less than"} if self.margin == TRUE else {}
        verb = strictly.get(self.relation, self.relation)
        return f"{show(self.subject)} {verb} {show(self.expected)}".strip() + within


_OPPOSITE_PAIRS = (
    (Relation.EQUALS, Relation.DIFFERS),
    (Relation.CONTAINS, Relation.LACKS),
    (Relation.TRUTHY, Relation.FALSY),
    (Relation.AT_LEAST, Relation.AT_MOST),
)
_OPPOSITES = dict(_OPPOSITE_PAIRS) | {second: first for first, second in _OPPOSITE_PAIRS}
_DENIALS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "==", "and": "or", "or": "and"}
_SAMENESS = word_set("equals Equal DeepEqual deepEquals eq isDeepStrictEqual array_equal Is")
_INCLUSION = word_set(
    "contains includes Contains startswith endswith startsWith endsWith starts_with ends_with HasPrefix HasSuffix "
    "containsKey contains_key"
)
_STATES = {
    "is_some": (Relation.DIFFERS, NULL),
    "isPresent": (Relation.DIFFERS, NULL),
    "is_none": (Relation.EQUALS, NULL),
    "is_ok": (Relation.TYPE, name("Ok")),
    "is_err": (Relation.TYPE, name("Err")),
}
_MATCH_ALL = re.compile(r"\^?(\(\?\w+\))?(\(?(\.|\[\\s\\S\])[*+]?\??\)?|\(\?:\))?\$?")


def expectations_of(condition: Term) -> list[Expectation]:
    """What must hold for a condition to be true. Empty when it cannot be false."""
    return [each for each in _read(condition) if not is_vacuous(each)]


def opposite(expectations: list[Expectation]) -> list[Expectation]:
    if len(expectations) != 1:
        return [Expectation(each.subject, Relation.EITHER, each.expected) for each in expectations[:1]]
    subject, relation, expected, margin = astuple(expectations[0], recurse=False)
    if relation in (Relation.AT_LEAST, Relation.AT_MOST):
        margin = NOTHING if margin == TRUE else TRUE
    if relation in _OPPOSITES:
        return [Expectation(subject, _OPPOSITES[relation], expected, margin)]
    if relation is Relation.TYPE and expected.text in ("Ok", "Err"):
        return [Expectation(subject, relation, name("Ok" if expected.text == "Err" else "Err"))]
    if relation is Relation.RAISES:
        return [Expectation(subject, Relation.RUNS)]
    if relation is Relation.SATISFIES:
        return [Expectation(subject, relation, negated(expected))]
    return [Expectation(subject, Relation.DIFFERS, operation(relation, expected))]


def equality(first: Term, second: Term) -> list[Expectation]:
    """Of two sides, the subject is the one that the product has more to do with. In a tie it is the first."""
    subject, expected = (second, first) if _liveliness(second) > _liveliness(first) else (first, second)
    for value, other in ((expected, subject), (subject, expected)):
        if last_word(value) in ("approx", "closeTo") and arguments_of(value):
            return [_approximately(other, value)]
    if expected.form is Form.CALL and expected.parts[0].text in ("Ok", "Some", "Err") and len(expected.parts) == 2:
        return _wrapped(subject, *expected.parts)
    if last_word(subject) == "round" and numeric(expected) is not None and subject.parts[1:]:
        digits = numeric(subject.parts[2]) if subject.parts[2:] else 0
        return [Expectation(subject.parts[1], Relation.NEAR, expected, to_digits(digits or 0))]
    if expected in (TRUE, FALSE) and (inner := _read(subject)) != [Expectation(subject, Relation.TRUTHY)]:
        return inner if expected == TRUE else _read(negated(subject))
    if expected.form in (Form.LIST, Form.MAP) and not expected.parts and not expected.text:
        return [Expectation(operation("len", subject), Relation.EQUALS, number(0))]
    if last_word(subject) == "Diff" and expected == string("") and len(compared := arguments_of(subject)) > 1:
        return equality(compared[1], compared[0])
    if subject.operator == "typeof" or (last_word(subject) == "type" and subject.parts[1:]):
        return [Expectation(subject.parts[-1], Relation.TYPE, expected)]
    return [Expectation(subject, Relation.EQUALS, expected)]


def _wrapped(subject: Term, kind: Term, inner: Term) -> list[Expectation]:
    """`result == Ok(1)` is `result.unwrap() == 1`."""
    if inner.text in ("_", "..") and inner.form is not Form.STRING:
        return [Expectation(subject, *_STATES[f"is_{kind.text.lower()}"])]
    return equality(call(member(subject, "unwrap_err" if kind.text == "Err" else "unwrap")), inner)


def to_digits(digits: float) -> Term:
    """A tolerance given in decimal places. People write it out as either one unit of the last place or half of one."""
    return operation("about", number(10.0 ** -max(min(digits, 300), -300)))


def ordering(sign: str, left: Term, right: Term) -> list[Expectation]:
    if _liveliness(right) > _liveliness(left):
        left, right, sign = right, left, sign.translate(str.maketrans("<>", "><"))
    if last_word(left).lower() in ("abs", "fabs") and left.form is Form.CALL:
        gap = left.parts[1] if left.parts[1:] else next(iter(left.parts[0].parts), NOTHING)
        if gap.operator == "-" and len(gap.parts) == 2:
            first, second = sorted(gap.parts, key=_liveliness, reverse=True)
            if sign[0] == "<":
                return [Expectation(first, Relation.NEAR, second, right)]
    relation = Relation.AT_MOST if sign[0] == "<" else Relation.AT_LEAST
    return [Expectation(left, relation, right, NOTHING if "=" in sign else TRUE)]


def containing(whole: Term, part: Term) -> list[Expectation]:
    if _liveliness(part) > _liveliness(whole) == 0 and whole.parts:
        return [Expectation(part, Relation.AMONG, whole)]
    while part.operator == "regex":
        part = part.parts[0]
    return [Expectation(whole, Relation.CONTAINS, part)]


def of_type(value: Term, kind: Term) -> list[Expectation]:
    is_error = value.operator == "error of"
    return [Expectation(value.parts[0], Relation.RAISES, kind) if is_error else Expectation(value, Relation.TYPE, kind)]


def is_vacuous(expectation: Expectation) -> bool:
    """Whether it holds whatever the product does."""
    subject, relation, expected = expectation.subject, expectation.relation, expectation.expected
    if subject.form in SCALARS and (is_data(expected) or expected == NOTHING or relation is Relation.TYPE):
        return True
    match relation:
        case Relation.EQUALS | Relation.NEAR:
            return subject == expected and (bool(subject.parts) or subject.form is Form.NAME) and not is_data(subject)
        case Relation.TRUTHY:
            return (subject.form is Form.LIST and len(subject.parts) > 1) or subject.operator == "does"
        case Relation.EITHER:
            return not names_in(subject)
        case Relation.CONTAINS:
            return subject == expected or (
                expected.form is Form.STRING and expected.text != "." and bool(_MATCH_ALL.fullmatch(expected.text))
            )
        case Relation.AT_LEAST:
            least = numeric(expected)
            return subject.operator == "len" and least is not None and least + (expectation.margin == TRUE) <= 0
        case _:
            return False


def _read(condition: Term) -> list[Expectation]:
    if truth(condition):
        return []
    if condition.form is Form.CALL:
        return _predicate(condition)
    if condition.form is Form.IF and condition.parts[1:] == (TRUE, FALSE):  # A flag that a branch or a handler sets.
        return _read(condition.parts[0])
    if condition.form is Form.IF and TRUE in condition.parts[1:]:
        return [Expectation(condition, Relation.EITHER)]
    return _operation(condition)


def _operation(condition: Term) -> list[Expectation]:
    match condition.operator, condition.parts:
        case "not", (operand,):
            return _denial(operand)
        case "and", operands:
            return [each for operand in operands for each in _read(operand)]
        case "or", operands:
            return [Expectation(condition, Relation.EITHER)] if all(map(expectations_of, operands)) else []
        case "==" | "case", (left, right):
            return equality(left, right)
        case "!=", (left, right):
            return opposite(equality(left, right))
        case "<" | "<=" | ">" | ">=" as sign, (left, right):
            return ordering(sign, left, right)
        case "in", (part, whole):
            return containing(whole, part)
        case "instanceof", (value, kind):
            return of_type(value, kind)
        case "throws", (action, kind):
            return [Expectation(action, Relation.RAISES, kind)]
        case _:
            return [Expectation(condition, Relation.TRUTHY)]


def _denial(condition: Term) -> list[Expectation]:
    if condition.operator in ("and", "or"):
        return _read(operation(_DENIALS[condition.operator], *map(negated, condition.parts)))
    if condition.operator in _DENIALS:
        return _read(operation(_DENIALS[condition.operator], *condition.parts))
    return opposite(_read(condition))


def _predicate(condition: Term) -> list[Expectation]:
    word, callee = last_word(condition), condition.parts[0]
    operands = arguments_of(condition)
    if callee.form is Form.MEMBER and len(operands) < 2:
        operands = (callee.parts[0], *operands)
    match operands:
        case (first, second, *_) if word in _SAMENESS or word == "matches!":
            return equality(first, second)
        case (whole, part) if word in _INCLUSION:
            return containing(whole, part)
        case (pattern, text, *_) if word in ("search", "match", "test") and (
            words_of(callee)[0] == "re" or pattern.operator == "regex"
        ):
            return containing(text, pattern)
        case (value, expected, *_) if word in ("isclose", "allclose"):
            return [_approximately(value, condition.having([callee, expected, *condition.parts[3:]]))]
        case (value, kind) if word in ("isinstance", "issubclass", "hasattr"):
            return of_type(value, kind)
        case (*_, value) if word in ("callable", "isArray"):
            return [Expectation(value, Relation.TYPE, name(word))]
        case (value,) if word in _STATES:
            return [Expectation(value, *_STATES[word])]
        case (value,) if word in ("isEmpty", "is_empty"):
            return [Expectation(operation("len", value), Relation.EQUALS, number(0))]
        case (Term(Form.LIST | Form.OPERATION) as each,) if word in ("all", "any") and each.text in ("", "for each"):
            return _read(operation("and" if word == "all" else "or", *each.parts))
        case (value,) if word in ("bool", "Boolean"):
            return _read(value)
        case _:
            return [Expectation(condition, Relation.TRUTHY)]


def _approximately(subject: Term, approximation: Term) -> Expectation:
    expected, *rest = arguments_of(approximation)
    absolute = entry(approximation, "abs", "abs_tol", "atol")
    relative = entry(approximation, "rel", "rel_tol", "rtol") or next(iter(rest), None)
    if any(each is not None and numeric(each) is None for each in (absolute, relative)):
        return Expectation(subject, Relation.NEAR, expected, absolute or relative or NOTHING)
    share = numeric(relative) or (0 if absolute else 1e-6)
    margin = max(numeric(absolute) or 0, share * abs(numeric(expected) or 1))
    return Expectation(subject, Relation.NEAR, expected, number(margin))


def _liveliness(term: Term) -> int:
    """0 for plain data, 1 for a value that the test names or builds, 2 for the result of other calls."""
    if term in (NULL, UNDEFINED) or is_data(term):
        return 0
    callees = (last_word(each) for each in term.walk() if each.form is Form.CALL)
    built = ("", "new", "of", "from", "approx", "format!", "Sprintf")
    is_read = term.form in (Form.MEMBER, Form.INDEX) and term.parts[0].form is not Form.NAME
    return 2 if is_read or any(word not in built and not word[0].isupper() for word in callees) else 1
