//! The databases of every released format open whole, and work on.

use std::fs;
use std::path::{Path, PathBuf};

use errandry_core::agent::TokenHash;
use errandry_core::task::{State, Task, TaskFilter};
use errandry_simulation::records::{FORMATS, SCHEMA, records};
use errandry_simulation::world::*;
use errandry_store::Location;
use serde_json::Value;

/// The file in format 1 was stored with its contents in place of their digest, which a backup takes for damage.
const TRUE_DIGEST: &str = r"UPDATE files SET record =
    replace(record, '\u0000 contents', '0aeb988e606d853b08fb9bbb22da01bbe7578e506e4273126e8f41e8a625fc1a')";

/// A world whose location has the stored database after the statement `change`. No store has opened that yet.
fn load(folder: &Path, scratch: &tempfile::TempDir, change: &str) -> World {
    let (mut world, database) = (World::new(), database());
    world.location = fresh_location(database.as_deref(), scratch);
    match (&world.location, database) {
        (Location::Sqlite(file), _) => {
            fs::copy(folder.join("sqlite.db"), file).unwrap();
            rusqlite::Connection::open(file).unwrap().execute_batch(change).unwrap();
        }
        (location, url) => {
            let schema = location.to_string().rsplit_once('=').unwrap().1.to_owned();
            let statements = fs::read_to_string(folder.join("postgres.sql")).unwrap().replace(SCHEMA, &schema);
            world.runtime.block_on(async {
                let (client, connection) = tokio_postgres::connect(&url.unwrap(), tokio_postgres::NoTls).await.unwrap();
                tokio::spawn(connection);
                client.batch_execute(&statements).await.unwrap();
                client.batch_execute(&format!("SET search_path = \"{schema}\"; {change}")).await.unwrap();
            });
        }
    }
    world.jump(3.0);
    world
}

fn folders() -> Vec<PathBuf> {
    let folders: Vec<_> = fs::read_dir(FORMATS).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

fn tasks(world: &World) -> Vec<Task> {
    world.read(|snapshot| Ok(snapshot.find_tasks(&TaskFilter::default(), 1000)?)).unwrap()
}

fn assert_whole(world: &World, folder: &Path) {
    let read = records(world);
    for line in fs::read_to_string(folder.join("records.jsonl")).unwrap().lines() {
        let (key, old): (String, Value) = serde_json::from_str(line).unwrap();
        let new = read.get(&key).unwrap_or(&Value::Null);
        assert!(has_all_of(new, &old), "in {}, {key} was\n{old}\nand is now\n{new}", folder.display());
    }
}

/// A later version may add fields.
fn has_all_of(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| has_all_of(new.get(key).unwrap_or(&Value::Null), old))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| has_all_of(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn database_that_is_not_migrated_yet_is_backed_up_in_its_own_format() {
    for folder in folders() {
        let scratch = tempfile::tempdir().unwrap();
        let mut world = load(&folder, &scratch, TRUE_DIGEST);
        let file = world.backup();
        let backup = rusqlite::Connection::open(&file).unwrap();
        let version: u32 = backup.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap();
        assert!(folder.ends_with(version.to_string()), "{} was backed up in format {version}", folder.display());

        let states = |world: &World| tasks(world).into_iter().map(|task| (task.id, task.state)).collect::<Vec<_>>();
        world.restart();
        let stored = states(&world);
        world.restore(&file, database().as_deref());
        assert!(!stored.is_empty());
        assert_eq!(states(&world), stored);
    }
}

#[test]
fn every_stored_format_opens_whole_and_its_open_tasks_can_be_finished() {
    for folder in folders() {
        let scratch = tempfile::tempdir().unwrap();
        let mut world = load(&folder, &scratch, "");
        world.restart();
        assert_whole(&world, &folder);
        assert!(world.read(|snapshot| Ok(snapshot.token(&TokenHash::of("secret"))?)).unwrap().is_some());
        assert_eq!(world.revocations("beta").len(), 1);
        assert!(world.lease("alpha", of_path("src/a.rs")).is_err());

        world.jump(100.0);
        let open_tasks = || tasks(&world).into_iter().filter(|task| !task.state.is_final()).collect::<Vec<_>>();
        for _ in 0..5 {
            world.run_timers();
            for task in open_tasks() {
                match (task.state, &task.agent) {
                    (State::InputRequired, _) => drop(world.reply("operator", task.id, "yes", None).unwrap()),
                    (State::Working, Some(agent)) => {
                        drop(world.report(agent.as_str(), task.id, task.attempt_number(), output("done")).unwrap())
                    }
                    _ => {}
                }
            }
            for agent in ["alpha", "gamma", "asker"] {
                world.claim(agent, 9);
            }
        }
        assert_eq!(open_tasks(), []);
    }
}
