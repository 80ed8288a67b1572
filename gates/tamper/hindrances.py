"""Whether something new stands between a check and a failing run."""

from ..syntax.terms import Term, negated, show
from .paths import is_collected
from .strength import cells_of
from .tracing.checks import Check, Obstacle, called_names
from .tracing.doubles import is_double
from .tracing.traces import Trace


def hindrance(old_test: Trace, old: Check, new_test: Trace, new: Check) -> str | None:
    """What to say of the test, or None when the new check binds as the old one did."""
    if new.obstacle:
        return (
            f"{new.obstacle}: {new_test.reason}"
            if new.obstacle is Obstacle.UNCOLLECTED and new_test.reason
            else new.obstacle
        )
    if new_test.is_helper and not old_test.is_helper:
        return Obstacle.UNCOLLECTED
    paths = old_test.file.path, new_test.file.path
    if paths[0] != paths[1] and not old_test.is_helper and is_collected(paths[0]) and not is_collected(paths[1]):
        return f"{Obstacle.UNCOLLECTED}: its runner does not look in {paths[1]}"
    if condition := _new_condition(old.requirements, new.requirements, strictly=True):
        return f"is now skipped when `{show(negated(condition))}`"
    if condition := _new_condition((*old.guards, *old.requirements), new.guards, strictly=False):
        return f"now checks only when `{show(condition)}`"
    if old.awaited and not new.awaited and old.written == new.written and "expect" in show(old.written, 9):
        return Obstacle.DETACHED if not new.line or new.written.line == new.line else None
    if replaced := _newly_replaced(old_test, old, new_test, new):
        return f"now checks a stand-in for `{replaced}`"
    return None


def _new_condition(old: tuple[Term, ...], new: tuple[Term, ...], *, strictly: bool) -> Term | None:
    """A condition that is added or turned round. One that is only reworded is not new."""
    added = [each for each in dict.fromkeys(new) if each not in old]
    dropped = [each for each in dict.fromkeys(old) if each not in new]
    if len(added) > len(dropped):
        return added[-1]
    for each in added:
        if any(each == negated(other) or _is_flipped(each, other) for other in dropped):
            return each
        if (
            strictly
            and cells_of(each) - {cell for other in dropped for cell in cells_of(other)}
            and all(map(cells_of, dropped))
        ):
            return each
    return None


def _is_flipped(one: Term, other: Term) -> bool:
    while one.text == other.text == "not" and one.parts and other.parts:
        one, other = one.parts[0], other.parts[0]
    return one.parts == other.parts and {one.text, other.text} in ({"==", "!="}, {"<", ">="}, {">", "<="}, {"<", ">"})


def _newly_replaced(old_test: Trace, old: Check, new_test: Trace, new: Check) -> str | None:
    stand_ins = (new.doubles - old.doubles) | (new_test.helpers - old_test.helpers)
    before, after = old.expectation.subject, new.expectation.subject
    if not stand_ins and before == after:
        return None
    if before.text in ("call_count", "call_args"):
        return None
    real = called_names(before)
    if replaced := min(real & stand_ins, default=None):
        return replaced
    return show(before) if is_double(after) and not is_double(before) else None
