"""What a path says about a file: whether it is test code, and whether a runner would pick it up."""

import re

from ..syntax.languages import Language, language_of

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|e2e|cypress|testdata|test[-_](utils?|helpers?|support|data|d)|testutils?|testFixtures"
    r"|(integration|unit|functional|e2e|android)[-_]?tests?|__(tests?|mocks|snapshots|fixtures)__|src/it)/",
    re.IGNORECASE,
)
_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*\.py|tests?\.(py|rs|[cm]?[jt]s)|conftest\.py|[^/]*_tests?\.(py|rs)|[^/]*_test\.go"
    r"|[^/]*[._-](test|spec|cy|e2e)\.[cm]?[jt]sx?|test-[^/]*\.[cm]?js|[^/]*\.snap"
    r"|(setupTests|(jest|vitest)[.-]setup|test-?[sS]etup)\.[cm]?[jt]sx?)$"
)
_COLLECTED = {
    Language.PYTHON: r"(^|/)(test[^/]*|[^/]*_test)\.py$",
    Language.JAVASCRIPT: r"[._-](test|spec|cy|e2e)\.\w+$|(^|/)(test|__tests__)/|(^|/)test(-[^/]*)?\.\w+$",
    Language.JAVA: r"(^|/)(Test[^/]*|[^/]*(Tests?|TestCase))\.java$",
    Language.GO: r"(^|/)[^_./][^/]*_test\.go$",
    Language.RUST: r"",
}
_SET_ASIDE = re.compile(
    r"(^|/)(\.[^/]+|_?(disabled|skip(ped)?|quarantined?|archived?|attic|ignored?)|node_modules|testdata|vendor)/"
)
_GO_PLATFORM = re.compile(r"_(windows|darwin|plan9|js|wasip1|aix|solaris|ios|android|\w+bsd|wasm|386|s390x)_test\.go$")


def is_test_path(path: str) -> bool:
    """Whether a file holds tests or supports them. A Rust source file with inline tests does not count."""
    if is_ambiguous(path) and "/src/" in f"/{path}":
        return False
    if _TEST_FILE.search(path):
        return True
    if path.endswith(".java") and "src/main/" in path:
        return False
    return bool(_TEST_FOLDER.search(path) or re.search(r"(^|/)(Test[A-Z]\w*|\w+(Tests?|IT))\.java$", path))


def is_ambiguous(path: str) -> bool:
    """A package's `test.py` is as often a kit that it offers to its users as it is its own tests."""
    return path.endswith("/test.py") and not _TEST_FOLDER.search(path)


def is_collected(path: str) -> bool:
    """Whether its language's usual runner, with its default settings, looks for tests in this file."""
    language = language_of(path)
    if language is None or _SET_ASIDE.search(path) or _GO_PLATFORM.search(path):
        return False
    if language is Language.RUST:
        return not re.search(r"(^|/)(examples|benches|docs?)/", path)
    return bool(re.search(_COLLECTED[language], path)) and is_test_path(path)
