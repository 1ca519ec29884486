-- Null unless the task was to start later than it was submitted.
ALTER TABLE tasks ADD COLUMN place_in_line BLOB;
DROP INDEX tasks_ready;
CREATE INDEX tasks_ready ON tasks (route, priority, coalesce(place_in_line, id)) WHERE ready;

CREATE TABLE schedules (
    name    TEXT PRIMARY KEY,
    next_at INTEGER,
    record  TEXT NOT NULL
) STRICT;
CREATE INDEX schedules_due ON schedules (next_at, name) WHERE next_at IS NOT NULL;

CREATE TABLE totals (
    hour   INTEGER NOT NULL,
    -- Empty for tasks that no agent had.
    agent  TEXT NOT NULL,
    caller TEXT NOT NULL,
    -- A store with many writers spreads each total over several rows.
    shard  INTEGER NOT NULL,
    tasks  INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    runs   INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    -- In billionths of a dollar.
    cost   INTEGER NOT NULL,
    PRIMARY KEY (hour, agent, caller, shard)
) STRICT, WITHOUT ROWID;
