//! What must be true after every step, judged from the store's contents and from what callers were told.

use std::collections::{BTreeMap, BTreeSet};

use errandry_core::event::EventFilter;
use errandry_core::task::{AttemptOutcome, Route, State, Task, TaskFilter};
use errandry_core::{Json, Span, TaskId, Time};

use crate::plan_invariants::PlanChecker;
use crate::world::{World, name};

/// beta's rate.
pub const RATE: (u32, Span) = (4, Span::seconds(3));

/// That of the schedule.
pub const INTERVAL: Span = Span::seconds(4);

/// What a step's caller was told.
pub enum Told {
    Stored(TaskId),
    Claimed { worker: &'static str, at: Time, claims: Vec<(TaskId, u32)> },
    Accepted { id: TaskId, attempt: u32, output: Json },
    TimersRan,
}

#[derive(Default)]
pub struct Checker {
    /// As of the last check.
    pub tasks: BTreeMap<TaskId, Task>,
    /// The event types, error codes and other cases that the run has come to.
    pub reached: BTreeSet<String>,
    handed_out: BTreeSet<(TaskId, u32)>,
    accepted: BTreeSet<TaskId>,
    beta_starts: Vec<Time>,
    endings: BTreeSet<TaskId>,
    cursor: u64,
    pub(crate) plans: PlanChecker,
}

impl Checker {
    pub fn open_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| !task.state.is_final())
    }

    pub fn check(&mut self, world: &World, told: Vec<Told>) {
        let all = world.read(|snapshot| Ok(snapshot.find_tasks(&TaskFilter::default(), 100_000)?)).unwrap();
        let before = std::mem::replace(&mut self.tasks, all.into_iter().map(|task| (task.id, task)).collect());
        self.check_log(world);
        self.check_changes(world, &before);
        self.check_queues(world);
        self.check_sessions();
        self.plans.check(world, &self.tasks, &mut self.reached);
        for task in self.tasks.values() {
            self.check_shape(task);
            self.check_tree(task);
        }
        let keys: Vec<_> = self.tasks.values().filter_map(|task| task.key.as_ref()).collect();
        let distinct: BTreeSet<_> = keys.iter().map(|key| (&key.scope, &key.text, key.ordinal)).collect();
        assert_eq!(distinct.len(), keys.len(), "two tasks have one key");
        told.into_iter().for_each(|told| self.check_told(world, told));
    }

    /// The log has no gap, and one ending for each task that has ended.
    fn check_log(&mut self, world: &World) {
        for (position, event) in
            world.events(EventFilter { after: Some(self.cursor), ..EventFilter::default() }).unwrap()
        {
            assert_eq!(position, self.cursor + 1);
            self.cursor = position;
            if let (Some(id), "task.completed" | "task.failed" | "task.canceled") = (event.task, event.kind.as_str()) {
                assert!(self.endings.insert(id), "task {id} ended twice");
                assert_eq!(event.kind, format!("task.{}", self.tasks[&id].state.as_str()));
            }
            self.plans.note(&event);
            self.reached.insert(event.kind);
        }
    }

    /// Nothing is lost before its time, an outcome never changes, and neither does a deadline.
    fn check_changes(&mut self, world: &World, before: &BTreeMap<TaskId, Task>) {
        for old in before.values() {
            let Some(new) = self.tasks.get(&old.id) else {
                let finished_at = before[&old.root()].finished_at.expect("an unfinished tree was removed");
                assert!(finished_at + world.policy.retention < world.now());
                self.reached.insert("pruned".into());
                continue;
            };
            assert_eq!(old.deadline_at, new.deadline_at);
            assert!(old.attempt_number() <= new.attempt_number());
            if old.state.is_final() {
                assert_eq!(
                    (old.state, &old.error, old.finished_at, &old.attempt, &old.tally),
                    (new.state, &new.error, new.finished_at, &new.attempt, &new.tally)
                );
            }
            let is_fallback = new.branch.as_ref().is_some_and(|slot| slot.is_fallback);
            let cases = [("dead", new.dead), ("successor", new.retry_of.is_some()), ("fallback", is_fallback)];
            self.reached.extend(cases.iter().filter(|(_, holds)| *holds).map(|(case, _)| (*case).to_owned()));
            self.reached.extend(new.error.iter().map(|error| error.code.clone()));
        }
    }

    /// The store's lengths and ages of its queues are those of the tasks.
    fn check_queues(&self, world: &World) {
        let (mut expected, mut reordered) = (BTreeMap::new(), BTreeSet::new());
        for (route, task) in self.tasks.values().filter_map(|task| Some((task.queue_route()?, task))) {
            expected.entry(route.without_amounts().key()).or_insert((0, task.created_at)).0 += 1;
            // Its place in line is not that of its age.
            reordered.extend(task.place_in_line.map(|_| route.without_amounts().key()));
        }
        let stored = world.read(|snapshot| Ok(snapshot.longest_queues(1000)?)).unwrap();
        let stored = stored.iter().map(|queue| (queue.route.without_amounts().key(), (queue.length, queue.oldest_at)));
        let known = |(key, (length, oldest_at)): (String, (u64, Time))| {
            (length, (!reordered.contains(&key)).then_some(oldest_at), key)
        };
        let stored = stored.collect::<BTreeMap<_, _>>().into_iter().map(known);
        assert_eq!(stored.collect::<Vec<_>>(), expected.into_iter().map(known).collect::<Vec<_>>());
    }

    /// A session has one turn under way at most, and a turn waits only for one that will let it go.
    fn check_sessions(&mut self) {
        let mut under_way = BTreeSet::new();
        for task in self.tasks.values().filter(|task| !task.state.is_final()) {
            if let Some(key) = task.turn.as_ref().and_then(|turn| turn.key.as_ref()) {
                assert!(under_way.insert((&key.scope, &key.text)), "two turns are under way with {task:#?}");
            }
            self.reached.extend(task.reservation.as_ref().map(|_| "reserved".into()));
            if let Some(ahead) = task.waits_for.map(|id| &self.tasks[&id]) {
                assert!(
                    !ahead.state.is_final() && ahead.followers.contains(&task.id),
                    "{task:#?} waits for {ahead:#?}"
                );
                self.reached.insert("waits_for_turn".into());
            }
        }
    }

    fn check_shape(&self, task: &Task) {
        let is_final = task.state.is_final();
        assert_eq!(is_final, task.finished_at.is_some(), "{task:#?}");
        let is_copy = task.branch.as_ref().is_some_and(|slot| slot.is_kept);
        assert_eq!(is_final && !is_copy, self.endings.contains(&task.id), "{task:#?}");
        assert_eq!(task.error.is_some(), matches!(task.state, State::Failed | State::Canceled), "{task:#?}");
        assert_eq!(task.holder().is_some(), task.state == State::Working && task.tally.is_none(), "{task:#?}");
        assert!(task.failures <= task.max_retries + u32::from(is_final), "{task:#?}");
        assert!(!task.dead || task.state == State::Failed && task.failures > task.max_retries, "{task:#?}");
        if task.state == State::Completed && task.tally.is_none() && !task.is_approval() {
            assert_eq!(task.attempt.as_ref().unwrap().outcome, Some(AttemptOutcome::Completed));
            assert!(task.deadline_at.is_none_or(|deadline| task.finished_at < Some(deadline)), "{task:#?}");
        }
    }

    fn check_tree(&self, task: &Task) {
        if let Some(parent) = task.parent.map(|parent| &self.tasks[&parent.id]) {
            assert!(task.state.is_final() || !parent.state.is_final(), "{task:#?} outlives its parent");
            let is_copy = task.branch.as_ref().is_some_and(|slot| slot.is_kept);
            assert!(is_copy || parent.deadline_at.is_none_or(|limit| task.deadline_at.is_some_and(|own| own <= limit)));
        }
        if let (Some(Route::Can { except, .. }), Some(holder)) = (&task.route, task.holder()) {
            assert!(!except.contains(&holder.agent));
        }
        let Some(tally) = task.tally.as_ref().filter(|_| !task.is_plan()) else { return };
        let legs: Vec<_> =
            self.tasks.values().filter(|leg| leg.parent.is_some_and(|parent| parent.id == task.id)).collect();
        let count = |wanted: fn(State) -> bool| legs.iter().filter(|leg| wanted(leg.state)).count() as u32;
        assert_eq!(tally.succeeded, count(|state| state == State::Completed));
        if !task.state.is_final() {
            assert_eq!(count(|state| !state.is_final()), tally.branches - tally.succeeded - tally.lost);
            assert_eq!(task.state == State::InputRequired, count(|state| state == State::InputRequired) > 0);
        }
    }

    fn check_told(&mut self, world: &World, told: Told) {
        match told {
            Told::Stored(id) => assert!(self.tasks.contains_key(&id)),
            Told::Accepted { id, attempt, output } => {
                assert!(self.accepted.insert(id), "two outputs were accepted for task {id}");
                assert_eq!((self.tasks[&id].attempt_number(), world.view(id).output), (attempt, Some(output)));
            }
            Told::TimersRan => {
                let overdue = self.open_tasks().find(|task| task.due_at().is_some_and(|due| due <= world.now()));
                assert_eq!(overdue, None);
            }
            Told::Claimed { worker, at, claims } => {
                assert!(claims.iter().all(|claim| self.handed_out.insert(*claim)), "an attempt was handed out twice");
                let holds = |task: &&Task| task.holder().is_some_and(|held| held.agent == name(worker));
                if worker == "alpha" && !claims.is_empty() {
                    assert!(self.tasks.values().filter(holds).count() <= 2);
                }
                if worker == "beta" {
                    self.beta_starts.extend(claims.iter().map(|_| at));
                    assert!(self.beta_starts.iter().filter(|start| at - **start <= RATE.1).count() <= RATE.0 as usize);
                }
            }
        }
    }
}
