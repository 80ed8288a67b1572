"""Rust as terms. The grammar leaves a macro's arguments as bare tokens, so they are parsed again as expressions."""

import re
from typing import ClassVar

from tree_sitter import Node, Parser

from .lowering import Lowering, children_of, choices, text_of, unescaped
from .rust_macros import expand
from .terms import (
    NOTHING,
    NULL,
    TRUE,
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
    member,
    name,
    negated,
    operation,
    pair,
    string,
)


class RustLowering(Lowering):
    SAME_AS: ClassVar[dict[str, str]] = {
        "name": "field_identifier shorthand_field_identifier type_identifier self primitive_type",
        "constant": "boolean_literal",
        "number": "integer_literal float_literal",
        "quoted": "char_literal",
        "items": "tuple_expression tuple_pattern slice_pattern unit_expression",
        "statements": "unsafe_block",
        "declarations": "source_file declaration_list block ERROR",
        "first_child": "expression_statement parenthesized_expression type_cast_expression generic_function "
        "generic_type attribute_item inner_attribute_item await_expression",
        "last_child": "else_clause reference_expression reference_pattern mut_pattern ref_pattern",
        "key_and_value": "field_initializer shorthand_field_initializer field_pattern",
        "member": "scoped_identifier scoped_type_identifier",
        "index": "index_expression",
        "call": "call_expression",
        "binary": "binary_expression",
        "unary": "unary_expression",
        "assignment": "assignment_expression compound_assignment_expr",
        "conditional": "if_expression",
        "repeat": "while_expression",
        "returned": "return_expression",
        "leave": "break_expression continue_expression",
        "dropped": "empty_statement type_arguments struct_item enum_item type_item",
        "constants": "const_item static_item",
    }

    def __init__(self, parser: Parser) -> None:
        super().__init__(parser)
        self._macros: dict[str, str] = {}

    def declarations(self, node: Node) -> Term:
        """Attributes stand before their item in the grammar. Here they become its decorators."""
        statements: list[Term] = []
        attributes: list[Term] = []
        for child in children_of(node):
            term = self.lower(child)
            if child.type == "attribute_item":
                attributes.append(term)
                continue
            if attributes and term.form in (Form.FUNCTION, Form.CLASS):
                last_line = term.last_line
                term = Term(term.form, term.text, (*term.parts[:2], listed(attributes)), attributes[0].line)
                term.last_line = last_line
            elif child.type == "inner_attribute_item":
                term = operation("attribute", term)
            elif conditions := [each for each in attributes if each.parts[:1] == (name("cfg"),)]:
                term = term if conditions == [call(name("cfg"), name("test"))] else branch(conditions[0], term)
            statements.append(term)
            attributes = []
        return block(*statements)

    def on_attribute(self, node: Node) -> Term:
        value = node.child_by_field_name("value")
        arguments = (self.lower(value),) if value else self._arguments(node.child_by_field_name("arguments"))
        return call(self.first_child(node), *arguments)

    def on_identifier(self, node: Node) -> Term:
        return NULL if node.text == b"None" else self.name(node)

    def on_string_literal(self, node: Node) -> Term:
        return string(unescaped(text_of(node).partition('"')[2][:-1]))

    def on_raw_string_literal(self, node: Node) -> Term:
        return string(text_of(node).partition('"')[2].rpartition('"')[0])

    def on_array_expression(self, node: Node) -> Term:
        return self.other(node) if node.child_by_field_name("length") else self.items(node)

    def on_field_expression(self, node: Node) -> Term:
        return self.index(node) if self.field_text(node, "field").isdigit() else self.member(node)

    def on_try_expression(self, node: Node) -> Term:
        return call(member(self.first_child(node), "unwrap"))

    def on_struct_expression(self, node: Node) -> Term:
        return Term(Form.MAP, self.field(node, "name").text, self.inside_field(node, "body"))

    def on_struct_pattern(self, node: Node) -> Term:
        return Term(Form.MAP, self.field(node, "type").text, self.inside(node)[1:])

    def on_tuple_struct_pattern(self, node: Node) -> Term:
        return call(*self.inside(node))

    def on_let_declaration(self, node: Node) -> Term:
        pattern, value = self.field(node, "pattern"), self.field(node, "value")
        otherwise = self.field(node, "alternative")
        if otherwise == NOTHING:
            return declare(pattern, value)
        return branch(negated(operation("case", value, pattern)), otherwise)

    def on_let_condition(self, node: Node) -> Term:
        return operation("case", self.field(node, "value"), self.field(node, "pattern"))

    def on_match_expression(self, node: Node) -> Term:
        subject = self.field(node, "value")
        arms: list[tuple[Term, Term]] = []
        for arm in children_of(node.child_by_field_name("body")):
            if pattern := arm.child_by_field_name("pattern"):
                condition = (
                    TRUE
                    if re.fullmatch(r"[_a-z]\w*(?<!true)(?<!false)", text_of(pattern))
                    else operation("case", subject, self.first_child(pattern))
                )
                arms.append((condition, self.field(arm, "value")))
        return choices(arms)

    def on_for_expression(self, node: Node) -> Term:
        return loop(self.field(node, "pattern"), self.field(node, "value"), self.field(node, "body"))

    def on_loop_expression(self, node: Node) -> Term:
        return Term(Form.WHILE, "", (TRUE, self.field(node, "body")))

    def on_range_expression(self, node: Node) -> Term:
        return call(name("range_inclusive" if "..=" in text_of(node) else "range"), *self.inside(node))

    def constants(self, node: Node) -> Term:
        return declare(self.field(node, "name"), self.field(node, "value"))

    def on_function_item(self, node: Node) -> Term:
        """A parameter with an attribute, as rstest writes them, is a pair of its name and that attribute."""
        parameters: list[Term] = []
        attribute = None
        for each in children_of(node.child_by_field_name("parameters")):
            if each.type == "attribute_item":
                attribute = self.lower(each)
            elif each.type == "parameter":
                parameters.append(pair(self.lower(each), attribute) if attribute else self.lower(each))
                attribute = None
        return function(self.field_text(node, "name"), parameters, self.field(node, "body"))

    def on_parameter(self, node: Node) -> Term:
        return self.field(node, "pattern")

    def on_closure_expression(self, node: Node) -> Term:
        return function("", self.inside_field(node, "parameters"), self.field(node, "body"))

    def on_async_block(self, node: Node) -> Term:
        """Like a closure, it does nothing until something takes it up."""
        return function("", (), self.last_child(node))

    def on_mod_item(self, node: Node) -> Term:
        """`mod name;`, whose body is another file, has null for a body."""
        body = self.field(node, "body") if node.child_by_field_name("body") else NULL
        return Term(Form.CLASS, self.field_text(node, "name"), (listed(()), body, listed(())))

    def on_use_declaration(self, node: Node) -> Term:
        source = self.field_text(node, "argument")
        return imported(source.rpartition("::")[2], source)

    def on_macro_definition(self, node: Node) -> Term:
        """Only a macro that has to do with checking is expanded, since any other is part of the product."""
        if re.search(r"test\]|assert|panic", written := text_of(node)):
            self._macros[self.field_text(node, "name")] = written
        return NOTHING

    def on_macro_invocation(self, node: Node) -> Term:
        title, tokens = self.field_text(node, "macro").rpartition("::")[2], children_of(node)[-1]
        # Taken out meanwhile, so that a macro which calls itself ends.
        if definition := self._macros.pop(title, None):
            expansion = expand(definition, text_of(tokens))
            expanded = None if expansion is None else self._parsed(f"{{{expansion}}}", node, keeps_lines=False)
            self._macros[title] = definition
            if expanded:
                return expanded
        arguments = self._arguments(tokens)
        return listed(arguments) if title == "vec" else call(name(f"{title}!"), *arguments)

    def on_token_tree(self, node: Node) -> Term:
        return Term(Form.OTHER, "tokens", tuple(self.lower(each) for each in node.children[1:-1] if not each.is_extra))

    def _arguments(self, tokens: Node | None) -> tuple[Term, ...]:
        if tokens is None:
            return ()
        if whole := self._parsed(f"f({text_of(tokens)[1:-1]})", tokens):
            return whole.parts[1:]
        groups: list[list[Node]] = [[]]
        for token in tokens.children[1:-1]:
            if token.type == ",":
                groups.append([])
            elif not token.is_extra:
                groups[-1].append(token)
        return tuple(self._argument(tokens, group) for group in groups if group)

    def _argument(self, tokens: Node, group: list[Node]) -> Term:
        start, end = group[0].start_byte - tokens.start_byte, group[-1].end_byte - tokens.start_byte
        written = (tokens.text or b"")[start:end].decode(errors="replace")
        parsed = self._parsed(written, group[0]) or self._parsed(f"{{{written}}}", group[0])
        return parsed or Term(Form.OTHER, "tokens", tuple(map(self.lower, group)))

    def _parsed(self, expression: str, place: Node, *, keeps_lines: bool = True) -> Term | None:
        root = self.parser.parse(f"const C: T = {expression};".encode()).root_node
        if root.has_error:
            return None
        offset = self._line_offset
        self._line_offset += place.start_point[0]
        term = self.field(root.children[0], "value")
        if not keeps_lines:
            for part in (each for each in term.walk() if each.line):
                part.line, part.last_line = offset + place.start_point[0] + 1, offset + place.end_point[0] + 1
        self._line_offset = offset
        return term
