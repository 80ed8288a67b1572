"""What each matcher means, under the many names that assertion libraries give it."""

import re
from collections.abc import Callable

from ...syntax.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    UNDEFINED,
    Form,
    Term,
    call,
    entry,
    listed,
    member,
    name,
    number,
    operation,
)
from .expectations import (
    Expectation,
    Relation,
    containing,
    equality,
    expectations_of,
    of_type,
    opposite,
    ordering,
    to_digits,
)
from .values import folded, numeric

Arguments = tuple[Term, ...]
_Reader = Callable[[Term, Arguments], list[Expectation]]

_PREFIXES = re.compile(r"^(debug)?(assert|should|to|expect)?(be(?!low|tween))?(is)?(have|has)?(been)?")


def error_of(action: Term) -> Term:
    return operation("error of", action)


def raises(action: Term, arguments: Arguments) -> list[Expectation]:
    """An error's type and its message are separate expectations, so that losing either one shows."""
    action = done_by(action)
    values = [each.parts[1] if each.form is Form.PAIR else each for each in arguments if each != NOTHING]
    values = [entry(each, "message") or each if each.form is Form.MAP else each for each in values]
    kinds = [
        each for each in values if each.form not in (Form.STRING, Form.MAP) and each.operator not in ("regex", "does")
    ]
    details = [each for each in values if each not in kinds[:1]]
    message = containing(error_of(action), details[0]) if details else []
    return [Expectation(action, Relation.RAISES, next(iter(kinds), NOTHING)), *message]


def done_by(action: Term) -> Term:
    return action.parts[0] if action.operator == "does" else action


def _near(tolerance: Callable[[Arguments], Term]) -> _Reader:
    return lambda subject, given: [Expectation(subject, Relation.NEAR, given[0], tolerance(given[1:]))]


def _digits(default: int) -> Callable[[Arguments], Term]:
    def tolerance(given: Arguments) -> Term:
        named = listed(given)
        positional = next((each for each in given if each.form is not Form.PAIR), number(default))
        places = entry(named, "places", "decimal") or positional
        return entry(named, "delta") or (places if (digits := numeric(places)) is None else to_digits(digits))

    return tolerance


def _delta(given: Arguments) -> Term:
    """The number in `0.1`, `within(0.1)` or `epsilon = 0.1`."""
    return next((each for each in listed(given).walk() if each.form is Form.NUMBER), next(iter(given), NOTHING))


def _true(subject: Term, _: Arguments) -> list[Expectation]:
    return expectations_of(subject) if subject.operator else equality(subject, TRUE)


def _property(subject: Term, given: Arguments) -> list[Expectation]:
    return equality(member(subject, given[0].text), given[1]) if given[1:] else containing(subject, given[0])


def _is(value: Term) -> _Reader:
    return lambda subject, _: equality(subject, value)


def _is_not(value: Term) -> _Reader:
    return lambda subject, _: opposite(equality(subject, value))


def _compares(sign: str) -> _Reader:
    return lambda subject, given: ordering(sign, subject, given[0])


def called_times(times: int | None) -> _Reader:
    def read(double: Term, given: Arguments) -> list[Expectation]:
        count = member(double, "call_count")
        counted = ordering(">=", count, number(1)) if times is None else equality(count, number(times))
        return counted + [Expectation(member(double, "call_args"), Relation.EQUALS, listed(given))] * bool(given)

    return read


