//! Mocks of the model providers, in the formats that their references give.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Response};
use errandry_harness::Command;
use errandry_harness::mock::{Call, Mock, reply};
use serde_json::{Value, json};

use super::provider_rules::{REASONING, SIGNATURE, objection};

pub const KEY: &str = "key-51c9e0";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Gemini,
    Anthropic,
    /// A server of one's own, on Chat Completions.
    OpenAi,
    /// OpenAI's own models behind a gateway.
    Responses,
    /// On Chat Completions, with reasoning.
    DeepSeek,
    /// Gemini on Chat Completions, with signatures.
    GeminiAsOpenAi,
}

#[derive(Clone)]
pub enum Turn {
    Text(&'static str),
    Calls(Vec<(&'static str, Value)>),
    /// A call that ends in the middle of its arguments.
    Malformed(&'static str),
    CutOff(&'static str),
    CutOffInCall(&'static str),
    /// A text with this finish reason.
    Ended(&'static str, &'static str),
    Refusal,
    /// A 429 with the seconds to wait.
    Busy(u32),
    Error(u16),
}

pub struct Provider {
    pub vendor: Vendor,
    key: &'static str,
    mock: Mock,
    turns: Arc<Mutex<VecDeque<Turn>>>,
}

impl Provider {
    pub async fn start(vendor: Vendor) -> Self {
        Self::with_key(vendor, KEY).await
    }

    pub async fn with_key(vendor: Vendor, key: &'static str) -> Self {
        let turns = Arc::<Mutex<VecDeque<Turn>>>::default();
        let script = Arc::clone(&turns);
        let mock = Mock::start(move |call: Call| {
            let is_right = match vendor {
                Vendor::Gemini => {
                    call.path.starts_with("/v1beta/models/gemini-")
                        && call.path.ends_with(":generateContent")
                        && call.header("x-goog-api-key") == key
                }
                Vendor::Anthropic => {
                    call.path == "/v1/messages"
                        && call.header("x-api-key") == key
                        && !call.header("anthropic-version").is_empty()
                        && call.body["max_tokens"].is_u64()
                }
                _ => {
                    (call.path == "/v1/chat/completions" || vendor == Vendor::Responses && call.path == "/v1/responses")
                        && call.header("authorization") == format!("Bearer {key}")
                }
            };
            if let Some(message) = objection(vendor, &call) {
                return std::future::ready(reply(400, json!({"error": {"message": message}})));
            }
            let turn = script.lock().unwrap().pop_front().filter(|_| is_right).unwrap_or(Turn::Error(400));
            std::future::ready(answer(vendor, turn))
        });
        Self { vendor, key, mock: mock.await, turns }
    }

    pub fn used_by(&self, command: Command) -> Command {
        let (model, key, url) = match self.vendor {
            Vendor::Gemini => ("gemini-2.0-flash", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
            Vendor::Anthropic => ("claude-haiku-4-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
            Vendor::OpenAi => ("local/small", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
            Vendor::Responses => ("gpt-5.6", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
            Vendor::DeepSeek => ("deepseek-v4", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
            Vendor::GeminiAsOpenAi => ("openai/gemini-3-flash", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        };
        command.env("ERRANDRY_MODEL", model).env(key, self.key).env(url, &self.mock.url)
    }

    pub fn will(&self, turns: impl IntoIterator<Item = Turn>) {
        *self.turns.lock().unwrap() = turns.into_iter().collect();
    }

    pub fn requests(&self) -> Vec<Value> {
        self.mock.posts().into_iter().map(|call| call.body).collect()
    }

    pub fn traceparents(&self) -> Vec<String> {
        self.mock.posts().iter().map(|call| call.header("traceparent").into()).collect()
    }

    pub fn last_path(&self) -> String {
        self.mock.posts().pop().unwrap().path
    }

    pub fn last(&self) -> Value {
        self.requests().pop().unwrap()
    }

    /// The name and the schema of each tool in the last request.
    pub fn tools(&self) -> Vec<(String, Value)> {
        let (list, name, schema) = match self.vendor {
            Vendor::Gemini => ("/tools/0/functionDeclarations", "/name", "/parametersJsonSchema"),
            Vendor::Anthropic => ("/tools", "/name", "/input_schema"),
            Vendor::Responses => ("/tools", "/name", "/parameters"),
            _ => ("/tools", "/function/name", "/function/parameters"),
        };
        let tool = |tool: &Value| {
            (tool.pointer(name).unwrap().as_str().unwrap().into(), tool.pointer(schema).unwrap().clone())
        };
        self.last().pointer(list).unwrap().as_array().unwrap().iter().map(tool).collect()
    }

    /// Each tool result in the last request, from where this vendor wants it.
    pub fn results(&self) -> Vec<String> {
        let (request, list) = (self.last(), |value: &Value| value.as_array().cloned().unwrap_or_default());
        let results: Vec<_> = match self.vendor {
            Vendor::Gemini => list(&request["contents"])
                .iter()
                .flat_map(|it| list(&it["parts"]))
                .map(|part| part["functionResponse"]["response"]["content"].clone())
                .collect(),
            Vendor::Anthropic => list(&request["messages"])
                .iter()
                .flat_map(|it| list(&it["content"]))
                .filter(|block| block["tool_use_id"].is_string())
                .map(|block| block["content"].clone())
                .collect(),
            Vendor::Responses => list(&request["input"]).iter().map(|item| item["output"].clone()).collect(),
            _ => list(&request["messages"])
                .iter()
                .filter(|it| it["role"] == "tool" && it["tool_call_id"].is_string())
                .map(|it| it["content"].clone())
                .collect(),
        };
        results.iter().filter_map(|result| Some(result.as_str()?.into())).collect()
    }
}

fn answer(vendor: Vendor, turn: Turn) -> Response {
    let message = format!("Trouble with {KEY}");
    match (turn, vendor) {
        (Turn::Error(status), _) => reply(status, json!({"error": {"message": message}})),
        (Turn::Busy(seconds), Vendor::Gemini) => {
            let details =
                json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{seconds}s")}]);
            reply(
                429,
                json!({"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}),
            )
        }
        (Turn::Busy(seconds), _) => (
            [("retry-after", seconds.to_string())],
            reply(429, json!({"error": {"type": "rate_limit_error", "message": message}})),
        )
            .into_response(),
        (turn, Vendor::Gemini) => reply(200, gemini(turn)),
        (turn, Vendor::Anthropic) => reply(200, anthropic(turn)),
        (turn, Vendor::Responses) => reply(200, responses(turn)),
        (turn, vendor) => reply(200, chat_completions(turn, vendor)),
    }
}

fn gemini(turn: Turn) -> Value {
    let usage = json!({"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110});
    let call = |(name, args)| json!({"functionCall": {"name": name, "args": args}, "thoughtSignature": SIGNATURE});
    let (parts, reason) = match turn {
        Turn::Text(text) => (json!([{"text": text}]), "STOP"),
        Turn::Calls(calls) => (calls.into_iter().map(call).collect(), "STOP"),
        Turn::CutOff(text) => (json!([{"text": text}]), "MAX_TOKENS"),
        Turn::Ended(text, reason) => (json!([{"text": text}]), reason),
        Turn::CutOffInCall(_) => {
            return json!({"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}], "usageMetadata": usage});
        }
        Turn::Malformed(_) => {
            return json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}], "usageMetadata": usage});
        }
        _ => return json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}),
    };
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}], "usageMetadata": usage})
}

fn anthropic(turn: Turn) -> Value {
    let call = |(index, (name, input))| json!({"type": "tool_use", "id": format!("toolu_{index}"), "name": name, "input": input});
    let (content, reason) = match turn {
        Turn::Text(text) => (json!([{"type": "text", "text": text}]), "end_turn"),
        Turn::Calls(calls) => (calls.into_iter().enumerate().map(call).collect(), "tool_use"),
        Turn::CutOff(text) => (json!([{"type": "text", "text": text}]), "max_tokens"),
        Turn::Ended(text, reason) => (json!([{"type": "text", "text": text}]), reason),
        Turn::CutOffInCall(name) => (json!([call((0, (name, json!({"width": 1, "height": 1}))))]), "max_tokens"),
        // Its arguments are always an object, which may lack what is needed.
        Turn::Malformed(name) => (json!([call((0, (name, json!({}))))]), "tool_use"),
        _ => (json!([]), "refusal"),
    };
    json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": content, "stop_reason": reason, "usage": {"input_tokens": 100, "output_tokens": 10}})
}

fn chat_completions(turn: Turn, vendor: Vendor) -> Value {
    let call = |index, name, arguments: String| json!({"id": format!("call_{index}"), "type": "function", "function": {"name": name, "arguments": arguments}});
    let broken = |name| json!({"content": null, "tool_calls": [call(0, name, "{\"width\": 3, \"hei".into())]});
    let (mut message, reason) = match turn {
        Turn::Text(text) => (json!({"content": text, "refusal": null}), "stop"),
        Turn::Calls(calls) => {
            let calls: Vec<_> =
                calls.into_iter().enumerate().map(|(index, (name, it))| call(index, name, it.to_string())).collect();
            (json!({"content": null, "tool_calls": calls}), "tool_calls")
        }
        Turn::CutOff(text) => (json!({"content": text}), "length"),
        Turn::Ended(text, reason) => (json!({"content": text}), reason),
        Turn::CutOffInCall(name) => (broken(name), "length"),
        Turn::Malformed(name) => (broken(name), "tool_calls"),
        _ => (json!({"content": null, "refusal": "I cannot help with that."}), "stop"),
    };
    message["role"] = json!("assistant");
    if vendor == Vendor::DeepSeek {
        message["reasoning_content"] = REASONING.into();
    }
    if let Some(first) = message.pointer_mut("/tool_calls/0").filter(|_| vendor == Vendor::GeminiAsOpenAi) {
        first["extra_content"] = json!({"google": {"thought_signature": SIGNATURE}});
    }
    json!({"id": "chatcmpl-1", "object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}})
}

fn responses(turn: Turn) -> Value {
    let call = |index, name, arguments: String| json!({"type": "function_call", "id": format!("fc_{index}"), "call_id": format!("call_{index}"), "name": name, "arguments": arguments});
    let message = |part: Value| vec![json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [part]})];
    let words = |text| message(json!({"type": "output_text", "text": text, "annotations": []}));
    let broken = |name| vec![call(0, name, "{\"width\": 3, \"hei".into())];
    let (mut output, status) = match turn {
        Turn::Text(text) => (words(text), "completed"),
        Turn::Calls(calls) => (
            calls.into_iter().enumerate().map(|(index, (name, it))| call(index, name, it.to_string())).collect(),
            "completed",
        ),
        Turn::CutOff(text) => (words(text), "incomplete"),
        Turn::Ended(text, status) => (words(text), status),
        Turn::CutOffInCall(name) => (broken(name), "incomplete"),
        Turn::Malformed(name) => (broken(name), "completed"),
        _ => (message(json!({"type": "refusal", "refusal": "I cannot help with that."})), "completed"),
    };
    output.insert(0, json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}));
    let details = (status == "incomplete").then(|| json!({"reason": "max_output_tokens"}));
    json!({"id": "resp_1", "object": "response", "model": "gpt-5.6", "status": status, "error": null, "incomplete_details": details, "output": output, "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}})
}
