//! What a child owes to the tasks above it.

use errandry_codes as code;

use super::tool::ToolNames;
use super::{
    Attempt, AttemptOutcome, Origin, Outcome, Parent, Role, Route, Slot, State, Submission, Task, TaskError,
    all_children, end, load, session,
};
use crate::policy::{LEVELS, TREE_TASKS};
use crate::{Acting, Caller, Code, Name, Result, Span, Step, TaskId};

/// The parent that a submission names, or else the task that its caller is at work on.
pub(super) fn parent_for(step: &mut Step<'_>, caller: &Caller, submission: &Submission) -> Result<Option<Task>> {
    match submission.parent {
        None if submission.no_parent => Ok(None),
        None => own_task(step, caller),
        Some((id, None)) if let Some(own) = own_task(step, caller)?.filter(|own| own.id == id) => Ok(Some(own)),
        Some((id, attempt)) => named_parent(step, caller, id, attempt).map(Some),
    }
}

/// The task that the caller's credential is bound to. It refuses a caller whose attempt is over.
pub(super) fn own_task(step: &mut Step<'_>, caller: &Caller) -> Result<Option<Task>> {
    match &caller.2 {
        Acting::Directly | Acting::AsModel => Ok(None),
        Acting::InAttempt(id, attempt) => named_parent(step, caller, *id, Some(*attempt)).map(Some),
        Acting::InSession(id) => match session::latest_turn(step, caller, id)? {
            Some(turn)
                if has_held(caller, &turn) && turn.may_have_children(step) && !is_superseded(step, caller, &turn) =>
            {
                Ok(Some(turn))
            }
            _ => {
                Code::StaleAttempt.because("your turn is over, so you can start no task").suggest("stop working").into()
            }
        },
    }
}

/// The budgets of the task that the caller's credential is bound to, whether or not its attempt is over.
pub(super) fn own_budgets(step: &mut Step<'_>, caller: &Caller) -> Result<Vec<TaskId>> {
    let own = match &caller.2 {
        Acting::Directly | Acting::AsModel => None,
        Acting::InAttempt(id, _) => step.tx.task(*id)?,
        Acting::InSession(id) => session::latest_turn(step, caller, id)?,
    };
    Ok(own.filter(|own| caller.is_party_to(own)).map(|own| own.budgets()).unwrap_or_default())
}

/// The parent that a caller names, if it may have children now.
fn named_parent(step: &mut Step<'_>, caller: &Caller, id: TaskId, attempt: Option<u32>) -> Result<Task> {
    let parent = caller.task(step.tx, id)?;
    if parent.tally.is_some() {
        return Code::Invalid.because("parent: a fan-out has no children but its branches").into();
    }
    let is_another_agents = has_held(caller, &parent) && !caller.made_latest_attempt(&parent);
    match attempt {
        Some(attempt) if attempt != parent.attempt_number() || !parent.accepts_reports(step.now) => {
            parent.stale(attempt).into()
        }
        Some(attempt) if is_another_agents => not_the_holder(&parent, &format!("attempt {attempt} is another agent's")),
        Some(_) => Ok(parent),
        None if !parent.may_have_children(step) => parent.wrong_state("it can have no more children").into(),
        None if is_superseded(step, caller, &parent) => not_the_holder(&parent, "your attempt at it is over"),
        None if may_be_superseded(step, caller, &parent)? => Code::StaleAttempt
            .because(format!(
                "parent.attempt: it is missing, and {} has made several attempts at task {id}",
                caller.name()
            ))
            .suggest("give the attempt that came with the claim")
            .into(),
        None => Ok(parent),
    }
}

fn not_the_holder(parent: &Task, reason: &str) -> Result<Task> {
    Code::StaleAttempt
        .because(format!("task {} can have no child from you: {reason}", parent.id))
        .suggest("stop working on it")
        .into()
}

fn has_held(caller: &Caller, task: &Task) -> bool {
    task.holders.contains(caller.name()) && caller.is_meant(task, Role::Worker)
}

/// Whether the caller has held the task and lost it. One that waits for the reply to its question has not.
pub(crate) fn is_superseded(step: &Step<'_>, caller: &Caller, task: &Task) -> bool {
    let has_asked = task.attempt.as_ref().is_some_and(|latest| latest.outcome == Some(AttemptOutcome::Asked));
    has_held(caller, task) && !(caller.made_latest_attempt(task) && (has_asked || task.accepts_reports(step.now)))
}

