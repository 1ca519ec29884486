//! What a caller does with tasks.

use std::sync::Arc;
use std::time::Duration;

use errandry_api::{Cancel, NewFanout, NewTask, Page, Problem, Reply, Task, TaskQuery, TaskState, Timestamp, code};
use errandry_core::task::{self, Plan, Submission, Target, TaskFilter, TaskView};
use errandry_core::{Caller, Step, TaskId, agent};
use tokio::time::Instant;

use super::Session;
use crate::wake::{Topic, Watch};
use crate::{Result, observe, parse, render};

/// Enough of a task to count, sort and filter by.
#[derive(Clone, Debug)]
pub struct TaskSummary {
    pub id: String,
    pub state: TaskState,
    pub attempt: u32,
    pub rejected: bool,
    pub updated_at: Timestamp,
}

/// How many of the newest tasks [`Session::task_summaries`] covers.
const SUMMARIES: usize = 10_000;
const LONG_WAIT: Duration = Duration::from_secs(50);

/// What a submission leaves to do.
enum Submitted {
    Answer(Box<TaskView>),
    Wait(TaskId, Watch),
}

impl Session {
    /// Submits a task, and waits up to `wait` for it to end or need input.
    pub async fn submit(&self, task: NewTask, wait: Duration) -> Result<Task> {
        let submission = parse::task(task)?;
        self.check_arguments(&submission).await?;
        self.submit_any(submission, wait).await
    }

    /// Submits a task, and waits for as long as it takes to end or need input.
    pub async fn run(&self, task: NewTask) -> Result<Task> {
        self.until_settled(self.submit(task, LONG_WAIT).await?).await
    }

    /// It fails if the hub stops first.
    pub async fn until_settled(&self, mut task: Task) -> Result<Task> {
        while !task.state.is_settled() {
            if self.shared.stopping.is_cancelled() {
                let detail = format!("the hub is stopping; task {} goes on when it is back", task.id);
                return Err(Problem::new(code::UNAVAILABLE, detail).retry_after(1.0));
            }
            task = self.task(&task.id, LONG_WAIT).await?;
        }
        Ok(task)
    }

    /// Submits a fan-out, and waits up to `wait` for it to end or need input.
    pub async fn fan_out(&self, fanout: NewFanout, wait: Duration) -> Result<Task> {
        self.submit_any(parse::fanout(fanout)?, wait).await
    }

    /// Waits up to `wait` for the task to end or need input.
    pub async fn task(&self, id: &str, wait: Duration) -> Result<Task> {
        let (id, deadline) = (parse::task_id(id)?, Instant::now() + wait);
        self.admit()?;
        let watch = self.watch(Topic::Task(id));
        let view = match self.look(id, wait.is_zero()).await? {
            Some(view) => view,
            None => self.settled(id, &watch, deadline).await?,
        };
        Ok(render::task(view, &self.caller))
    }

    pub async fn tasks(&self, query: TaskQuery) -> Result<Page<Task>> {
        let limit = parse::limit(query.limit)?;
        let filter = parse::task_filter(query)?;
        let (views, more) = self.read(move |snapshot, caller| task::list(snapshot, caller, filter, limit)).await?;
        let tasks = views.into_iter().map(|view| render::task(view, &self.caller));
        Ok(render::page(tasks.collect(), more, |task| &task.id))
    }

    /// The newest 10,000 that match, newest first. The query's order and paging do not apply.
    pub async fn task_summaries(&self, query: TaskQuery) -> Result<Vec<TaskSummary>> {
        let filter =
            TaskFilter { party: self.caller.party(), newest_first: true, after: None, ..parse::task_filter(query)? };
        let tasks = self.read(move |snapshot, _| Ok(snapshot.find_tasks(&filter, SUMMARIES)?)).await?;
        Ok(tasks.into_iter().map(render::summary).collect())
    }

    pub async fn cancel(&self, id: &str, cancel: Cancel) -> Result<Task> {
        let (id, reason) = (parse::task_id(id)?, cancel.reason.map(parse::message));
        self.change(move |step, caller| Ok((task::cancel(step, caller, id, reason.as_deref())?, false))).await
    }

