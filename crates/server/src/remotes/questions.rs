//! A remote task that has asked for an authorization may get it by another way. Its task here then goes on with no reply.

use std::sync::Arc;
use std::time::Duration;

use errandry_api::{Reply, Task, TaskQuery, TaskState};
use errandry_hub::Hub;
use errandry_outbound::{Remote, Waiting};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

/// The pause between two looks. The first also gives a new question time to be stored.
const PAUSE: Duration = Duration::from_secs(2);
/// The pauses before the looks at one list. It is then read again, since a task may have been answered or canceled.
const LOOKS: [Duration; 3] = [Duration::ZERO, PAUSE, PAUSE];
/// How many of an agent's waiting tasks are watched, the newest first.
const WATCHED: usize = 100;
const WENT_ON: &str = "No reply was needed: the remote agent went on by itself.";

/// It never returns. `asked` tells of a question on this hub, and those on others are found after `idle`.
pub(super) async fn watch(hub: &Hub, agent: &str, remote: &impl Remote, asked: Arc<Notify>, idle: Duration) {
    loop {
        sleep(PAUSE).await;
        let mut watched = waiting_tasks(hub, agent).await;
        for pause in LOOKS {
            if watched.is_empty() {
                break;
            }
            sleep(pause).await;
            let mut still = Vec::new();
            for task in watched {
                match remote.watch(&task.checkpoint.clone().unwrap_or_default()).await {
                    Waiting::ForReply => {}
                    Waiting::ForAnything => still.push(task),
                    Waiting::NoLonger => go_on(hub, &task).await,
                }
            }
            watched = still;
        }
        if watched.is_empty() {
            let _ = timeout(idle, asked.notified()).await;
        }
    }
}

/// Each has only its id, attempt and checkpoint.
async fn waiting_tasks(hub: &Hub, agent: &str) -> Vec<Task> {
    let query = TaskQuery { state: Some(TaskState::InputRequired), agent: Some(agent.into()), ..TaskQuery::default() };
    let (operator, mut tasks) = (hub.operator(), Vec::new());
    for entry in operator.task_index(query).await.unwrap_or_default().into_iter().take(WATCHED) {
        if let Ok(Task { id, attempt, checkpoint, .. }) = operator.task(&entry.id, Duration::ZERO).await {
            tasks.push(Task { id, attempt, checkpoint, ..Task::default() });
        }
    }
    tasks
}

/// The next attempt finds that the remote task no longer asks, and so does not send this reply. If the hub refuses it, the
/// task has had another, or is found again at the next look.
async fn go_on(hub: &Hub, task: &Task) {
    let reply = Reply { input: WENT_ON.into(), attempt: Some(task.attempt), ..Reply::default() };
    let _ = hub.operator().reply(&task.id, reply).await;
}
