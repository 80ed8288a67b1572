"""What one run of a test command showed, in terms that are the same for every runner."""

from enum import StrEnum

from attrs import frozen

from ..process import NO_SUCH_PROGRAM


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    BROKEN = "broken"
    """A file or package did not import or compile, so none of its tests ran."""


@frozen(kw_only=True)
class Result:
    id: str
    """The same on every commit for as long as the test keeps its name and place."""
    status: Status
    name: str = ""
    """The function's name or the test's title, without parameters."""
    place: str = ""
    """As much of the test file's path as the runner tells: all of it, its end, a folder, or nothing.

    The top folder is ".".
    """
    reason: str = ""
    """The error's type and message."""
    output: str = ""

    @property
    def ran(self) -> bool:
        return self.status in (Status.PASSED, Status.FAILED)

    @property
    def red(self) -> bool:
        return self.status in (Status.FAILED, Status.BROKEN)

    @property
    def is_script(self) -> bool:
        """Whether the test is a whole file, which passes by running to its end."""
        return bool(self.place) and not self.name and self.status is not Status.BROKEN

    def may_be_in(self, path: str) -> bool:
        if self.place == ".":
            return "/" not in path
        return not self.place or f"/{self.place}/" in f"/{path}/"


@frozen(kw_only=True)
class Run:
    exit_code: int
    output: str
    seconds: float
    timed_out: bool = False
    expected_report: bool = False
    """Whether the command calls a runner that nh can read."""
    reported: bool = False
    """Whether a runner listed its tests. If none did, the exit code is all that is known."""
    complete: bool = False
    """Whether only known runners come after the first, so that a red test can hide no other program's failure."""
    lost_a_report: bool = False
    """Whether some call of a runner left no report, or had it overwritten."""
    results: tuple[Result, ...] = ()

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def green(self) -> bool:
        return self.ok and not any(result.red for result in self.results)

    @property
    def ran_tests(self) -> bool:
        return any(result.ran for result in self.results)

    @property
    def could_not_start(self) -> bool:
        return not self.ok and not self.ran_tests and (self.expected_report or self.exit_code in NO_SUCH_PROGRAM)

    @property
    def broken(self) -> bool:
        """Whether it failed with no test seen to run, which may be the machine's fault."""
        found_no_tests = self.reported and not any(result.red for result in self.results)
        return self.timed_out or not (self.ok or self.ran_tests or found_no_tests)

    @property
    def passed(self) -> set[str]:
        return {result.id for result in self.results if result.status is Status.PASSED}

    def by_id(self) -> dict[str, Result]:
        return {result.id: result for result in self.results}


def excerpt(text: str, limit: int) -> str:
    """The head and tail of `text`. It is cut between words, so that a secret is either whole or absent."""
    if len(text) <= limit:
        return text
    head = text[: limit // 2].rsplit(None, 1)[:-1]
    tail = text[-(limit // 2) :].split(None, 1)[1:]
    return "\n".join([*head, "[... cut ...]", *tail])
