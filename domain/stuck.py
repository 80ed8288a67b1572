"""Tells from fingerprints of an agent's steps that more of the same will not help."""

from collections.abc import Sequence

from attrs import frozen

REPEATS = 4
CYCLES = 3
LONGEST_CYCLE = 4
SAME_ERRORS = 3
SILENCES = 3
STEPS_WITHOUT_CHANGE = 80
"""Enough to read a large module and its callers before the first edit."""
WINDOW = STEPS_WITHOUT_CHANGE


@frozen(kw_only=True)
class Step:
    """One tool call, or a turn with none. `call`, `result` and `tree` are fingerprints."""

    tool: str = ""
    summary: str = ""
    call: str = ""
    result: str = ""
    tree: str = ""
    failed: bool = False

    @property
    def fingerprint(self) -> tuple[str, str, str]:
        return (self.call, self.result, self.tree)


def why_stuck(steps: Sequence[Step], *, edits: bool) -> str | None:
    """`edits` says whether this agent's job is to change the tree."""
    if not steps:
        return None
    last = steps[-1]
    prints = [step.fingerprint for step in steps]
    if len(steps) >= SILENCES and not any(step.tool for step in steps[-SILENCES:]):
        return f"it answered {SILENCES} times in a row without calling a tool"
    if last.failed and prints.count(last.fingerprint) >= SAME_ERRORS:
        return f"`{last.summary}` failed in the same way {SAME_ERRORS} times on the same files"
    if prints[-REPEATS:] == [last.fingerprint] * REPEATS:
        return f"it repeated `{last.summary}` {REPEATS} times with the same result"
    for period in range(2, LONGEST_CYCLE + 1):
        if prints[-period * CYCLES :] == prints[-period:] * CYCLES:
            return f"it went round the same {period} steps {CYCLES} times, ending with `{last.summary}`"
    recent = steps[-STEPS_WITHOUT_CHANGE:]
    if edits and len(recent) == STEPS_WITHOUT_CHANGE and all(step.tree == last.tree for step in recent):
        return f"it made {STEPS_WITHOUT_CHANGE} tool calls without changing a file"
    return None
