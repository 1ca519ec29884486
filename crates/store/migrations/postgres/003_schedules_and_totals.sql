ALTER TABLE tasks ADD COLUMN place_in_line bytea;
DROP INDEX tasks_ready;
CREATE INDEX tasks_ready ON tasks (queue, priority, coalesce(place_in_line, id)) WHERE ready;

CREATE TABLE schedules (
    name    text COLLATE "C" PRIMARY KEY,
    next_at bigint,
    record  text NOT NULL
);
CREATE INDEX schedules_due ON schedules (next_at, name) WHERE next_at IS NOT NULL;

CREATE TABLE totals (
    hour   bigint,
    agent  text COLLATE "C",
    caller text COLLATE "C",
    shard  bigint,
    tasks  bigint NOT NULL,
    failed bigint NOT NULL,
    runs   bigint NOT NULL,
    tokens bigint NOT NULL,
    cost   bigint NOT NULL,
    PRIMARY KEY (hour, agent, caller, shard)
) WITH (fillfactor = 50);
