//! What a later attempt needs in order to rejoin a remote task.

use a2a::TaskState;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::wire::{Message, Status};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub task: String,
    pub context: Option<String>,
    /// The attempt that started the remote task.
    pub attempt: u32,
    /// Its session on AgentCore, where no other machine knows the task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Asked>,
}

/// The remote task's latest question. An agent may go on showing it for a while after it has the reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Asked {
    /// Where its reply will be in the hub's history of the task.
    pub turn: usize,
    message: Option<String>,
    at: Option<String>,
    /// If it asks for an authorization, the digest of its words. The agent may get that by another way, and go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authorization: Option<String>,
}

impl Asked {
    pub fn new(turn: usize, status: &Status) -> Self {
        let short = |text: &String| format!("{text:.200}");
        let message = status.message.as_ref().and_then(|message| message.message_id.as_ref());
        let words =
            || hex::encode(&Sha256::digest(status.message.as_ref().map(Message::words).unwrap_or_default())[..8]);
        let authorization = (status.state() == TaskState::AuthRequired).then(words);
        Self { turn, message: message.map(short), at: status.timestamp.as_ref().map(short), authorization }
    }

    /// For a question that has had no reply. Some agents show it with no message, or with a new id and time at each look.
    pub fn still_waits(&self, status: &Status) -> bool {
        let shown = Self::new(self.turn, status).authorization;
        match &self.authorization {
            Some(own) => shown.is_some_and(|words| words == *own || status.message.is_none()),
            None => status.asks(),
        }
    }

    /// For a question whose reply may have been sent: whether nothing shows `status` to be another question. An agent may move the message into its history.
    pub fn may_be(&self, status: &Status) -> bool {
        let shown = Self::new(self.turn, status);
        status.asks() && if shown.message.is_some() { shown.message == self.message } else { shown.at == self.at }
    }

    pub fn surely_is(&self, status: &Status) -> bool {
        self.may_be(status)
            && self.at == Self::new(self.turn, status).at
            && (self.message.is_some() || self.at.is_some())
    }
}
