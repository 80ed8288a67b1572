"""Python as terms."""

from functools import reduce
from typing import ClassVar

from tree_sitter import Node

from .lowering import Lowering, binary, children_of, choices, sliced, text_of, unescaped
from .terms import (
    NOTHING,
    Form,
    Term,
    block,
    branch,
    call,
    declare,
    function,
    imported,
    listed,
    loop,
    name,
    operation,
    pair,
    string,
)

ASYNC = Term(Form.OTHER, "async")
"""Opens the body of a coroutine."""


class PythonLowering(Lowering):
    SAME_AS: ClassVar[dict[str, str]] = {
        "name": "identifier",
        "constant": "true false none",
        "number": "integer float",
        "items": "list tuple set expression_list pattern_list tuple_pattern list_pattern",
        "statements": "module block ERROR",
        "first_child": "parenthesized_expression decorator typed_parameter as_pattern_target interpolation",
        "last_child": "else_clause finally_clause",
        "key_and_value": "keyword_argument",
        "member": "attribute",
        "binary": "binary_operator boolean_operator",
        "unary": "unary_operator not_operator",
        "spread": "list_splat dictionary_splat list_splat_pattern dictionary_splat_pattern",
        "repeat": "while_statement",
        "awaited": "await",
        "returned": "return_statement",
        "thrown": "raise_statement",
        "asserted": "assert_statement",
        "leave": "break_statement continue_statement",
        "dropped": "pass_statement keyword_separator positional_separator future_import_statement",
        "parameter": "default_parameter typed_default_parameter",
        "imports": "import_statement import_from_statement",
        "comprehension": "list_comprehension set_comprehension generator_expression dictionary_comprehension",
    }

    def on_expression_statement(self, node: Node) -> Term:
        parts = self.inside(node)
        if len(parts) != 1:
            return listed(parts)
        return NOTHING if parts[0].form is Form.STRING else parts[0]

    def on_string(self, node: Node) -> Term:
        opening, *pieces = children_of(node)
        plain = str if "r" in text_of(opening).lower() else unescaped
        parts = [
            self.lower(piece) if piece.type == "interpolation" else string(plain(text_of(piece)))
            for piece in pieces[:-1]
        ]
        return _joined(parts)

    def on_concatenated_string(self, node: Node) -> Term:
        return _joined(list(self.inside(node)))

    def on_subscript(self, node: Node) -> Term:
        bounds = children_of(node)[-1]
        if bounds.type != "slice" or [each.type for each in bounds.children].count(":") != 1:
            owner, *keys = self.inside(node)
            return Term(Form.INDEX, "", (owner, keys[0] if len(keys) == 1 else listed(keys)))
        start, stop = (
            self.lower(each) if each.is_named else NOTHING for each in (bounds.children[0], bounds.children[-1])
        )
        return sliced(self.first_child(node), start, stop)

    def on_dictionary(self, node: Node) -> Term:
        return Term(Form.MAP, "", self.inside(node))

    def on_pair(self, node: Node) -> Term:
        return pair(self.field(node, "key"), self.field(node, "value"))

    def on_call(self, node: Node) -> Term:
        arguments = node.child_by_field_name("arguments")
        if arguments and arguments.type == "generator_expression":
            return call(self.field(node, "function"), self.lower(arguments))
        return self.call(node)

    def on_comparison_operator(self, node: Node) -> Term:
        operands = self.inside(node)
        operators = [operator.type for operator in node.children_by_field_name("operators")]
        links = list(map(binary, operators, operands, operands[1:]))
        return links[0] if len(links) == 1 else operation("and", *links)

    def on_conditional_expression(self, node: Node) -> Term:
        parts = self.inside(node)
        return branch(parts[1], parts[0], parts[2]) if len(parts) == 3 else self.other(node)

    def on_assignment(self, node: Node) -> Term:
        return declare(self.field(node, "left"), self.field(node, "right"))

    def on_augmented_assignment(self, node: Node) -> Term:
        return self.assignment(node)

    def on_named_expression(self, node: Node) -> Term:
        return declare(self.field(node, "name"), self.field(node, "value"))

    def on_nonlocal_statement(self, node: Node) -> Term:
        return block(*(Term(Form.ASSIGN, "", (each, operation("shared", each))) for each in self.inside(node)))

    def on_yield(self, node: Node) -> Term:
        return operation("yield", self.first_child(node))

    def on_if_statement(self, node: Node) -> Term:
        clauses = [node, *node.children_by_field_name("alternative")]
        otherwise = self.lower(clauses.pop()) if clauses[-1].type == "else_clause" else None
        arms = [(self.field(clause, "condition"), self.field(clause, "consequence")) for clause in clauses]
        return choices([*arms, (Term(Form.CONSTANT, "true"), otherwise)] if otherwise else arms)

    def on_for_statement(self, node: Node) -> Term:
        repeated = loop(self.field(node, "left"), self.field(node, "right"), self.field(node, "body"))
        after = self.field(node, "alternative")
        return (
            repeated if after == NOTHING else block(repeated, branch(operation("exhausted", repeated.parts[1]), after))
        )

    def comprehension(self, node: Node) -> Term:
        def around(body: Term, clause: Node) -> Term:
            if clause.type == "if_clause":
                return branch(self.first_child(clause), body)
            return loop(self.field(clause, "left"), self.field(clause, "right"), body)

        return reduce(around, reversed(children_of(node)[1:8]), self.field(node, "body"))

    def on_try_statement(self, node: Node) -> Term:
        clauses = children_of(node)[1:]
        handlers = [self.lower(clause) for clause in clauses if clause.type == "except_clause"]
        otherwise = [self.lower(clause) for clause in clauses if clause.type == "else_clause"]
        always = [self.lower(clause) for clause in clauses if clause.type == "finally_clause"]
        return Term(Form.TRY, "", (self.field(node, "body"), block(block(*otherwise), *always), *handlers))

    def on_except_clause(self, node: Node) -> Term:
        caught, target = self._aliased(node.child_by_field_name("value"))
        types = caught.parts if caught.form in (Form.LIST, Form.BLOCK) else (caught,)
        return Term(Form.CATCH, "", (listed(types), target, self.last_child(node)))

    def on_with_statement(self, node: Node) -> Term:
        body = self.field(node, "body")
        for item in reversed(children_of(children_of(node)[0])[:20]):
            body = Term(Form.WITH, "", (*self._aliased(item.child_by_field_name("value")), body))
        return body

    def on_function_definition(self, node: Node) -> Term:
        body = self.field(node, "body")
        body = block(ASYNC, body) if node.children[0].type == "async" else body
        return function(self.field_text(node, "name"), self.inside_field(node, "parameters"), body)

    def on_lambda(self, node: Node) -> Term:
        return function("", self.inside_field(node, "parameters"), Term(Form.RETURN, "", (self.field(node, "body"),)))

    def parameter(self, node: Node) -> Term:
        return pair(self.field(node, "name"), self.field(node, "value"))

    def on_class_definition(self, node: Node) -> Term:
        parts = (listed(self.inside_field(node, "superclasses")), self.field(node, "body"), listed(()))
        return Term(Form.CLASS, self.field_text(node, "name"), parts)

    def on_decorated_definition(self, node: Node) -> Term:
        *decorators, definition = self.inside(node)
        if definition.form not in (Form.FUNCTION, Form.CLASS):
            return definition
        return Term(definition.form, definition.text, (*definition.parts[:2], listed(decorators)))

    def imports(self, node: Node) -> Term:
        module = self.field_text(node, "module_name")
        statements: list[Term] = []
        for each in node.children_by_field_name("name"):
            original = self.field_text(each, "name") or text_of(each)
            local = self.field_text(each, "alias") or original.partition(".")[0]
            statements.append(imported(local, f"{module}.{original}" if module else original))
            if module and local != original:
                statements.append(declare(name(local), name(original)))
        return block(*statements)

    def _aliased(self, node: Node | None) -> tuple[Term, Term]:
        if node and node.type == "as_pattern":
            return self.first_child(node), self.last_child(node)
        return self.lower(node), NOTHING


def _joined(parts: list[Term]) -> Term:
    if all(part.form is Form.STRING for part in parts):
        return string("".join(part.text for part in parts))
    return operation("join", *parts)
