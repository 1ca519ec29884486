//! What a model's reply comes to: an answer, calls, a part of an answer, or a refusal.

use errandry_text::clip;
use genai::chat::{ChatResponse, StopReason};
use serde_json::Value;

use super::{ModelError, Said, Totals};

/// What compatible servers call a natural end, beside the words that genai knows.
const OTHER_ENDS: [&str; 8] = ["", "stop", "end", "eos", "eos_token", "end_turn", "tool_call", "tool_calls"];
/// Gemini's reasons for a call that it could not make. Its OpenAI endpoint puts a prefix before them.
const BAD_CALLS: [&str; 2] = ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"];
const AT_LIMIT: &str = "at the model's limit on tokens";

pub(super) fn understood(response: ChatResponse) -> (Result<Said, ModelError>, Totals) {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
    let (input_tokens, output_tokens) = (count(response.usage.prompt_tokens), count(response.usage.completion_tokens));
    let text = response.content.joined_texts().unwrap_or_default().trim().to_owned();
    let body = response.captured_raw_body.unwrap_or_default();
    let said = match (refusal(&body), response.stop_reason) {
        (Some(why), _) => Err(ModelError::Refused(why)),
        (_, Some(StopReason::ContentFilter(why))) => {
            Err(ModelError::Refused(clip(if text.is_empty() { &why } else { &text }, 500)))
        }
        _ if let Some(why) = body["error"]["message"].as_str() => {
            Err(ModelError::Unavailable(format!("the model failed: {}", clip(why, 300))))
        }
        (_, Some(reason)) if BAD_CALLS.iter().any(|bad| reason.raw().ends_with(bad)) => Ok(Said::Malformed),
        (_, Some(reason)) if let Some(how) = cut(&reason) => Ok(Said::CutOff { text, how }),
        _ if response.content.contains_tool_call() => Ok(Said::Calls(response.content)),
        _ if text.is_empty() => Err(ModelError::Unavailable("the model's reply was empty".into())),
        _ => Ok(Said::Text(text)),
    };
    (said, Totals { model_calls: 1, input_tokens, output_tokens })
}

/// How a reply was cut off. Only a reason that is known to mean a natural end makes it whole.
fn cut(reason: &StopReason) -> Option<String> {
    match reason {
        StopReason::MaxTokens(_) => Some(AT_LIMIT.into()),
        StopReason::Other(word) if word == "CONTINUATION" => Some(AT_LIMIT.into()),
        StopReason::Other(word) if !OTHER_ENDS.contains(&word.to_lowercase().as_str()) => {
            Some(format!("with the finish reason {}", clip(word, 100)))
        }
        _ => None,
    }
}

/// A success that the library cannot read is a blocked prompt, or arguments that are no JSON, or no reply of this provider.
pub(super) fn not_understood(body: &Value) -> (Result<Said, ModelError>, Totals) {
    let choice = &body["choices"][0];
    let has_calls = choice["message"]["tool_calls"].is_array()
        || items(&body["output"]).any(|item| item["type"] == "function_call");
    let reason = choice["finish_reason"].as_str().or(body["status"].as_str()).filter(|_| has_calls);
    let said = match (refusal(body), reason.and_then(|word| cut(&word.to_owned().into()))) {
        (Some(why), _) => Err(ModelError::Refused(why)),
        (_, Some(how)) => Ok(Said::CutOff { text: String::new(), how }),
        _ if has_calls => Ok(Said::Malformed),
        _ => Err(ModelError::Rejected("the model's reply is not in its provider's format".into())),
    };
    let count = |pointers: [&str; 3]| pointers.iter().find_map(|pointer| body.pointer(pointer)?.as_u64()).unwrap_or(0);
    let input_tokens = count(["/usage/prompt_tokens", "/usage/input_tokens", "/usageMetadata/promptTokenCount"]);
    let output_tokens =
        count(["/usage/completion_tokens", "/usage/output_tokens", "/usageMetadata/candidatesTokenCount"]);
    (said, Totals { model_calls: 1, input_tokens, output_tokens })
}

fn refusal(body: &Value) -> Option<String> {
    let in_output = items(&body["output"]).flat_map(|item| items(&item["content"])).map(|part| &part["refusal"]);
    let filtered = Some(&body["incomplete_details"]["reason"]).filter(|reason| *reason == "content_filter");
    let places = [&body["choices"][0]["message"]["refusal"], &body["promptFeedback"]["blockReason"]];
    let mut reasons = places.into_iter().chain(in_output).chain(filtered).filter_map(Value::as_str);
    reasons.find(|why| !why.is_empty()).map(|why| clip(why, 500))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
