"""What can be known of a value without running anything."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ...syntax.terms import (
    FALSE,
    NULL,
    SCALARS,
    TRUE,
    Form,
    Term,
    arguments_of,
    call,
    entry,
    last_word,
    listed,
    member,
    negated,
    number,
    operation,
    string,
    word_set,
    words_of,
)

MAX_COUNTED_ROWS = 32

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda first, second: first / second,
    "**": math.pow,
}
# Calls that hand back what they were given, as far as a test can tell.
_NEUTRAL_METHODS = word_set("to_string to_owned into clone iter into_iter as_str as_ref to_vec copied cloned")
_NEUTRAL_FUNCTIONS = frozenset(
    {
        ("String", "from"),
        ("Object", "freeze"),
        ("Arrays", "stream"),
        ("list",),
        ("tuple",),
        *((boxed, "valueOf") for boxed in ("Integer", "Long", "Float", "Double")),
    }
)
_LIST_MAKERS = word_set("List Set Stream IntStream Arguments Arrays ImmutableList Lists")


def numeric(term: Term | None) -> float | None:
    return float(term.text) if term is not None and term.form is Form.NUMBER else None


def is_data(term: Term) -> bool:
    """Whether it is written out in full, with nothing in it that the product could affect."""
    return all(each.form in SCALARS or each.form in (Form.LIST, Form.MAP, Form.PAIR) for each in term.walk())


@lru_cache(maxsize=4096)
def cells_of(value: Term) -> frozenset[Term]:
    """The plain values inside a value, less the keys."""
    keys = {each.parts[0] for each in value.walk() if each.form is Form.PAIR}
    return frozenset(each for each in value.walk() if each.form in SCALARS) - keys


def truth(term: Term) -> bool | None:
    """None when only running the code would tell."""
    if term.form is Form.CONSTANT:
        return term == TRUE
    if term.form is Form.NUMBER:
        return numeric(term) != 0
    return bool(term.text) if term.form is Form.STRING else None


def folded(term: Term) -> Term:
    """An operation, worked out as far as its operands allow."""
    match term.text, term.parts:
        case "not", (operand,):
            known = truth(operand)
            return negated(operand) if known is None else _constant(not known)
        case "and" | "or", operands:
            decisive = term.operator == "or"
            if (decided := next((each for each in operands if truth(each) is decisive), None)) is not None:
                unknown_first = any(truth(each) is None for each in operands[: operands.index(decided)])
                return term if unknown_first and decided.form is not Form.CONSTANT else decided
            open_ = [each for each in operands if truth(each) is None]
            return term.having(open_) if len(open_) > 1 else next(iter(open_ or operands[-1:]), _constant(not decisive))
        case "join", parts if all(each.form in SCALARS for each in parts):
            return string("".join(each.text for each in parts))
        case "in", (item, Term(Form.LIST, _, items)) if items and all(each.form in SCALARS for each in (item, *items)):
            return _constant(item in items)
        case sign, (left, right) if left.form in SCALARS and right.form in SCALARS:
            return _of_scalars(sign, left, right) or term
        case "+", (Term(Form.LIST) as left, Term(Form.LIST) as right) if len(left.parts) < 10_000:
            return listed(left.parts + right.parts)
        case _:
            return term


def _constant(value: bool) -> Term:
    return TRUE if value else FALSE


def _of_scalars(sign: str, left: Term, right: Term) -> Term | None:
    if sign in ("==", "!="):
        return _constant((left == right) == (sign == "=="))
    if sign == "+" and left.form is right.form is Form.STRING and len(left.text) < 100_000:
        return string(left.text + right.text)
    first, second = numeric(left), numeric(right)
    if first is None or second is None:
        return None
    if sign in _COMPARISONS:
        return _constant(_COMPARISONS[sign](first, second))
    try:
        return number(float(_ARITHMETIC[sign](first, second))) if sign in _ARITHMETIC else None
    except (ArithmeticError, ValueError):
        return None


def simplified(called: Term, *, in_rust: bool) -> Term:
    """A call, in the one spelling that all languages share for it."""
    callee, *arguments = called.parts
    word = callee.text
    if (
        word in ("getMessage", "str", "String")
        and (error := (*callee.parts, *arguments, NULL)[0]).operator == "error of"
    ):
        return error
    if callee.form is Form.MEMBER and not arguments:
        if word in _NEUTRAL_METHODS:
            return callee.parts[0]
        if word in ("len", "size", "length"):
            return operation("len", callee.parts[0])
    if (
        callee.form is Form.MEMBER
        and word in ("expect", "expect_err")
        and [each.form for each in arguments] == [Form.STRING]
        and in_rust
    ):
        return call(member(callee.parts[0], word.replace("expect", "unwrap")))
    if len(arguments) == 1 and callee.form is Form.NAME and word == "len":
        return operation("len", arguments[0])
    if word in ("of", "asList", "arguments", "newArrayList") and words_of(callee)[0] in _LIST_MAKERS | {
        "arguments",
        "of",
    }:
        return listed(arguments)
    if len(arguments) == 1 and word in ("from", "freeze", "stream", "list", "tuple", "valueOf"):
        return arguments[0] if words_of(callee) in _NEUTRAL_FUNCTIONS else called
    return called


def field_of(owner: Term, key: Term) -> Term | None:
    """One cell of a row that is written out."""
    if owner.form is Form.LIST and key.form is Form.NUMBER and key.text.isdigit() and int(key.text) < len(owner.parts):
        return owner.parts[int(key.text)]
    if owner.form is Form.MAP and key.form in SCALARS:
        return entry(owner, key.text)
    return None


def rows_of(table: Term) -> list[Term] | None:
    """What a loop over it sees; None when only running the code would tell."""
    if table.form is Form.LIST:
        return list(table.parts)
    if table.form is Form.MAP:
        return [each.parts[0] for each in table.parts]
    if table.form is Form.INDEX and table.parts[1].form is Form.OTHER:
        return _sliced(rows_of(table.parts[0]), table.parts[1])
    if table.form is not Form.CALL:
        return None
    word, arguments = last_word(table), arguments_of(table)
    if word in ("range", "range_inclusive"):
        return _counted(arguments, inclusive=word != "range")
    if (
        word == "chain"
        and all(each.form is Form.LIST for each in arguments)
        and words_of(table)[0] in ("chain", "itertools")
    ):
        return [row for each in arguments for row in each.parts]
    callee = table.parts[0]
    is_method = callee.form is Form.MEMBER and callee.parts[0].text != "Object"
    source, *rest = (*callee.parts, *arguments) if is_method else arguments or (table,)
    return None if source is table else _derived(word, source, rest)


def _derived(word: str, source: Term, arguments: list[Term]) -> list[Term] | None:
    rows = rows_of(source)
    if rows is None:
        return None
    keyed = source.form is Form.MAP
    counts = [int(each.text) for each in arguments if each.form is Form.NUMBER and each.text.lstrip("-").isdigit()]
    match word:
        case "enumerate" | "items" | "entries":
            return (
                [listed(each.parts) for each in source.parts]
                if keyed
                else [listed([number(n), row]) for n, row in enumerate(rows)]
            )
        case "values" if keyed:
            return [each.parts[-1] for each in source.parts]
        case "keys" | "sorted" | "reversed" | "stream":
            return rows
        case "zip" if (others := rows_of(arguments[0]) if len(arguments) == 1 else None) is not None:
            return [listed(both) for both in zip(rows, others, strict=False)]
        case "slice" | "subList" | "skip" if counts:
            return rows[counts[0] : counts[1] if counts[1:] else None]
        case "take" | "limit" if counts:
            return rows[: counts[0]]
        case _:
            return None


def _sliced(rows: list[Term] | None, bounds: Term) -> list[Term] | None:
    if (
        rows is None
        or bounds.text != "slice"
        or not all(each.text.lstrip("-").isdigit() or each.text == "null" for each in bounds.parts)
    ):
        return None
    start, stop = (None if each.text == "null" else int(each.text) for each in bounds.parts)
    return rows[start:stop]


def _counted(arguments: tuple[Term, ...], *, inclusive: bool) -> list[Term] | None:
    def bound(term: Term) -> float | None:
        sized = term.operator == "len" and term.parts[0].form is Form.LIST
        return len(term.parts[0].parts) if sized else numeric(term)

    bounds = [bound(each) for each in (number(0), *arguments)[-2:]] if len(arguments) in (1, 2) else [None, None]
    start, stop = bounds
    if start is None or stop is None or not abs(start) + abs(stop) < 1e6:
        return None
    over_table = arguments[-1].form is not Form.NUMBER
    counted = range(int(start), int(stop) + inclusive)
    return [number(each) for each in counted] if over_table or len(counted) <= MAX_COUNTED_ROWS else None
