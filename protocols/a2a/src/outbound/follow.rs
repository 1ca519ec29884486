//! Following a remote task until it ends or asks: by its stream, by subscribing again, or by polling.

use std::time::Duration;

use a2a::TaskState;
use a2a::methods::SUBSCRIBE_TO_TASK;
use errandry_api::code;
use errandry_outbound::CallError;
use errandry_worker::{ClaimError, Fault};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::attempt::{Attempt, End};
use super::checkpoint::{Asked, Checkpoint};
use super::client::Feed;
use super::error::A2aError;
use super::stall::Stall;
use crate::wire::{Event, Status, Task, Version};

/// A remote task that ends within this needs no checkpoint, which spares quick agents a write.
const SAVE_DELAY: Duration = Duration::from_millis(3);
/// For how much longer the checkpoint yields to events that have come already, since the last may be among them.
const SAVE_GRACE: Duration = Duration::from_millis(30);
/// The pause between polls grows by half, from the first to the second.
const POLLS: (Duration, Duration) = (Duration::from_millis(2), Duration::from_secs(2));
/// A stream that is quiet for this long may be dead, or have missed the end, so the task is looked at beside it.
const QUIET: Duration = Duration::from_secs(10);
/// How often in a row the task may be out of reach. The pauses double from 100 ms.
const LOOKS: u32 = 6;
/// An authorization may come by itself. The task is looked at this often, and at this pace, before anyone is asked for one.
const AUTHORIZATION_LOOKS: (u32, Duration) = (8, Duration::from_millis(250));

