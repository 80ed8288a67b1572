"""Hands a file to its language's front end."""

import re

from attrs import frozen

from ...syntax.languages import Language, language_of, parse
from ...syntax.terms import Term
from ..paths import is_test_path
from . import go, java, javascript, python, rust
from .model import Suite

_RUST_TESTS = re.compile(rb"#\s*!?\[[^\]]*test")


@frozen(kw_only=True, eq=False)
class SuiteFile:
    path: str
    language: Language
    source: bytes
    tree: Term
    suite: Suite
    error_line: int | None


def may_hold_tests(path: str) -> bool:
    return language_of(path) is Language.RUST or (language_of(path) is not None and is_test_path(path))


def read_suite(path: str, source: bytes) -> SuiteFile | None:
    """None for a file that is not test code in a language that we read."""
    language = language_of(path)
    if language is None or not (is_test_path(path) or (language is Language.RUST and _RUST_TESTS.search(source))):
        return None
    parsed = parse(path, source)
    suite = _suite(language, path, parsed.tree, source)
    return SuiteFile(
        path=path, language=language, source=source, tree=parsed.tree, suite=suite, error_line=parsed.error_line
    )


def _suite(language: Language, path: str, tree: Term, source: bytes) -> Suite:
    match language:
        case Language.PYTHON:
            return python.read(tree)
        case Language.JAVASCRIPT:
            return javascript.read(tree)
        case Language.JAVA:
            return java.read(tree)
        case Language.GO:
            return go.read(tree, source)
        case Language.RUST:
            return rust.read(tree, all_test_code=is_test_path(path))
