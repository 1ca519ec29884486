//! Hubs of two versions share a database while they are upgraded one at a time.

use errandry_harness::assert_contains;

use crate::rig::{Database, Load, prepare_at};

const VERSIONS: &str = "SELECT version, oldest_supported FROM schema_version";

// The load has a thread of its own, and so goes on while this one waits for the migration.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn additive_migration_under_load_disturbs_no_hub() {
    let database = Database::new();
    let hubs = database.hubs::<2>().await;
    let mut load = Load::start(&hubs).await;
    load.advances(40).await;

    // A new column in every table breaks any `SELECT *` that is prepared, and any insert that counts on the columns.
    for table in database.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema").lines() {
        database.sql(&format!("ALTER TABLE {table} ADD COLUMN added bigint NOT NULL DEFAULT 0"));
    }
    load.advances(20).await;
    database.sql(
        "ALTER TABLE tasks ADD COLUMN note text;
         CREATE INDEX tasks_by_note ON tasks (note) WHERE note IS NOT NULL;
         CREATE TABLE notes (id bigint PRIMARY KEY);
         UPDATE schema_version SET version = version + 1",
    );
    load.advances(40).await;
    assert_eq!(load.audit(&hubs[0]).await, 0, "requests were refused");
}

#[tokio::test]
async fn hub_runs_on_a_newer_schema_until_that_no_longer_supports_it() {
    let database = Database::new();
    let [mut hub] = database.hubs().await;
    hub.agent("kept", &[]).await;
    hub.kill().await;

    database.sql("UPDATE schema_version SET version = version + 1");
    let newer = database.sql(VERSIONS);
    hub.restart().await;
    hub.submit("kept", "question").await;
    assert_eq!(database.sql(VERSIONS), newer);
    hub.kill().await;

    database.sql("UPDATE schema_version SET oldest_supported = version");
    let state = || (database.sql(VERSIONS), database.sql("SELECT count(*) FROM tokens"));
    let before = state();
    prepare_at(&database.url()).serve().run().await.exits(1).says("too new");
    assert_eq!(state(), before);
}

#[tokio::test]
async fn running_hub_that_a_migration_leaves_behind_neither_writes_nor_reads_and_says_why() {
    let database = Database::new();
    let [hub] = database.hubs().await;
    hub.agent("kept", &[]).await;
    let task = format!("/v1/tasks/{}", hub.submit("kept", "question").await);
    hub.http().get(&task).await.ok();
    database.sql("UPDATE schema_version SET version = version + 1, oldest_supported = version + 1");
    // A newer hub's event, which only such a hub may number.
    database.sql("INSERT INTO new_events (created_at, type, data) VALUES (0, 'newer', '{}')");

    let agents = database.sql("SELECT count(*) FROM agents");
    hub.http().put("/v1/agents/late", "{}").await.refused(503, "unavailable");
    assert_eq!(database.sql("SELECT count(*) FROM agents"), agents);
    for path in [&*task, &format!("{task}?wait=1"), "/v1/tasks", "/v1/agents", "/v1/events"] {
        hub.http().get(path).await.refused(503, "unavailable");
    }
    assert_eq!(database.sql("SELECT count(*) FROM new_events WHERE type = 'newer'").trim(), "1");
    let health = hub.http().get("/health").await;
    assert_eq!(health.status, 503);
    assert_contains(&health.text, "too new");
}