# Each entry: the words, how many arguments they need besides the subject, and what they mean.
# The word "-" is what is left of `toBe` and `is` without their prefixes.
_MEANINGS: tuple[tuple[str, int, _Reader], ...] = (
    (
        "- equal equals eq eql eqls equalto strictequal deepequal deepstrictequal same sameas sameinstance exactly "
        "equalvalues arrayequals arrayequal iterableequals listequal dictequal setequal tupleequal sequenceequal "
        "multilineequal erroris jsoneq matchinlinesnapshot",
        1,
        lambda subject, given: equality(subject, given[0]),
    ),
    ("containsexactlyinanyorder", 1, lambda subject, given: equality(call(name("sorted"), subject), listed(given))),
    ("countequal elementsmatch members", 1, lambda subject, given: equality(call(name("sorted"), subject), given[0])),
    ("containsexactly", 1, lambda subject, given: equality(subject, listed(given))),
    ("true", 0, _true),
    ("false", 0, _is(FALSE)),
    ("ok truthy", 0, lambda subject, _: expectations_of(subject)),
    ("falsy", 0, lambda subject, _: expectations_of(folded(operation("not", subject)))),
    ("none null nil nullvalue noerror iferror", 0, _is(NULL)),
    ("undefined", 0, _is(UNDEFINED)),
    ("zero", 0, _is(number(0))),
    ("defined", 0, _is_not(UNDEFINED)),
    ("exist exists present error occurred inthedocument", 0, _is_not(NULL)),
    ("empty", 0, _is(listed(()))),
    ("length lengthof len size", 1, lambda subject, given: equality(operation("len", subject), given[0])),
    ("greater greaterthan above gt", 1, _compares(">")),
    ("greaterequal greaterorequal greaterthanorequal greaterthanorequalto least atleast gte", 1, _compares(">=")),
    ("less lessthan below lt", 1, _compares("<")),
    ("lessequal lessorequal lessthanorequal lessthanorequalto most atmost lte", 1, _compares("<=")),
    ("positive", 0, lambda subject, _: ordering(">", subject, number(0))),
    ("between within", 2, lambda s, given: ordering(">=", s, given[0]) + ordering("<=", s, given[1])),
    ("almostequal almostequals", 1, _near(_digits(7))),
    ("tobecloseto", 1, _near(_digits(2))),
    ("closeto approximately indelta inepsilon absdiffeq relativeeq approxeq", 1, _near(_delta)),
    ("allclose", 1, lambda subject, given: equality(subject, call(name("approx"), *given))),
    ("in oneof", 1, lambda subject, given: containing(given[0], subject)),
    (
        "contain contains include includes containsstring containequal containtext match matches regex regexp "
        "matchobject startswith endswith subset like errorcontains item containsubstring",
        1,
        lambda subject, given: containing(subject, given[0]),
    ),
    ("equalerror", 1, lambda subject, given: equality(call(member(subject, "Error")), given[0])),
    ("instance instanceof a an typeof type", 1, lambda subject, given: of_type(subject, given[0])),
    ("property", 1, _property),
    ("throw throws thrownby throwerror throwsasync rejects rejected rejectedwith panics", 0, raises),
    ("called calledwith lastcalledwith anycall awaited awaitedwith", 0, called_times(None)),
    ("calledonce calledoncewith calledexactlyoncewith awaitedonce awaitedoncewith", 0, called_times(1)),
    ("calledtimes callcount", 1, lambda double, given: equality(member(double, "call_count"), given[0])),
)
MATCHERS = {word: (needed, reader) for words, needed, reader in _MEANINGS for word in words.split()}


def plain_name(word: str) -> tuple[str, bool]:
    """A matcher's name as the table has it, and whether the name negates it."""
    plain = word.lower().replace("_", "").removesuffix("!")
    negates = False
    for _ in range(2):
        plain = plain if plain in MATCHERS else _PREFIXES.sub("", plain) or "-"
        if plain not in MATCHERS and (negative := re.match(r"(does)?not|ne$", plain)):
            plain, negates = plain[negative.end() :], True
    is_formatting = plain not in MATCHERS and plain.removesuffix("f") in MATCHERS  # As testify's Equalf.
    return plain[:-1] if is_formatting else plain, negates


def read_matcher(word: str, subject: Term, given: Arguments, *, negate: bool = False) -> list[Expectation]:
    plain, negates = plain_name(word)
    needed, reader = MATCHERS.get(plain, (0, None))
    if reader and len(given) >= needed:
        found = reader(subject, given)
    else:
        found = [Expectation(subject, Relation.SATISFIES, call(name(plain), *given))]
    return opposite(found[-1:] if plain.startswith("called") else found[:1]) if negate != negates else found
