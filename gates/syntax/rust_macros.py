"""Expands a file's own `macro_rules!` as text, far enough to see the tests and assertions that they write."""

import re
from collections.abc import Iterator

from attrs import frozen

MAX_EXPANSION_CHARACTERS = 1 << 20
_MAX_NESTING = 40

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|b?r(#*)".*?"\1|b?"(?:\\.|[^"\\])*"|b?'(?:\\.[^']{0,8}|[^'\\])'|'\w+"""
    r"|\d[\w.]*(?:(?<=[eE])-\d+)?|\$?\w+|=>|->|::|\.\.=?|&&|\|\||<<|>>|[-+*/%=!<>|&^]=|\S",
    re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SINGLE = frozenset({"ident", "tt", "block", "lifetime"})


@frozen
class _Group:
    opener: str
    tokens: "list[_Token]"


_Token = str | _Group
_Bindings = dict[str, "list[_Token] | tuple[_Bindings, ...]"]
"""A variable's tokens. A variable in a repetition has the bindings of each round instead."""


def expand(definition: str, arguments: str) -> str | None:
    """What the first rule that fits makes of the arguments. Both come with their brackets."""
    rules = [token for token in _inside(definition) if isinstance(token, _Group)]
    given = _inside(arguments)
    for pattern, template in zip(rules[::2], rules[1::2], strict=False):
        bindings: _Bindings = {}
        if _match(pattern.tokens, given, 0, bindings, stop=None) == len(given):
            pieces: list[str] = []
            size = 0
            for piece in _write(template.tokens, bindings):
                pieces.append(piece)
                size += len(piece) + 1
                if size > MAX_EXPANSION_CHARACTERS:
                    return None
            return " ".join(pieces)
    return None


def _inside(text: str) -> list[_Token]:
    """The tokens between the first pair of brackets."""
    stack = [_Group("", [])]
    for token in (match[0] for match in _TOKEN.finditer(text)):
        if token in _CLOSERS:
            if len(stack) > _MAX_NESTING:
                return []
            stack[-1].tokens.append(group := _Group(token, []))
            stack.append(group)
        elif token in _CLOSERS.values() and stack[1:]:
            stack.pop()
        elif not token.startswith(("//", "/*")):
            stack[-1].tokens.append(token)
    return next((token.tokens for token in stack[0].tokens if isinstance(token, _Group)), list[_Token]())


def _repetition(tokens: list[_Token], index: int) -> tuple[list[_Token], _Token | None, int] | None:
    """At `$( ... ),*`: what is repeated, the separator, and the index after it all."""
    match tokens[index : index + 4]:
        case ["$", _Group(_, inner), "*" | "+" | "?", *_]:
            return inner, None, index + 3
        case ["$", _Group(_, inner), separator, "*" | "+"]:
            return inner, separator, index + 4
        case _:
            return None


def _match(pattern: list[_Token], given: list[_Token], at: int, bindings: _Bindings, stop: _Token | None) -> int | None:
    """How far into the given tokens the pattern reaches; None when it does not fit."""
    index = 0
    while index < len(pattern):
        token = pattern[index]
        if repetition := _repetition(pattern, index):
            inner, separator, index = repetition
            at = _match_rounds(inner, separator, given, at, bindings)
            continue
        if at >= len(given):
            return None
        if (
            isinstance(token, str)
            and token[0] == "$"
            and pattern[index + 1 : index + 2] == [":"]
            and pattern[index + 2 :]
        ):
            end = at + 1
            followers = (stop, ",", ";", "=>", *pattern[index + 3 : index + 4])
            while pattern[index + 2] not in tuple(_SINGLE) and end < len(given) and given[end] not in followers:
                end += 1
            bindings[token], at, index = given[at:end], end, index + 3
            continue
        if isinstance(token, _Group) and isinstance(group := given[at], _Group):
            if _match(token.tokens, group.tokens, 0, bindings, None) != len(group.tokens):
                return None
        elif token != given[at]:
            return None
        at, index = at + 1, index + 1
    return at


def _match_rounds(
    pattern: list[_Token], separator: _Token | None, given: list[_Token], at: int, bindings: _Bindings
) -> int:
    rounds: list[_Bindings] = []
    while at < len(given):
        own: _Bindings = {}
        start = at + 1 if rounds and separator == given[at] else at
        end = _match(pattern, given, start, own, separator)
        if end is None or end == at:
            break
        rounds.append(own)
        at = end
    bindings |= dict.fromkeys(_variables(pattern), tuple(rounds))
    return at


def _variables(tokens: list[_Token]) -> Iterator[str]:
    for token in tokens:
        if isinstance(token, _Group):
            yield from _variables(token.tokens)
        elif token[0] == "$" and token[1:]:
            yield token


def _write(template: list[_Token], bindings: _Bindings) -> Iterator[str]:
    index = 0
    while index < len(template):
        token = template[index]
        if repetition := _repetition(template, index):
            inner, separator, index = repetition
            rounds = next((each for key in _variables(inner) if isinstance(each := bindings.get(key), tuple)), ())
            for count, own in enumerate(rounds):
                yield from _write([separator] if count and separator else [], {})
                yield from _write(inner, bindings | own)
            continue
        if isinstance(token, _Group):
            yield token.opener
            yield from _write(token.tokens, bindings)
            yield _CLOSERS[token.opener]
        elif isinstance(value := bindings.get(token), list):
            yield from _write(value, {})
        else:
            yield token.removeprefix("$") if token == "$crate" else token
        index += 1
