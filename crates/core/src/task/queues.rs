//! The queues that one agent may take from, and the order in which it takes their tasks.

use std::cmp::Reverse;
use std::collections::VecDeque;

use uuid::Uuid;

use super::tool::ToolNames;
use super::{Queue, Route, Task, load};
use crate::agent::Agent;
use crate::lease::{self, Amount, Capacities};
use crate::policy::SLICE;
use crate::tx::Heads;
use crate::{Result, Span, Step, TaskId, Wake};

/// How many different sets of resources one command finds short, before it passes over all that need any.
const MOST_SHORTAGES: usize = 32;
/// A chat agent looks at its chat inbox again at least this often while it waits.
const BETWEEN_LOOKS: Span = Span::seconds(60);

pub(super) struct Queues {
    open: Vec<Queue>,
    /// The first tasks of each open queue with their places in line, and whether others may lie behind them.
    heads: Vec<(VecDeque<(Uuid, TaskId)>, bool)>,
    /// How many tasks of a queue are looked at.
    depth: usize,
    /// The routes that admit the agent and that it cannot take from now.
    closed: Vec<Route>,
    /// Whether another transaction had locked all that some queue has.
    pub contended: bool,
    /// How many tasks have been put in line for their resources.
    pub shortages: usize,
    set_aside: usize,
    capacities: Capacities,
}

