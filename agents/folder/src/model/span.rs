//! A call to a model as a span, in the GenAI conventions.

use errandry_client::api::TraceContext;
use errandry_telemetry::{Span, SpanKind, clip, tracer};
use genai::chat::{ChatRequest, ContentPart, MessageContent};
use serde_json::{Value, json};

use super::{Model, ModelError, Said, Totals};

/// How many of a request's latest messages a span holds.
const MESSAGES: usize = 16;

/// `None` if this process exports no spans.
pub(super) fn begin(model: &Model, request: &ChatRequest, parent: Option<&TraceContext>) -> Option<Span> {
    let mut span = tracer()?.begin(format!("chat {}", model.name()), SpanKind::Client, parent);
    span.set("gen_ai.operation.name", "chat");
    span.set("gen_ai.provider.name", model.provider.vendor);
    span.set("gen_ai.request.model", model.name().to_owned());
    span.set_some("server.address", model.provider.url.host_str());
    let (port, most) = (model.provider.url.port_or_known_default().map(u32::from), model.options.max_tokens);
    for (key, count) in [("server.port", port), ("gen_ai.request.max_tokens", most)] {
        count.into_iter().for_each(|count| span.set_count(key, count.into()));
    }
    if span.captures_payloads() {
        let latest = &request.messages[request.messages.len().saturating_sub(MESSAGES)..];
        let messages =
            latest.iter().map(|it| json!({"role": it.role.to_string().to_lowercase(), "parts": parts(&it.content)}));
        span.set("gen_ai.input.messages", messages.collect::<Value>().to_string());
        span.set_some("gen_ai.system_instructions", request.system.as_deref().map(|rules| json!([text(rules)])));
    }
    Some(span)
}

pub(super) fn end(mut span: Span, (said, used): &(Result<Said, ModelError>, Totals)) {
    if used.model_calls > 0 {
        span.set_count("gen_ai.usage.input_tokens", used.input_tokens);
        span.set_count("gen_ai.usage.output_tokens", used.output_tokens);
    }
    let reason = match said {
        Ok(Said::Text(_)) => "stop",
        Ok(Said::Calls(_)) => "tool_call",
        Ok(Said::CutOff { .. }) => "length",
        Ok(Said::Malformed) => "error",
        Err(ModelError::Refused(_)) => "content_filter",
        Err(ModelError::Unavailable(cause) | ModelError::Rejected(cause)) => {
            return span.fail("model_unavailable", cause);
        }
    };
    span.set_list("gen_ai.response.finish_reasons", [reason.into()]);
    if span.captures_payloads() {
        let parts = match said {
            Ok(Said::Text(words) | Said::CutOff { text: words, .. }) => json!([text(words)]),
            Ok(Said::Calls(content)) => parts(content),
            _ => json!([]),
        };
        let messages = json!([{"role": "assistant", "parts": parts, "finish_reason": reason}]);
        span.set("gen_ai.output.messages", messages.to_string());
    }
}

fn parts(content: &MessageContent) -> Value {
    let part = |part: &ContentPart| match part {
        ContentPart::Text(words) => Some(text(words)),
        ContentPart::ToolCall(call) => {
            // Arguments that had to be cut are no JSON any more, and stay text.
            let arguments = clip(&call.fn_arguments.to_string());
            let arguments = serde_json::from_str(&arguments).unwrap_or(Value::String(arguments));
            Some(json!({"type": "tool_call", "id": call.call_id, "name": call.fn_name, "arguments": arguments}))
        }
        ContentPart::ToolResponse(reply) => {
            Some(json!({"type": "tool_call_response", "id": reply.call_id, "response": clip(&reply.content)}))
        }
        _ => None,
    };
    content.parts().iter().filter_map(part).collect()
}

fn text(words: &str) -> Value {
    json!({"type": "text", "content": clip(words)})
}
