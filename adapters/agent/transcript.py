"""A conversation on disk, one JSON line an entry. A reply is written here before any of its tools runs."""

import json
import os
from pathlib import Path
from typing import Any

import trio

Entry = dict[str, Any]


class Transcript:
    def __init__(self, path: Path | None, entries: list[Entry]) -> None:
        self._path = path
        self._writing = trio.Lock()
        self.entries = entries

    @classmethod
    async def open(cls, path: Path | None) -> "Transcript":
        """With no path it is kept only in memory."""
        return cls(path, await trio.to_thread.run_sync(_recover, path) if path else [])

    async def append(self, entry: Entry) -> None:
        """Cannot be cancelled, since the entry may have been paid for."""
        with trio.CancelScope(shield=True):
            async with self._writing:
                if self._path:
                    await trio.to_thread.run_sync(_append, self._path, entry)
                self.entries.append(entry)


def _recover(path: Path) -> list[Entry]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        data = file.read()
        # A crash can leave half a line, which the next entry must not be joined to.
        whole = data[: data.rfind(b"\n") + 1]
        file.truncate(len(whole))
    return [json.loads(line) for line in whole.splitlines()]


def _append(path: Path, entry: Entry) -> None:
    with path.open("a", encoding="ascii") as file:
        print(json.dumps(entry), file=file, flush=True)
        os.fsync(file.fileno())