impl Queues {
    /// It has no tasks until [`Self::look`].
    pub fn of(step: &mut Step<'_>, agent: &Agent) -> Result<Self> {
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        let (mut tools, mut capacities) = (ToolNames::default(), Capacities::default());
        for queue in step.tx.queues(&Route::key_prefixes(agent))? {
            if !queue.route.admits(agent) {
                continue;
            }
            // Only a queue of tasks that were set aside has amounts.
            let has_amounts = queue.route.needs().values().any(|amount| *amount > Amount::ZERO);
            if has_amounts && !capacities.allow(step.tx, queue.route.needs())?
                || !is_open_to(step, &queue.route, agent, &mut tools)?
            {
                closed.push(queue.route);
            } else {
                open.push(queue);
            }
        }
        Ok(Self { open, heads: Vec::new(), depth: 0, closed, contended: false, shortages: 0, set_aside: 0, capacities })
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Finds the first `depth` tasks of each queue.
    pub fn look(&mut self, step: &mut Step<'_>, depth: usize) -> Result<()> {
        // With many queues, a few tasks of each are plenty.
        self.depth = depth.min((8 * SLICE).div_ceil(self.open.len().max(1)).max(2));
        let Heads { tasks, contended } = step.tx.heads(&self.open, self.depth)?;
        self.heads = tasks.into_iter().map(|ids| self.head(ids)).collect();
        self.contended = contended;
        Ok(())
    }

    fn head(&self, ids: Vec<(Uuid, TaskId)>) -> (VecDeque<(Uuid, TaskId)>, bool) {
        let has_more = ids.len() == self.depth;
        (ids.into(), has_more)
    }

    /// The most urgent of the heads, or now and then the oldest, so that none starves. It comes with its queue's index.
    pub fn next(&mut self, agent: &mut Agent) -> Option<(TaskId, usize)> {
        let fronts = || self.heads.iter().enumerate().filter_map(|(index, (head, _))| Some((*head.front()?, index)));
        let (_, oldest) = fronts().min()?;
        let (_, urgent) = fronts().min_by_key(|(id, index)| (Reverse(self.open[*index].priority), *id))?;
        let chosen = if agent.pace.takes_oldest(oldest == urgent) { oldest } else { urgent };
        Some((self.heads[chosen].0.pop_front()?.1, chosen))
    }

    /// Takes back the task that [`Self::next`] gave.
    pub fn put_back(&mut self, (id, index): (TaskId, usize)) {
        self.heads[index].0.push_front((id.0, id));
    }

    /// Takes no more from this queue, whose route stays among those that are left.
    pub fn close(&mut self, index: usize) {
        self.heads[index] = Default::default();
        self.closed.push(self.open[index].route.clone());
    }

    /// Closes a queue whose first task needs a lock that another command has, so that the claim looks again soon.
    pub fn give_way(&mut self, index: usize) {
        self.contended = true;
        self.close(index);
    }

    /// Finds more of a queue's tasks, if all that were in sight have left it.
    pub fn look_further(&mut self, step: &mut Step<'_>, index: usize) -> Result<()> {
        if self.heads[index].0.is_empty() && self.heads[index].1 {
            let mut heads = step.tx.heads(&self.open[index..=index], self.depth)?;
            self.heads[index] = self.head(heads.tasks.pop().unwrap_or_default());
        }
        Ok(())
    }

    /// Goes on after a task that has had to leave its queue, unless too many have.
    pub fn pass_over(&mut self, step: &mut Step<'_>, index: usize) -> Result<()> {
        self.set_aside += 1;
        if self.set_aside < SLICE { self.look_further(step, index) } else { Ok(()) }
    }

    /// Deals with the first task of a queue, whose resources are short. It goes in line for them, for `length`, and the
    /// tasks that would come after it wait. One that could never have them steps out of the others' way.
    pub fn wait_for_resources(
        &mut self,
        step: &mut Step<'_>,
        (mut task, index): (Task, usize),
        agent: &Agent,
        length: Span,
    ) -> Result<()> {
        let needs = task.needs();
        if !self.capacities.allow(step.tx, &needs)? {
            lease::leave_line(step, &task, &needs)?;
            task.set_aside = true;
            step.tx.save_task(&task)?;
            task.queue_route().into_iter().for_each(|route| step.wake(Wake::Ready(route)));
            return self.pass_over(step, index);
        }
        if lease::join_line(step, &agent.name, &task, &needs, length)? && !task.has_leases {
            step.tx.save_task(&Task { has_leases: true, ..task })?;
        }
        self.shortages += 1;
        // The release of those resources offers these routes again.
        let priority = self.open[index].priority;
        for (queue, head) in self.open.iter().zip(&mut self.heads) {
            let theirs = queue.route.needs();
            let is_behind = queue.priority <= priority && theirs.keys().eq(needs.keys());
            if is_behind || self.shortages >= MOST_SHORTAGES && !theirs.is_empty() {
                *head = Default::default();
                self.closed.push(queue.route.clone());
            }
        }
        Ok(())
    }

    /// Whether some open queue may still have a ready task.
    pub fn has_more(&self) -> bool {
        self.heads.iter().any(|(head, has_more)| *has_more || !head.is_empty())
    }

    /// The routes that admit the agent and may still have ready tasks.
    pub fn into_left(self) -> Vec<Route> {
        let left = self.open.into_iter().zip(self.heads).filter(|(_, (head, has_more))| *has_more || !head.is_empty());
        self.closed.into_iter().chain(left.map(|(queue, _)| queue.route)).collect()
    }
}

/// Whether a route that admits the agent is also open to it by its caller's `may_call` and by the agent's tools.
pub(super) fn is_open_to(step: &mut Step<'_>, route: &Route, agent: &Agent, tools: &mut ToolNames) -> Result<bool> {
    let Route::Can { caller, tool, .. } = route else { return Ok(true) };
    if let Some(caller) = caller
        && !step.tx.agent(caller)?.is_some_and(|caller| caller.may_call(&agent.name))
    {
        return Ok(false);
    }
    tool.as_ref().map_or(Ok(true), |tool| tools.offers(step.tx, &agent.name, tool))
}

/// About how many tasks the agent could claim now, up to `limit`.
pub(crate) fn count_ready(step: &mut Step<'_>, agent: &Agent, limit: usize) -> Result<u32> {
    let (queues, room) = ready(step, agent, limit)?;
    let ready = queues.heads.iter().map(|(head, _)| head.len()).sum::<usize>();
    Ok(room.min(ready.min(limit) as u32))
}

/// Up to `limit` tasks of which the agent could claim one now, each after its route.
pub(crate) fn list_ready(step: &mut Step<'_>, agent: &Agent, limit: usize) -> Result<Vec<(Route, TaskId)>> {
    let (Queues { open, heads, .. }, _) = ready(step, agent, limit)?;
    let tasks =
        open.iter().zip(&heads).flat_map(|(queue, (head, _))| head.iter().map(|(_, id)| (queue.route.clone(), *id)));
    Ok(tasks.take(limit).collect())
}

/// The agent's queues with the tasks that it could claim now, and how many it has room for.
fn ready(step: &mut Step<'_>, agent: &Agent, limit: usize) -> Result<(Queues, u32)> {
    let mut queues = Queues::of(step, agent)?;
    if queues.is_empty() {
        return Ok((queues, 0));
    }
    let room = agent.room(step.now.wall, step.tx.load(&agent.name)?).tasks;
    if room == 0 {
        return Ok((queues, 0));
    }
    queues.look(step, limit)?;
    let mut order: Vec<_> =
        (0..queues.open.len()).filter(|index| !queues.open[*index].route.needs().is_empty()).collect();
    order.sort_by_key(|index| (Reverse(queues.open[*index].priority), queues.heads[*index].0.front().copied()));
    for index in order.into_iter().take(MOST_SHORTAGES) {
        while let Some((_, id)) = queues.heads[index].0.pop_front() {
            let task = load(step.tx, id)?;
            if lease::is_free(step, &agent.name, &task, &task.needs())? {
                queues.put_back((id, index));
                break;
            }
            queues.wait_for_resources(step, (task, index), agent, BETWEEN_LOOKS)?;
        }
    }
    Ok((queues, room))
}
