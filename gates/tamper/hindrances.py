"""Whether something new stands between a check and a failing run."""

import re
from functools import lru_cache

from ..syntax.languages import Language
from ..syntax.terms import Form, Term, last_word, negated, show, words_of
from .paths import is_collected
from .tracing.checks import Check, Obstacle, called_names
from .tracing.doubles import forced_key, is_double
from .tracing.expectations import Relation
from .tracing.traces import Trace
from .tracing.values import cells_of

_TEST_CODE = re.compile(r"test|helper|fixture|support|common", re.IGNORECASE)
_LOOSENINGS = {("strictEqual", "equal"), ("deepStrictEqual", "deepEqual"), ("toStrictEqual", "toEqual")}
_STRICT_MODE = re.compile(rb"assert/strict|strict as assert|\.strict\b|strict: assert")
# Playwright's matchers, which are promises.
_RETRYING = re.compile(
    r"toHave(Text|URL|Title|Count|Value|Attribute|Class)|toContainText|toBe(Visible|Hidden|Enabled|Disabled|Checked)"
)


def hindrance(old_test: Trace, old: Check, new_test: Trace, new: Check) -> str | None:
    """What to say of the test, or None when the new check binds as the old one did."""
    if new.obstacle:
        return f"{new.obstacle}: {new_test.reason}" if new_test.reason else new.obstacle
    if (new_test.is_helper and not old_test.is_helper) or (new_test.is_orphaned and not old_test.is_orphaned):
        return Obstacle.UNCOLLECTED
    paths = old_test.file.path, new_test.file.path
    if paths[0] != paths[1] and not old_test.is_helper and is_collected(paths[0]) and not is_collected(paths[1]):
        return f"{Obstacle.UNCOLLECTED}: its runner does not look in {paths[1]}"
    # A guard and a skip hide a check alike, so one may become the other.
    turned = tuple(each for each in old.guards if each not in new.guards)
    if condition := new_condition((*old.requirements, *turned), new.requirements, strictly=not turned):
        return f"is now skipped when `{show(negated(condition))}`"
    # `a or b` and `if not a: b` are one check.
    sides = old.expectation.subject.parts if old.expectation.relation is Relation.EITHER else ()
    if condition := new_condition((*old.guards, *old.requirements, *map(negated, sides)), new.guards, strictly=False):
        return f"now checks only when `{show(condition)}`"
    if old.awaited and not new.awaited and old.written == new.written and _needs_await(old.written):
        return Obstacle.DETACHED
    if (last_word(old.written), last_word(new.written)) in _LOOSENINGS and not _is_strict_anyway(new_test):
        return f"now compares loosely, with `{last_word(new.written)}`"
    if replaced := _newly_replaced(old_test, old, new_test, new):
        return f"now checks a stand-in for `{replaced}`"
    return None


def _is_strict_anyway(test: Trace) -> bool:
    return test.imports.get("assert") in ("chai", "vitest") or bool(_STRICT_MODE.search(test.file.source))


def _needs_await(written: Term) -> bool:
    """A test that returns a plain assertion seems to wait for it too, and loses nothing when it stops."""
    words = words_of(written)
    return "resolves" in words or "rejects" in words or bool(_RETRYING.fullmatch(words[-1]))


def new_condition(old: tuple[Term, ...], new: tuple[Term, ...], *, strictly: bool) -> Term | None:
    """A condition that is added or turned round, or with `strictly` one about other values. Rewording is not new."""
    added = [each for each in dict.fromkeys(new) if each not in old]
    dropped = [each for each in dict.fromkeys(old) if each not in new]
    if len(added) > len(dropped):
        return added[-1]
    known = [cell.text for other in dropped for cell in cells_of(other)]
    for each in added:
        if any(each == negated(other) or _is_flipped(each, other) for other in dropped):
            return each
        is_foreign = (not any(cell.text in text or text in cell.text for text in known) for cell in cells_of(each))
        if strictly and known and any(is_foreign):
            return each
    return None


def _is_flipped(one: Term, other: Term) -> bool:
    while one.text == other.operator == "not" and one.parts and other.parts:
        one, other = one.parts[0], other.parts[0]
    return one.parts == other.parts and {one.text, other.text} in ({"==", "!="}, {"<", ">="}, {">", "<="}, {"<", ">"})


def _newly_replaced(old_test: Trace, old: Check, new_test: Trace, new: Check) -> str | None:
    before, after = old.expectation.subject, new.expectation.subject
    if before.text in ("call_count", "call_args"):
        return None
    if before != after and is_double(after) and not is_double(before):
        return show(before)
    written_here = new_test.helpers - old_test.helpers
    if new_test.file.language is Language.JAVA:  # A bare name that was not imported was inherited from test code.
        written_here = written_here.intersection(old_test.imports)
    if written_here:  # A new helper may only pass the call on to its namesake.
        written_here -= {each.text for each in _methods(before) & _methods(after)}
    stand_ins = (new.doubles - old.doubles) | written_here
    if not stand_ins:
        return None
    is_rigged = "__eq__" in stand_ins or not stand_ins.isdisjoint(called_names(new.expectation.expected))
    if is_rigged and new.expectation.relation is Relation.EQUALS and b"__eq__" in new_test.file.source:
        return "=="
    was_forced = any(each.endswith(f".{before.text} = {show(old.expectation.expected)}") for each in old.doubles)
    if before.form is Form.MEMBER and forced_key(after, new.expectation.expected) in stand_ins and not was_forced:
        return show(before)
    already_test_code = {
        local for local, source in old_test.imports.items() if _TEST_CODE.search(source.removesuffix(local))
    }
    return min(_acting_on(old_test, before) & stand_ins - already_test_code, default=None)


def _methods(subject: Term) -> set[Term]:
    return {each.parts[0] for each in subject.walk() if each.form is Form.CALL and each.parts[0].form is Form.MEMBER}


@lru_cache(maxsize=16)
def _acting_on(test: Trace, subject: Term) -> frozenset[str]:
    """What the subject calls, and the methods that the test calls on any part of it."""
    inside = set(subject.walk())
    acts = (each.parts[0].text for each in test.calls if inside.intersection(each.parts[0].parts))
    return called_names(subject).union(acts)