/// Whether the request could come from an earlier attempt of the caller's. A chat agent is one conversation, which
/// carries on with the latest.
fn may_be_superseded(step: &mut Step<'_>, caller: &Caller, task: &Task) -> Result<bool> {
    let is_pool = task.attempt.as_ref().is_some_and(|latest| latest.number > 1 && !latest.is_chat());
    if !is_pool || !has_held(caller, task) {
        return Ok(false);
    }
    for part in step.tx.parts(task.id)?.iter().filter(|part| matches!(part.slot, Slot::Attempt(_))) {
        let earlier: Attempt = part.decode()?;
        if earlier.agent == *caller.name() && earlier.outcome != Some(AttemptOutcome::Asked) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Task {
    pub(crate) fn may_have_children(&self, step: &Step<'_>) -> bool {
        self.tally.is_none() && !self.state.is_final() && !self.is_overdue(step.now.wall)
    }
}

/// Where a child of `parent` stands. Its deadline comes early enough for the parent to use what it brings.
pub(super) fn origin_below(step: &Step<'_>, parent: &Task, from: &Name) -> Result<Origin> {
    let level = parent.parent.map_or(0, |above| above.level) + 1;
    if level > LEVELS {
        return Code::LimitExceeded
            .because(format!("this task would be {level} levels of children deep, and the limit is {LEVELS}"))
            .into();
    }
    let margin = |left: Span| left.times(0.1).clamp(Span(1), Span::seconds(5));
    Ok(Origin {
        parent: Some(Parent { id: parent.id, attempt: parent.attempt_number(), root: parent.root(), level }),
        latest: parent.deadline_at.map(|deadline| deadline - margin(deadline - step.now.wall)),
        ..Origin::below(parent, from)
    })
}

/// The agents that hold `parent` or a task above it, or will as soon as their lapsed claim is renewed.
pub(super) fn holders_from(step: &mut Step<'_>, parent: &Task) -> Result<Vec<Name>> {
    let mut holders = Vec::new();
    let mut task = parent.clone();
    loop {
        if task.accepts_reports(step.now) {
            holders.extend(task.attempt.map(|attempt| attempt.agent));
        }
        match task.parent {
            Some(above) => task = load(step.tx, above.id)?,
            None => return Ok(holders),
        }
    }
}

/// Cancels a child of an earlier attempt if it, or a branch of it, waits for the agent that now holds `parent`. Its
/// route was chosen to pass over another holder, and the new one would wait for itself.
pub(super) fn break_cycle(step: &mut Step<'_>, parent: &Task, child: Task) -> Result<Task> {
    let Some(attempt) = parent.attempt.as_ref().filter(|_| !child.state.is_final()) else { return Ok(child) };
    let Some(holder) = step.tx.agent(&attempt.agent)? else { return Ok(child) };
    let waiting_route = |task: Task| task.route.filter(|_| matches!(task.state, State::Queued | State::InputRequired));
    let mut routes = vec![waiting_route(child.clone())];
    if child.tally.is_some() {
        routes.extend(all_children(step.tx, child.id, |branch| (waiting_route(branch), 0))?);
    }
    let (mut tools, mut waits_for_holder) = (ToolNames::default(), false);
    for route in routes.iter().flatten().filter(|route| route.admits(&holder)) {
        waits_for_holder |= match route {
            Route::Can { tool: Some(tool), .. } => tools.offers(step.tx, &holder.name, tool)?,
            _ => true,
        };
    }
    if !waits_for_holder {
        return Ok(child);
    }
    let message = format!("it waited for {}, which now holds its parent", holder.name);
    end(step, child, Outcome::Canceled(TaskError::new(code::DELEGATION_CYCLE, message)))
}

/// Notes that `child` and the tasks that may come below it have joined their tree.
pub(super) fn adopt(step: &mut Step<'_>, child: &Task) -> Result<()> {
    let Some(place) = child.parent else { return Ok(()) };
    let mut root = load(step.tx, place.root)?;
    root.descendants += 1 + child.descendants;
    if root.descendants >= TREE_TASKS {
        return Code::LimitExceeded
            .because(format!("the tree of task {} would pass {TREE_TASKS} tasks, which is the limit", root.id))
            .suggest("submit the work without a parent")
            .into();
    }
    root.has_children = true;
    step.tx.save_task(&root)?;
    let mut parent = load(step.tx, place.id)?;
    if !std::mem::replace(&mut parent.has_children, true) {
        step.tx.save_task(&parent)?;
    }
    Ok(())
}
