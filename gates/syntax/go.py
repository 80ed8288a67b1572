"""Go as terms. A struct literal comes out with every field named and filled, so a table's rows can be read."""

from typing import ClassVar

from tree_sitter import Node, Parser

from .lowering import Lowering, children_of, choices, sliced, text_of
from .terms import (
    FALSE,
    NOTHING,
    NULL,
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
    name,
    number,
    operation,
    pair,
    string,
)


class GoLowering(Lowering):
    SAME_AS: ClassVar[dict[str, str]] = {
        "name": "identifier field_identifier type_identifier package_identifier",
        "constant": "true false nil",
        "number": "int_literal float_literal",
        "quoted": "interpreted_string_literal rune_literal",
        "statements": "block statement_list var_declaration var_spec_list const_declaration import_declaration "
        "import_spec_list type_declaration ERROR",
        "first_child": "expression_statement parenthesized_expression type_assertion_expression literal_element",
        "last_child": "labeled_statement type_conversion_expression",
        "member": "selector_expression qualified_type",
        "index": "index_expression",
        "call": "call_expression",
        "binary": "binary_expression",
        "unary": "unary_expression",
        "spread": "variadic_argument",
        "assignment": "assignment_statement",
        "step": "inc_statement dec_statement",
        "returned": "return_statement",
        "leave": "break_statement continue_statement",
        "dropped": "package_clause empty_statement",
        "callable": "function_declaration method_declaration func_literal",
        "variable": "var_spec const_spec",
        "switch": "expression_switch_statement type_switch_statement select_statement",
    }

    def __init__(self, parser: Parser) -> None:
        super().__init__(parser)
        self._types: dict[str, Node | None] = {}

    def on_source_file(self, node: Node) -> Term:
        for child in children_of(node):
            if child.type == "type_declaration":
                self.lower(child)
        return self.statements(node)

    def on_type_spec(self, node: Node) -> Term:
        self._types[self.field_text(node, "name")] = node.child_by_field_name("type")
        return NOTHING

    def on_raw_string_literal(self, node: Node) -> Term:
        return string(text_of(node)[1:-1].replace("\r", ""))

    def on_expression_list(self, node: Node) -> Term:
        parts = self.inside(node)
        return parts[0] if len(parts) == 1 else listed(parts)

    def on_slice_expression(self, node: Node) -> Term:
        return sliced(*(self.field(node, part) for part in ("operand", "start", "end")))

    def on_import_spec(self, node: Node) -> Term:
        source = self.field(node, "path").text
        return imported(self.field_text(node, "name") or source.rpartition("/")[2], source)

    def on_short_var_declaration(self, node: Node) -> Term:
        return declare(self.field(node, "left"), self.field(node, "right"))

    def on_go_statement(self, node: Node) -> Term:
        return operation("go", self.first_child(node))

    def on_defer_statement(self, node: Node) -> Term:
        return call(name("defer"), function("", (), self.first_child(node)))

    def variable(self, node: Node) -> Term:
        names = [self.lower(each) for each in node.children_by_field_name("name") if each.is_named]
        return declare(names[0] if len(names) == 1 else listed(names), self.field(node, "value"))

    def callable(self, node: Node) -> Term:
        """A method's receiver is its one decorator, as a pair of type and name."""
        receivers = [
            pair(string(self.field_text(each, "type").lstrip("*")), name(self.field_text(each, "name")))
            for each in children_of(node.child_by_field_name("receiver"))
        ]
        parameters: list[Term] = []
        for each in children_of(node.child_by_field_name("parameters")):
            names = [self.lower(one) for one in each.children_by_field_name("name")] or [name("_")]
            parameters += [operation("...", names[0])] if each.type.startswith("variadic") else names
        return function(self.field_text(node, "name"), parameters, self.field(node, "body"), receivers)

    def on_if_statement(self, node: Node) -> Term:
        return block(self.field(node, "initializer"), self.conditional(node))

    def on_for_statement(self, node: Node) -> Term:
        clause, body = children_of(node)[0], self.field(node, "body")
        if clause.type == "range_clause":
            target = self.field(clause, "left")
            targets = target if target.form is Form.LIST else listed([target])
            return loop(targets, call(name("enumerate"), self.field(clause, "right")), body)
        if clause.type == "for_clause":
            start, condition, update = (self.field(clause, part) for part in ("initializer", "condition", "update"))
            return self.counted(start, condition, update, body)
        return Term(Form.WHILE, "", (TRUE if clause.type == "block" else self.lower(clause), body))

    def switch(self, node: Node) -> Term:
        subject = self.field(node, "value")
        arms: list[tuple[Term, Term]] = []
        for arm in sorted(children_of(node), key=lambda arm: arm.type == "default_case"):
            if arm.type.endswith("_case"):
                label = TRUE if arm.type == "default_case" else self.first_child(arm)
                if label != TRUE and subject != NOTHING:
                    label = operation("in" if label.form is Form.LIST else "==", subject, label)
                body = [self.lower(each) for each in children_of(arm) if each.type == "statement_list"]
                arms.append((label, block(*body)))
        return block(self.field(node, "initializer"), choices(arms))

    def on_composite_literal(self, node: Node) -> Term:
        return self._literal(node.child_by_field_name("body"), node.child_by_field_name("type"), depth=0)

    def _literal(self, body: Node | None, kind: Node | None, depth: int) -> Term:
        if kind and kind.type == "pointer_type":
            kind = children_of(kind)[0]
        title = text_of(kind) if kind and kind.type in ("type_identifier", "qualified_type") else ""
        kind = self._types.get(title, kind)
        element = kind and (kind.child_by_field_name("element") or kind.child_by_field_name("value"))

        def value(node: Node) -> Term:
            inner = next(iter(children_of(node)), node)
            if inner.type != "literal_value" or depth > 8:
                return self.lower(node)
            row = self._literal(inner, element, depth + 1)
            row.line = inner.start_point[0] + 1
            return row

        def item(node: Node) -> Term:
            if node.type != "keyed_element":
                return value(node)
            key = value(children_of(node)[0])
            return pair(
                string(key.text) if key.form is Form.NAME and not element else key, value(children_of(node)[-1])
            )

        items = [item(each) for each in children_of(body)]
        keyed = all(each.form is Form.PAIR for each in items)
        if kind and kind.type == "struct_type":
            fields = self._zero_fields(kind)
            given = {p.parts[0].text: p.parts[1] for p in items} if keyed else dict(zip(fields, items, strict=False))
            return Term(Form.MAP, title, tuple(pair(string(key), each) for key, each in (fields | given).items()))
        is_map = keyed and (items or title or (kind and kind.type == "map_type"))
        return Term(Form.MAP, title, tuple(items)) if is_map else listed(items)

    def _zero_fields(self, struct: Node) -> dict[str, Term]:
        fields: dict[str, Term] = {}
        for declaration in children_of(children_of(struct)[0]):
            kind = self.field_text(declaration, "type")
            zero = {"bool": FALSE, "string": string("")}.get(kind, NULL)
            if kind.rstrip("0123456789") in ("int", "uint", "float", "byte", "rune"):
                zero = number(0)
            fields |= dict.fromkeys(map(text_of, declaration.children_by_field_name("name")), zero)
        return fields
