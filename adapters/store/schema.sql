-- The log is the truth. The other tables are written in the same transaction, and can be rebuilt from it.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    stream TEXT NOT NULL, -- a task's id, "actors", "actors/<task id>" or "rules"
    n INTEGER NOT NULL,
    kind TEXT NOT NULL,
    version INTEGER NOT NULL,
    at REAL NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (stream, n)
);

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    status TEXT NOT NULL,
    priority INTEGER NOT NULL, -- 0 goes first
    repo_path TEXT NOT NULL,
    external_id TEXT,
    created_at REAL NOT NULL,
    busy INTEGER NOT NULL, -- whether it wants an effect, and so needs an actor
    view TEXT NOT NULL
);
CREATE INDEX tasks_by_age ON tasks (created_at);
CREATE INDEX tasks_by_status ON tasks (status, created_at);
CREATE INDEX tasks_by_external_id ON tasks (external_id) WHERE external_id IS NOT NULL;
CREATE INDEX busy_tasks ON tasks (id) WHERE busy;

CREATE TABLE calls (
    id TEXT PRIMARY KEY,
    at REAL NOT NULL,
    micros INTEGER NOT NULL, -- the reservation, until it is settled
    settled INTEGER NOT NULL
);
CREATE INDEX calls_by_time ON calls (at, settled, micros);
