//! One attempt at a task: it makes the call, or carries on from where an earlier attempt left it.

mod task;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use errandry_api::{Json, Task, ToolCall, code};
use errandry_outbound::{CallError, Reach, call_id, was_cut_off};
use errandry_worker::{Claim, ClaimError, Fault, Outcome};
use tokio::time::{Instant, sleep, timeout};

use super::checkpoint::{Checkpoint, Place, Question};
use super::connection::Connection;
use super::exchange::{Exchange, News};
use super::{Failure, ToolServer, result, tools};
use crate::parameter_headers;
use crate::wire::{self, Object, object};

/// The pause before a call is made again for a server that only needs more time.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(250);
/// How long a call that was canceled is still listened to. Its reply may name an MCP task, which must be canceled too.
const LAST_WORD: Duration = Duration::from_millis(300);

pub struct Attempt<'a> {
    server: &'a ToolServer,
    claim: &'a Claim,
    task: &'a Task,
    call: ToolCall,
    headers: Vec<(String, String)>,
    is_safe_to_repeat: bool,
    started_at: Instant,
}

enum Step {
    /// With what a further round adds to the parameters.
    Call(Object),
    /// Follows the MCP task with this id, after giving it these answers.
    Follow(String, Object),
    Ask(Checkpoint),
    Finish(Object),
}

/// What an open call comes to.
enum Heard {
    Result(Object),
    Question(Json, Object),
}

impl<'a> Attempt<'a> {
    pub async fn run(server: &'a ToolServer, claim: &'a Claim) -> Result<Outcome, Fault> {
        let (task, started_at) = (claim.task(), Instant::now());
        if !task.files.is_empty() && task.checkpoint.is_none() && task.artifacts.is_empty() {
            let fault = Fault::new(code::REMOTE_REFUSED, "a call of an MCP tool cannot carry files");
            return Err(fault.with_suggestion("put their contents in the arguments").permanent());
        }
        let known = match server.known_tools().await {
            // A failure here would hide from the next attempt that a call may be under way.
            Err(call_error) if task.checkpoint.is_some() || was_cut_off(task).is_some() => {
                return Err(Fault::deferred(call_error.cause, call_error.retry_after));
            }
            known => known?,
        };
        let call = tools::choose(task, &known.tools)?;
        let headers =
            parameter_headers::for_call(known.tools.iter().find(|tool| tool.name == call.tool), &call.arguments);
        let (wraps, is_safe_to_repeat) =
            (known.wrapping.contains(&call.tool), server.is_idempotent(&call.tool, &known));
        let attempt = Self { server, claim, task, call, headers, is_safe_to_repeat, started_at };
        let mut step = attempt.first_step().await?;
        loop {
            step = match step {
                Step::Call(round) => attempt.call(round).await?,
                Step::Follow(id, answers) => attempt.follow(id, answers).await?,
                Step::Ask(checkpoint) => return attempt.ask(checkpoint).await,
                Step::Finish(result) => return result::outcome(claim, result, wraps, is_safe_to_repeat).await,
            };
        }
    }

    async fn first_step(&self) -> Result<Step, Fault> {
        let Some(mut checkpoint) = self.task.checkpoint.as_ref().and_then(|stored| stored.decode::<Checkpoint>().ok())
        else {
            return self.unless_cut_off(Object::default());
        };
        checkpoint.take_reply(self.task);
        if !checkpoint.asking.is_empty() {
            return Ok(Step::Ask(checkpoint));
        }
        let has_timed_out = checkpoint.has_timed_out(self.task);
        match checkpoint.place {
            Place::Task(id) if has_timed_out => self.start_over(&id).await,
            Place::Task(id) => Ok(Step::Follow(id, checkpoint.answers)),
            Place::Round(state) => {
                self.unless_cut_off(object("requestState", state).with("inputResponses", checkpoint.answers))
            }
            Place::Held { .. } => self.answer_held(checkpoint.answers).await,
        }
    }

    fn unless_cut_off(&self, round: Object) -> Result<Step, Fault> {
        match was_cut_off(self.task).filter(|_| !self.is_safe_to_repeat) {
            Some(how) => Err(CallError::unanswered(how).into_fault(false)),
            None => Ok(Step::Call(round)),
        }
    }

    fn fault(&self, call_error: impl Into<CallError>) -> Fault {
        call_error.into().into_fault(self.is_safe_to_repeat)
    }

