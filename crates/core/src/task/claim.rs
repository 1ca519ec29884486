//! Giving ready tasks to an agent.

use serde_json::json;

use super::queues::Queues;
use super::{
    Attempt, AttemptOutcome, Outcome, Part, Role, Route, Slot, State, Task, TaskView, chat, end, expire, load,
};
use crate::agent::Agent;
use crate::budget::Spent;
use crate::chat_inbox::NoticeKind;
use crate::policy::{KEPT_ATTEMPTS, REPLY_BYTES};
use crate::{Caller, Result, Span, Step, Time, bridge, lease};

/// How soon to look again at tasks that another transaction had locked.
const LOOK_AGAIN: Span = Span(25);
/// A claim takes no more tasks once its command has logged this many events. An overdue task that it meets may end a tree.
const MOST_EVENTS: usize = 5000;

/// What one instance of an agent asks for.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    pub max: u32,
    pub length: Option<Span>,
    pub key: Option<String>,
    pub instance: String,
    /// Whether its agent keeps sessions.
    pub sessions: bool,
    /// Set by [`Claim::chat`].
    pub chat: bool,
    /// Whether it is made for an agent behind a bridge, and so lasts as long as its attempt may.
    pub by_post: bool,
    /// How long its agent waits if there is nothing to take.
    pub wait: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Taken {
    pub tasks: Vec<TaskView>,
    /// The routes that admit the agent and may still have ready tasks, or `None` if it did not look.
    pub left: Option<Vec<Route>>,
    /// When time alone lets the agent take one of those.
    pub room_at: Option<Time>,
    /// If it has no tasks for want of memory, how many bytes the reply needs.
    pub needs_bytes: Option<u64>,
}

/// Claims tasks for `agent`, whose record is locked.
pub fn take(step: &mut Step<'_>, agent: Agent, claim: &Claim) -> Result<Taken> {
    take_within(step, agent, claim, &|_| true)
}

/// The same, for as long as `has_room` allows the size that the reply has come to.
pub fn take_within(
    step: &mut Step<'_>,
    mut agent: Agent,
    claim: &Claim,
    has_room: &dyn Fn(u64) -> bool,
) -> Result<Taken> {
    if agent.is_behind_bridge() && !claim.by_post {
        bridge::take_over(step, &mut agent)?;
    }
    if claim.chat {
        agent.chat(step, claim.wait)?;
    } else if agent.chat.take().is_some() {
        step.tx.save_agent(&agent)?;
    }
    let repeated = repeat(step, &agent, claim, has_room)?;
    if !repeated.tasks.is_empty() || repeated.needs_bytes.is_some() || claim.max == 0 {
        return Ok(repeated);
    }
    let mut queues = Queues::of(step, &agent)?;
    if queues.is_empty() {
        return Ok(Taken { left: Some(queues.into_left()), ..Taken::default() });
    }
    let held = if agent.counts_load() { step.tx.load(&agent.name)? } else { 0 };
    let room = agent.room_to_go_on(step.now.wall, held);
    let wanted = claim.max.min(room.tasks) as usize;

    // One more than is wanted shows whether any are left.
    queues.look(step, wanted + 1)?;
    let (before, mut held_until) = ((agent.pace.clone(), agent.budget), None);
    let (mut tasks, mut bytes, mut needs_bytes) = (Vec::new(), 0, None);
    while tasks.len() < wanted
        && bytes < REPLY_BYTES
        && step.logged < MOST_EVENTS
        && let Some((id, index)) = queues.next(&mut agent)
    {
        let mut task = load(step.tx, id)?;
        let needed = bytes + task.bytes() + task.part_bytes();
        // A claim has a task, and not its root or its payers. Whoever has those may be waiting for the task, or for this agent's lock.
        let may_end = |step: &mut Step<'_>, task: &Task| step.tx.try_lock_tasks(&[task.root()]);
        if task.is_overdue(step.now.wall) {
            if may_end(step, &task)? { expire::settle(step, task)? } else { queues.give_way(index) }
        } else if let Some(until) = agent.over_budget_until(step.now.wall, task.needs_run()) {
            held_until = Some(until);
            queues.close(index);
        } else if !task.try_lock_payers(step)? {
            queues.give_way(index);
        } else if task.is_ready()
            && let Some(error) = task.shortage(step, task.needs_run())?
        {
            if may_end(step, &task)? {
                end(step, task, Outcome::Failed(error))?;
                queues.pass_over(step, index)?;
            } else {
                queues.give_way(index);
            }
        } else if !has_room(needed) {
            queues.put_back((id, index));
            needs_bytes = tasks.is_empty().then_some(needed);
            break;
        } else if task.is_ready() && claim.sessions && task.wait_for_turn(step, &agent)? {
            queues.pass_over(step, index)?;
        } else if task.is_ready() {
            match begin_attempt(step, task, &mut agent, claim)? {
                Ok(task) => {
                    let view = TaskView::of(step.tx, task)?;
                    bytes += view.bytes;
                    tasks.push(view);
                    if tasks.len() < wanted {
                        queues.look_further(step, index)?;
                    }
                }
                Err(task) => queues.wait_for_resources(step, (*task, index), &agent, step.policy.claim)?,
            }
        }
    }
    agent.count_starts(step.now.wall, tasks.len() as u32);
    if agent.pace != before.0 || agent.budget != before.1 {
        step.tx.save_agent(&agent)?;
    }

    let room_at = match () {
        () if queues.contended => Some(step.now.wall + LOOK_AGAIN),
        () if !queues.has_more() => None,
        // Only tasks that had to leave their queues were in sight, and others lie behind them.
        () if tasks.is_empty() && wanted > 0 => Some(step.now.wall),
        () => room.grows_at,
    };
    // A task keeps its place in line for as long as some worker goes on asking for it.
    let renew_at = (queues.shortages > 0).then(|| step.now.wall + step.policy.claim.times(1.0 / 3.0));
    let room_at = room_at.into_iter().chain(renew_at).chain(held_until).min();
    Ok(Taken { tasks, left: Some(queues.into_left()), room_at, needs_bytes })
}

