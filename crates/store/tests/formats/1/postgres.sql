SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA stored_format;
CREATE FUNCTION stored_format.queue_of(route text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$SELECT CASE WHEN octet_length(route) <= 1000 THEN route ELSE left(route, 200) || md5(route) END$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE stored_format.agent_capabilities (
    agent text NOT NULL COLLATE pg_catalog."C",
    capability text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE stored_format.agent_profiles (
    agent text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL
);
CREATE TABLE stored_format.agent_state (
    agent text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE stored_format.agents (
    name text NOT NULL COLLATE pg_catalog."C",
    seen_at bigint,
    record text NOT NULL
);
CREATE TABLE stored_format.dialogues (
    key text NOT NULL COLLATE pg_catalog."C",
    active_at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE stored_format.events (
    "position" bigint NOT NULL,
    created_at bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    task bytea,
    root bytea,
    agent text COLLATE pg_catalog."C",
    sender text COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    data text NOT NULL
);
CREATE TABLE stored_format.fences (
    subject text NOT NULL COLLATE pg_catalog."C",
    fence bigint NOT NULL
);
CREATE TABLE stored_format.file_chunks (
    file bytea NOT NULL,
    number bigint NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY stored_format.file_chunks ALTER COLUMN bytes SET STORAGE EXTERNAL;
CREATE TABLE stored_format.file_shares (
    through bytea NOT NULL,
    file bytea NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE stored_format.files (
    id bytea NOT NULL,
    sealed boolean NOT NULL,
    kept_since bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE stored_format.hub (
    only_row boolean DEFAULT true NOT NULL,
    wall bigint NOT NULL,
    served bigint NOT NULL,
    events_removed bigint NOT NULL,
    CONSTRAINT hub_only_row_check CHECK (only_row)
);
CREATE TABLE stored_format.lease_subjects (
    subject text NOT NULL COLLATE pg_catalog."C",
    lease bytea NOT NULL
);
CREATE TABLE stored_format.leases (
    id bytea NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    task bytea,
    ends_at bigint,
    record text NOT NULL
);
CREATE TABLE stored_format.mail (
    agent text NOT NULL COLLATE pg_catalog."C",
    message bytea NOT NULL,
    rank bigint NOT NULL,
    read_at bigint
)
WITH (autovacuum_vacuum_scale_factor='0.005', autovacuum_vacuum_threshold='20000', vacuum_index_cleanup='on');
CREATE TABLE stored_format.mailboxes (
    agent text NOT NULL COLLATE pg_catalog."C",
    unread bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE stored_format.messages (
    id bytea NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    recipient text COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    thread text COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    record text NOT NULL,
    payload text NOT NULL
);
CREATE TABLE stored_format.new_events (
    serial bigint NOT NULL,
    created_at bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    task bytea,
    root bytea,
    agent text COLLATE pg_catalog."C",
    sender text COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    data text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_truncate=off);
ALTER TABLE stored_format.new_events ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME stored_format.new_events_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE stored_format.notices (
    agent text NOT NULL COLLATE pg_catalog."C",
    id bytea NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE stored_format.outbox (
    id bytea NOT NULL,
    task bytea NOT NULL,
    due_at bigint,
    record text NOT NULL
);
CREATE TABLE stored_format.posts (
    id bytea NOT NULL,
    created_at bigint NOT NULL,
    record text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_truncate=off);
CREATE TABLE stored_format.receipts (
    key text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE stored_format.resources (
    name text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL
);
CREATE TABLE stored_format.revocations (
    task bytea NOT NULL,
    attempt bigint NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    instance text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE stored_format.schema_version (
    version integer NOT NULL,
    oldest_supported integer NOT NULL
);
CREATE TABLE stored_format.task_keys (
    scope text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    ordinal bigint NOT NULL,
    task bytea NOT NULL,
    attempt bigint NOT NULL,
    request_id text
);
CREATE TABLE stored_format.task_labels (
    label text NOT NULL COLLATE pg_catalog."C",
    task bytea NOT NULL
);
CREATE TABLE stored_format.task_parts (
    task bytea NOT NULL,
    slot bigint NOT NULL,
    record text,
    payload text
);
CREATE TABLE stored_format.tasks (
    id bytea NOT NULL,
    parent bytea,
    root bytea,
    sender text NOT NULL COLLATE pg_catalog."C",
    thread text COLLATE pg_catalog."C",
    priority bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    agent text COLLATE pg_catalog."C",
    route text COLLATE pg_catalog."C",
    queue text GENERATED ALWAYS AS (
CASE
    WHEN (octet_length(route) <= 1000) THEN route
    ELSE ("left"(route, 200) || md5(route))
END) STORED COLLATE pg_catalog."C",
    ready boolean NOT NULL,
    due_at bigint,
    lapses_at bigint,
    claim_key text COLLATE pg_catalog."C",
    dead boolean NOT NULL,
    finished_at bigint,
    record text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.005', autovacuum_vacuum_threshold='20000', vacuum_index_cleanup='on');
CREATE TABLE stored_format.tokens (
    id bytea NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    pass_of bytea
);
INSERT INTO stored_format.agent_capabilities (agent, capability) VALUES ('alpha', 'review');
INSERT INTO stored_format.agent_capabilities (agent, capability) VALUES ('beta', 'review');
INSERT INTO stored_format.agent_capabilities (agent, capability) VALUES ('far', 'plan');
INSERT INTO stored_format.agent_profiles (agent, record) VALUES ('alpha', '{}');
INSERT INTO stored_format.agent_profiles (agent, record) VALUES ('beta', '{}');
INSERT INTO stored_format.agent_profiles (agent, record) VALUES ('asker', '{}');
INSERT INTO stored_format.agent_profiles (agent, record) VALUES ('far', '{"remote":{"endpoint":{"protocol":"a2a","url":"http://remote.example","token_env":"TOKEN","headers_env":{"X-Key":"KEY"},"idempotent":true},"imported":{"capabilities":["plan"],"tools":[{"name":"look","description":"Looks","input_schema":"\"s\"","idempotent":true}]}}}');
INSERT INTO stored_format.agent_profiles (agent, record) VALUES ('Gamma', '{"description":"Does the rest","kind":"specialist","version":"1.2","tools":[{"name":"look","description":"Looks","input_schema":"\"s\"","idempotent":true}],"heartbeat":{"status":"busy","metrics":"\"m\""}}');
INSERT INTO stored_format.agent_profiles (agent, record) VALUES ('broker', '{}');
INSERT INTO stored_format.agent_profiles (agent, record) VALUES ('behind', '{}');
INSERT INTO stored_format.agent_state (agent, key, value) VALUES ('Alpha', 'k', '"\u0000"');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('operator', NULL, '{"name":"operator","created_at":1800000000000}');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('asker', NULL, '{"name":"asker","created_at":1800000000000}');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('far', 1800000000000, '{"name":"far","capabilities":["plan"],"paused":true,"online":true,"seen_at":1800000000000,"health":{"Up":1},"created_at":1800000000000}');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('alpha', 1800000002000, '{"name":"alpha","capabilities":["review"],"online":true,"seen_at":1800000002000,"created_at":1800000000000}');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('beta', 1800000002000, '{"name":"beta","capabilities":["review"],"online":true,"seen_at":1800000002000,"created_at":1800000000000}');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('Gamma', 1800000000000, '{"name":"Gamma","team":"shop","may_call":["asker"],"max_concurrent":9,"rate":{"tasks":99,"per":60000},"pace":{"starts":[{"first":1800000000000,"last":1800000000000,"count":2},{"first":1800000002000,"last":1800000002000,"count":6}],"hold":{"since":1800000002000,"until":1800000062000,"doublings":0}},"online":true,"seen_at":1800000000000,"created_at":1800000000000}');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('broker', NULL, '{"name":"broker","bridged":{"silence":120000,"is_bridge":true},"created_at":1800000002000}');
INSERT INTO stored_format.agents (name, seen_at, record) VALUES ('behind', 1800000002000, '{"name":"behind","max_concurrent":2,"online":true,"seen_at":1800000002000,"bridged":{"silence":120000},"created_at":1800000002000}');
INSERT INTO stored_format.dialogues (key, active_at, record) VALUES ('
asker
beta', 1800000002000, '{"speaker":"asker","turns":1,"active_at":1800000002000}');
INSERT INTO stored_format.dialogues (key, active_at, record) VALUES ('
asker
behind', 1800000002000, '{"speaker":"asker","turns":1,"active_at":1800000002000}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (1, 1800000000000, 'agent.added', NULL, NULL, 'alpha', NULL, NULL, '{"fields":["capabilities"]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (2, 1800000000000, 'agent.added', NULL, NULL, 'beta', NULL, NULL, '{"fields":["capabilities"]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (3, 1800000000000, 'agent.added', NULL, NULL, 'asker', NULL, NULL, '{"fields":[]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (4, 1800000000000, 'agent.added', NULL, NULL, 'Gamma', NULL, NULL, '{"fields":["team","may_call","max_concurrent","rate","description","type","version","tools"]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (5, 1800000000000, 'agent.added', NULL, NULL, 'far', NULL, NULL, '{"fields":["endpoint","paused"]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (6, 1800000000000, 'agent.updated', NULL, NULL, 'far', NULL, NULL, '{"fields":["imported"]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (7, 1800000000000, 'agent.online', NULL, NULL, 'far', NULL, NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (8, 1800000000000, 'agent.online', NULL, NULL, 'Gamma', NULL, NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (9, 1800000000000, 'agent.status', NULL, NULL, 'Gamma', NULL, NULL, '{"status":"busy"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (10, 1800000000000, 'token.created', NULL, NULL, 'alpha', NULL, NULL, '{"id":"01a3185c-5000-71be-9136-cdbd33a83dfe"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (11, 1800000000000, 'task.submitted', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (12, 1800000000000, 'task.claimed', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (13, 1800000000000, 'task.input_required', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (14, 1800000000000, 'task.replied', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (15, 1800000000000, 'task.claimed', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{"attempt":2}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (16, 1800000000000, 'task.retrying', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{"attempt":2,"error":{"code":"broke","message":"it broke"},"retry_in_seconds":1.153}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (17, 1800000002000, 'task.claimed', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{"attempt":3}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (18, 1800000002000, 'task.completed', '\x01a3185c5000751da3620c7fe7c42aa3', '\x01a3185c5000751da3620c7fe7c42aa3', 'Gamma', 'asker', NULL, '{"attempt":3}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (19, 1800000002000, 'task.submitted', '\x01a3185c57d07cac8b30b9380ae27d6e', '\x01a3185c57d07cac8b30b9380ae27d6e', 'Gamma', 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (20, 1800000002000, 'task.claimed', '\x01a3185c57d07cac8b30b9380ae27d6e', '\x01a3185c57d07cac8b30b9380ae27d6e', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (21, 1800000002000, 'task.failed', '\x01a3185c57d07cac8b30b9380ae27d6e', '\x01a3185c57d07cac8b30b9380ae27d6e', 'Gamma', 'asker', NULL, '{"attempt":1,"error":{"code":"broke","message":"it broke"},"dead":true}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (22, 1800000002000, 'task.submitted', '\x01a3185c57d07d38901e1267c7b90959', '\x01a3185c57d07d38901e1267c7b90959', 'Gamma', 'asker', NULL, '{"retry_of":"01a3185c-57d0-7cac-8b30-b9380ae27d6e"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (23, 1800000002000, 'task.claimed', '\x01a3185c57d07d38901e1267c7b90959', '\x01a3185c57d07d38901e1267c7b90959', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (24, 1800000002000, 'task.completed', '\x01a3185c57d07d38901e1267c7b90959', '\x01a3185c57d07d38901e1267c7b90959', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (25, 1800000002000, 'task.submitted', '\x01a3185c57d07f68a94d58a43d53ce23', '\x01a3185c57d07f68a94d58a43d53ce23', NULL, 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (26, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f0170c0c5ce', '\x01a3185c57d07f68a94d58a43d53ce23', 'alpha', 'asker', NULL, '{"parent":"01a3185c-57d0-7f68-a94d-58a43d53ce23","branch":"alpha"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (27, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f01a11de361', '\x01a3185c57d07f68a94d58a43d53ce23', 'beta', 'asker', NULL, '{"parent":"01a3185c-57d0-7f68-a94d-58a43d53ce23","branch":"beta"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (28, 1800000002000, 'agent.online', NULL, NULL, 'alpha', NULL, NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (29, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f0170c0c5ce', '\x01a3185c57d07f68a94d58a43d53ce23', 'alpha', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (30, 1800000002000, 'task.failed', '\x01a3185c57d07fd9bf621f0170c0c5ce', '\x01a3185c57d07f68a94d58a43d53ce23', 'alpha', 'asker', NULL, '{"attempt":1,"error":{"code":"broke","message":"it broke"}}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (31, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f0221fe6848', '\x01a3185c57d07f68a94d58a43d53ce23', 'Gamma', 'asker', NULL, '{"parent":"01a3185c-57d0-7f68-a94d-58a43d53ce23","branch":"alpha"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (32, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f0221fe6848', '\x01a3185c57d07f68a94d58a43d53ce23', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (33, 1800000002000, 'task.completed', '\x01a3185c57d07fd9bf621f0221fe6848', '\x01a3185c57d07f68a94d58a43d53ce23', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (34, 1800000002000, 'agent.online', NULL, NULL, 'beta', NULL, NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (35, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f01a11de361', '\x01a3185c57d07f68a94d58a43d53ce23', 'beta', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (36, 1800000002000, 'task.completed', '\x01a3185c57d07fd9bf621f01a11de361', '\x01a3185c57d07f68a94d58a43d53ce23', 'beta', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (37, 1800000002000, 'task.completed', '\x01a3185c57d07f68a94d58a43d53ce23', '\x01a3185c57d07f68a94d58a43d53ce23', NULL, 'asker', NULL, '{"attempt":0}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (38, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f028440e4b1', '\x01a3185c57d07fd9bf621f028440e4b1', 'beta', 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (39, 1800000002000, 'task.canceled', '\x01a3185c57d07fd9bf621f028440e4b1', '\x01a3185c57d07fd9bf621f028440e4b1', 'beta', 'asker', NULL, '{"attempt":0,"error":{"code":"canceled","message":"operator canceled it"}}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (40, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f04103ca81c', '\x01a3185c57d07fd9bf621f04103ca81c', 'alpha', 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (41, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f04103ca81c', '\x01a3185c57d07fd9bf621f04103ca81c', 'alpha', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (42, 1800000002000, 'task.progress', '\x01a3185c57d07fd9bf621f04103ca81c', '\x01a3185c57d07fd9bf621f04103ca81c', 'alpha', 'asker', NULL, '{"attempt":1,"progress":0.5,"message":"half","step":1,"total_steps":2}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (43, 1800000002000, 'task.artifact', '\x01a3185c57d07fd9bf621f04103ca81c', '\x01a3185c57d07fd9bf621f04103ca81c', 'alpha', 'asker', NULL, '{"attempt":1,"index":0,"id":"a","name":"notes","append":false,"last_chunk":false}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (44, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f04bd5a1e20', '\x01a3185c57d07fd9bf621f04103ca81c', NULL, 'alpha', NULL, '{"parent":"01a3185c-57d0-7fd9-bf62-1f04103ca81c"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (45, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f04d3573ab4', '\x01a3185c57d07fd9bf621f04103ca81c', 'beta', 'alpha', NULL, '{"parent":"01a3185c-57d0-7fd9-bf62-1f04bd5a1e20","branch":"beta"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (46, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f04d3573ab4', '\x01a3185c57d07fd9bf621f04103ca81c', 'beta', 'alpha', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (47, 1800000002000, 'task.canceled', '\x01a3185c57d07fd9bf621f04d3573ab4', '\x01a3185c57d07fd9bf621f04103ca81c', 'beta', 'alpha', NULL, '{"attempt":1,"error":{"code":"canceled","message":"alpha canceled it"}}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (48, 1800000002000, 'task.canceled', '\x01a3185c57d07fd9bf621f04bd5a1e20', '\x01a3185c57d07fd9bf621f04103ca81c', NULL, 'alpha', NULL, '{"attempt":0,"error":{"code":"canceled","message":"alpha canceled it"}}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (49, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f055389617b', '\x01a3185c57d07fd9bf621f055389617b', 'Gamma', 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (50, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f055389617b', '\x01a3185c57d07fd9bf621f055389617b', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (51, 1800000002000, 'task.input_required', '\x01a3185c57d07fd9bf621f055389617b', '\x01a3185c57d07fd9bf621f055389617b', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (52, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f05e823364f', '\x01a3185c57d07fd9bf621f05e823364f', 'Gamma', 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (53, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f05e823364f', '\x01a3185c57d07fd9bf621f05e823364f', 'Gamma', 'asker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (54, 1800000002000, 'task.deferred', '\x01a3185c57d07fd9bf621f05e823364f', '\x01a3185c57d07fd9bf621f05e823364f', 'Gamma', 'asker', NULL, '{"attempt":1,"error":{"code":"broke","message":"it broke"},"retry_in_seconds":60.0}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (55, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f06aacb76c8', '\x01a3185c57d07fd9bf621f06aacb76c8', NULL, 'asker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (56, 1800000002000, 'message.sent', NULL, NULL, 'beta', 'asker', NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f07a0f07e57","type":"text"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (57, 1800000002000, 'message.sent', NULL, NULL, 'beta', 'asker', NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f07bb1845ae","type":"text"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (58, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f083a10e44f', '\x01a3185c57d07fd9bf621f083a10e44f', 'asker', 'beta', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (59, 1800000002000, 'message.sent', NULL, NULL, 'asker', 'beta', NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f0800781531","type":"text"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (60, 1800000002000, 'hub.resource_set', NULL, NULL, 'operator', NULL, NULL, '{"name":"cpu","capacity":2.0}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (61, 1800000002000, 'lease.granted', NULL, NULL, 'beta', NULL, NULL, '{"fence":1800000002000,"id":"01a3185c-57d0-7fd9-bf62-1f0903e15fef"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (62, 1800000002000, 'lease.preempted', NULL, NULL, 'beta', NULL, NULL, '{"by":"alpha","id":"01a3185c-57d0-7fd9-bf62-1f0903e15fef"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (63, 1800000002000, 'lease.granted', NULL, NULL, 'alpha', NULL, NULL, '{"fence":1800000002001,"id":"01a3185c-57d0-7fd9-bf62-1f09ff356210"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (64, 1800000002000, 'lease.granted', NULL, NULL, 'beta', NULL, NULL, '{"fence":1800000002000,"id":"01a3185c-57d0-7fd9-bf62-1f0ae43d5a15"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (65, 1800000002000, 'agent.added', NULL, NULL, 'broker', NULL, NULL, '{"fields":[]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (66, 1800000002000, 'agent.added', NULL, NULL, 'behind', NULL, NULL, '{"fields":["max_concurrent"]}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (67, 1800000002000, 'agent.online', NULL, NULL, 'behind', NULL, NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (68, 1800000002000, 'task.submitted', '\x01a3185c57d07fd9bf621f0bf6ef5fba', '\x01a3185c57d07fd9bf621f0bf6ef5fba', 'behind', 'broker', NULL, '{}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (69, 1800000002000, 'task.claimed', '\x01a3185c57d07fd9bf621f0bf6ef5fba', '\x01a3185c57d07fd9bf621f0bf6ef5fba', 'behind', 'broker', NULL, '{"attempt":1}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (70, 1800000002000, 'lease.granted', NULL, NULL, 'broker', NULL, NULL, '{"fence":1800000002001,"id":"01a3185c-57d0-7fd9-bf62-1f0dd118dee5"}');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (71, 1800000002000, 'error', NULL, NULL, 'broker', NULL, NULL, '"wrong"');
INSERT INTO stored_format.events ("position", created_at, type, task, root, agent, sender, key, data) VALUES (72, 1800000002000, 'message.sent', NULL, NULL, 'behind', 'asker', NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f0e4e1058fc","type":"text"}');
INSERT INTO stored_format.fences (subject, fence) VALUES ('resource cpu', 1800000002001);
INSERT INTO stored_format.fences (subject, fence) VALUES ('scope ', 1800000002001);
INSERT INTO stored_format.file_chunks (file, number, bytes) VALUES ('\x01a3185c57d07fd9bf621f03fa8ddfb7', 0, '\x0020636f6e74656e7473');
INSERT INTO stored_format.file_shares (through, file, agent) VALUES ('\x01a3185c57d07fd9bf621f04103ca81c', '\x01a3185c57d07fd9bf621f03fa8ddfb7', 'asker');
INSERT INTO stored_format.file_shares (through, file, agent) VALUES ('\x01a3185c57d07fd9bf621f04103ca81c', '\x01a3185c57d07fd9bf621f03fa8ddfb7', 'alpha');
INSERT INTO stored_format.files (id, sealed, kept_since, record) VALUES ('\x01a3185c57d07fd9bf621f03fa8ddfb7', true, 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f03fa8ddfb7","owner":"asker","name":"a.txt","media_type":"text/plain","size":10,"chunks":1,"sha256":"\u0000 contents","kept_since":1800000002000}');
INSERT INTO stored_format.hub (only_row, wall, served, events_removed) VALUES (true, 1800000002000, 500, 0);
INSERT INTO stored_format.lease_subjects (subject, lease) VALUES ('resource cpu', '\x01a3185c57d07fd9bf621f09ff356210');
INSERT INTO stored_format.lease_subjects (subject, lease) VALUES ('scope ', '\x01a3185c57d07fd9bf621f0ae43d5a15');
INSERT INTO stored_format.lease_subjects (subject, lease) VALUES ('resource cpu', '\x01a3185c57d07fd9bf621f0b5a1d6417');
INSERT INTO stored_format.lease_subjects (subject, lease) VALUES ('scope ', '\x01a3185c57d07fd9bf621f0dd118dee5');
INSERT INTO stored_format.leases (id, agent, key, task, ends_at, record) VALUES ('\x01a3185c57d07fd9bf621f09ff356210', 'alpha', NULL, NULL, 60500, '{"id":"01a3185c-57d0-7fd9-bf62-1f09ff356210","agent":"alpha","terms":{"wanted":{"cpu":1000},"priority":"high","duration":60000},"standing":{"held":{"granted":{"cpu":1000},"fence":1800000002001}},"ends_at":60500,"created_at":1800000002000}');
INSERT INTO stored_format.leases (id, agent, key, task, ends_at, record) VALUES ('\x01a3185c57d07fd9bf621f0ae43d5a15', 'beta', 'paths', NULL, 60500, '{"id":"01a3185c-57d0-7fd9-bf62-1f0ae43d5a15","agent":"beta","terms":{"paths":["src/**"],"duration":60000,"key":"paths"},"standing":{"held":{"granted":{},"fence":1800000002000}},"ends_at":60500,"created_at":1800000002000}');
INSERT INTO stored_format.leases (id, agent, key, task, ends_at, record) VALUES ('\x01a3185c57d07fd9bf621f0b5a1d6417', 'asker', 'asker', NULL, 11500, '{"id":"01a3185c-57d0-7fd9-bf62-1f0b5a1d6417","agent":"asker","terms":{"wanted":{"cpu":2000},"duration":60000,"key":"asker"},"standing":"waiting","ends_at":11500,"created_at":1800000002000}');
INSERT INTO stored_format.leases (id, agent, key, task, ends_at, record) VALUES ('\x01a3185c57d07fd9bf621f0dd118dee5', 'broker', NULL, NULL, 60500, '{"id":"01a3185c-57d0-7fd9-bf62-1f0dd118dee5","agent":"broker","terms":{"paths":["docs"],"duration":60000,"return_to":"\"queue\""},"standing":{"held":{"granted":{},"fence":1800000002001}},"ends_at":60500,"created_at":1800000002000}');
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('asker', '\x01a3185c57d07fd9bf621f07a0f07e57', 2, 1800000002000);
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('beta', '\x01a3185c57d07fd9bf621f07a0f07e57', 2, 1800000002000);
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('beta', '\x01a3185c57d07fd9bf621f07bb1845ae', 2, NULL);
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('asker', '\x01a3185c57d07fd9bf621f07bb1845ae', 2, 1800000002000);
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('asker', '\x01a3185c57d07fd9bf621f0800781531', 2, NULL);
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('beta', '\x01a3185c57d07fd9bf621f0800781531', 2, 1800000002000);
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('behind', '\x01a3185c57d07fd9bf621f0e4e1058fc', 2, NULL);
INSERT INTO stored_format.mail (agent, message, rank, read_at) VALUES ('asker', '\x01a3185c57d07fd9bf621f0e4e1058fc', 2, 1800000002000);
INSERT INTO stored_format.mailboxes (agent, unread) VALUES ('beta', 1);
INSERT INTO stored_format.mailboxes (agent, unread) VALUES ('asker', 1);
INSERT INTO stored_format.mailboxes (agent, unread) VALUES ('behind', 1);
INSERT INTO stored_format.messages (id, sender, recipient, type, thread, key, record, payload) VALUES ('\x01a3185c57d07fd9bf621f07a0f07e57', 'asker', 'beta', 'text', NULL, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f07a0f07e57","from":"asker","to":"beta","kind":"text","recipients":1,"bytes":7,"created_at":1800000002000}', '"hello"');
INSERT INTO stored_format.messages (id, sender, recipient, type, thread, key, record, payload) VALUES ('\x01a3185c57d07fd9bf621f07bb1845ae', 'asker', 'beta', 'text', NULL, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f07bb1845ae","from":"asker","to":"beta","kind":"text","recipients":1,"bytes":7,"created_at":1800000002000}', '"hello"');
INSERT INTO stored_format.messages (id, sender, recipient, type, thread, key, record, payload) VALUES ('\x01a3185c57d07fd9bf621f0800781531', 'beta', 'asker', 'text', NULL, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f0800781531","from":"beta","to":"asker","kind":"text","task":["01a3185c-57d0-7fd9-bf62-1f083a10e44f","queued"],"recipients":1,"bytes":7,"created_at":1800000002000}', '"hello"');
INSERT INTO stored_format.messages (id, sender, recipient, type, thread, key, record, payload) VALUES ('\x01a3185c57d07fd9bf621f0e4e1058fc', 'asker', 'behind', 'text', NULL, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f0e4e1058fc","from":"asker","to":"behind","kind":"text","recipients":1,"bytes":7,"created_at":1800000002000}', '"hello"');
INSERT INTO stored_format.notices (agent, id, kind, created_at, record) VALUES ('asker', '\x01a3185c57d07fd9bf621f028440e4b1', 'canceled', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f028440e4b1","kind":"canceled","agent":"beta","error":{"code":"canceled","message":"operator canceled it"},"created_at":1800000002000}');
INSERT INTO stored_format.outbox (id, task, due_at, record) VALUES ('\x01a3185c57d07fd9bf621f032a41bba8', '\x01a3185c57d07fd9bf621f028440e4b1', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f032a41bba8","task":"01a3185c-57d0-7fd9-bf62-1f028440e4b1","parcel":{"push":{"owner":"asker","id":"p","url":"http://hooks.example","headers":[],"settings":"null"}},"due_at":1800000002000,"round":0,"changed":true}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c500078319e7b1299772a8b04', 1800000000000, '{"id":"01a3185c-5000-7831-9e7b-1299772a8b04","contents":{"news":["01a3185c-5000-751d-a362-0c7fe7c42aa3","accepted",null]},"created_at":1800000000000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c500078319e7b129a3d8ed3d1', 1800000000000, '{"id":"01a3185c-5000-7831-9e7b-129a3d8ed3d1","contents":{"news":["01a3185c-5000-751d-a362-0c7fe7c42aa3",{"working":{}},null]},"created_at":1800000000000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c500078319e7b129b1c8f4616', 1800000000000, '{"id":"01a3185c-5000-7831-9e7b-129b1c8f4616","contents":{"news":["01a3185c-5000-751d-a362-0c7fe7c42aa3","asked",null]},"created_at":1800000000000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c500078319e7b129b944b6d7f', 1800000000000, '{"id":"01a3185c-5000-7831-9e7b-129b944b6d7f","contents":{"news":["01a3185c-5000-751d-a362-0c7fe7c42aa3",{"working":{}},null]},"created_at":1800000000000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c500078319e7b129c6797c775', 1800000000000, '{"id":"01a3185c-5000-7831-9e7b-129c6797c775","contents":{"news":["01a3185c-5000-751d-a362-0c7fe7c42aa3",{"requeued":"it broke"},null]},"created_at":1800000000000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07a28ab3d3880666c5dc4', 1800000002000, '{"id":"01a3185c-57d0-7a28-ab3d-3880666c5dc4","contents":{"news":["01a3185c-5000-751d-a362-0c7fe7c42aa3",{"working":{}},null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07a28ab3d3881205fe168', 1800000002000, '{"id":"01a3185c-57d0-7a28-ab3d-3881205fe168","contents":{"news":["01a3185c-5000-751d-a362-0c7fe7c42aa3","ended",null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07cac8b30b9386d595624', 1800000002000, '{"id":"01a3185c-57d0-7cac-8b30-b9386d595624","contents":{"news":["01a3185c-57d0-7cac-8b30-b9380ae27d6e","accepted",null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07cac8b30b938ff32bdb7', 1800000002000, '{"id":"01a3185c-57d0-7cac-8b30-b938ff32bdb7","contents":{"news":["01a3185c-57d0-7cac-8b30-b9380ae27d6e",{"working":{}},null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07cac8b30b939626d55dd', 1800000002000, '{"id":"01a3185c-57d0-7cac-8b30-b939626d55dd","contents":{"dead":"01a3185c-57d0-7cac-8b30-b9380ae27d6e"},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07d38901e1267211c59a9', 1800000002000, '{"id":"01a3185c-57d0-7d38-901e-1267211c59a9","contents":{"news":["01a3185c-57d0-7cac-8b30-b9380ae27d6e","ended",null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07d38901e126894ec940d', 1800000002000, '{"id":"01a3185c-57d0-7d38-901e-126894ec940d","contents":{"news":["01a3185c-57d0-7d38-901e-1267c7b90959","accepted",null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07d38901e1268c1c77a9c', 1800000002000, '{"id":"01a3185c-57d0-7d38-901e-1268c1c77a9c","contents":{"news":["01a3185c-57d0-7d38-901e-1267c7b90959",{"working":{}},null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07d38901e12690cb73599', 1800000002000, '{"id":"01a3185c-57d0-7d38-901e-12690cb73599","contents":{"news":["01a3185c-57d0-7d38-901e-1267c7b90959","ended",null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f098a5a85c2', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f098a5a85c2","contents":{"lease_lost":[{"id":"01a3185c-57d0-7fd9-bf62-1f0903e15fef","agent":"beta","terms":{"wanted":{"cpu":2000},"preemptible":true,"duration":60000,"return_to":"\"queue\""},"standing":{"held":{"granted":{"cpu":2000},"fence":1800000002000}},"ends_at":60500,"created_at":1800000002000},true]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f0c292ac474', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0c292ac474","contents":{"news":["01a3185c-57d0-7fd9-bf62-1f0bf6ef5fba","accepted",null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f0ca8e511cb', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0ca8e511cb","contents":{"news":["01a3185c-57d0-7fd9-bf62-1f0bf6ef5fba",{"working":{}},null]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f0cde018a1d', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0cde018a1d","contents":{"assignment":["01a3185c-57d0-7fd9-bf62-1f0bf6ef5fba",1]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f0dd253f464', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0dd253f464","contents":{"granted":[{"id":"01a3185c-57d0-7fd9-bf62-1f0dd118dee5","agent":"broker","terms":{"paths":["docs"],"duration":60000,"return_to":"\"queue\""},"standing":{"held":{"granted":{},"fence":1800000002001}},"ends_at":60500,"created_at":1800000002000},1800000062000]},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f0e1de9369d', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0e1de9369d","contents":{"letter":"\"\\u0000\""},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f0e22daf91b', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0e22daf91b","contents":{"event":{"kind":"error","task":null,"agent":"broker","data":"\"wrong\""}},"created_at":1800000002000}');
INSERT INTO stored_format.posts (id, created_at, record) VALUES ('\x01a3185c57d07fd9bf621f0f30cb333d', 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0f30cb333d","contents":{"mail":["01a3185c-57d0-7fd9-bf62-1f0e4e1058fc","behind"]},"created_at":1800000002000}');
INSERT INTO stored_format.receipts (key, created_at) VALUES ('task', 1800000002000);
INSERT INTO stored_format.receipts (key, created_at) VALUES ('lease', 1800000002000);
INSERT INTO stored_format.receipts (key, created_at) VALUES ('r', 1800000002000);
INSERT INTO stored_format.resources (name, record) VALUES ('cpu', '{"name":"cpu","capacity":2000,"per_agent_limit":2000}');
INSERT INTO stored_format.revocations (task, attempt, agent, instance, created_at) VALUES ('\x01a3185c57d07fd9bf621f04d3573ab4', 1, 'beta', '', 1800000002000);
INSERT INTO stored_format.schema_version (version, oldest_supported) VALUES (1, 1);
INSERT INTO stored_format.task_keys (scope, key, ordinal, task, attempt, request_id) VALUES ('asker', 'k', 0, '\x01a3185c57d07fd9bf621f04103ca81c', 0, NULL);
INSERT INTO stored_format.task_keys (scope, key, ordinal, task, attempt, request_id) VALUES ('01a3185c-57d0-7fd9-bf62-1f04103ca81c/', '61d4a75f5689ee2c738c20a9ec8babd881d3b913d3e92fff86d5715db227490c', 1, '\x01a3185c57d07fd9bf621f04bd5a1e20', 1, NULL);
INSERT INTO stored_format.task_labels (label, task) VALUES ('l', '\x01a3185c57d07fd9bf621f04103ca81c');
INSERT INTO stored_format.task_labels (label, task) VALUES ('job', '\x01a3185c57d07fd9bf621f083a10e44f');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c5000751da3620c7fe7c42aa3', 0, '{"plan":{"one":{"to":"gamma"}},"return_to":"\"queue\""}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c5000751da3620c7fe7c42aa3', 2, NULL, '"which?"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c5000751da3620c7fe7c42aa3', 8589934592, '{"attempt":1,"question":"\"which?\"","reply":"\"this\"","replied_at":1800000000000}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c5000751da3620c7fe7c42aa3', 4294967297, '{"number":1,"agent":"Gamma","claim":30000,"lapses_at":30250,"times_out_at":3600250,"started_at":1800000000000,"finished_at":1800000000000,"outcome":"asked"}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c5000751da3620c7fe7c42aa3', 4294967298, '{"number":2,"agent":"Gamma","claim":30000,"lapses_at":30250,"times_out_at":3600250,"started_at":1800000000000,"finished_at":1800000000000,"outcome":"failed","error":{"code":"broke","message":"it broke","retryable":true}}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c5000751da3620c7fe7c42aa3', 1, NULL, '"done \u0000 é"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07cac8b30b9380ae27d6e', 0, '{"plan":{"one":{"to":"gamma"}},"max_retries":0,"return_to":"\"queue\""}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07d38901e1267c7b90959', 0, '{"plan":{"one":{"to":"gamma"}},"priority":"normal","max_retries":0,"return_to":"\"queue\""}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07d38901e1267c7b90959', 1, NULL, '"at last"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07f68a94d58a43d53ce23', 0, '{"plan":{"branches":{"branches":[{"name":"alpha","target":{"to":"alpha"},"fallbacks":[{"target":{"to":"gamma"}}]},{"name":"beta","target":{"to":"beta"}}],"quorum":2}}}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f0170c0c5ce', 0, '{"plan":{"one":{"to":"alpha"}},"fallbacks":[[{"target":{"to":"gamma"}},{"to":{"name":"gamma"}}]]}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f01a11de361', 0, '{"plan":{"one":{"to":"beta"}}}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f0221fe6848', 0, '{"plan":{"one":{"to":"gamma"}}}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f0221fe6848', 1, NULL, '"instead"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f01a11de361', 1, NULL, '"too"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f028440e4b1', 0, '{"plan":{"one":{"to":"beta"}},"notify":true}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f04103ca81c', 0, '{"plan":{"one":{"to":"alpha"}},"files":["01a3185c-57d0-7fd9-bf62-1f03fa8ddfb7"],"thread":"t","labels":["l"],"metadata":"\"m\"","priority":"high"}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f04103ca81c', 12884901888, '{"artifact":{"id":"a","name":"notes","parts":["\"p\""]},"files":["01a3185c-57d0-7fd9-bf62-1f03fa8ddfb7"]}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f04bd5a1e20', 0, '{"plan":{"branches":{"branches":[{"name":"beta","target":{"to":"beta"}}],"quorum":null}}}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f04d3573ab4', 0, '{"plan":{"one":{"to":"beta"}}}', NULL);
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f055389617b', 0, '{"plan":{"one":{"to":"gamma"}}}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f055389617b', 2, NULL, '"may I?"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f05e823364f', 0, '{"plan":{"one":{"to":"gamma"}}}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f06aacb76c8', 0, '{"plan":{"one":{"can":{"all":["review"],"team":null}}},"deadline":900000}', '"input"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f083a10e44f', 0, '{"plan":{"one":{"to":"asker"}},"name":"job","labels":["job"],"priority":"normal","reentrant":true,"notify":true}', '"hello"');
INSERT INTO stored_format.task_parts (task, slot, record, payload) VALUES ('\x01a3185c57d07fd9bf621f0bf6ef5fba', 0, '{"plan":{"one":{"to":"behind"}},"return_to":"\"queue\""}', '"input"');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c5000751da3620c7fe7c42aa3', NULL, NULL, 'asker', NULL, 1, 'completed', 'Gamma', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-5000-751d-a362-0c7fe7c42aa3","state":"completed","from":"asker","agent":"Gamma","holders":["Gamma"],"route":{"to":{"name":"gamma"}},"posts_news":true,"attempt_timeout":3600000,"max_retries":3,"failures":1,"attempt":{"number":3,"agent":"Gamma","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"completed"},"history":{"count":1,"bytes":14},"as_message":true,"created_at":1800000000000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07cac8b30b9380ae27d6e', NULL, NULL, 'asker', NULL, 1, 'failed', 'Gamma', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7cac-8b30-b9380ae27d6e","state":"failed","from":"asker","agent":"Gamma","holders":["Gamma"],"route":{"to":{"name":"gamma"}},"posts_news":true,"attempt_timeout":3600000,"failures":1,"attempt":{"number":1,"agent":"Gamma","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"failed","error":{"code":"broke","message":"it broke","retryable":true}},"error":{"code":"broke","message":"it broke","retryable":true},"retried_by":"01a3185c-57d0-7d38-901e-1267c7b90959","created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07d38901e1267c7b90959', NULL, NULL, 'asker', NULL, 1, 'completed', 'Gamma', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7d38-901e-1267c7b90959","state":"completed","from":"asker","agent":"Gamma","holders":["Gamma"],"route":{"to":{"name":"gamma"}},"posts_news":true,"attempt_timeout":3600000,"attempt":{"number":1,"agent":"Gamma","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"completed"},"retry_of":"01a3185c-57d0-7cac-8b30-b9380ae27d6e","created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f0170c0c5ce', '\x01a3185c57d07f68a94d58a43d53ce23', '\x01a3185c57d07f68a94d58a43d53ce23', 'asker', NULL, 1, 'failed', 'alpha', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0170c0c5ce","state":"failed","from":"asker","agent":"alpha","holders":["alpha"],"route":{"to":{"name":"alpha"}},"parent":{"id":"01a3185c-57d0-7f68-a94d-58a43d53ce23","attempt":0,"root":"01a3185c-57d0-7f68-a94d-58a43d53ce23","level":0},"branch":{"index":0,"name":"alpha","has_fallback":true},"attempt_timeout":3600000,"max_retries":3,"failures":1,"attempt":{"number":1,"agent":"alpha","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"failed","error":{"code":"broke","message":"it broke"}},"error":{"code":"broke","message":"it broke"},"created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f0221fe6848', '\x01a3185c57d07f68a94d58a43d53ce23', '\x01a3185c57d07f68a94d58a43d53ce23', 'asker', NULL, 1, 'completed', 'Gamma', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f0221fe6848","state":"completed","from":"asker","agent":"Gamma","holders":["Gamma"],"route":{"to":{"name":"gamma"}},"parent":{"id":"01a3185c-57d0-7f68-a94d-58a43d53ce23","attempt":0,"root":"01a3185c-57d0-7f68-a94d-58a43d53ce23","level":0},"branch":{"index":0,"name":"alpha","is_fallback":true},"attempt_timeout":3600000,"max_retries":3,"attempt":{"number":1,"agent":"Gamma","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"completed"},"created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07f68a94d58a43d53ce23', NULL, NULL, 'asker', NULL, 1, 'completed', NULL, NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7f68-a94d-58a43d53ce23","state":"completed","from":"asker","has_children":true,"descendants":3,"tally":{"branches":2,"quorum":2,"succeeded":2},"attempt_timeout":3600000,"max_retries":3,"created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f01a11de361', '\x01a3185c57d07f68a94d58a43d53ce23', '\x01a3185c57d07f68a94d58a43d53ce23', 'asker', NULL, 1, 'completed', 'beta', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f01a11de361","state":"completed","from":"asker","agent":"beta","holders":["beta"],"route":{"to":{"name":"beta"}},"parent":{"id":"01a3185c-57d0-7f68-a94d-58a43d53ce23","attempt":0,"root":"01a3185c-57d0-7f68-a94d-58a43d53ce23","level":0},"branch":{"index":1,"name":"beta"},"attempt_timeout":3600000,"max_retries":3,"attempt":{"number":1,"agent":"beta","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"completed"},"created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f028440e4b1', NULL, NULL, 'asker', NULL, 1, 'canceled', 'beta', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f028440e4b1","state":"canceled","from":"asker","notify":true,"agent":"beta","route":{"to":{"name":"beta"}},"has_pushes":true,"attempt_timeout":3600000,"max_retries":3,"error":{"code":"canceled","message":"operator canceled it"},"created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f04bd5a1e20', '\x01a3185c57d07fd9bf621f04103ca81c', '\x01a3185c57d07fd9bf621f04103ca81c', 'alpha', 't', 2, 'canceled', NULL, NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f04bd5a1e20","state":"canceled","from":"alpha","priority":"high","thread":"t","thread_chosen_by":"asker","key":{"scope":"01a3185c-57d0-7fd9-bf62-1f04103ca81c/","text":"61d4a75f5689ee2c738c20a9ec8babd881d3b913d3e92fff86d5715db227490c","ordinal":1},"trace":{"id":"00000000-0000-0000-0000-000000000007","parent":1668498637938649595,"flags":1,"state":"a=b","has_spans":true},"parent":{"id":"01a3185c-57d0-7fd9-bf62-1f04103ca81c","attempt":1,"root":"01a3185c-57d0-7fd9-bf62-1f04103ca81c","level":1},"has_children":true,"descendants":1,"tally":{"branches":1},"attempt_timeout":3600000,"max_retries":3,"error":{"code":"canceled","message":"alpha canceled it"},"created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f04103ca81c', NULL, NULL, 'asker', 't', 2, 'working', 'alpha', NULL, false, NULL, 30500, NULL, false, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f04103ca81c","state":"working","from":"asker","agent":"alpha","holders":["alpha"],"route":{"to":{"name":"alpha"}},"priority":"high","thread":"t","key":{"scope":"asker","text":"k"},"files":["01a3185c-57d0-7fd9-bf62-1f03fa8ddfb7"],"trace":{"id":"00000000-0000-0000-0000-000000000007","parent":8,"flags":1,"state":"a=b","has_spans":true},"has_children":true,"descendants":2,"attempt_timeout":3600000,"max_retries":3,"attempt":{"number":1,"agent":"alpha","claim":30000,"lapses_at":30500,"times_out_at":3600500,"progress_key":"report","started_at":1800000002000},"progress":{"fraction":0.5,"message":"half","step":1,"total_steps":2},"checkpoint":"\"c\"","artifacts":{"count":1,"bytes":3},"created_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f04d3573ab4', '\x01a3185c57d07fd9bf621f04bd5a1e20', '\x01a3185c57d07fd9bf621f04103ca81c', 'alpha', 't', 2, 'canceled', 'beta', NULL, false, NULL, NULL, NULL, false, 1800000002000, '{"id":"01a3185c-57d0-7fd9-bf62-1f04d3573ab4","state":"canceled","from":"alpha","agent":"beta","holders":["beta"],"route":{"to":{"name":"beta"}},"priority":"high","thread":"t","thread_chosen_by":"asker","trace":{"id":"00000000-0000-0000-0000-000000000007","parent":9828713086551225182,"flags":1,"state":"a=b","has_spans":true},"parent":{"id":"01a3185c-57d0-7fd9-bf62-1f04bd5a1e20","attempt":0,"root":"01a3185c-57d0-7fd9-bf62-1f04103ca81c","level":1},"branch":{"index":0,"name":"beta"},"attempt_timeout":3600000,"max_retries":3,"attempt":{"number":1,"agent":"beta","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"stopped","error":{"code":"canceled","message":"alpha canceled it"}},"error":{"code":"canceled","message":"alpha canceled it"},"created_at":1800000002000,"finished_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f055389617b', NULL, NULL, 'asker', NULL, 1, 'input_required', 'Gamma', NULL, false, NULL, NULL, NULL, false, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f055389617b","state":"input_required","from":"asker","agent":"Gamma","holders":["Gamma"],"route":{"to":{"name":"gamma"}},"attempt_timeout":3600000,"max_retries":3,"attempt":{"number":1,"agent":"Gamma","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"asked"},"created_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f05e823364f', NULL, NULL, 'asker', NULL, 1, 'queued', 'Gamma', '{"to":{"name":"gamma"}}', true, NULL, NULL, NULL, false, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f05e823364f","state":"queued","from":"asker","agent":"Gamma","holders":["Gamma"],"route":{"to":{"name":"gamma"}},"attempt_timeout":3600000,"max_retries":3,"attempt":{"number":1,"agent":"Gamma","claim":30000,"lapses_at":30500,"times_out_at":3600500,"started_at":1800000002000,"finished_at":1800000002000,"outcome":"deferred","error":{"code":"broke","message":"it broke","retryable":true,"retry_after":60000,"deferred":true}},"created_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f06aacb76c8', NULL, NULL, 'asker', NULL, 1, 'queued', NULL, '{"can":{"all":["review"]}}', true, 1800000902000, NULL, NULL, false, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f06aacb76c8","state":"queued","from":"asker","route":{"can":{"all":["review"]}},"attempt_timeout":3600000,"max_retries":3,"created_at":1800000002000,"deadline_at":1800000902000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f083a10e44f', NULL, NULL, 'beta', NULL, 1, 'queued', 'asker', '{"to":{"name":"asker"}}', true, NULL, NULL, NULL, false, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f083a10e44f","state":"queued","name":"job","from":"beta","notify":true,"agent":"asker","route":{"to":{"name":"asker"}},"attempt_timeout":3600000,"max_retries":3,"created_at":1800000002000}');
INSERT INTO stored_format.tasks (id, parent, root, sender, thread, priority, state, agent, route, ready, due_at, lapses_at, claim_key, dead, finished_at, record) VALUES ('\x01a3185c57d07fd9bf621f0bf6ef5fba', NULL, NULL, 'broker', NULL, 1, 'working', 'behind', NULL, false, NULL, 3600500, 'by post', false, NULL, '{"id":"01a3185c-57d0-7fd9-bf62-1f0bf6ef5fba","state":"working","from":"broker","agent":"behind","holders":["behind"],"route":{"to":{"name":"behind"}},"posts_news":true,"attempt_timeout":3600000,"max_retries":3,"attempt":{"number":1,"agent":"behind","claim_key":"by post","claim":3600000,"lapses_at":3600500,"times_out_at":3600500,"by_post":true,"started_at":1800000002000},"created_at":1800000002000}');
INSERT INTO stored_format.tokens (id, agent, hash, created_at, expires_at, pass_of) VALUES ('\x01a3185c500071be9136cdbd33a83dfe', 'alpha', '\x2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b', 1800000000000, 1800009000000, NULL);
INSERT INTO stored_format.tokens (id, agent, hash, created_at, expires_at, pass_of) VALUES ('\x01a3185c500071be9136cdbd803d7378', 'alpha', '\x37c3593a3fa735ad34eb4ba546927407c8acb40e2ea16c3076610b06cb43f360', 1800000000000, 1800000300000, '\x01a3185c500071be9136cdbd33a83dfe');
SELECT pg_catalog.setval('stored_format.new_events_serial_seq', 72, true);
ALTER TABLE ONLY stored_format.agent_capabilities
    ADD CONSTRAINT agent_capabilities_pkey PRIMARY KEY (agent, capability);
ALTER TABLE ONLY stored_format.agent_profiles
    ADD CONSTRAINT agent_profiles_pkey PRIMARY KEY (agent);
ALTER TABLE ONLY stored_format.agent_state
    ADD CONSTRAINT agent_state_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY stored_format.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (name);
ALTER TABLE ONLY stored_format.dialogues
    ADD CONSTRAINT dialogues_pkey PRIMARY KEY (key);
ALTER TABLE ONLY stored_format.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY stored_format.fences
    ADD CONSTRAINT fences_pkey PRIMARY KEY (subject);
ALTER TABLE ONLY stored_format.file_chunks
    ADD CONSTRAINT file_chunks_pkey PRIMARY KEY (file, number);
ALTER TABLE ONLY stored_format.file_shares
    ADD CONSTRAINT file_shares_pkey PRIMARY KEY (through, file, agent);
ALTER TABLE ONLY stored_format.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);
ALTER TABLE ONLY stored_format.hub
    ADD CONSTRAINT hub_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY stored_format.lease_subjects
    ADD CONSTRAINT lease_subjects_pkey PRIMARY KEY (subject, lease);
ALTER TABLE ONLY stored_format.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (id);
ALTER TABLE ONLY stored_format.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (agent, message);
ALTER TABLE ONLY stored_format.mailboxes
    ADD CONSTRAINT mailboxes_pkey PRIMARY KEY (agent);
ALTER TABLE ONLY stored_format.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY stored_format.new_events
    ADD CONSTRAINT new_events_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY stored_format.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (agent, id);
ALTER TABLE ONLY stored_format.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY stored_format.posts
    ADD CONSTRAINT posts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY stored_format.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY stored_format.resources
    ADD CONSTRAINT resources_pkey PRIMARY KEY (name);
ALTER TABLE ONLY stored_format.revocations
    ADD CONSTRAINT revocations_pkey PRIMARY KEY (task, attempt);
ALTER TABLE ONLY stored_format.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY stored_format.task_keys
    ADD CONSTRAINT task_keys_pkey PRIMARY KEY (scope, key, ordinal);
ALTER TABLE ONLY stored_format.task_labels
    ADD CONSTRAINT task_labels_pkey PRIMARY KEY (label, task);
ALTER TABLE ONLY stored_format.task_parts
    ADD CONSTRAINT task_parts_pkey PRIMARY KEY (task, slot);
ALTER TABLE ONLY stored_format.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY stored_format.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY stored_format.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
CREATE INDEX agent_capabilities_by_capability ON stored_format.agent_capabilities USING btree (capability, lower(agent));
CREATE UNIQUE INDEX agent_profiles_by_agent ON stored_format.agent_profiles USING btree (lower(agent));
CREATE UNIQUE INDEX agent_state_by_agent ON stored_format.agent_state USING btree (lower(agent), key);
CREATE UNIQUE INDEX agents_by_name ON stored_format.agents USING btree (lower(name));
CREATE INDEX dialogues_by_age ON stored_format.dialogues USING btree (active_at);
CREATE INDEX events_by_key ON stored_format.events USING btree (lower(agent), key) WHERE (key IS NOT NULL);
CREATE INDEX events_by_root ON stored_format.events USING btree (root, "position") WHERE (root IS NOT NULL);
CREATE INDEX events_reported ON stored_format.events USING btree (type, "position") WHERE (type = ANY (ARRAY['alert'::text, 'error'::text, 'briefing'::text]));
CREATE INDEX file_shares_by_file ON stored_format.file_shares USING btree (file, lower(agent));
CREATE INDEX files_by_age ON stored_format.files USING btree (kept_since);
CREATE INDEX lease_subjects_by_lease ON stored_format.lease_subjects USING btree (lease);
CREATE UNIQUE INDEX leases_by_agent ON stored_format.leases USING btree (agent, key);
CREATE INDEX leases_by_end ON stored_format.leases USING btree (ends_at, id) WHERE (ends_at IS NOT NULL);
CREATE INDEX leases_by_task ON stored_format.leases USING btree (task) WHERE (task IS NOT NULL);
CREATE INDEX mail_by_message ON stored_format.mail USING btree (message);
CREATE INDEX mail_read ON stored_format.mail USING btree (read_at, message) WHERE (read_at IS NOT NULL);
CREATE INDEX mail_unread ON stored_format.mail USING btree (agent, rank, message) WHERE (read_at IS NULL);
CREATE UNIQUE INDEX messages_by_key ON stored_format.messages USING btree (sender, key) WHERE (key IS NOT NULL);
CREATE INDEX messages_by_thread ON stored_format.messages USING btree (thread, id) WHERE (thread IS NOT NULL);
CREATE INDEX messages_of_blockers ON stored_format.messages USING btree (id) WHERE (type = 'blocker_report'::text);
CREATE INDEX new_events_by_key ON stored_format.new_events USING btree (lower(agent), key) WHERE (key IS NOT NULL);
CREATE INDEX notices_by_age ON stored_format.notices USING btree (created_at);
CREATE INDEX notices_in_turn ON stored_format.notices USING btree (agent, ((kind <> ALL (ARRAY['revoked'::text, 'preempted'::text, 'expired'::text]))), id);
CREATE INDEX outbox_by_task ON stored_format.outbox USING btree (task, id);
CREATE INDEX outbox_due ON stored_format.outbox USING btree (due_at, id) WHERE (due_at IS NOT NULL);
CREATE INDEX receipts_by_age ON stored_format.receipts USING btree (created_at);
CREATE INDEX revocations_by_instance ON stored_format.revocations USING btree (lower(agent), instance);
CREATE INDEX task_labels_by_task ON stored_format.task_labels USING btree (task);
CREATE INDEX tasks_by_parent ON stored_format.tasks USING btree (parent, id) WHERE (parent IS NOT NULL);
CREATE INDEX tasks_by_state ON stored_format.tasks USING btree (state, id) WHERE (state <> 'completed'::text);
CREATE INDEX tasks_by_thread ON stored_format.tasks USING btree (thread, id) WHERE (thread IS NOT NULL);
CREATE INDEX tasks_dead ON stored_format.tasks USING btree (id) WHERE dead;
CREATE INDEX tasks_delayed ON stored_format.tasks USING btree (queue, id) WHERE ((queue IS NOT NULL) AND (NOT ready));
CREATE INDEX tasks_due ON stored_format.tasks USING btree (due_at, id) WHERE (due_at IS NOT NULL);
CREATE INDEX tasks_finished ON stored_format.tasks USING btree (finished_at) WHERE ((finished_at IS NOT NULL) AND (parent IS NULL));
CREATE INDEX tasks_held ON stored_format.tasks USING btree (lower(agent), claim_key) WHERE (lapses_at IS NOT NULL);
CREATE INDEX tasks_ready ON stored_format.tasks USING btree (queue, priority, id) WHERE ready;
CREATE INDEX tokens_by_agent ON stored_format.tokens USING btree (lower(agent), id);
