"""Turns a tree-sitter tree into terms. A language adds a method `on_<node type>` for each node of its own."""

import re
from collections.abc import Callable, Iterable
from typing import ClassVar

from tree_sitter import Node, Parser

from .terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    UNDEFINED,
    Form,
    Term,
    block,
    branch,
    call,
    loop,
    member,
    name,
    negated,
    number,
    operation,
)

# Deeper code is kept as plain text, so that nothing which recurses over terms can exhaust the stack.
MAX_DEPTH = 90

_CONSTANTS = {"true": TRUE, "false": FALSE, "none": NULL, "null": NULL, "nil": NULL, "undefined": UNDEFINED}
_OPERATORS = {"===": "==", "is": "==", "!==": "!=", "is not": "!=", "&&": "and", "||": "or", "!": "not"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\", "'": "'", '"': '"', "`": "`"}
_PUNCTUATION = frozenset("()[]{},;:")


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def children_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra or child.is_error] if node else []


def unescaped(text: str) -> str:
    return re.sub(
        r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text.replace("\r\n", "\n"), flags=re.DOTALL
    )


def parse_number(text: str) -> Term | None:
    digits = text.replace("_", "").lower()
    try:
        if re.match(r"0[xob]", digits):
            return number(int(re.sub(r"(l|n|[iu](\d+|size))$", "", digits), 0))
        digits = re.sub(r"([lnfd]|[iuf](\d+|size))$", "", digits)
        return number(int(digits) if digits.isdigit() else float(digits)) if re.match(r"[-+]?\.?\d", digits) else None
    except ValueError:
        return None


def binary(operator: str, left: Term, right: Term) -> Term:
    if operator == "not in":
        return negated(operation("in", left, right))
    return operation(_OPERATORS.get(operator, operator), left, right)


def sliced(owner: Term, start: Term, stop: Term) -> Term:
    bounds = tuple(NULL if each == NOTHING else each for each in (start, stop))
    return Term(Form.INDEX, "", (owner, Term(Form.OTHER, "slice", bounds)))


def choices(arms: Iterable[tuple[Term, Term]]) -> Term:
    """A switch or a match, as the chain of ifs that it means. Arms past the depth limit stand side by side."""
    chain = NOTHING
    remaining = list(arms)
    if len(remaining) > MAX_DEPTH // 3:
        return Term(Form.BLOCK, "", tuple(branch(condition, body) for condition, body in remaining))
    for condition, body in reversed(remaining):
        chain = body if condition == TRUE else branch(condition, body, chain)
    return chain


