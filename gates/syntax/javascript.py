"""JavaScript and TypeScript as terms."""

from typing import ClassVar

from tree_sitter import Node

from .lowering import Lowering, children_of, choices, text_of, unescaped
from .terms import (
    NOTHING,
    TRUE,
    Form,
    Term,
    block,
    call,
    declare,
    function,
    imported,
    listed,
    loop,
    member,
    name,
    operation,
    pair,
    string,
    words_of,
)


class JavaScriptLowering(Lowering):
    SAME_AS: ClassVar[dict[str, str]] = {
        "name": "identifier property_identifier shorthand_property_identifier_pattern this type_identifier",
        "constant": "true false null undefined",
        "number": "number",
        "quoted": "string",
        "items": "array array_pattern",
        "statements": "program statement_block lexical_declaration variable_declaration class_body ERROR",
        "first_child": "expression_statement parenthesized_expression as_expression satisfies_expression "
        "non_null_expression template_substitution computed_property_name",
        "last_child": "else_clause finally_clause export_statement type_assertion labeled_statement",
        "key_and_value": "pair pair_pattern",
        "member": "member_expression",
        "binary": "binary_expression",
        "unary": "unary_expression",
        "spread": "spread_element rest_pattern",
        "assignment": "assignment_expression augmented_assignment_expression",
        "step": "update_expression",
        "conditional": "if_statement ternary_expression",
        "repeat": "while_statement",
        "awaited": "await_expression",
        "returned": "return_statement",
        "thrown": "throw_statement",
        "leave": "break_statement continue_statement",
        "dropped": "empty_statement type_annotation type_arguments type_alias_declaration interface_declaration",
        "callable": "function_declaration function_expression arrow_function method_definition generator_function "
        "generator_function_declaration",
        "parameter": "required_parameter optional_parameter",
        "entries": "object object_pattern",
        "classes": "class class_declaration",
    }

    def on_regex(self, node: Node) -> Term:
        return operation("regex", string(self.field_text(node, "pattern")))

    def on_template_string(self, node: Node) -> Term:
        pieces = children_of(node)
        if all(piece.type != "template_substitution" for piece in pieces):
            return self.quoted(node)
        parts = (self.lower(p) if p.type == "template_substitution" else string(unescaped(text_of(p))) for p in pieces)
        return operation("join", *parts)

    def on_subscript_expression(self, node: Node) -> Term:
        owner, key = (term := self.index(node)).parts
        return member(owner, key.text) if key.form is Form.STRING else term

    def on_jsx_text(self, node: Node) -> Term:
        return string(" ".join(text_of(node).split()))

    def entries(self, node: Node) -> Term:
        def as_pair(part: Term) -> Term:
            if part.form is Form.PAIR and part.parts[0].form is Form.NAME:  # A pattern with a default.
                return pair(string(part.parts[0].text), part)
            return pair(string(part.text), part) if part.form in (Form.NAME, Form.FUNCTION) else part

        return Term(Form.MAP, "", tuple(map(as_pair, self.inside(node))))

    def on_shorthand_property_identifier(self, node: Node) -> Term:
        return self.name(node)

    def on_assignment_pattern(self, node: Node) -> Term:
        return pair(self.field(node, "left"), self.field(node, "right"))

    def on_object_assignment_pattern(self, node: Node) -> Term:
        return self.on_assignment_pattern(node)

    def on_call_expression(self, node: Node) -> Term:
        arguments = node.child_by_field_name("arguments")
        if arguments and arguments.type == "template_string":
            return call(self.field(node, "function"), self.lower(arguments))
        return self.call(node)

    def on_new_expression(self, node: Node) -> Term:
        return call(self.field(node, "constructor"), *self.inside_field(node, "arguments"))

    def on_variable_declarator(self, node: Node) -> Term:
        target, value = self.field(node, "name"), self.field(node, "value")
        source = next((part.text for part in value.walk() if part.form is Form.STRING), None)
        if source and words_of(value)[0] == "require" and words_of(value)[-1] not in ("expect", "should"):
            return block(*(imported(each.text, source) for each in target.walk() if each.form is Form.NAME))
        return NOTHING if source and words_of(value)[0] == "require" else declare(target, value)

    def on_import_statement(self, node: Node) -> Term:
        source = self.field(node, "source").text
        statements: list[Term] = []
        waiting = children_of(node)[:-1]
        while waiting:
            each = waiting.pop()
            if each.type == "identifier":
                statements.append(imported(text_of(each), source))
            elif alias := self.field_text(each, "alias"):
                statements.append(imported(alias, source))
                if self.field_text(each, "name") not in ("default", "strict"):
                    statements.append(declare(name(alias), self.field(each, "name")))
            else:
                waiting += children_of(each)
        return block(*statements)

    def callable(self, node: Node) -> Term:
        single = node.child_by_field_name("parameter")
        parameters = (self.lower(single),) if single else self.inside_field(node, "parameters")
        body = self.field(node, "body")
        if body.form is not Form.BLOCK:
            body = Term(Form.RETURN, "", (body,), body.line)
        title = "" if node.type == "function_expression" else self.field_text(node, "name")
        return function(title, [each for each in parameters if each != name("this")], body)

    def parameter(self, node: Node) -> Term:
        target, default = self.field(node, "pattern"), self.field(node, "value")
        return target if default == NOTHING else pair(target, default)

    def classes(self, node: Node) -> Term:
        return Term(Form.CLASS, self.field_text(node, "name"), (listed(()), self.field(node, "body"), listed(())))

    def on_for_in_statement(self, node: Node) -> Term:
        rows = self.field(node, "right")
        if self.field_text(node, "operator") == "in":
            rows = call(name("keys"), rows)
        return loop(self.field(node, "left"), rows, self.field(node, "body"))

    def on_for_statement(self, node: Node) -> Term:
        return self.counted(*(self.field(node, part) for part in ("initializer", "condition", "increment", "body")))

    def on_switch_statement(self, node: Node) -> Term:
        subject = self.field(node, "value")
        return choices(
            (
                operation("==", subject, self.field(arm, "value")) if arm.type == "switch_case" else TRUE,
                block(*(self.lower(s) for s in arm.children_by_field_name("body") if s.type != "break_statement")),
            )
            for arm in children_of(node.child_by_field_name("body"))
        )

    def on_try_statement(self, node: Node) -> Term:
        handler = node.child_by_field_name("handler")
        handlers = (self.lower(handler),) if handler else ()
        return Term(Form.TRY, "", (self.field(node, "body"), block(NOTHING, self.field(node, "finalizer")), *handlers))

    def on_catch_clause(self, node: Node) -> Term:
        return Term(Form.CATCH, "", (listed(()), self.field(node, "parameter"), self.field(node, "body")))