    /// Returns the successor.
    pub async fn retry(&self, id: &str) -> Result<Task> {
        let id = parse::task_id(id)?;
        self.change(move |step, caller| task::retry(step, caller, id)).await
    }

    pub async fn reply(&self, id: &str, reply: Reply) -> Result<Task> {
        let (id, reply) = (parse::task_id(id)?, parse::reply(reply)?);
        self.change(move |step, caller| Ok((task::reply(step, caller, id, &reply)?, false))).await
    }

    /// Applies a rule that returns a task and whether it is a replay, and shows that task.
    async fn change(
        &self,
        rule: impl Fn(&mut Step<'_>, &Caller) -> errandry_core::Result<(task::Task, bool)> + Send + 'static,
    ) -> Result<Task> {
        let changing = self.write(move |step, caller| {
            let (task, replayed) = rule(step, caller)?;
            Ok((TaskView::of(step.tx, task)?, replayed))
        });
        let (view, replayed) = changing.await?;
        Ok(Task { replayed, ..render::task(view, &self.caller) })
    }

    /// It runs beside the store's writer, so that a costly schema holds up no other command.
    pub(crate) async fn check_arguments(&self, submission: &Submission) -> Result<()> {
        let (Plan::One(Target::To(name)), Some(tool)) = (&submission.request.plan, &submission.request.tool) else {
            return Ok(());
        };
        let (name, tool, arguments, shared) =
            (name.clone(), tool.clone(), submission.input.clone(), Arc::clone(&self.shared));
        let checking = self.read_exempt(move |snapshot, caller| {
            let profile = snapshot.profile(&name)?;
            let schema = profile
                .offered_tools()
                .iter()
                .find(|offered| offered.name == tool)
                .and_then(|tool| tool.input_schema.as_ref());
            Ok(match schema.map(|schema| shared.schemas.check(&tool, schema, &arguments)) {
                // One that may not call the agent learns nothing of its tools, and is refused by the rule.
                Some(Err(problem)) if agent::get(snapshot, caller, &name).is_ok() => Err(problem),
                _ => Ok(()),
            })
        });
        checking.await?
    }

    async fn submit_any(&self, mut submission: Submission, wait: Duration) -> Result<Task> {
        submission.request.deadline = submission.request.deadline.or(self.deadline);
        submission.trace = observe::offer(self.trace.as_deref());
        let deadline = Instant::now() + wait;
        let topics = Arc::clone(&self.shared.wakers.topics);
        let submitting = self.write(move |step, caller| {
            let (task, replayed) = task::submit(step, caller, &submission)?;
            let next = match wait.is_zero() || task.state.is_settled() {
                true => Submitted::Answer(Box::new(TaskView::of(step.tx, task)?)),
                // Watching before the commit spares a read to learn whether the task has ended since.
                false => Submitted::Wait(task.id, topics.watch(vec![Topic::Task(task.id)])),
            };
            Ok((next, replayed))
        });
        let (next, replayed) = submitting.await?;
        let view = match next {
            Submitted::Answer(view) => *view,
            Submitted::Wait(id, watch) => self.settled(id, &watch, deadline).await?,
        };
        Ok(Task { replayed, ..render::task(view, &self.caller) })
    }

    /// The task once it has settled, or as it is at `deadline`.
    async fn settled(&self, id: TaskId, watch: &Watch, deadline: Instant) -> Result<TaskView> {
        loop {
            let woken = self.wait(watch, deadline).await?;
            if let Some(view) = self.look(id, !woken).await? {
                return Ok(view);
            }
        }
    }

    /// The task, if it has settled or is wanted `in_any_state`.
    async fn look(&self, id: TaskId, in_any_state: bool) -> Result<Option<TaskView>> {
        let caller = self.caller.clone();
        let looking = self.shared.store.glance(move |snapshot| {
            let task = caller.task(snapshot, id)?;
            (in_any_state || task.state.is_settled()).then(|| TaskView::of(snapshot, task)).transpose()
        });
        looking.await.map_err(render::problem)
    }
}
