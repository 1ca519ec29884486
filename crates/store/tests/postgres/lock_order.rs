//! A command never waits for a lock whose holder may be waiting for it. Here that holder never lets go.

use errandry_core::schedule::Update;
use errandry_core::task::Request;
use errandry_core::{Policy, TaskId};
use errandry_simulation::world::*;

use crate::{connect, database};

fn while_locked(world: &World, task: TaskId, act: impl FnOnce()) {
    let holder = world.runtime.block_on(connect(world));
    let locking = format!("BEGIN; SELECT FROM tasks WHERE id = '\\x{}' FOR UPDATE", task.0.simple());
    world.runtime.block_on(holder.batch_execute(&locking)).unwrap();
    act();
    world.runtime.block_on(holder.batch_execute("COMMIT")).unwrap();
}

#[test]
fn a_firing_does_not_wait_for_the_run_before() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    world.put_schedule("s", Update { every: seconds(60), work: work(to("alpha")), ..Update::default() }).unwrap();
    world.jump(60.0);
    world.fire_schedules();
    let run = world.schedule("s").running.unwrap();
    world.jump(60.0);
    while_locked(&world, run, || world.fire_schedules());
    let schedule = world.schedule("s");
    assert_eq!((schedule.running, &*schedule.runs[1].error.as_ref().unwrap().code), (Some(run), "overlap"));
}

#[test]
fn a_claim_does_not_wait_for_the_root_of_a_task_that_is_overdue() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    let root = world.submit(Request { deadline: seconds(5), ..fanout(vec![branch("alpha")], None) });
    world.jump(6.0);
    while_locked(&world, root, || assert_eq!(world.claim("alpha", 9), []));
    assert!(!world.task(root).state.is_final());
    assert_eq!(world.claim("alpha", 9), []);
    assert!(world.task(root).state.is_final());
}

#[test]
fn a_claim_does_not_wait_for_the_root_of_a_task_whose_budget_is_spent() {
    let world = World::on(Some(&database()), Policy::default(), 1);
    let root = world.submit(to("beta"));
    world.claim("beta", 1);
    let (payer, _) = world.try_submit("beta", child(root, 1, Request { budget: runs(2), ..to("asker") })).unwrap();
    world.claim("asker", 1);
    let [paid, unpaid] = [(); 2].map(|()| world.try_submit("asker", child(payer.id, 1, to("alpha"))).unwrap().0);
    assert_eq!(world.claim("alpha", 1), [paid.id]);
    while_locked(&world, root, || assert_eq!(world.claim("alpha", 9), []));
    assert_eq!(world.fate(unpaid.id), "queued");
    assert_eq!(world.claim("alpha", 9), []);
    assert_eq!(world.fate(unpaid.id), "failed budget_exceeded");
}
