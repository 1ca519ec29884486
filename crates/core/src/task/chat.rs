//! The claims of a chat agent: a model in a conversation, which cannot renew while it thinks.
//!
//! Such a claim lasts through a long silence, and any sign of the agent renews it. A program that hosts the agent can
//! vouch for it more often, and then the claim also lapses when that program stops.

use errandry_codes as code;

use super::attempt::fail_attempt;
use super::claim::begin_attempt;
use super::queues::is_open_to;
use super::tool::ToolNames;
use super::{Attempt, AttemptOutcome, Claim, State, Task, TaskError, load};
use crate::agent::Agent;
use crate::{Caller, Code, Name, Result, Span, Step, agent};

/// The instance and the key of every chat claim. One name is one conversation.
const CHAT: &str = "chat";
/// The limit on an attempt whose caller gave none. Silence ends it much sooner.
pub(super) const ATTEMPT_TIMEOUT: Span = Span::days(1);

impl Claim {
    pub fn chat(max: u32) -> Self {
        Self { max, chat: true, key: Some(CHAT.into()), instance: CHAT.into(), ..Self::default() }
    }
}

impl Attempt {
    pub fn is_chat(&self) -> bool {
        self.silent_at.is_some()
    }
}

/// The tasks that the agent holds by chat claims, oldest first.
pub(crate) fn held_in_chat(step: &mut Step<'_>, name: &Name) -> Result<Vec<Task>> {
    let ids = step.tx.claimed_with(name, CHAT)?;
    step.tx.lock_tasks(&ids)?;
    let mut held = Vec::new();
    for id in ids {
        held.extend(step.tx.task(id)?.filter(|task| task.is_held_in_chat(step, name)));
    }
    Ok(held)
}

pub(crate) fn each_held_in_chat(
    step: &mut Step<'_>,
    name: &Name,
    change: fn(Task, &mut Step<'_>) -> Result<()>,
) -> Result<()> {
    for task in held_in_chat(step, name)? {
        // Each is read again, because the end of one may have ended it.
        let task = load(step.tx, task.id)?;
        if task.is_held_in_chat(step, name) {
            change(task, step)?;
        }
    }
    Ok(())
}

/// Claims this very task for the caller, or renews the claim that it has. It writes nothing before a refusal.
pub fn take_one(step: &mut Step<'_>, caller: &Caller, mut task: Task, needs_room: bool) -> Result<Task> {
    if task.accepts_reports(step.now)
        && task.attempt.as_ref().is_some_and(|latest| latest.agent == *caller.name())
        && caller.made_latest_attempt(&task)
    {
        if needs_room { task.hold(step) } else { task.hold_to_report(step) }?;
        step.tx.save_task(&task)?;
        return Ok(task);
    }
    let mut agent = step.tx.lock_agent(caller.name())?.ok_or_else(|| caller.removed())?;
    let fault = match (task.state, &task.error) {
        (_, Some(error)) => format!("stop working on it ({})", error.code),
        (State::Completed, _) => "its result is already in".into(),
        (State::InputRequired, _) => "it waits for its caller's reply".into(),
        _ if task.is_overdue(step.now.wall) => "its deadline has passed".into(),
        _ if task.is_early() => "its caller wants it to start later".into(),
        _ if caller.is_at_work() => "you were started for one task, and can take no other".into(),
        _ if !is_for(step, &task, &agent)? => format!("it is not for {}", agent.name),
        _ if let Some(error) = task.shortage(step, task.needs_run())? => error.message,
        _ if agent.over_budget_until(step.now.wall, task.needs_run()).is_some() => {
            format!("{} has used up its budget", agent.name)
        }
        _ if needs_room && agent.room_to_go_on(step.now.wall, step.tx.load(&agent.name)?).tasks == 0 => {
            format!("{} is paused or at its limit, and can take no task now", agent.name)
        }
        _ => {
            task.not_before = None;
            let Ok(task) = begin_attempt(step, task, &mut agent, &Claim::chat(1))? else {
                let refusal = Code::WrongState.because("the resources that the task needs are not free");
                return refusal.suggest("try again later").into();
            };
            agent.count_starts(step.now.wall, 1);
            step.tx.save_agent(&agent)?;
            agent::arrive(step, caller)?;
            return Ok(task);
        }
    };
    task.wrong_state(&fault).into()
}

fn is_for(step: &mut Step<'_>, task: &Task, agent: &Agent) -> Result<bool> {
    let Some(route) = task.queue().filter(|route| route.admits(agent)) else { return Ok(false) };
    is_open_to(step, route, agent, &mut ToolNames::default())
}

impl Task {
    fn is_held_in_chat(&self, step: &Step<'_>, name: &Name) -> bool {
        self.accepts_reports(step.now) && self.holder().is_some_and(|held| held.is_chat() && held.agent == *name)
    }

    /// The agent has spoken.
    pub(crate) fn keep(mut self, step: &mut Step<'_>) -> Result<()> {
        self.hold(step)?;
        Ok(step.tx.save_task(&self)?)
    }

    /// Its host is still running. The agent's silence goes on.
    pub(crate) fn keep_for_host(mut self, step: &mut Step<'_>) -> Result<()> {
        if let Some(held) = &mut self.attempt {
            held.claim = step.policy.claim;
            held.renew(step.now.served);
        }
        Ok(step.tx.save_task(&self)?)
    }

    /// Its host is ending.
    pub(crate) fn lose(self, step: &mut Step<'_>) -> Result<()> {
        let agent = self.agent.as_ref().map_or("its agent", Name::as_str);
        let error = TaskError::new(code::WORKER_LOST, format!("{agent} left before it had finished")).retryable();
        fail_attempt(step, self, AttemptOutcome::Lapsed, error).map(drop)
    }
}
