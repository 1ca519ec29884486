//! Sorts what comes on one stream by the request that it is for, as stdio and the SSE transport need.

use std::collections::HashMap;
use std::sync::Arc;

use errandry_api::code;
use errandry_outbound::{CallError, Reach};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::connection::Line;
use super::exchange::{ended, number};
use crate::wire::Message;

/// Progress may fill half of this, so that a reply always finds room.
const QUEUED_MESSAGES: usize = 32;

#[derive(Default)]
struct State {
    waiting: HashMap<u64, Waiting>,
    is_worn: bool,
    end: Option<CallError>,
}

struct Waiting {
    messages: mpsc::Sender<Message>,
    /// Whether it has been given a question that it has not yet come back from.
    is_asking: bool,
}

pub struct Inbox {
    state: Arc<Mutex<State>>,
    ended: CancellationToken,
    _reader: AbortOnDropHandle<()>,
}

/// What comes for one request.
pub struct Mailbox {
    id: u64,
    messages: mpsc::Receiver<Message>,
    state: Arc<Mutex<State>>,
}

/// The end of an inbox into which its transport puts what it reads.
#[derive(Clone)]
pub struct Sorter {
    state: Arc<Mutex<State>>,
    line: Line,
}

impl Inbox {
    /// `read` runs until it returns why nothing more will come, or the inbox is dropped.
    pub fn start<F>(line: Line, read: impl FnOnce(Sorter) -> F) -> Self
    where
        F: Future<Output = CallError> + Send + 'static,
    {
        let (state, ended) = (Arc::<Mutex<State>>::default(), CancellationToken::new());
        let (reading, shared, signal) =
            (read(Sorter { state: Arc::clone(&state), line }), Arc::clone(&state), ended.clone());
        let reader = tokio::spawn(async move {
            let (_signal, end) = (signal.drop_guard(), reading.await);
            let mut state = shared.lock();
            state.end = Some(end);
            state.waiting.clear();
        });
        Self { state, ended, _reader: AbortOnDropHandle::new(reader) }
    }

    /// Waits until nothing more will come, and returns why.
    pub async fn end(&self) -> CallError {
        self.ended.cancelled().await;
        self.state.lock().end.clone().unwrap_or_else(ended)
    }

    pub fn is_usable(&self) -> bool {
        let state = self.state.lock();
        state.end.is_none() && !state.is_worn
    }

    /// Comes before the request is sent, and fails if the stream has ended.
    pub fn expect(&self, id: u64) -> Result<Mailbox, CallError> {
        let (mut state, (sender, messages)) = (self.state.lock(), mpsc::channel(QUEUED_MESSAGES));
        if let Some(end) = &state.end {
            return Err(CallError::new(Reach::NotYet, code::REMOTE_UNREACHABLE, end.cause.clone()));
        }
        state.waiting.insert(id, Waiting { messages: sender, is_asking: false });
        Ok(Mailbox { id, messages, state: Arc::clone(&self.state) })
    }
}

impl Sorter {
    pub async fn deliver(&self, message: Message) {
        let left = self.state.lock().deliver(message);
        if let Some(Message { id: Some(id), method: Some(method), .. }) = left {
            self.line.dismiss(&id, &method).await;
        }
    }

    /// The requests under way still get their replies.
    pub fn refuse_new_requests(&self) {
        self.state.lock().is_worn = true;
    }
}

impl State {
    /// Returns a message that is for no request in particular.
    fn deliver(&mut self, message: Message) -> Option<Message> {
        let waiting = match message.method.as_deref() {
            None => self.waiting.get_mut(&number(message.id.as_ref()?)?),
            Some("notifications/progress") => {
                let token = number(message.params.as_ref()?.0.get("progressToken")?)?;
                self.waiting.get_mut(&token).filter(|waiting| waiting.messages.capacity() > QUEUED_MESSAGES / 2)
            }
            // It does not say which call it is about, and a guess could put it to the wrong task.
            Some("elicitation/create") => {
                let mut free = self.waiting.values_mut().filter(|waiting| !waiting.is_asking);
                let (Some(only), None) = (free.next(), free.next()) else { return Some(message) };
                only.is_asking = true;
                Some(only)
            }
            Some(_) => None,
        };
        match waiting {
            Some(waiting) => waiting.messages.try_send(message).err().map(|refused| refused.into_inner()),
            None => Some(message),
        }
    }
}

impl Mailbox {
    /// Comes before the answer to its question is sent, since the next question may follow that at once.
    pub fn reopen(&self) {
        if let Some(waiting) = self.state.lock().waiting.get_mut(&self.id) {
            waiting.is_asking = false;
        }
    }

    pub async fn next(&mut self) -> Result<Message, CallError> {
        self.messages.recv().await.ok_or_else(|| self.state.lock().end.clone().unwrap_or_else(ended))
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.state.lock().waiting.remove(&self.id);
    }
}
