"""Which of a repository's files are tests, where a folder's name does not settle it."""

import re
from collections.abc import Sequence
from functools import cache

from ..change import Change
from ..syntax.languages import language_of
from ..tamper.inventory import is_test_path, tests_in

# Products have these too: `django/test/`, `api/specs/`.
_DOUBTFUL = re.compile(r"(?<![^/])(specs?|test)/", re.IGNORECASE)
_NAMED_AS_A_TEST = re.compile(r"[._-](spec|test)s?\.\w+$|(Spec|Test)s?\.\w+$|\.(feature|bats|t)$")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml")
_MAX_FILES_READ = 20


class Layout:
    def __init__(self, change: Change, base_paths: Sequence[str]) -> None:
        self.base_paths = base_paths
        self._change = change
        self._paths = {*base_paths, *(file.path for file in change.files)}
        self._is_for_tests = cache(self._judge_folder)

    def is_test(self, path: str) -> bool:
        """Whether a file holds tests or supports them. This may parse its neighbours, so call it from a thread."""
        plain = _DOUBTFUL.sub(lambda name: name[0] if self._is_for_tests(path[: name.start()], name[0]) else "", path)
        return is_test_path(plain)

    def _judge_folder(self, parent: str, name: str) -> bool:
        tops_a_project = (
            not parent or f"/{parent}".endswith("/src/") or any(parent + m in self._paths for m in _MANIFESTS)
        )
        if name.lower() == "test/" and tops_a_project:
            return True
        inside = sorted(path for path in self._paths if path.startswith(parent + name))
        if any(is_test_path(path.removeprefix(parent + name)) or _NAMED_AS_A_TEST.search(path) for path in inside):
            return True
        return any(map(self._declares_tests, list(filter(language_of, inside))[:_MAX_FILES_READ]))

    def _declares_tests(self, path: str) -> bool:
        change = self._change
        source = change.history.read(change.head, path) or change.history.read(change.base, path) or b""
        # A Rust source file holds tests of its own.
        return not path.endswith(".rs") and bool(tests_in(path, source))
