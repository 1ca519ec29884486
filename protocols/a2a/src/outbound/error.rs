//! A call that went wrong, and what the agent's own error says of how far it came.

use a2a::error_code::*;
use errandry_api::{Json, code};
use errandry_hub::DecodeBounded;
use errandry_outbound::{CallError, Peer, Reach};
use serde_json::Value;

#[derive(Debug)]
pub(super) struct A2aError {
    pub call: CallError,
    /// Set if the agent answered with an error of A2A or JSON-RPC.
    pub code: Option<i32>,
}

impl A2aError {
    /// The `error` of either binding.
    pub fn of_error(peer: &Peer, error: &Json) -> Self {
        let error: Value = error.decode_bounded().unwrap_or_default();
        let code = code_of(&error);
        let (reach, name) = match code {
            Some(INVALID_AGENT_RESPONSE) => (Reach::Arrived, code::REMOTE_FAILED),
            Some(PARSE_ERROR | INVALID_PARAMS..=INVALID_REQUEST | VERSION_NOT_SUPPORTED..=TASK_NOT_FOUND) => {
                (Reach::Refused, code::REMOTE_REFUSED)
            }
            _ => (Reach::Arrived, code::REMOTE_FAILED),
        };
        let words = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
        let words = peer.secrets().blank(&words);
        let which = code.map_or_else(|| "an error".into(), |code| format!("error {code}"));
        let call_error = CallError::new(reach, name, format!("the remote agent answered with {which}: {words:.2000}"));
        Self { call: call_error, code: code.or(Some(INTERNAL_ERROR)) }
    }

    /// A status that is no success. It decides whether to try again, and its body may name the error.
    pub fn of_status(peer: &Peer, mut call_error: CallError, body: &[u8]) -> Self {
        let body: Value = peer.decode(body).unwrap_or_default();
        let words = body["error"]["message"].as_str().or(body["detail"].as_str());
        if let (Some(status), Some(words)) = (call_error.status, words) {
            call_error.cause = format!("the remote agent answered {status}: {:.2000}", peer.secrets().blank(words));
        }
        Self { call: call_error, code: code_of(&body["error"]) }
    }

    pub fn is_unknown_task(&self) -> bool {
        self.code == Some(TASK_NOT_FOUND)
    }

    pub fn is_unsupported(&self) -> bool {
        matches!(self.code, Some(UNSUPPORTED_OPERATION | METHOD_NOT_FOUND))
    }

    /// Whether it says nothing of the task: the agent is away or busy, or wants another token.
    pub fn is_outage(&self) -> bool {
        self.call.reach == Reach::NotYet
            || self.call.code == code::OUTCOME_UNKNOWN
            || self.call.status.is_some_and(|status| matches!(status.as_u16(), 401 | 403))
    }
}

impl From<CallError> for A2aError {
    fn from(call_error: CallError) -> Self {
        Self { call: call_error, code: None }
    }
}

/// JSON-RPC gives a number, and HTTP+JSON a reason among the details.
fn code_of(error: &Value) -> Option<i32> {
    let number = error["code"].as_i64().and_then(|code| i32::try_from(code).ok()).filter(|code| *code < 0);
    let mut details = error["details"].as_array().into_iter().flatten();
    number.or_else(|| details.find_map(|detail| a2a::reason_to_error_code(detail["reason"].as_str()?)))
}
