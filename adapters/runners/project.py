"""One folder of a commit, as the runners read it to see whether it uses them."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from ..git.history import History

_MAX_FILES_SAMPLED = 40


@frozen
class Project:
    history: History
    commit: str
    folder: str
    paths: tuple[str, ...] = ()
    """Its files, relative to `folder`."""

    def text(self, name: str) -> str:
        """Empty for a file that does not exist."""
        return self.history.text(self.commit, posixpath.normpath(posixpath.join(self.folder, name))) or ""

    def matching(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).search, self.paths))

    def sample(self, paths: Sequence[str]) -> Iterator[str]:
        """The text of the first few."""
        return map(self.text, paths[:_MAX_FILES_SAMPLED])
