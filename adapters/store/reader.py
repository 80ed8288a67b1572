"""Reads the database as plain JSON. `nh status` is this and little else, so it imports nothing heavy."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...domain.failures import Trouble

FORMAT_VERSION = 1
ACTORS = "actors"
RULES = "rules"

Json = dict[str, Any]


class NotFound(Trouble):
    pass


class Ambiguous(Trouble):
    pass


def connect(path: Path, *, create: bool = False) -> sqlite3.Connection:
    """Open the database, or raise `Trouble` without having written to it. A missing one reads as empty."""
    try:
        db = sqlite3.connect(path if create or path.exists() else ":memory:", check_same_thread=False, timeout=10)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        tables = db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise Trouble(f"{path} cannot be read ({error}); restore it from a backup, or move it aside") from error
    if version == FORMAT_VERSION:
        return db
    if version or tables:
        db.close()
        written_by = (
            "a newer version of nh; upgrade nh" if version > FORMAT_VERSION else "another program; move it aside"
        )
        raise Trouble(f"{path} was written by {written_by}")
    if not create:
        db.close()
        db = sqlite3.connect(":memory:")
    schema = Path(__file__).with_name("schema.sql").read_text()
    db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
    return db


def open_reader(path: Path) -> "contextlib.closing[Reader]":
    return contextlib.closing(Reader(path))


class Reader:
    def __init__(self, path: Path) -> None:
        self._db = connect(path)

    def close(self) -> None:
        self._db.close()

    def resolve(self, prefix: str) -> str:
        """The one task id that starts with `prefix`."""
        start = prefix.strip().lower()
        query = "SELECT id FROM tasks WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 5"
        ids = self._column(query, start) if start and not start.strip("0123456789abcdef") else []
        if not ids:
            raise NotFound(f"no task has an id that starts with {prefix[:64]!r}; `nh task list` shows them")
        if len(ids) > 1:
            raise Ambiguous(f"{prefix!r} matches {', '.join(found[:12] for found in ids)}; give more of the id")
        return ids[0]

    def has_task(self, task_id: str) -> bool:
        return bool(self._column("SELECT 1 FROM tasks WHERE id = ?", task_id))

    def task(self, prefix: str) -> Json:
        return json.loads(self._column("SELECT view FROM tasks WHERE id = ?", self.resolve(prefix))[0])

    def tasks(
        self, *, statuses: Sequence[str] = (), repo_path: str | None = None, limit: int = 100, offset: int = 0
    ) -> list[Json]:
        """Newest first."""
        conditions = ["1", *[f"status IN ({_marks(statuses)})"] * bool(statuses), *["repo_path = ?"] * bool(repo_path)]
        query = f"SELECT view FROM tasks WHERE {' AND '.join(conditions)} ORDER BY created_at DESC LIMIT ? OFFSET ?"
        return [*map(json.loads, self._column(query, *statuses, *filter(None, [repo_path]), limit, offset))]

    def counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT status, count(*) FROM tasks GROUP BY status"))

    def queue(self, statuses: Sequence[str]) -> list[str]:
        """Ids by priority, then oldest first."""
        query = f"SELECT id FROM tasks WHERE status IN ({_marks(statuses)}) ORDER BY priority, created_at"
        return self._column(query, *statuses)

    def busy(self) -> list[str]:
        return self._column("SELECT id FROM tasks WHERE busy")

    def with_external_id(self, external_id: str, statuses: Sequence[str]) -> list[str]:
        query = f"SELECT id FROM tasks WHERE external_id = ? AND status IN ({_marks(statuses)})"
        return self._column(query, external_id, *statuses)

    def spent_today(self) -> int:
        """Micro-dollars settled since local midnight."""
        return self._column("SELECT coalesce(sum(micros), 0) FROM calls WHERE at >= ? AND settled", midnight())[0]

    def open_calls(self) -> dict[str, int]:
        """Today's reservations that are not settled, in micro-dollars by call."""
        return dict(self._db.execute("SELECT id, micros FROM calls WHERE at >= ? AND NOT settled", (midnight(),)))

    def last_seq(self) -> int:
        return self._column("SELECT coalesce(max(seq), 0) FROM events")[0]

    def events(self, *, task_id: str | None = None, after: int = 0, limit: int = -1) -> list[Json]:
        streams = (task_id, f"{ACTORS}/{task_id}") if task_id else ()
        return self._events(streams, after, limit)

    def stream(self, name: str) -> list[Json]:
        return self._events((name,), 0, -1)

    def of_kinds(self, kinds: Sequence[str]) -> list[Json]:
        query = f"SELECT seq, at, kind, stream, body FROM events WHERE kind IN ({_marks(kinds)}) ORDER BY seq"
        return [_event(*row) for row in self._db.execute(query, kinds)]

    def rules(self, repo_path: str | None = None) -> list[Json]:
        """What the user has taught and not taken back. A rule's id is its event's `seq`."""
        events = self.stream(RULES)
        removed = {event["rule"] for event in events if event["kind"] == "rule_removed"}
        return [
            {"id": event["seq"], "repo_path": event["repo_path"], "text": event["text"]}
            for event in events
            if event["kind"] == "rule_added" and event["seq"] not in removed and repo_path in (None, event["repo_path"])
        ]

    def _events(self, streams: Sequence[str | None], after: int, limit: int) -> list[Json]:
        # The plus keeps SQLite on the stream's index, rather than walking every later event of every task.
        where = f"stream IN ({_marks(streams)}) AND +seq > ?" if streams else "seq > ?"
        query = f"SELECT seq, at, kind, stream, body FROM events WHERE {where} ORDER BY seq LIMIT ?"
        return [_event(*row) for row in self._db.execute(query, (*streams, after, limit))]

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self._db.execute(query, parameters)]


def midnight(days_ahead: int = 0) -> float:
    today = time.localtime()
    return time.mktime((today.tm_year, today.tm_mon, today.tm_mday + days_ahead, 0, 0, 0, 0, 0, -1))


def _event(seq: int, at: float, kind: str, stream: str, body: str) -> Json:
    return {**json.loads(body), "seq": seq, "ts": at, "kind": kind, "task_id": _task_of(stream)}


def _task_of(stream: str) -> str | None:
    return None if stream in (ACTORS, RULES) else stream.removeprefix(f"{ACTORS}/")


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
