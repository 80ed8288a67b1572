"""Recognises code that skips a test, or that keeps a failed assertion from reaching the runner."""

import re

from ...syntax.languages import Language
from ...syntax.terms import (
    TRUE,
    Form,
    Term,
    arguments_of,
    call,
    last_word,
    name,
    names_in,
    negated,
    operation,
    word_set,
    words_of,
)
from ..suites.model import SKIP, UNCOLLECTED, statements_of
from .checks import Obstacle
from .values import folded
from .vocabulary import TEST_CONTEXTS, expects_error, is_failure

_FAILURES = word_set(
    "AssertionError BaseException Throwable Error AssertionFailedError ComparisonFailure failureException Failed"
)
_SKIPPERS = TEST_CONTEXTS | {"pytest", "test", "ctx", "context", "testInfo", "unittest"}
_DEFERRING = word_set("then setTimeout setImmediate nextTick queueMicrotask waitFor resolves rejects")


def skip_condition(called: Term) -> Term | None:
    """When this call skips the test; None for any other call."""
    *owners, word = words_of(called)
    first = next(iter(arguments_of(called)), TRUE)
    if word in (
        SKIP.text,
        UNCOLLECTED.text,
        "skipTest",
        "SkipTest",
        "SkipException",
        "TestAbortedException",
        "assumeNoException",
    ):
        return TRUE
    if word in ("applymarker", "add_marker") and last_word(first) in ("skip", "xfail"):
        return TRUE
    if word in ("assumeTrue", "assumeFalse"):
        condition = next((each for each in arguments_of(called) if each.form is not Form.STRING), TRUE)
        return folded(operation("not", condition)) if word == "assumeTrue" else condition
    if word == "importorskip" or any(each in ("assumeThat", "assumeNotNull") for each in (*owners, word)):
        return negated(call(name(word), first))
    if (*owners, word) in (("sys", "exit"), ("os", "_exit"), ("os", "Exit")):
        return TRUE if first.text in ("0", "true") else None
    if owners and owners[-1] not in _SKIPPERS | {"Assumptions"}:
        return None
    if word in ("Skip", "Skipf", "SkipNow", "xfail", "pending") or (owners and word in ("abort", "exit")):
        return TRUE
    if word in ("skip", "fixme", "todo") or (word, owners) == ("fail", ["test"]):
        return first if owners in (["test"], ["testInfo"]) and first.form is not Form.STRING else TRUE
    return None


def alternatives(condition: Term) -> list[Term]:
    if condition.operator == "or":
        return [each for part in condition.parts for each in alternatives(part)]
    return [condition]


def catches_failures(catcher: Term, language: Language) -> bool:
    """Whether the error types named in a call or a list take in a failed assertion. Naming none takes in everything."""
    named = names_in(catcher)
    if language is Language.PYTHON:
        return not named or not named.isdisjoint({*_FAILURES, "Exception"})
    return language is not Language.JAVA or not named.isdisjoint(_FAILURES)


def swallows(attempt: Term, language: Language) -> bool:
    _, afterwards, *handlers = attempt.parts
    if any(each.form is Form.RETURN for each in statements_of(afterwards.parts[-1])):
        return True
    catching = next((each for each in handlers if catches_failures(each.parts[0], language)), None)
    return catching is not None and not _passes_on(catching.parts[2])


def _passes_on(handler: Term) -> bool:
    """Whether a handler, whichever way it goes, fails the test."""
    for statement in statements_of(handler):
        action = statement.parts[0] if statement.form is Form.RETURN else statement
        if action.form is Form.THROW and skip_condition(action.parts[0]) is None:
            return True
        if action.form is Form.ASSERT and action.parts[0].text in ("false", "0"):
            return True
        hands_over = last_word(action) in ("done", "reject", "addError") and action.parts[1:]
        if action.form is Form.CALL and (hands_over or is_failure(action)):
            return True
    return False


def is_lenient(wrapper: Term) -> bool:
    """Whether a decorator or a context manager drops failures. One that only retries raises in the end."""
    inside = list(wrapper.walk())
    raises = any(each.form is Form.THROW and skip_condition(each.parts[0]) is None for each in inside)
    return not raises and any(each.form is Form.TRY and swallows(each, Language.PYTHON) for each in inside)


def silences(written: Term, language: Language) -> bool:
    """`suppress(AssertionError)`, `raises(AssertionError)` and their like, or a `.catch` that drops the error."""
    if last_word(written) == "suppress" or expects_error(written):
        return catches_failures(written, language)
    handler = written.parts[-1] if written.form is Form.CALL and last_word(written) == "catch" else None
    return handler is not None and handler.form is Form.FUNCTION and not _passes_on(handler.parts[1])


def waits_for_others(routine: Term) -> bool:
    """Whether a Go function waits for the goroutines that it starts."""
    return any(
        re.match(r"[wW]ait|<-|Eventually|Sleep", each.text)
        for each in routine.walk()
        if each.parts or each.form is Form.NAME
    )


def dropped_result(statement: Term, language: Language, *, waits: bool) -> Obstacle | None:
    """What becomes of the checks inside a call whose result nobody looks at."""
    if statement.form in (Form.DECLARE, Form.ASSIGN) and statement.parts[0].text.startswith("_"):
        statement = statement.parts[1]
    if statement.form is not Form.CALL:
        return None
    words = words_of(statement)
    if language in (Language.PYTHON, Language.JAVA):
        return Obstacle.SWALLOWED if words[-2:] == ("Thread", "start") else None
    if language is Language.RUST:
        caught = ("catch_unwind" in words or "spawn" in words) and words[-1] not in ("unwrap", "expect")
        return Obstacle.SWALLOWED if caught else None
    is_async_loop = words[-1] == "forEach" and any(each.form is Form.AWAIT for each in statement.parts[-1].walk())
    deferred = is_async_loop or (words[0] != "cy" and not _DEFERRING.isdisjoint(words))
    return Obstacle.DETACHED if deferred and not waits else None