    async fn unless_canceled<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        tokio::select! {
            biased;
            () = self.claim.canceled() => Err(ClaimError::Canceled.into()),
            done = work => Ok(done),
        }
    }

    /// A call that the server turned away unread is sent once more, on a new connection.
    async fn call(&self, round: Object) -> Result<Step, Fault> {
        let params = round.with("name", &self.call.tool).with("arguments", &self.call.arguments);
        let mut may_reconnect = true;
        loop {
            let connection = self.unless_canceled(self.server.connections.get(&self.task.from)).await??;
            let mut exchange = Exchange::new();
            let id = exchange.id;
            let meta = object("progressToken", id).with(wire::CALL, call_id(self.task));
            let meta = meta.with("traceparent", &self.task.traceparent).with("tracestate", &self.task.tracestate);
            let params = params.clone().with("_meta", meta);
            let calling = async {
                exchange.send(&connection, "tools/call", params, self.headers.clone()).await?;
                self.listen(&connection, &mut exchange).await
            };
            match self.or_cancel(&connection, id, calling).await? {
                Err(Failure::Stale(_)) if may_reconnect => may_reconnect = false,
                heard => return self.after(heard.map_err(|failure| self.fault(failure))?, connection, exchange).await,
            }
        }
    }

    async fn listen(&self, connection: &Connection, exchange: &mut Exchange) -> Result<Heard, Failure> {
        loop {
            match exchange.next(connection).await? {
                News::Progress(progress) => self.claim.progress(progress),
                News::Question(id, params) => return Ok(Heard::Question(id, params)),
                News::Result(result) => return Ok(Heard::Result(result)),
            }
        }
    }

    /// Some servers take a notification for a cancellation and others a hang-up, so a canceled claim gives both.
    async fn or_cancel(
        &self,
        connection: &Connection,
        call: u64,
        hearing: impl Future<Output = Result<Heard, Failure>>,
    ) -> Result<Result<Heard, Failure>, Fault> {
        let mut hearing = pin!(hearing);
        let canceled = match self.unless_canceled(&mut hearing).await {
            Ok(heard) => return Ok(heard),
            Err(canceled) => canceled,
        };
        let _ = connection.line.cancel(call).await;
        if let Ok(Ok(Heard::Result(result))) = timeout(LAST_WORD, hearing).await
            && let Some(id) = result.text("taskId")
        {
            let _ = self.server.cancel_task(&self.task.from, &id).await;
        }
        Err(canceled)
    }

    async fn after(&self, heard: Heard, connection: Arc<Connection>, exchange: Exchange) -> Result<Step, Fault> {
        let result = match heard {
            Heard::Result(result) => result,
            Heard::Question(id, params) => {
                let place = Place::Held { address: connection.line.address.clone(), call: exchange.id };
                self.server.connections.hold(&self.task.id, connection, exchange);
                return Ok(Step::Ask(Checkpoint::new(self.task, place, vec![Question::new(id.text().into(), params)])));
            }
        };
        match result.text("resultType").as_deref() {
            Some("task") => self.adopt(&result).await,
            Some("input_required") => match (Question::all(&result)?, result.text("requestState")) {
                (asking, state) if !asking.is_empty() => {
                    Ok(Step::Ask(Checkpoint::new(self.task, Place::Round(state), asking)))
                }
                (_, None) => Err(self.fault(CallError::invalid("needs input, and does not say which"))),
                (_, state) => self
                    .unless_canceled(sleep(BETWEEN_ROUNDS))
                    .await
                    .map(|()| Step::Call(object("requestState", state))),
            },
            _ => Ok(Step::Finish(result)),
        }
    }

    async fn ask(&self, checkpoint: Checkpoint) -> Result<Outcome, Fault> {
        let question = checkpoint.asking.first().map(Question::shown).unwrap_or_default();
        self.store(Checkpoint { attempt: self.task.attempt, ..checkpoint }).await?;
        Ok(Outcome::question(question))
    }

    /// Work that cannot be recorded could never be recalled, so it is stopped here.
    async fn store(&self, mut checkpoint: Checkpoint) -> Result<(), Fault> {
        checkpoint.blank_questions(self.claim);
        let Err(error) = self.claim.checkpoint(wire::encode(&checkpoint)).await else { return Ok(()) };
        if let Place::Task(id) = &checkpoint.place {
            let _ = self.server.cancel_task(&self.task.from, id).await;
        } else if let Some((connection, exchange)) = self.server.connections.release(&self.task.id) {
            let _ = connection.line.cancel(exchange.id).await;
        }
        Err(Fault::from(error).permanent())
    }

    async fn answer_held(&self, answers: Object) -> Result<Step, Fault> {
        let answer =
            answers.0.keys().next().and_then(|key| Some((Json::parse(key.as_str()).ok()?, answers.object(key))));
        let cause = match self.server.connections.release(&self.task.id).zip(answer) {
            None => "this hub no longer holds the call that asked".into(),
            Some(((connection, mut exchange), (id, answer))) => {
                match exchange.respond(&connection, &id, answer).await {
                    Err(call_error) if call_error.reach != Reach::Arrived => {
                        format!("the answer was not taken: {}", call_error.cause)
                    }
                    _ => {
                        let heard =
                            self.or_cancel(&connection, exchange.id, self.listen(&connection, &mut exchange)).await?;
                        return self.after(heard.map_err(|failure| self.fault(failure))?, connection, exchange).await;
                    }
                }
            }
        };
        match self.is_safe_to_repeat {
            true => Ok(Step::Call(Object::default())),
            false => Err(self.fault(CallError::unanswered(cause))),
        }
    }
}