/// The claims that this instance holds under the same key, renewed: their worker has not heard of them yet.
fn repeat(step: &mut Step<'_>, agent: &Agent, claim: &Claim, has_room: &dyn Fn(u64) -> bool) -> Result<Taken> {
    let Some(key) = &claim.key else { return Ok(Taken::default()) };
    let (mut tasks, mut bytes) = (Vec::new(), 0);
    for id in step.tx.claimed_with(&agent.name, key)? {
        let mut task = load(step.tx, id)?;
        let same = |held: &Attempt| held.instance == claim.instance && held.claim_key == claim.key;
        if task.holder().is_some_and(same) && task.accepts_reports(step.now) {
            let needed = bytes + task.bytes() + task.part_bytes();
            if !has_room(needed) {
                return Ok(Taken { needs_bytes: Some(needed), ..Taken::default() });
            }
            task.hold(step)?;
            step.tx.save_task(&task)?;
            let view = TaskView::of(step.tx, task)?;
            bytes += view.bytes;
            tasks.push(view);
        }
        // They may have grown since they were claimed.
        if claim.chat && tasks.len() >= claim.max as usize || bytes >= 2 * REPLY_BYTES {
            break;
        }
    }
    Ok(Taken { tasks, ..Taken::default() })
}

/// If the resources that the task needs are not free, it has written nothing and gives the task back as an error.
/// The caller has made sure that the budgets allow the attempt, and saves the agent.
pub(super) fn begin_attempt(
    step: &mut Step<'_>,
    mut task: Task,
    agent: &mut Agent,
    claim: &Claim,
) -> Result<std::result::Result<Task, Box<Task>>> {
    let needs = task.needs();
    let lease = if needs.is_empty() { None } else { lease::take_for_claim(step, &agent.name, &task, &needs)? };
    if lease.is_none() && !needs.is_empty() {
        return Ok(Err(Box::new(task)));
    }
    let is_run = task.needs_run();
    if is_run {
        task.charge(step, &agent.name, Spent::RUN, step.now.wall)?;
        agent.spend(step, Spent::RUN)?;
    }
    let is_newcomer = task.join(&Caller::of(agent), Role::Worker);
    let number = task.attempt_number().saturating_add(1 + std::mem::take(&mut task.attempt_gap));
    task.revoke(step, None)?;
    task.tell_if_lost(step);
    if let Some(previous) = task.attempt.take() {
        task.checkpoint.take_if(|_| previous.agent != agent.name || is_newcomer);
        supersede(step, &mut task, &previous)?;
    }
    task.take_turn(step, agent, claim.sessions)?;
    let mut length = if claim.by_post { task.attempt_timeout } else { claim.length.unwrap_or(step.policy.claim) };
    if claim.chat {
        length = step.policy.chat_silence;
        task.attempt_timeout = task.request(step.tx)?.0.attempt_timeout.unwrap_or(chat::ATTEMPT_TIMEOUT);
        step.tx.delete_notice(&agent.name, task.id.0, Some(NoticeKind::Revoked))?;
    }
    task.attempt = Some(Attempt {
        number,
        agent: agent.name.clone(),
        instance: claim.instance.clone(),
        claim_key: if claim.by_post { Some(bridge::CLAIM_KEY.into()) } else { claim.key.clone() },
        claim: length,
        lapses_at: step.now.served + length,
        times_out_at: step.now.served + task.attempt_timeout,
        silent_at: claim.chat.then(|| step.now.served + length),
        lease,
        remote: agent.health.is_some(),
        by_post: claim.by_post,
        inherited_artifacts: task.artifacts,
        progress_key: None,
        started_at: step.now.wall,
        finished_at: None,
        outcome: None,
        error: None,
        usage: None,
        spent: Spent::default(),
        goes_on: !is_run,
        replied_at: None,
    });
    (task.state, task.progress, task.agent) = (State::Working, None, Some(agent.name.clone()));
    task.set_aside = false;
    if !task.holders.contains(&agent.name) {
        task.holders.push(agent.name.clone());
        task.share_files(step)?;
    }
    step.tx.save_task(&task)?;
    task.watch_claim(step);
    step.task_event("task.claimed", &task, json!({ "attempt": number }))?;
    Ok(Ok(task))
}

/// Files the attempt away. Its artifacts and changes go, unless it ended in a question and the next one carries on from it.
fn supersede(step: &mut Step<'_>, task: &mut Task, previous: &Attempt) -> Result<()> {
    task.put_part(step, &Part::new(Slot::Attempt(previous.number), previous, None)?)?;
    if let Some(forgotten) = previous.number.saturating_add(1).checked_sub(KEPT_ATTEMPTS) {
        step.tx.delete_parts(task.id, Slot::Attempt(0), Slot::Attempt(forgotten))?;
    }
    task.worktree.take_if(|_| previous.outcome != Some(AttemptOutcome::Asked));
    let kept = previous.inherited_artifacts;
    if previous.outcome != Some(AttemptOutcome::Asked) && task.artifacts != kept {
        step.tx.delete_parts(task.id, Slot::Artifact(kept.count), Slot::Artifact(u32::MAX))?;
        task.artifacts = kept;
    }
    Ok(())
}
