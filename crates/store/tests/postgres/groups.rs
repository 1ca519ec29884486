//! Groups of submissions, beside other hubs and their locks.

use std::sync::Arc;
use std::time::Duration;

use errandry_core::task::{self, Submission};
use errandry_core::{Policy, Step, TaskId};
use errandry_simulation::world::*;
use errandry_store::{Options, Store};
use futures_util::future::join_all;

use crate::{connect, database};

async fn submit(store: &Store, key: u32) -> (TaskId, bool) {
    let submission = Submission { key: Some(key.to_string()), ..plain(to("alpha")) };
    let foreseen = submission.foresee(&caller("asker")).unwrap();
    let rule = move |step: &mut Step<'_>| task::submit(step, &caller("asker"), &submission);
    let (task, replayed) = store.submit_for(&name("asker"), foreseen, rule).await.unwrap();
    (task.id, replayed)
}

#[test]
fn those_that_come_at_once_share_a_transaction() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    world.runtime.block_on(async {
        join_all((0..20).map(|key| submit(&world.store, key))).await;
        let counting = "SELECT count(*), count(DISTINCT xmin::text) FROM tasks";
        let counts = connect(&world).await.query_one(counting, &[]).await.unwrap();
        assert_eq!((counts.get::<_, i64>(0), counts.get::<_, i64>(1)), (20, 1));
    });
}

#[test]
fn two_hubs_that_get_the_same_keys_at_once_make_each_task_once() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    world.runtime.block_on(async {
        let other = Store::open(&world.location, Options::new(Policy::default(), Arc::new(drop))).await.unwrap();
        for keys in (0..10).map(|round| 20 * round..20 * round + 20) {
            let (ours, theirs) = tokio::join!(
                join_all(keys.clone().map(|key| submit(&world.store, key))),
                join_all(keys.rev().map(|key| submit(&other, key))),
            );
            for ((ours, was_replayed), theirs) in ours.into_iter().zip(theirs.into_iter().rev()) {
                assert_eq!(theirs, (ours, !was_replayed));
            }
        }
    });
}

#[test]
fn a_key_that_a_frozen_hub_has_not_committed_holds_up_no_other() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    world.runtime.block_on(async {
        let frozen = connect(&world).await;
        frozen.batch_execute("BEGIN; INSERT INTO task_keys VALUES ('asker', '0', 0, '', 0)").await.unwrap();
        let other = async {
            assert!(!submit(&world.store, 1).await.1);
            frozen.batch_execute("ROLLBACK").await.unwrap();
        };
        let both = async { tokio::join!(submit(&world.store, 0), other) };
        // That is less than the 15 s for which a command waits for a lock.
        assert!(!tokio::time::timeout(Duration::from_secs(14), both).await.unwrap().0.1);
    });
}

#[test]
fn a_repeated_request_that_waits_for_its_task_holds_up_no_other() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    world.runtime.block_on(async {
        let ((first, _), stalled) = (submit(&world.store, 0).await, connect(&world).await);
        stalled.batch_execute("BEGIN; SELECT FROM tasks FOR UPDATE").await.unwrap();
        let other = async {
            assert!(!submit(&world.store, 1).await.1);
            stalled.batch_execute("COMMIT").await.unwrap();
        };
        assert_eq!(tokio::join!(submit(&world.store, 0), other).0, (first, true));
    });
}
