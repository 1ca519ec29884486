//! The objects of both versions. One type reads either, and users' JSON in it stays text.

mod event;
mod message;
mod part;
mod task;
#[cfg(test)]
mod tests;

use errandry_api::{Json, Progress, TaskError};
pub(crate) use event::{ArtifactUpdate, Event, StatusUpdate};
pub(crate) use message::Message;
pub(crate) use part::Part;
use serde::{Deserialize, Deserializer, Serialize};
pub(crate) use task::{Artifact, Status, Task, parse_state};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Version {
    #[serde(rename = "1.0")]
    Current,
    #[serde(rename = "0.3")]
    Legacy,
}

impl Version {
    /// The `kind` that each object has in 0.3 alone.
    pub fn kind(self, kind: &str) -> Option<String> {
        (self == Self::Legacy).then(|| kind.into())
    }

    pub fn number(self) -> &'static str {
        if self == Self::Current { a2a::VERSION } else { "0.3" }
    }

    pub fn extensions_header(self) -> &'static str {
        if self == Self::Current { "a2a-extensions" } else { "x-a2a-extensions" }
    }

    /// What this version calls a method of 1.0.
    pub fn method(self, current: &'static str) -> &'static str {
        let legacy = LEGACY_METHODS.iter().find(|(_, name)| self == Self::Legacy && *name == current);
        legacy.map_or(current, |(legacy, _)| legacy)
    }
}

/// Each method of 0.3, with its name in 1.0.
pub(crate) const LEGACY_METHODS: [(&str, &str); 10] = {
    use a2a::methods::*;
    [
        ("message/send", SEND_MESSAGE),
        ("message/stream", SEND_STREAMING_MESSAGE),
        ("tasks/get", GET_TASK),
        ("tasks/cancel", CANCEL_TASK),
        ("tasks/resubscribe", SUBSCRIBE_TO_TASK),
        ("tasks/pushNotificationConfig/set", CREATE_PUSH_CONFIG),
        ("tasks/pushNotificationConfig/get", GET_PUSH_CONFIG),
        ("tasks/pushNotificationConfig/list", LIST_PUSH_CONFIGS),
        ("tasks/pushNotificationConfig/delete", DELETE_PUSH_CONFIG),
        ("agent/getAuthenticatedExtendedCard", GET_EXTENDED_AGENT_CARD),
    ]
};

/// What a hub says in `metadata`, where A2A has no field for it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    #[serde(rename = "errandry/progress", skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    #[serde(rename = "errandry/error", skip_serializing_if = "Option::is_none")]
    pub error: Option<TaskError>,
    /// Marks the artifact that is the task's output.
    #[serde(rename = "errandry/output", skip_serializing_if = "std::ops::Not::not")]
    pub is_output: bool,
    /// Marks a message or a part that only says again what is elsewhere, for a client that would not find it there.
    #[serde(rename = "errandry/repeat", skip_serializing_if = "std::ops::Not::not")]
    pub is_repeat: bool,
}

impl Notes {
    pub fn read(metadata: Option<&Json>) -> Self {
        metadata.and_then(|metadata| metadata.decode().ok()).unwrap_or_default()
    }
}

pub(crate) fn encode(value: &(impl Serialize + ?Sized)) -> Json {
    Json::encode(value).expect("these types have only string keys")
}

pub(crate) fn is_object(value: &Json) -> bool {
    value.text().starts_with('{')
}

/// Protobuf's JSON may give a string that is not set as an empty one.
pub(crate) fn filled<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.filter(|text| !text.is_empty()))
}

/// Some SDKs write an empty list as `null`.
pub(crate) fn or_default<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(reader: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(reader)?.unwrap_or_default())
}

/// Tells a field that is `null` from one that is left out.
pub(crate) fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}
