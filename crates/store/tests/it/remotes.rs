//! Remote agents: their health, what they say of themselves, and the tasks that must stay with them.

use errandry_core::agent::{self, Check, Endpoint, Imported, Protocol, Update};
use errandry_core::outbox::Parcel;
use errandry_core::task::{self, Claim, ProgressReport, Report, Request};
use errandry_core::{Code, TaskId};
use errandry_simulation::world::*;

fn endpoint(url: &str) -> Endpoint {
    let (protocol, url) = (Protocol::A2a, url.into());
    Endpoint {
        protocol,
        url,
        token_env: None,
        token_file: None,
        token_command_of: None,
        sigv4: None,
        headers_env: Default::default(),
        idempotent: false,
    }
}

fn point(world: &World, url: Option<&str>) {
    world.set("alpha", Update { endpoint: Some(url.map(endpoint)), ..Update::default() });
}

fn check(world: &World, hub: u64, fault: Option<&str>, can: &[&str]) {
    let imported = fault.is_none().then(|| Imported { capabilities: parsed(can), ..Imported::default() });
    let check = Check { hub, endpoint: endpoint("http://a"), fault: fault.map(Into::into), imported };
    world.write(move |step| agent::record_check(step, &name("alpha"), &check)).unwrap();
}

/// alpha is a remote agent that is up.
fn world() -> World {
    let world = World::new();
    point(&world, Some("http://a"));
    check(&world, 1, None, &[]);
    world
}

fn alpha(world: &World) -> agent::Agent {
    world.read(|snapshot| Ok(snapshot.agent(&name("alpha"))?)).unwrap().unwrap()
}

fn save(world: &World, by: &'static str, id: TaskId, checkpoint: Option<&str>) {
    let (attempt, checkpoint) = (world.task(id).attempt_number(), Some(checkpoint.map(text)));
    let report = ProgressReport { checkpoint, ..ProgressReport::default() };
    world.write(move |step| task::progress(step, &caller(by), id, attempt, &report)).unwrap();
}

#[test]
fn a_remote_that_is_down_claims_nothing_and_a_deadline_says_why() {
    let world = world();
    check(&world, 1, Some("it answered 500"), &[]);
    let [waiting, late] = [None, seconds(1)].map(|deadline| world.submit(Request { deadline, ..to("alpha") }));
    assert!(world.claim("alpha", 9).is_empty() && !alpha(&world).online);
    world.pass(1.1);
    assert!(world.task(late).error.unwrap().message.ends_with("alpha is down: it answered 500"));
    check(&world, 1, None, &[]);
    assert_eq!(world.claim("alpha", 9), [waiting]);
}

#[test]
fn one_hubs_failed_check_does_not_overrule_anothers_recent_success() {
    let world = world();
    check(&world, 2, Some("no route"), &[]);
    assert!(alpha(&world).online);
    world.jump(70.0);
    check(&world, 2, Some("no route"), &[]);
    assert!(!alpha(&world).online);
}

#[test]
fn imported_capabilities_come_and_go_and_the_operators_stay() {
    let world = world();
    check(&world, 1, None, &["plan", "REVIEW"]);
    assert_eq!(alpha(&world).capabilities, parsed(&["review", "plan"]));
    check(&world, 1, None, &["book"]);
    world.set("alpha", Update { capabilities: Some(parsed(&["lint"])), ..Update::default() });
    assert_eq!(alpha(&world).capabilities, parsed(&["lint", "book"]));
    assert_eq!(code(world.try_submit("asker", plain(can(&["plan"])))), Code::UnknownAgent);

    point(&world, Some("http://b"));
    check(&world, 1, None, &["stale"]);
    assert_eq!((alpha(&world).capabilities, alpha(&world).online), (parsed(&["lint"]), false));
    let own = Update { endpoint: Some(None), ..Update::default() };
    assert_eq!(
        code(world.write(move |step| agent::register(step, &caller("alpha"), &name("alpha"), &own))),
        Code::Forbidden
    );
}

#[test]
fn a_hubs_death_uses_no_retry_and_the_task_stays_with_its_remote() {
    let world = world();
    let id = world.submit(Request { max_retries: Some(0), ..can(&["review"]) });
    world.take("alpha", Claim { max: 1, length: seconds(1), ..Claim::default() }).unwrap();
    save(&world, "alpha", id, Some("remote-7"));
    world.pass(1.3);
    assert_eq!((world.claim("beta", 1), world.claim("alpha", 1)), (vec![], vec![id]));
    assert_eq!(world.task(id).checkpoint, Some(text("remote-7")));
}

#[test]
fn after_a_definite_failure_another_agent_may_try_and_inherits_no_checkpoint() {
    let world = world();
    let id = world.submit(can(&["review"]));
    world.claim("alpha", 1);
    save(&world, "alpha", id, Some("remote-7"));
    save(&world, "alpha", id, None);
    world.report("alpha", id, 1, failure()).unwrap();
    world.pass(1.3);
    assert_eq!(world.claim("beta", 1), [id]);
    save(&world, "beta", id, Some("forged"));
    world.report("beta", id, 2, failure()).unwrap();
    world.pass(2.5);
    assert_eq!((world.claim("alpha", 1), world.task(id).checkpoint), (vec![id], None));
}

#[test]
fn a_task_that_ends_while_its_remote_waits_is_recalled_once() {
    let world = world();
    let [asked, done] = [Report::Question(text("which?")), output("done")].map(|report| {
        let id = world.submit(to("alpha"));
        world.claim("alpha", 1);
        save(&world, "alpha", id, Some("remote-7"));
        world.report("alpha", id, 1, report).unwrap();
        id
    });
    world.cancel("asker", asked).unwrap();
    let due = world.take_deliveries();
    let recall = Parcel::Recall { endpoint: endpoint("http://a"), checkpoint: text("remote-7") };
    assert_eq!(
        due.iter().map(|delivery| (delivery.task, &delivery.parcel)).collect::<Vec<_>>(),
        [(asked, &recall)],
        "not {done}"
    );
    world.settle(&due[0], None);
    assert!(!world.tables_in_use().contains(&"outbox".into()));
}
