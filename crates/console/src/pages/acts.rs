//! The forms that start and steer tasks.

use std::time::Duration;

use axum::extract::Path;
use axum::response::Response;
use errandry_api::mcp::Object;
use errandry_api::{Cancel, ClaimRequest, Completion, NewTask, Order, Reply, Task, TaskQuery, TaskState};
use errandry_hub::Result;

use crate::fields::{Fields, invalid};
use crate::link;
use crate::viewer::Viewer;

/// As many as an agent from a folder remembers, and as many as a task can be given.
const TURNS: u32 = 20;
const FILES: usize = 100;

/// The task that a form with `text`, and perhaps `file`, `thread` and `key`, asks for.
pub fn new_task(to: &str, form: &Fields) -> Result<NewTask> {
    let files = form.list("file");
    if form.get("text").is_none_or(|text| text.trim().is_empty()) && files.is_empty() {
        return Err(invalid("there is nothing to send").suggest("write something, or attach a file"));
    }
    Ok(NewTask { files, thread: form.owned("thread"), key: form.owned("key"), ..NewTask::from_input(to, form.typed()) })
}

pub fn show(viewer: &Viewer, task: Result<Task>) -> Response {
    viewer.lead(task.map(|task| link::task(&task.id)))
}

pub async fn submit(viewer: Viewer, form: Fields) -> Response {
    let submitting = async {
        let mut task = new_task(form.get("to").unwrap_or_default(), &form)?;
        if let Some(id) = form.get("follows") {
            carry_on(&viewer, &viewer.session.task_alone(id).await?, &mut task).await?;
        }
        viewer.session.submit(task, Duration::ZERO).await
    };
    show(&viewer, submitting.await)
}

/// An action may go to an agent that has not seen the thread. So it gets the thread's files, the newest of each name, and
/// the `context` of the briefing that offers it.
async fn carry_on(viewer: &Viewer, earlier: &Task, action: &mut NewTask) -> Result<()> {
    let mut files = earlier.attachments.clone();
    if earlier.thread.is_some() {
        let query = TaskQuery {
            thread: earlier.thread.clone(),
            from: Some(earlier.from.clone()),
            agent: earlier.agent.clone(),
            order: Some(Order::Newest),
            after: Some(earlier.id.clone()),
            limit: Some(TURNS),
            ..TaskQuery::default()
        };
        let turns = viewer.session.tasks(query).await?.items.into_iter();
        for file in turns.filter(|turn| turn.conversation == earlier.conversation).flat_map(|turn| turn.attachments) {
            if files.len() < FILES && files.iter().all(|known| known.name != file.name) {
                files.push(file);
            }
        }
    }
    action.files = files.into_iter().map(|file| file.id).collect();
    if let Some(context) = earlier.output.decode::<Object>().ok().and_then(|mut output| output.take("context")) {
        action.input = Object::default().with("question", &action.input).with("context", context).json();
    }
    Ok(())
}

pub async fn cancel(viewer: Viewer, Path(id): Path<String>) -> Response {
    let reason = Some(format!("{} canceled it in the console", viewer.me.name));
    show(&viewer, viewer.session.cancel(&id, Cancel { reason }).await)
}

pub async fn retry(viewer: Viewer, Path(id): Path<String>) -> Response {
    show(&viewer, viewer.session.retry(&id, Default::default()).await)
}

pub async fn reply(viewer: Viewer, Path(id): Path<String>, form: Fields) -> Response {
    show(&viewer, answer(&viewer, &id, &form).await)
}

pub async fn answer(viewer: &Viewer, task: &str, form: &Fields) -> Result<Task> {
    let reply = Reply {
        question_id: None,
        input: form.typed(),
        attempt: form.parsed("attempt")?,
        key: form.owned("key"),
        metadata: None,
    };
    viewer.session.reply(task, reply).await
}

/// Claims a task that is addressed to the viewer, and completes it with what was typed.
pub async fn complete(viewer: Viewer, Path(id): Path<String>, form: Fields) -> Response {
    let completing = async {
        let (task, output) = (viewer.session.task_alone(&id).await?, form.typed());
        // A form that is sent again finds its own work done.
        if task.state == TaskState::Completed && task.output == output {
            return Ok(task);
        }
        let claim = ClaimRequest { chat: true, task: Some(task.id), ..ClaimRequest::default() };
        let claimed = viewer.session.claim(claim, Duration::ZERO).await?.tasks.pop();
        let attempt = claimed.ok_or_else(|| invalid("the task no longer waits for you"))?.attempt;
        viewer.session.complete(&id, Completion { attempt, output, usage: None, as_message: false }).await
    };
    show(&viewer, completing.await)
}
