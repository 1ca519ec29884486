//! The contract's 17 messages. Reading forgives what is missing or `null` unless the message means nothing without it.
//! Writing gives every field, since the contract's own clients forgive less.

mod agent;
mod resource;
mod system;
mod task;
mod value;

use std::borrow::Cow;
use std::collections::HashMap;

pub(crate) use agent::*;
use errandry_api::{Json, limits};
use errandry_hub::{check_values, count_values};
pub(crate) use resource::*;
use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
pub(crate) use system::*;
pub(crate) use task::*;
pub(crate) use value::*;

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub head: Head,
    pub body: Body,
}

/// The fields that every type has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    pub message_id: String,
    pub source_agent: String,
    pub target_agent: Option<String>,
    pub timestamp: Moment,
    pub correlation_id: Option<String>,
    #[serde(serialize_with = "or_normal")]
    pub priority: Option<Level>,
    pub ttl: Option<Whole>,
    pub metadata: Object,
}

/// Why some bytes are no message.
#[derive(Debug)]
pub(crate) struct Unreadable {
    pub code: &'static str,
    pub cause: String,
}

const KEPT_AS_TEXT: [&str; 3] = ["payload", "result", "intermediate_results"];

type Fields<'a> = HashMap<Cow<'a, str>, &'a RawValue>;

/// Each type, with the fields that it cannot do without.
macro_rules! bodies {
    ($($kind:literal => $name:ident $needed:expr,)+) => {
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub(crate) enum Body {
            $($name($name),)+
        }

        $(impl From<$name> for Body {
            fn from(body: $name) -> Self {
                Self::$name(body)
            }
        })+

        pub(crate) const KINDS: [&str; 17] = [$($kind),+];

        impl Body {
            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => $kind,)+
                }
            }

            fn read(kind: &str, fields: &Fields<'_>) -> Option<Result<Self, String>> {
                match kind {
                    $($kind => Some(part(fields, &$needed).map(Self::$name)),)+
                    _ => None,
                }
            }
        }
    };
}

bodies! {
    "agent.registration" => Registration ["agent_id"],
    "agent.heartbeat" => Heartbeat ["agent_id"],
    "agent.status" => AgentStatus ["agent_id", "status"],
    "agent.capability" => Capability ["agent_id"],
    "task.request" => TaskRequest ["task_id", "task_type"],
    "task.response" => TaskResponse ["task_id", "accepted"],
    "task.status" => TaskStatus ["task_id", "status"],
    "task.assignment" => Assignment ["task_id", "assigned_agent"],
    "task.completion" => Completion ["task_id", "status"],
    "resource.request" => ResourceRequest ["request_id", "resources"],
    "resource.allocation" => Allocation ["request_id", "allocated"],
    "resource.release" => Release ["allocation_id"],
    "resource.status" => ResourceStatus [],
    "system.health" => Health ["healthy"],
    "system.alert" => Alert [],
    "system.error" => Fault [],
    "system.ack" => Ack ["ack_message_id"],
}

fn part<T: DeserializeOwned>(fields: &Fields<'_>, needed: &[&str]) -> Result<T, String> {
    if let Some(missing) = needed.iter().find(|name| !fields.contains_key(**name)) {
        return Err(format!("{missing}: it is missing"));
    }
    let fields = MapDeserializer::<_, serde_json::Error>::new(fields.iter().map(|(name, value)| (&**name, *value)));
    serde_path_to_error::deserialize(fields).map_err(|error| {
        // The place is within the field's own text, and would mislead.
        let text = error.to_string();
        format!("{:.500}", text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause))
    })
}

impl Head {
    pub fn new(id: &str, source: &str) -> Self {
        Self { message_id: id.into(), source_agent: source.into(), ..Self::default() }
    }

    pub fn source(&self) -> Option<String> {
        Some(self.source_agent.clone()).filter(|name| !name.is_empty())
    }
}

impl Message {
    pub fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        let fault = |code, cause| Unreadable { code, cause };
        if bytes.len() > limits::BODY_BYTES {
            let cause =
                format!("the body is too large: it is {} bytes, and the limit is {}", bytes.len(), limits::BODY_BYTES);
            return Err(fault("MESSAGE_TOO_LARGE", cause));
        }
        let bytes = errandry_text::without_bom(bytes);
        let mended = str::from_utf8(bytes).map(errandry_text::mend_surrogates);
        let bytes = mended.as_deref().map_or(bytes, str::as_bytes);
        let too_many = || {
            let cause =
                format!("it has over {} values outside its payload or result, which is the limit", limits::VALUES);
            fault("MESSAGE_TOO_LARGE", cause)
        };
        check_values::<Fields<'_>>(bytes).map_err(|_| too_many())?;
        let mut fields: Fields<'_> = serde_json::from_slice(bytes).map_err(|error| {
            fault("INVALID_JSON", format!("the body is not a JSON object: {:.200}", error.to_string()))
        })?;
        fields.retain(|_, value| value.get() != "null");
        let parsed = fields.iter().filter(|(name, _)| !KEPT_AS_TEXT.contains(&name.as_ref()));
        if parsed.map(|(_, value)| count_values(value.get().as_bytes())).sum::<usize>() > limits::VALUES {
            return Err(too_many());
        }
        let kind = fields.get("message_type").and_then(|kind| serde_json::from_str::<String>(kind.get()).ok());
        let kind = kind.ok_or_else(|| fault("UNKNOWN_MESSAGE_TYPE", "the body has no message_type".into()))?;
        let unknown = || fault("UNKNOWN_MESSAGE_TYPE", format!("the message_type \"{kind:.100}\" is unknown"));
        let invalid = |cause| fault("INVALID_MESSAGE", format!("the {kind} is not valid: {cause}"));
        let body = Body::read(&kind, &fields).ok_or_else(unknown)?.map_err(invalid)?;
        Ok(Self { head: part(&fields, &[]).map_err(invalid)?, body })
    }

    pub fn write(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct Flat<'a> {
            message_type: &'static str,
            #[serde(flatten)]
            head: &'a Head,
            #[serde(flatten)]
            body: &'a Body,
        }
        json(&Flat { message_type: self.body.kind(), head: &self.head, body: &self.body })
            .into_text()
            .into_boxed_bytes()
            .into()
    }
}

/// For this crate's own types, whose keys are all strings.
pub(crate) fn json(value: &impl Serialize) -> Json {
    Json::encode(value).expect("every key is a string")
}

#[cfg(test)]
mod tests;
