"""A test command turned into one that loads or compiles the tests, and runs none."""

from attrs import evolve

from .cargo import CARGO
from .commands import Command
from .go import GO
from .jest import JEST, VITEST
from .jvm import MAVEN
from .mocha import MOCHA
from .pytest import PYTEST
from .scripts import find_program, rewrite_calls
from .unittest import UNITTEST

_NO_TEST = "nh_matches_no_test"
# The runner, its option, and the word that this must follow if it cannot come last.
_LOAD_ONLY = (
    (PYTEST, "--collect-only --quiet", None),
    (UNITTEST, f"-k {_NO_TEST}", None),
    (JEST, f"--testNamePattern={_NO_TEST}", None),
    (VITEST, f"--testNamePattern={_NO_TEST}", None),
    (MOCHA, f"--grep={_NO_TEST}", None),
    (GO, f"-run={_NO_TEST}", "test"),
    (CARGO, "--no-run", "test"),
    (MAVEN, "-DskipTests", None),
)


def collecting(command: Command) -> Command | None:
    """None unless it calls a runner that can do that."""

    def rewrite(words: tuple[str, ...]) -> list[str] | None:
        for runner, option, follows in _LOAD_ONLY:
            if (start := find_program(words, runner.program)) is not None:
                at = words.index(follows, start) + 1 if follows else len(words)
                return [*words[:at], option, *words[at:]]
        return None

    script = rewrite_calls(command.script, rewrite)
    return None if script == command.script else evolve(command, meaning=script)
