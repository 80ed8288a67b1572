"""Which language a file is in, and its terms. A grammar is loaded when the first file needs it."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from attrs import frozen

from .terms import Term

if TYPE_CHECKING:
    from tree_sitter import Language as Grammar
    from tree_sitter import Node, Parser


class Language(StrEnum):
    PYTHON = "Python"
    JAVASCRIPT = "JavaScript"
    """TypeScript too."""
    JAVA = "Java"
    GO = "Go"
    RUST = "Rust"


_GRAMMARS = {
    "py": (Language.PYTHON, "python", "language"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), (Language.JAVASCRIPT, "javascript", "language")),
    **dict.fromkeys(("ts", "mts", "cts"), (Language.JAVASCRIPT, "typescript", "language_typescript")),
    "tsx": (Language.JAVASCRIPT, "typescript", "language_tsx"),
    "java": (Language.JAVA, "java", "language"),
    "go": (Language.GO, "go", "language"),
    "rs": (Language.RUST, "rust", "language"),
}


@frozen
class Parsed:
    root: "Node"
    tree: Term
    error_line: int | None
    """Where the grammar first lost its way. Grammars lag behind languages, so the file may well be valid."""


def language_of(path: str) -> Language | None:
    known = _GRAMMARS.get(path.rpartition(".")[2]) if "." in path else None
    return known[0] if known else None


def parse(path: str, source: bytes) -> Parsed:
    """Read a file that `language_of` knows. Whatever its bytes, this gives the terms that could be made out."""
    language = _GRAMMARS[path.rpartition(".")[2]][0]
    parser = parser_for(path)
    root = parser.parse(source).root_node
    lowering = getattr(import_module(f".{language.lower()}", __package__), f"{language}Lowering")
    return Parsed(root, lowering(parser).lower(root), _error_line(root))


def parser_for(path: str) -> "Parser":
    from tree_sitter import Parser

    return Parser(_grammar(*_GRAMMARS[path.rpartition(".")[2]][1:]))


@cache
def _grammar(package: str, entry: str) -> "Grammar":
    from tree_sitter import Language as Grammar

    make: Callable[[], object] = getattr(import_module(f"tree_sitter_{package}"), entry)
    return Grammar(make())


def _error_line(node: "Node") -> int | None:
    if not node.has_error:
        return None
    while not node.is_error and (inner := next((child for child in node.children if child.has_error), None)):
        node = inner
    return node.start_point[0] + 1
