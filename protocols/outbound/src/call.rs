//! What a task looks like from the remote agent's side.

use std::time::Duration;

use errandry_api::{Attempt, Json, Task, ToolCall, code};
use sha2::{Digest, Sha256};

/// The pauses before each look at a remote task that has taken a cancellation, and has not ended yet.
pub const WINDING_DOWN: [Duration; 4] =
    [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(500), Duration::from_millis(1500)];

/// Lets the agent spot a repeat. It stays the same until an attempt gets an answer or times out.
pub fn call_id(task: &Task) -> String {
    let is_answered = |attempt: &&Attempt| match attempt.outcome.as_deref() {
        Some("failed") => {
            let unanswered = [code::OUTCOME_UNKNOWN, code::REMOTE_UNREACHABLE, code::REMOTE_BUSY, code::MISSING_SECRET];
            attempt.error.as_ref().is_none_or(|error| !unanswered.contains(&error.code.as_str()))
        }
        outcome => matches!(outcome, Some("asked" | "timed_out")),
    };
    task.attempts
        .iter()
        .rfind(is_answered)
        .map_or_else(|| task.id.clone(), |last| format!("{}-{}", task.id, last.attempt))
}

/// 40 characters for the task's thread, or for the task alone if it has none. Two callers never get the same.
pub fn conversation_id(task: &Task) -> String {
    task.conversation.clone().unwrap_or_else(|| hex::encode(&Sha256::digest(&task.id)[..20]))
}

/// If the attempt before this one ended with its call perhaps under way, the words for how.
pub fn was_cut_off(task: &Task) -> Option<&'static str> {
    let earlier = task.attempts.iter().filter(|attempt| attempt.attempt < task.attempt);
    match earlier.rev().find(|attempt| attempt.outcome.as_deref() != Some("deferred"))?.outcome.as_deref()? {
        "lapsed" => Some("the hub stopped, or the worker did, while the call was under way"),
        "timed_out" => Some("the remote agent did not answer within the attempt's time limit"),
        _ => None,
    }
}

/// The input for a protocol that has no tools, where a tool call is `{tool, arguments}`.
pub fn input_without_tools(task: &Task) -> Json {
    let call = task.tool.clone().map(|tool| ToolCall { tool, arguments: task.input.clone() });
    call.and_then(|call| Json::encode(&call).ok()).unwrap_or_else(|| task.input.clone())
}
