"""A source file's lines, with and without what no test could notice."""

import re

from ..syntax.languages import Language, language_of, parser_for

# Comments that the system or a compiler acts on.
_DIRECTIVE = re.compile(rb"#!|//go:|// \+build|//export ")


def lines_of(content: bytes) -> list[bytes]:
    """As git counts them: only a line feed ends one."""
    *whole, last = content.split(b"\n")
    return [*(line + b"\n" for line in whole), *filter(None, [last])]


def bare_lines(path: str, content: bytes) -> list[bytes]:
    """Each line without its comments and docstrings. One that holds nothing else is empty."""
    bare = bytearray(content)
    in_text: set[int] = set()
    waiting = [parser_for(path).parse(content).root_node] if language_of(path) else []
    while waiting:
        node = waiting.pop()
        is_docstring = node.type == "expression_statement" and [child.type for child in node.children] == ["string"]
        if node.type.endswith("comment") or (is_docstring and language_of(path) is Language.PYTHON):
            if not _DIRECTIVE.match(text := content[node.start_byte : node.end_byte]):
                bare[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", text)
        elif node.type.endswith(("string", "string_literal")):
            in_text.update(range(node.start_point[0], node.end_point[0]))
        else:
            waiting += node.named_children
    return [line if row in in_text else line.rstrip() for row, line in enumerate(lines_of(bytes(bare)))]
