//! Calling a plain agent or a runtime. Neither can be rejoined or canceled: all that the hub can do is hang up.

mod agentcore;
mod plain;
mod stream;

use std::collections::BTreeMap;

pub use agentcore::Runtime;
use errandry_api::{Json, code, limits};
use errandry_outbound::{CallError, Peer, was_cut_off};
use errandry_worker::{Claim, ClaimError, Fault, Outcome};
pub use plain::PlainAgent;
use serde::Deserialize;
use serde_json::json;

type Fields = BTreeMap<String, Json>;

/// Makes a task's one call, unless an earlier attempt may have. The call's inner error is the agent's own answer.
async fn call_once(
    peer: &Peer,
    claim: &Claim,
    call: impl Future<Output = Result<Result<Outcome, Fault>, CallError>>,
) -> Result<Outcome, Fault> {
    let (task, is_safe) = (claim.task(), peer.is_safe_to_repeat(claim.task()));
    if !task.files.is_empty() {
        return Err(Fault::new(code::REMOTE_REFUSED, "this agent's protocol cannot carry files")
            .with_suggestion("put their contents in the input")
            .permanent());
    }
    if let Some(how) = was_cut_off(task).filter(|_| !is_safe) {
        return Err(CallError::unanswered(how).into_fault(false));
    }
    tokio::select! {
        biased;
        () = claim.canceled() => Err(ClaimError::Canceled.into()),
        answer = call => answer.map_err(|call_error| call_error.into_fault(is_safe))?,
    }
}

/// An envelope may say how many items its search found, which the hub's metrics and spans read from `usage`.
fn counted(output: Json) -> Outcome {
    #[derive(Deserialize)]
    struct Envelope {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        results_count: u64,
    }
    let usage = output.decode().map(|Envelope { metadata }| json!({"results": metadata.results_count}));
    usage.into_iter().fold(Outcome::output(output), Outcome::with_usage)
}

/// The agent's own error, which is a string or an object with a `code` and a `message`. It is final.
fn failure(error: Option<&Json>, whole: &Json) -> Fault {
    let fields: Fields = error.and_then(|error| error.decode().ok()).unwrap_or_default();
    let is_word = |code: &String| (1..=limits::WORD_BYTES).contains(&code.len()) && !code.contains(char::is_control);
    let code =
        fields.get("code").and_then(Json::as_string).filter(is_word).unwrap_or_else(|| code::REMOTE_FAILED.into());
    let message = fields.get("message").or(error).filter(|message| !message.is_null());
    let message = message.map_or_else(
        || "the remote agent says that it failed, and not why".into(),
        |words| words.as_string().unwrap_or_else(|| words.text().into()),
    );
    let fault = Fault::new(code, message).permanent();
    if whole.text().len() <= limits::NOTE_BYTES { fault.with_details(whole.clone()) } else { fault }
}

fn unhealthy(peer: &Peer, reply: &Json) -> Fault {
    let reply = peer.secrets().blank(reply.text());
    Fault::new(code::REMOTE_FAILED, format!("it does not say that it is healthy: {reply:.1000}"))
}
