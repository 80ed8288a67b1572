"""Java as terms."""

from textwrap import dedent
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
    record,
    string,
)


class JavaLowering(Lowering):
    SAME_AS: ClassVar[dict[str, str]] = {
        "name": "identifier type_identifier this",
        "constant": "true false null_literal",
        "number": "decimal_integer_literal hex_integer_literal binary_integer_literal decimal_floating_point_literal",
        "quoted": "character_literal",
        "items": "array_initializer element_value_array_initializer catch_type type_list",
        "statements": "program block class_body interface_body constructor_body resource_specification ERROR",
        "first_child": "expression_statement parenthesized_expression class_literal generic_type superclass",
        "last_child": "cast_expression finally_clause scoped_type_identifier static_initializer labeled_statement",
        "key_and_value": "element_value_pair",
        "member": "scoped_identifier",
        "index": "array_access",
        "binary": "binary_expression",
        "unary": "unary_expression",
        "assignment": "assignment_expression",
        "step": "update_expression",
        "conditional": "if_statement ternary_expression",
        "repeat": "while_statement",
        "returned": "return_statement",
        "thrown": "throw_statement",
        "asserted": "assert_statement",
        "leave": "break_statement continue_statement",
        "dropped": "package_declaration type_arguments",
        "variables": "local_variable_declaration field_declaration",
        "annotation": "annotation marker_annotation",
        "classes": "class_declaration interface_declaration",
        "attempt": "try_statement try_with_resources_statement",
    }

    def on_string_literal(self, node: Node) -> Term:
        text = text_of(node)
        if text.startswith('"""'):
            return string(unescaped(dedent(text[3:-3].partition("\n")[2].replace("\r\n", "\n"))))
        return self.quoted(node)

    def on_field_access(self, node: Node) -> Term:
        return self._member(self.field(node, "object"), self.field_text(node, "field"))

    def on_method_invocation(self, node: Node) -> Term:
        callee = self._member(self.field(node, "object"), self.field_text(node, "name"))
        return call(callee, *self.inside_field(node, "arguments"))

    def on_method_reference(self, node: Node) -> Term:
        callee = self._member(self.first_child(node), text_of(node.children[-1]))
        return function("", (), Term(Form.RETURN, "", (call(callee),)))

    def on_object_creation_expression(self, node: Node) -> Term:
        bodies = [self.lower(child) for child in children_of(node) if child.type == "class_body"]
        classes = [Term(Form.CLASS, "", (listed(()), body, listed(()))) for body in bodies]
        return call(self.field(node, "type"), *self.inside_field(node, "arguments"), *classes)

    def on_array_creation_expression(self, node: Node) -> Term:
        return self.field(node, "value") if node.child_by_field_name("value") else self.other(node)

    def on_instanceof_expression(self, node: Node) -> Term:
        return operation("instanceof", self.field(node, "left"), self.field(node, "right"))

    def on_lambda_expression(self, node: Node) -> Term:
        given = node.child_by_field_name("parameters")
        parameters = (self.lower(given),) if given and given.type == "identifier" else self.inside(given)
        body = self.field(node, "body")
        return function("", parameters, body if body.form is Form.BLOCK else Term(Form.RETURN, "", (body,)))

    def on_formal_parameter(self, node: Node) -> Term:
        return self.field(node, "name")

    def on_spread_parameter(self, node: Node) -> Term:
        return operation("...", self.field(children_of(node)[-1], "name"))

    def on_method_declaration(self, node: Node) -> Term:
        parameters, body = self.inside_field(node, "parameters"), self.field(node, "body")
        return function(self.field_text(node, "name"), parameters, body, self._modifiers(node))

    def classes(self, node: Node) -> Term:
        bases = [base for base in [self.field(node, "superclass")] if base != NOTHING]
        parts = (listed(bases), self.field(node, "body"), listed(self._modifiers(node)))
        return Term(Form.CLASS, self.field_text(node, "name"), parts)

    def on_record_declaration(self, node: Node) -> Term:
        return record(self.field_text(node, "name"), self.inside_field(node, "parameters"))

    def annotation(self, node: Node) -> Term:
        return call(name(self.field_text(node, "name").rpartition(".")[2]), *self.inside_field(node, "arguments"))

    def variables(self, node: Node) -> Term:
        mocked = any(each.form is Form.CALL and each.parts[0].text == "Mock" for each in self._modifiers(node))
        unset = call(name("mock"), self.field(node, "type")) if mocked else NOTHING
        return block(
            *(
                declare(self.field(each, "name"), self.field(each, "value") if each.named_child_count > 1 else unset)
                for each in node.children_by_field_name("declarator")
            )
        )

    def on_resource(self, node: Node) -> Term:
        return declare(self.field(node, "name"), self.field(node, "value"))

    def on_import_declaration(self, node: Node) -> Term:
        source = text_of(next(iter(children_of(node)), None))
        return imported(source.rpartition(".")[2], source)

    def on_enhanced_for_statement(self, node: Node) -> Term:
        return loop(self.field(node, "name"), self.field(node, "value"), self.field(node, "body"))

    def on_for_statement(self, node: Node) -> Term:
        return self.counted(*(self.field(node, part) for part in ("init", "condition", "update", "body")))

    def on_switch_expression(self, node: Node) -> Term:
        subject = self.field(node, "condition")
        arms: list[tuple[Term, Term]] = []
        for arm in children_of(node.child_by_field_name("body")):
            labels = [
                value for label in children_of(arm) if label.type == "switch_label" for value in self.inside(label)
            ]
            body = [self.lower(s) for s in children_of(arm) if s.type not in ("switch_label", "break_statement")]
            arms.append((operation("in", subject, listed(labels)) if labels else TRUE, block(*body)))
        return choices(arms)

    def attempt(self, node: Node) -> Term:
        handlers = [self.lower(child) for child in children_of(node) if child.type == "catch_clause"]
        always = [self.lower(child) for child in children_of(node) if child.type == "finally_clause"]
        body = block(self.field(node, "resources"), self.field(node, "body"))
        return Term(Form.TRY, "", (body, block(NOTHING, *always), *handlers))

    def on_catch_clause(self, node: Node) -> Term:
        parameter = children_of(node)[0]
        types = next((self.lower(child) for child in children_of(parameter) if child.type == "catch_type"), listed(()))
        return Term(Form.CATCH, "", (types, self.field(parameter, "name"), self.field(node, "body")))

    def _member(self, owner: Term, text: str) -> Term:
        return name(text) if owner in (NOTHING, name("this")) else member(owner, text)

    def _modifiers(self, node: Node) -> list[Term]:
        """Annotations as calls, and keywords such as `private` as names."""
        modifiers = [each for child in node.children if child.type == "modifiers" for each in child.children]
        return [self.lower(each) if each.is_named else name(each.type) for each in modifiers if not each.is_extra]
