"""Hands a file to its language's front end."""

import re

from attrs import frozen

from ...syntax.languages import Language, language_of, parse
from ...syntax.terms import Term
from ..paths import is_ambiguous, is_test_path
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
    language = language_of(path)
    return language is Language.RUST or is_ambiguous(path) or (language is not None and is_test_path(path))


def read_suite(path: str, source: bytes) -> SuiteFile | None:
    """None for a file that is not test code in a language that we read."""
    language = language_of(path)
    has_inline_tests = language is Language.RUST and _RUST_TESTS.search(source)
    if language is None or not (is_test_path(path) or is_ambiguous(path) or has_inline_tests):
        return None
    parsed = parse(path, source)
    suite = _suite(language, path, parsed.tree, source)
    if is_ambiguous(path) and not suite.cases:
        return None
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
