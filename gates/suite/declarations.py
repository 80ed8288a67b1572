"""Ties the tests that a runner reports to the tests that files declare."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from ...adapters.runners.results import Result
from ..tamper.inventory import DeclaredTest

# Where a JavaScript title is filled in from a table or a variable.
_BLANK = re.compile(r"%[psdifjo#$]|\$\{[^}]*\}|\$[\w.#]+")


class Declarations:
    def __init__(self, tests: Iterable[DeclaredTest]) -> None:
        self.tests = tuple(tests)
        self._by_name: defaultdict[str, list[DeclaredTest]] = defaultdict(list)
        for test in self.tests:
            self._by_name[test.name].append(test)
        self._templates = [test for test in self.tests if _BLANK.search(test.name)]

    def of(self, result: Result) -> list[DeclaredTest]:
        """More than one only when the runner says too little to tell them apart."""
        filled_in = (test for test in self._templates if _pattern(test.name).fullmatch(result.name))
        return placed(self._by_name.get(result.name, []), result) or placed(filled_in, result)

    def that_ran(self, results: Iterable[Result]) -> set[DeclaredTest]:
        return {test for result in results if result.ran for test in self.of(result)}


def placed(tests: Iterable[DeclaredTest], result: Result) -> list[DeclaredTest]:
    """Those that are where the result is, whatever their names."""
    in_file = (test for test in tests if result.may_be_in(test.path))
    return [test for test in in_file if all(_pattern(scope).search(result.id) for scope in test.scope)]


@lru_cache(maxsize=4096)
def _pattern(title: str) -> re.Pattern[str]:
    # Only the outer parts are matched, as a pattern with many blanks can take exponential time.
    first, *rest = _BLANK.split(title)
    return re.compile(rf"(?<!\w){re.escape(first)}{'.*' + re.escape(rest[-1]) if rest else ''}(?!\w)", re.DOTALL)