impl Attempt<'_> {
    /// `first` came from `feed`.
    pub async fn follow(&mut self, feed: Feed, first: Event) -> Result<End, Fault> {
        if let (None, Some((task, context))) = (&self.remote, first.subject()) {
            let (task, context, attempt) = (task.into(), context.map(Into::into), self.claim.task().attempt);
            self.remote =
                Some(Checkpoint { task, context, attempt, session: self.client.session.clone(), asked: None });
        }
        let claim = self.claim;
        tokio::select! {
            biased;
            () = claim.canceled() => Err(ClaimError::Canceled.into()),
            end = self.until_caller_is_needed(feed, first) => end,
        }
    }

    async fn until_caller_is_needed(&mut self, feed: Feed, first: Event) -> Result<End, Fault> {
        let mut end = self.until_settled(feed, first).await?;
        while let End::Status(status) = &end
            && status.state() == TaskState::AuthRequired
            && let Some(task) = self.once_authorized(status).await?
        {
            end = self.until_settled(Feed::One(None), Event::Task(task)).await?;
        }
        Ok(end)
    }

    /// The remote task, if it has gone on by itself within a moment.
    async fn once_authorized(&mut self, status: &Status) -> Result<Option<Task>, Fault> {
        if !self.is_saved {
            self.save().await?;
        }
        let (asked, (looks, pause)) = (Asked::new(0, status), AUTHORIZATION_LOOKS);
        for _ in 0..looks {
            sleep(pause).await;
            match self.client.get(&self.remote_id()).await {
                Ok(task) if !task.status.asks() => return Ok(Some(task)),
                Ok(task) if asked.still_waits(&task.status) => {}
                _ => break,
            }
        }
        Ok(None)
    }

    async fn until_settled(&mut self, mut feed: Feed, first: Event) -> Result<End, Fault> {
        let opened_at = Instant::now();
        let end = match self.take(first).await? {
            Some(end) => Ok(Some(end)),
            None => self.listen(&mut feed, true).await?,
        };
        let (mut error, mut streams) = (None, self.client.streams);
        match end {
            Ok(Some(end)) => {
                release(feed);
                return Ok(end);
            }
            Err(a2a_error) if a2a_error.code.is_some() => error = Some(a2a_error.call),
            Err(a2a_error) => {
                self.claim.say(format!("{}; asking after its task", a2a_error.call.cause));
                if self.client.version == Version::Legacy && a2a_error.call.code == code::OUTCOME_UNKNOWN {
                    self.stall.get_or_insert(Stall::after_break(self.mirror.changes, opened_at.elapsed()));
                }
            }
            Ok(None) => {}
        }
        let mut subscribe_at = Instant::now() + feed.retry();
        drop(feed);
        if !self.is_saved {
            self.save().await?;
        }
        let mut pause = POLLS.0;
        loop {
            let shown = self.look().await;
            // An agent that breaks down may say why only in the stream, and leave its task working for ever.
            let tells_more = |Task { status, .. }: &Task| {
                status.is_settled() && (status.message.is_some() || status.state() != TaskState::Failed)
            };
            if let Some(error) = error.take().filter(|_| !shown.as_ref().is_ok_and(tells_more)) {
                return Err(Fault::new(code::REMOTE_FAILED, error.cause).permanent());
            }
            if let Some(end) = self.take(Event::Task(shown?)).await? {
                return Ok(end);
            }
            if let Some(stall) = self.stalled().filter(|stall| stall.certain_at <= Instant::now()) {
                let (cause, was_final) = (stall.cause(), stall.was_final);
                return self.give_up(cause, was_final).await;
            }
            if streams && Instant::now() >= subscribe_at {
                let params = self.client.params(Some(&self.remote_id()));
                let heard = match timeout(QUIET, self.client.open(SUBSCRIBE_TO_TASK, &params)).await {
                    Ok(Ok(mut feed)) => {
                        let heard = self.listen(&mut feed, false).await?;
                        subscribe_at = Instant::now() + feed.retry();
                        heard
                    }
                    Ok(Err(a2a_error)) => Err(a2a_error),
                    Err(_) => Ok(None),
                };
                match heard {
                    Ok(Some(end)) => return Ok(end),
                    Ok(None) => {}
                    Err(a2a_error) => {
                        streams = a2a_error.is_outage();
                        // An agent that has crashed refuses a subscription, or keeps it. It is the network that breaks each.
                        self.stall.take_if(|stall| streams && !stall.was_final);
                    }
                }
            }
            sleep(pause).await;
            pause = (pause * 3 / 2).min(POLLS.1);
        }
    }

    /// The sign that the remote task has been left, unless it has changed since.
    fn stalled(&self) -> Option<&Stall> {
        self.stall.as_ref().filter(|stall| stall.changes == self.mirror.changes)
    }

    /// Only an agent that has closed both its last artifact and its stream has surely said all.
    async fn give_up(&mut self, cause: &str, was_final: bool) -> Result<End, Fault> {
        if was_final && self.mirror.is_closed {
            return Ok(End::Status(Status { state: "completed".into(), ..Status::default() }));
        }
        let _ = timeout(QUIET, self.client.stop(&self.remote_id())).await;
        self.forget().await?;
        let words = self.mirror.progress.as_ref().and_then(|progress| progress.message.as_ref());
        let words = words.map(|words| format!(". Its last words: {}", errandry_text::clip(words, 2000)));
        Err(CallError::unanswered(format!("{cause}{}", words.unwrap_or_default())).into_fault(self.is_safe()))
    }

    /// Reads a stream until the task settles or the stream ends. One that is not whole has missed events, until it shows
    /// the task itself, which in 0.3 it may never do.
    async fn listen(&mut self, feed: &mut Feed, mut is_whole: bool) -> Result<Result<Option<End>, A2aError>, Fault> {
        let save_at = Instant::now() + SAVE_DELAY;
        loop {
            if !self.is_saved && Instant::now() >= save_at + SAVE_GRACE {
                self.save().await?;
            }
            let until = if self.is_saved { Instant::now() + QUIET } else { save_at };
            let stalls_at = self.stalled().map(|stall| stall.certain_at);
            let event = match timeout_at(until.min(stalls_at.unwrap_or(until)), self.client.next(feed)).await {
                Ok(Ok(Some(event))) => event,
                Ok(Ok(None)) => return Ok(Ok(None)),
                Ok(Err(a2a_error)) if a2a_error.call.code == code::OUTPUT_TOO_LARGE => {
                    return Err(a2a_error.call.into());
                }
                Ok(Err(a2a_error)) => return Ok(Err(a2a_error)),
                Err(_) if !self.is_saved => {
                    self.save().await?;
                    continue;
                }
                Err(_) if stalls_at.is_some_and(|time| time <= Instant::now()) => return Ok(Ok(None)),
                Err(_) => match self.client.get(&self.remote_id()).await {
                    Ok(task) if task.status.is_settled() && !self.is_answered(&task) => Event::Task(task),
                    Err(a2a_error) if a2a_error.is_outage() || a2a_error.is_unknown_task() && !is_whole => {
                        return Ok(Ok(None));
                    }
                    _ => continue,
                },
            };
            is_whole |= matches!(event, Event::Task(_));
            let end = match event {
                Event::ArtifactUpdate(_) if !is_whole => {
                    self.stall = None;
                    None
                }
                Event::StatusUpdate(update) if !is_whole && update.status.is_settled() => {
                    let task = Task { status: update.status, ..self.look().await? };
                    self.take(Event::Task(task)).await?
                }
                event => self.take(event).await?,
            };
            if end.is_some() {
                return Ok(Ok(end));
            }
        }
    }

    async fn take(&mut self, event: Event) -> Result<Option<End>, Fault> {
        let is_final = matches!(&event, Event::StatusUpdate(update) if update.is_last == Some(true));
        let is_streamed = matches!(event, Event::StatusUpdate(_));
        let status = match event {
            Event::Message(message) => return Ok(Some(End::Message(message))),
            Event::ArtifactUpdate(update) => {
                return self.mirror.add(update.artifact, update.append, update.last_chunk).await.map(|()| None);
            }
            Event::StatusUpdate(update) => update.status,
            Event::Task(task) if self.is_answered(&task) => return Ok(None),
            Event::Task(mut task) => {
                self.mirror.catch_up(task.artifacts.unwrap_or_default(), task.status.state().is_terminal()).await?;
                self.mirror.read_history(&task.history);
                self.last_message = task.history.pop();
                task.status
            }
        };
        self.answered = None;
        if status.is_settled() {
            return Ok(Some(End::Status(status)));
        }
        self.mirror.hear(status.message, is_streamed);
        if is_final && self.stalled().is_none_or(|stall| !stall.was_final) {
            self.stall = Some(Stall::after_final(self.mirror.changes));
        }
        Ok(None)
    }

    fn is_answered(&self, task: &Task) -> bool {
        self.answered.as_ref().is_some_and(|asked| asked.surely_is(&task.status))
    }

    fn remote_id(&self) -> String {
        self.remote.as_ref().map(|remote| remote.task.clone()).unwrap_or_default()
    }

    /// The remote task as it is. If its agent stays out of reach, a later attempt rejoins it.
    pub async fn look(&mut self) -> Result<Task, Fault> {
        let (id, mut failures) = (self.remote_id(), 0);
        loop {
            if let Some(pause) = self.client.peer.quiet_time() {
                sleep(pause).await;
            }
            let a2a_error = match self.client.get(&id).await {
                Ok(task) => return Ok(task),
                Err(a2a_error) => a2a_error,
            };
            // An agent that was out of reach has had its stream cut for that reason.
            self.stall.take_if(|stall| !stall.was_final);
            failures += 1;
            if a2a_error.is_unknown_task() {
                self.forget().await?;
                let cause = format!("the remote agent no longer knows its task {id}; it may have restarted");
                return Err(CallError::unanswered(cause).into_fault(self.is_safe()));
            }
            if failures == LOOKS || a2a_error.call.code == code::OUTPUT_TOO_LARGE {
                return Err(a2a_error.call.into_setback());
            }
            sleep(Duration::from_millis(50 << failures)).await;
        }
    }
}

/// Reading a stream to its end lets its connection serve the next call.
fn release(feed: Feed) {
    if let Feed::Many(mut events) = feed {
        tokio::spawn(timeout(Duration::from_secs(1), async move { while let Ok(Some(_)) = events.next().await {} }));
    }
}
