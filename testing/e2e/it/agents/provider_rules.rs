//! What the real model providers answer with a 400, and so their mocks too.

use errandry_harness::mock::Call;
use serde_json::Value;

use super::providers::Vendor;

pub const SIGNATURE: &str = "c2lnbmVk";
pub const REASONING: &str = " The area needs a tool.\n";

/// Why the vendor refuses this request, if it does.
pub fn objection(vendor: Vendor, call: &Call) -> Option<&'static str> {
    let body = &call.body;
    let mut of_model = items(&body["messages"]).filter(|message| message["role"] == "assistant");
    let (is_refused, why) = match vendor {
        Vendor::Anthropic => {
            let schemas = items(&body["tools"]).filter_map(|tool| tool["input_schema"]["properties"].as_object());
            let fits = |name: &String| {
                (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
            };
            (!schemas.flat_map(|properties| properties.keys()).all(fits), "A property key does not match the pattern")
        }
        Vendor::Gemini => {
            let mut parts = items(&body["contents"]).flat_map(|content| items(&content["parts"]));
            let is_unsigned = |part: &Value| part["functionCall"].is_object() && part["thoughtSignature"] != SIGNATURE;
            (parts.any(is_unsigned), "A function call is missing its thought_signature")
        }
        Vendor::GeminiAsOpenAi => {
            let is_unsigned = |call: &Value| call["extra_content"]["google"]["thought_signature"] != SIGNATURE;
            let mut first_calls = of_model.filter_map(|message| message["tool_calls"].get(0));
            (first_calls.any(is_unsigned), "A function call is missing its thought_signature")
        }
        Vendor::DeepSeek => {
            let lacks_reasoning = |message: &Value| match message["tool_calls"].is_array() {
                true => message["reasoning_content"] != REASONING,
                false => !message["reasoning_content"].is_string(),
            };
            (of_model.any(lacks_reasoning), "The `reasoning_content` must be passed back")
        }
        Vendor::OpenAi => {
            (of_model.any(|message| message.get("reasoning_content").is_some()), "reasoning_content is unsupported")
        }
        Vendor::Responses if call.path == "/v1/chat/completions" => {
            (body["tools"].is_array(), "Function tools are not supported here, so use /v1/responses")
        }
        Vendor::Responses => {
            let input: Vec<_> = items(&body["input"]).collect();
            let lacks_reasoning = |pair: &[&Value]| {
                pair[1]["call_id"] == "call_0"
                    && pair[1]["type"] == "function_call"
                    && pair[0]["encrypted_content"] != SIGNATURE
            };
            let is_stateless = body["store"] == false && body["include"][0] == "reasoning.encrypted_content";
            (!is_stateless || input.windows(2).any(lacks_reasoning), "A function call came without its reasoning item")
        }
    };
    is_refused.then_some(why)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
