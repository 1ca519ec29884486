//! What needs both stores at once. `ERRANDRY_TEST_DATABASE` names the PostgreSQL one.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod full;
mod groups;
mod lock_order;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use errandry_core::Policy;
use errandry_core::agent::Update;
use errandry_core::event::EventFilter;
use errandry_core::task::{Request, Routing, Target};
use errandry_simulation::records::{FORMATS, SCHEMA, records};
use errandry_simulation::world::*;
use errandry_store::Location;

use crate::full::full_world;

fn database() -> String {
    errandry_simulation::world::database().expect("this needs PostgreSQL: run `cargo xtask services`")
}

async fn connect(world: &World) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(&database(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let schema = world.location.to_string().rsplit_once('=').unwrap().1.to_owned();
    client.batch_execute(&format!("SET search_path = \"{schema}\"")).await.unwrap();
    client
}

#[test]
fn seeded_command_sequences_end_alike_on_both_stores() {
    for seed in 100..104 {
        let [sqlite, postgres] = [None, Some(database())].map(|database| {
            let (world, checker) = errandry_simulation::run(database.as_deref(), seed, 300);
            let views: Vec<_> = checker.tasks.keys().map(|id| format!("{:?}", world.view(*id))).collect();
            let mail = format!("{:?}", world.history("operator", Default::default()));
            (world.events(EventFilter::default()).unwrap(), views, mail)
        });
        assert_eq!(sqlite.0.iter().zip(&postgres.0).find(|(a, b)| a != b), None, "seed {seed}");
        assert!(sqlite == postgres, "seed {seed}");
    }
}

#[test]
fn backup_carries_every_row_of_every_table_through_postgres() {
    let (mut through_postgres, mut direct) = (full_world(None), full_world(None));
    let tables = direct.tables();
    assert_eq!(
        direct.tables_in_use(),
        tables.keys().cloned().collect::<Vec<_>>(),
        "put a row in each table in full.rs"
    );
    through_postgres.restore(&through_postgres.backup(), Some(&database()));
    direct.restore(&direct.backup(), None);

    let (mut ours, mut theirs) = (through_postgres.tables(), direct.tables());
    // It holds the clock, which a store writes when it likes.
    assert_eq!(ours.remove("hub").unwrap().len(), theirs.remove("hub").unwrap().len());
    assert_eq!(ours, theirs);

    let schema = through_postgres.location.to_string().rsplit_once('=').unwrap().1.to_owned();
    let in_postgres: BTreeSet<String> = through_postgres.runtime.block_on(async {
        let (client, connection) = tokio_postgres::connect(&database(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        let rows =
            client.query("SELECT tablename::text FROM pg_tables WHERE schemaname = $1", &[&schema]).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    });
    let unpaired = in_postgres.symmetric_difference(&tables.into_keys().collect()).cloned().collect::<Vec<_>>();
    assert_eq!(unpaired, ["new_events", "queues", "schema_version"], "a backup would miss a table");
}

#[test]
fn a_route_longer_than_an_index_entry_still_reaches_its_agent() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || (0..64).map(|_| random.alphanumeric()).collect::<String>().parse().unwrap();
    let all: Vec<_> = (0..60).map(|_| word()).collect();
    world.set("alpha", Update { capabilities: Some(all.clone()), ..Update::default() });
    let id = world.submit(Request::new(Routing::One(Target::Can { all, team: None })));
    assert_eq!(world.claim("alpha", 9), [id]);
}

/// A new migration has no stored databases yet. This makes them, and fails once so that they are committed.
#[test]
fn todays_format_is_stored_for_each_store() {
    let version = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/sqlite")).unwrap().count();
    let [sqlite, postgres] = [None, Some(database())].map(|database| full_world(database.as_deref()));
    let (made, folder) = (records(&sqlite), Path::new(FORMATS).join(version.to_string()));
    assert_eq!(made, records(&postgres));
    let posts =
        made.iter().filter(|(key, _)| key.starts_with("post")).map(|(_, post)| post.to_string()).collect::<String>();
    let kinds = "accepted working requeued asked ended assignment dead mail event granted lease_lost letter";
    assert_eq!(kinds.split(' ').filter(|kind| !posts.contains(&format!("\"{kind}\""))).collect::<Vec<_>>(), [""; 0]);
    if folder.exists() {
        return;
    }
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("records.jsonl"),
        made.iter().map(|record| format!("{}\n", serde_json::json!(record))).collect::<String>(),
    )
    .unwrap();
    sqlite.runtime.block_on(sqlite.store.close());
    let Location::Sqlite(file) = &sqlite.location else { unreachable!() };
    fs::copy(file, folder.join("sqlite.db")).unwrap();
    let schema = postgres.location.to_string().rsplit_once('=').unwrap().1.to_owned();
    fs::write(
        folder.join("postgres.sql"),
        errandry_services::dump(&database(), &schema).unwrap().replace(&schema, SCHEMA),
    )
    .unwrap();
    panic!("commit {}", folder.display());
}
