//! The messages of a request to Chat Completions.
//!
//! After a tool call, servers want their model's reasoning and signatures back, each in the field where it gave them. genai
//! drops some of those and renames others, so the messages are written here.

use genai::chat::{ChatRequest, ChatResponse, ChatRole, ContentPart, MessageContent, ToolCall};
use serde_json::{Value, json};

/// The key of the part that holds a message as the server sent it.
const RECEIVED: &str = "received_message";
/// The fields of a message or of a call that go back unchanged. Some servers refuse their own other fields.
const RETURNED: [&str; 6] = [
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "thinking_blocks",
    "extra_content",
    "provider_specific_fields",
];

/// Keeps the server's own message in the reply's content, for the requests that follow.
pub(super) fn remember(response: &mut ChatResponse) {
    if let Some(message) = response.captured_raw_body.as_ref().and_then(|body| body.pointer("/choices/0/message")) {
        response.content.push(ContentPart::from_custom(json!({RECEIVED: message}), None));
    }
}

pub(super) fn write(request: &ChatRequest, needs_reasoning: bool) -> Value {
    let mut messages: Vec<_> = request.system.iter().map(|rules| json!({"role": "system", "content": rules})).collect();
    for message in &request.messages {
        let content = &message.content;
        match message.role {
            ChatRole::System => messages.push(json!({"role": "system", "content": content.joined_texts()})),
            ChatRole::User => messages.push(json!({"role": "user", "content": content.joined_texts()})),
            ChatRole::Assistant => messages.push(of_model(content, needs_reasoning)),
            ChatRole::Tool => {
                for result in content.tool_responses() {
                    messages.push(json!({"role": "tool", "tool_call_id": result.call_id, "content": result.content}));
                }
            }
        }
    }
    messages.into()
}

fn of_model(content: &MessageContent, needs_reasoning: bool) -> Value {
    let received = content.custom_parts().into_iter().find_map(|part| part.data.get(RECEIVED)).unwrap_or(&Value::Null);
    let mut message = json!({"role": "assistant", "content": content.joined_texts().unwrap_or_default()});
    // Mistral's reasoning is among the chunks of its content.
    if received["content"].is_array() {
        message["content"] = received["content"].clone();
    }
    if needs_reasoning {
        message["reasoning_content"] = "".into();
    }
    if content.contains_tool_call() {
        let calls = content.tool_calls().into_iter().enumerate();
        message["tool_calls"] =
            calls.map(|(index, it)| with_returned(call(it), &received["tool_calls"][index])).collect();
    }
    with_returned(message, received)
}

fn call(call: &ToolCall) -> Value {
    let function = json!({"name": call.fn_name, "arguments": call.fn_arguments.to_string()});
    json!({"id": call.call_id, "type": "function", "function": function})
}

fn with_returned(mut written: Value, received: &Value) -> Value {
    for field in RETURNED.into_iter().filter(|field| !received[field].is_null()) {
        written[field] = received[field].clone();
    }
    written
}
