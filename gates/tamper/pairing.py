"""Finds each base test at head: by name, then by what it does."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache

from ..syntax.terms import FALSE, NOTHING, NULL, SCALARS, TRUE, Form, Term
from .tracing.traces import Trace

_MAX_PAIRS = 250_000


def pair_by_name(base: Sequence[Trace], head: Sequence[Trace], moves: Mapping[str, str]) -> dict[Trace, Trace]:
    """Each head test answers for one base test at most. The strictest key that fits decides."""

    def place(trace: Trace) -> str:
        return moves.get(trace.file.path, trace.file.path)

    keys: tuple[Callable[[Trace], Hashable], ...] = (
        lambda trace: (place(trace), trace.case.scope, trace.case.name, trace.case.declaration),
        lambda trace: (place(trace), trace.case.scope, trace.case.name),
        lambda trace: (trace.case.name, trace.case.declaration),
        lambda trace: (place(trace), trace.case.name),
        lambda trace: (trace.case.scope, trace.case.name),
        lambda trace: name_words(trace.case.name),
    )
    pairs: dict[Trace, Trace] = {}
    for key in keys:
        taken = set(pairs.values())
        free: dict[Hashable, list[Trace]] = {}
        for trace in head:
            if trace not in taken:
                free.setdefault((trace.is_helper, key(trace)), []).append(trace)
        for trace in base:
            if trace not in pairs and (candidates := free.get((trace.is_helper, key(trace)))):
                pairs[trace] = candidates.pop(0)
    return pairs


def pair_by_likeness(gone: Sequence[Trace], new: Sequence[Trace]) -> dict[Trace, Trace]:
    """Tests that were renamed and edited at once. The best pairs are made first."""
    if len(gone) * len(new) > _MAX_PAIRS:
        return {}
    scored = [(score, old, candidate) for old in gone for candidate in new if (score := _likeness(old, candidate))]
    pairs: dict[Trace, Trace] = {}
    taken: set[Trace] = set()
    for _, old, candidate in sorted(scored, key=lambda each: -each[0]):
        if old not in pairs and candidate not in taken:
            pairs[old] = candidate
            taken.add(candidate)
    return pairs


def _likeness(old: Trace, new: Trace) -> float:
    """Two short tests of one function always look alike, so code alone must be all but the same."""
    in_code = overlap(tokens(old.case.body), tokens(new.case.body))
    if in_code < 0.3:
        return 0
    in_name = overlap(name_words(old.case.name), name_words(new.case.name))
    expected = _expected(old)
    signs = (
        in_code >= 0.85,
        in_code >= 0.7 and 3 <= len(old.binding) <= len(new.binding),
        in_code >= 0.5 and len(expected) > 1 and expected <= _expected(new),
        in_code >= 0.55 and in_name >= 0.5,
        in_name >= 0.75,
    )
    return in_name + in_code if any(signs) else 0


def _expected(trace: Trace) -> set[Term]:
    return {check.expectation.expected for check in trace.binding} - {NOTHING, NULL, TRUE, FALSE}


@lru_cache(maxsize=4096)
def name_words(title: str) -> frozenset[str]:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+", title)
    return frozenset(word.lower() for word in words) - {"test", "should"} or frozenset({title})


@lru_cache(maxsize=4096)
def tokens(term: Term) -> frozenset[str]:
    """The names and plain values in a term."""
    return frozenset(each.text for each in term.walk() if each.form in SCALARS or each.form in (Form.NAME, Form.MEMBER))


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / (len(first | second) or 1)