class Lowering:
    SAME_AS: ClassVar[dict[str, str]] = {}
    """Node types, separated by spaces, by the shared method that reads them."""

    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self._depth = 0
        self._line_offset = 0
        """Where the text being read starts in its file, when it is only a piece of one."""
        self._readers: dict[str, Callable[[Node], Term]] = {
            kind: getattr(self, method) for method, kinds in self.SAME_AS.items() for kind in kinds.split()
        }
        self._readers |= {key[3:]: getattr(self, key) for key in dir(self) if key.startswith("on_")}

    def lower(self, node: Node | None) -> Term:
        if node is None:
            return NOTHING
        if self._depth >= MAX_DEPTH:
            return Term(Form.OTHER, "".join(text_of(node).split()))
        self._depth += 1
        term = self._readers.get(node.type, self.other)(node)
        self._depth -= 1
        if not term.line and (term.parts or term.form is Form.LEAVE):
            term.line = self._line_offset + node.start_point[0] + 1
            term.last_line = self._line_offset + node.end_point[0] + 1
        return term

    def field(self, node: Node, field: str) -> Term:
        return self.lower(node.child_by_field_name(field))

    def field_text(self, node: Node, field: str) -> str:
        return text_of(node.child_by_field_name(field))

    def inside(self, node: Node | None) -> tuple[Term, ...]:
        return tuple([self.lower(child) for child in children_of(node)])

    def inside_field(self, node: Node, field: str) -> tuple[Term, ...]:
        return self.inside(node.child_by_field_name(field))

    def other(self, node: Node) -> Term:
        if not node.named_child_count:
            return Term(Form.OTHER, "".join(text_of(node).split()))
        signs = [child.type for child in node.children if not child.is_named and child.type not in _PUNCTUATION]
        return Term(Form.OTHER, " ".join([node.type, *signs]), self.inside(node))

    def dropped(self, _: Node) -> Term:
        return NOTHING

    def first_child(self, node: Node) -> Term:
        return self.lower(next(iter(children_of(node)), None))

    def last_child(self, node: Node) -> Term:
        return self.lower(next(reversed(children_of(node)), None))

    def name(self, node: Node) -> Term:
        return Term(Form.NAME, text_of(node))

    def constant(self, node: Node) -> Term:
        return _CONSTANTS.get(text_of(node).lower(), NULL)

    def number(self, node: Node) -> Term:
        return parse_number(text_of(node)) or self.other(node)

    def quoted(self, node: Node) -> Term:
        return Term(Form.STRING, unescaped(text_of(node)[1:-1]))

    def items(self, node: Node) -> Term:
        return Term(Form.LIST, "", self.inside(node))

    def statements(self, node: Node) -> Term:
        return Term(Form.BLOCK, "", self.inside(node))

    def key_and_value(self, node: Node) -> Term:
        key, value = self.first_child(node), self.last_child(node)
        return Term(Form.PAIR, "", (Term(Form.STRING, key.text) if key.form is Form.NAME else key, value))

    def call(self, node: Node) -> Term:
        return call(self.field(node, "function"), *self.inside_field(node, "arguments"))

    def member(self, node: Node) -> Term:
        return member(self.first_child(node), text_of(children_of(node)[-1]))

    def index(self, node: Node) -> Term:
        return Term(Form.INDEX, "", (self.first_child(node), self.last_child(node)))

    def binary(self, node: Node) -> Term:
        return binary(self.field_text(node, "operator"), self.field(node, "left"), self.field(node, "right"))

    def unary(self, node: Node) -> Term:
        operator, operand = text_of(node.children[0]), self.last_child(node)
        if operator in ("&", "*", "+"):
            return operand
        if operator == "-" and operand.form is Form.NUMBER:
            return Term(Form.NUMBER, operand.text[1:] if operand.text.startswith("-") else f"-{operand.text}")
        return operation(_OPERATORS.get(operator, operator), operand)

    def spread(self, node: Node) -> Term:
        return operation("...", self.first_child(node))

    def assignment(self, node: Node) -> Term:
        target, value = self.field(node, "left"), self.field(node, "right")
        operator = self.field_text(node, "operator").removesuffix("=")
        return Term(Form.ASSIGN, "", (target, operation(operator, target, value) if operator else value))

    def step(self, node: Node) -> Term:
        target = self.first_child(node)
        return Term(Form.ASSIGN, "", (target, operation("++" if "++" in text_of(node) else "--", target)))

    def conditional(self, node: Node) -> Term:
        return branch(self.field(node, "condition"), self.field(node, "consequence"), self.field(node, "alternative"))

    def repeat(self, node: Node) -> Term:
        return Term(Form.WHILE, "", (self.field(node, "condition"), self.field(node, "body")))

    def counted(self, start: Term, condition: Term, update: Term, body: Term) -> Term:
        """A three-part loop. One that counts up by one is a loop over a range, so it can walk a table."""
        while start.form is Form.BLOCK and len(start.parts) == 1:
            start = start.parts[0]
        if start.form is Form.DECLARE and condition.operator == "<" and condition.parts[:1] == start.parts[:1]:
            counter, first = start.parts
            if update.parts[1:] == (operation("++", counter),):
                return loop(counter, call(name("range"), first, condition.parts[1]), body)
        # The update comes first, so that the body never takes the counter for its first value.
        repeated = Term(Form.WHILE, "", (TRUE if condition == NOTHING else condition, block(update, body)))
        return block(start, repeated)

    def awaited(self, node: Node) -> Term:
        return Term(Form.AWAIT, "", (self.first_child(node),))

    def returned(self, node: Node) -> Term:
        return Term(Form.RETURN, "", (self.first_child(node),))

    def thrown(self, node: Node) -> Term:
        return Term(Form.THROW, "", (self.first_child(node),))

    def asserted(self, node: Node) -> Term:
        return Term(Form.ASSERT, "", (self.first_child(node),))

    def leave(self, node: Node) -> Term:
        return Term(Form.LEAVE, "break" if "break" in node.type else "continue")
