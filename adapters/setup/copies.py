"""The files of the user's checkout that git does not have and `copy_files` asks for, and the secrets in them."""

import itertools
import json
import os
import re
import shutil
from functools import cached_property
from pathlib import Path, PurePosixPath

import trio
from attrs import frozen

from ...domain.failures import Trouble
from ..config.repo import REPO_CONFIG
from ..files import resolve_inside, write_private
from ..git.history import History
from ..redaction import SHORTEST_SECRET
from .secret_values import secret_values

MOST_FILES = 1000
_LARGEST_SEARCHED = 1 << 16
"""Settings and keys are small. A larger file is data."""
_SECRETS_GIVEN = "copied-secrets.json"


@frozen(kw_only=True, slots=False)
class Copies:
    """The checkout is looked at once, when first needed."""

    patterns: tuple[str, ...]
    checkout: Path
    history: History
    base: str
    cache: Path

    async def check(self) -> None:
        """Raise `Trouble` unless every entry names something inside the checkout."""
        for pattern in self.patterns:
            if not await trio.to_thread.run_sync(self._matches, pattern):
                raise Trouble(
                    f"copy_files names {pattern}, which {self.checkout} does not have; "
                    f"create it, or take it out of {REPO_CONFIG}"
                )
        if values := await trio.to_thread.run_sync(self._values):
            # Masking a password such as `postgres` would garble the code that already holds it.
            search = ("grep", "--no-color", "--no-line-number", "--no-column", "-IFoh", "-f", "-", self.base)
            found = await self.history.git.attempt(*search, stdin="\n".join(values).encode())
            self._public_record.parent.mkdir(parents=True, exist_ok=True)
            write_private(self._public_record, json.dumps(sorted(values & set(found.stdout.text.splitlines()))))

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """A file that the base tracks is left as the base has it."""
        found = {path for pattern in self.patterns for path in self._matches(pattern)}
        return tuple(sorted(path for path in found if self.history.read(self.base, path) is None))

    @cached_property
    def stamp(self) -> object:
        """Changes when any of the files does."""
        return [(path, (stat := (self.checkout / path).stat()).st_size, stat.st_mtime_ns) for path in self.paths]

    def place(self, folder: Path) -> None:
        """Into the fresh checkout `folder/tree`, whose links must not lead a copy out of it."""
        for path in self.paths:
            target = resolve_inside(folder / "tree", path)
            if target and not os.path.lexists(folder / "tree" / path):
                try:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(self.checkout / path, target)
                except OSError as error:
                    raise Trouble(f"{path} of copy_files cannot be copied ({error.strerror})") from error
        if secrets := self.secrets():
            write_private(folder / _SECRETS_GIVEN, json.dumps(sorted(secrets)))

    def withdraw(self, folder: Path) -> None:
        """From a checkout that is kept for long."""
        copies = (resolve_inside(folder / "tree", path) for path in self.paths)
        for file in (*copies, folder / _SECRETS_GIVEN):
            if file and file.is_file():
                file.unlink()

    def secrets(self, *folders: Path) -> set[str]:
        """With those that were placed in `folders`, which the user may have changed since."""
        given = (secret for folder in folders for secret in _listed(folder / _SECRETS_GIVEN))
        return {*self._values(), *given}.difference(_listed(self._public_record))

    @property
    def _public_record(self) -> Path:
        return self.cache / "public-values" / self.base

    def _values(self) -> set[str]:
        try:
            files = [self.checkout / path for path in self.paths]
        except Trouble:
            # Then nothing is copied either, and the refusal itself has to be shown.
            return set()
        small = (file for file in files if os.access(file, os.R_OK) and file.stat().st_size <= _LARGEST_SEARCHED)
        texts = (file.read_text(encoding="utf-8-sig", errors="replace") for file in small)
        return {value for text in texts for value in secret_values(text) if len(value) >= SHORTEST_SECRET}

    def _matches(self, pattern: str) -> list[str]:
        path = PurePosixPath(pattern)
        if not path.parts or path.is_absolute() or {"..", "~", ".git"} & set(path.parts):
            raise Trouble(f"copy_files names {pattern!r}; it takes only paths inside the checkout, such as .env")
        # `**` is valid only as a whole part.
        glob = "/".join(part if part == "**" else re.sub(r"\*+", "*", part) for part in path.parts)
        found = (file for match in self.checkout.glob(glob) for file in (match, *match.rglob("*")) if file.is_file())
        paths = [file.relative_to(self.checkout) for file in itertools.islice(found, MOST_FILES + 1)]
        if len(paths) > MOST_FILES:
            raise Trouble(f"copy_files: {pattern} passes the limit of {MOST_FILES:,} files; let install_cmd make them")
        for each in paths:
            real = resolve_inside(self.checkout, each)
            if real is None or (".git" in real.parts and ".git" not in each.parts):
                raise Trouble(f"copy_files: {each} is a link that leads out of the checkout; put the file itself there")
        return [str(each) for each in paths if ".git" not in each.parts]


def _listed(record: Path) -> list[str]:
    return json.loads(record.read_bytes()) if record.exists() else []
