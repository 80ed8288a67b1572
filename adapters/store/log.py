"""The event log's one writer. Whatever queues up during a commit shares the next one."""

import functools
import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import trio
from attrs import define

from ...domain.effects import wanted
from ...domain.events import KINDS, CallReserved, CallSettled, Event, evolve
from ...domain.task import Task
from ...domain.tickets import Priority
from ...domain.views import view_of
from ..conversion import structure, unstructure
from .reader import Json, Reader, connect

Statement = tuple[str, tuple[object, ...]]

_EVENT_VERSION = 1
_LONGEST_TEXT = 1_000
_APPEND = """
INSERT INTO events (stream, n, kind, version, at, body)
VALUES (?1, (SELECT coalesce(max(n), 0) + 1 FROM events WHERE stream = ?1), ?2, ?3, ?4, ?5)
"""


@define
class _Batch:
    statements: list[Statement]
    outcome: sqlite3.Error | bool = False


class Log:
    def __init__(self, path: Path) -> None:
        self._db = connect(path, create=True)
        self._db.execute("PRAGMA synchronous = FULL")
        self.read = Reader(path)
        self._next = _Batch([])
        self._writing = trio.Lock()
        self.grown = trio.Event()
        """Set, and replaced, after each commit. Take it before reading, and wait on it after."""

    def close(self) -> None:
        self.read.close()
        self._db.close()

    def load(self, task_id: str) -> Task | None:
        events = (structure(stored, KINDS[stored["kind"]]) for stored in self.read.stream(task_id))
        return functools.reduce(evolve, events, None)

    async def record(self, task: Task, events: Sequence[Event], now: float) -> None:
        """Commit `events`, which have made the task what it is. Once begun, this cannot be cancelled."""
        await self._commit([*_statements(task, events, now)])

    async def note(self, stream: str, kind: str, body: Json) -> None:
        """Commit an event that changes no task."""
        await self._commit([_append(stream, kind, time.time(), body)])

    async def _commit(self, statements: list[Statement]) -> None:
        batch = self._next
        batch.statements += statements
        with trio.CancelScope(shield=True):
            async with self._writing:
                if batch is self._next:
                    self._next = _Batch([])
                    batch.outcome = await trio.to_thread.run_sync(self._write, batch.statements)
                    self.grown.set()
                    self.grown = trio.Event()
        if isinstance(batch.outcome, sqlite3.Error):
            raise batch.outcome

    def _write(self, statements: list[Statement]) -> sqlite3.Error | bool:
        try:
            with self._db:
                for statement in statements:
                    self._db.execute(*statement)
        except sqlite3.Error as error:
            return error
        return True


def _statements(task: Task, events: Sequence[Event], now: float) -> Iterator[Statement]:
    for event in events:
        yield _append(task.id, event.kind, now, {**unstructure(event), "text": event.describe()[:_LONGEST_TEXT]})
        if isinstance(event, CallReserved):
            yield "INSERT INTO calls VALUES (?, ?, ?, 0)", (event.reservation.call, now, event.reservation.micros)
        elif isinstance(event, CallSettled):
            yield "UPDATE calls SET micros = ?, settled = 1 WHERE id = ?", (event.micros, event.call)
    ticket = task.ticket
    rank = list(Priority).index(ticket.priority)
    view = json.dumps(unstructure(view_of(task, now)))
    row = (task.id, task.status, rank, ticket.repo_path, ticket.external_id, task.created_at, bool(wanted(task)), view)
    yield "REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row


def _append(stream: str, kind: str, at: float, body: Json) -> Statement:
    return _APPEND, (stream, kind, _EVENT_VERSION, at, json.dumps(body))
