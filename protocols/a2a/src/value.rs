//! Parts as the hub's inputs, questions, replies and outputs, and back.

use errandry_api::Json;
use errandry_hub::DecodeBounded;
use serde::{Deserialize, Serialize};

use crate::wire::{Message, Part, encode, is_object};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parts<T> {
    parts: T,
}

/// One text part is that string, one data part is that value, and anything else is `{"parts": […]}`.
pub(crate) fn from_parts(parts: &[Part]) -> Json {
    match parts {
        [] => Json::default(),
        [Part { text: Some(text), .. }] => text.as_str().into(),
        [Part { data: Some(data), .. }] => data.clone(),
        _ => encode(&Parts { parts }),
    }
}

/// The hub's files are links under `base`.
pub(crate) fn to_parts(value: &Json, base: Option<&str>) -> Vec<Part> {
    if value.text().starts_with('"')
        && let Some(text) = value.as_string()
    {
        return vec![Part::text(text)];
    }
    let listed = is_object(value).then(|| value.decode_bounded::<Parts<Vec<Json>>>()).flatten();
    let parts = listed.and_then(|listed| listed.parts.iter().map(|part| Part::from_hub(part, base)).collect());
    parts.filter(|parts: &Vec<Part>| !parts.is_empty()).unwrap_or_else(|| vec![Part::data(value.clone())])
}

/// The output that these artifacts make. The pieces of a text that was streamed are joined.
pub(crate) fn from_artifacts<'a>(artifacts: impl IntoIterator<Item = &'a [Part]>) -> Json {
    let mut parts: Vec<Part> = Vec::new();
    for artifact in artifacts {
        let start = parts.len();
        for part in artifact {
            match (parts[start..].last_mut(), &part.text) {
                (Some(Part { text: Some(text), filename, .. }), Some(more)) if *filename == part.filename => {
                    *text += more
                }
                _ => parts.push(part.clone()),
            }
        }
    }
    from_parts(&parts)
}

/// What a caller's message has besides its value. It is kept in `metadata` under `a2a`, for the task's history and for a
/// remote agent.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Envelope {
    pub message_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_metadata: Option<Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// Those of the request's `A2A-Extensions`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requested_extensions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reference_task_ids: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted_output_modes: Vec<String>,
    /// Its only part, emptied, if the value alone would not bring that back.
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<Part>,
}

#[derive(Serialize, Deserialize)]
struct Metadata<T> {
    a2a: T,
}

impl Envelope {
    /// Splits a message into its value and the rest.
    pub fn open(message: Message) -> (Json, Self) {
        let Message { message_id, mut parts, metadata, extensions, reference_task_ids, .. } = message;
        let value = from_parts(&parts);
        let is_ambiguous = |part: &Part| match &part.data {
            _ if part.filename.is_some() || part.media_type.is_some() || part.metadata.is_some() => true,
            Some(data) => to_parts(data, Some("")) != std::slice::from_ref(part),
            None => false,
        };
        let only = parts.pop().filter(|part| parts.is_empty() && (part.text.is_some() || part.data.is_some()));
        let part = only.filter(is_ambiguous).map(|part| Part {
            text: part.text.map(|_| String::new()),
            data: part.data.map(|_| Json::default()),
            ..part
        });
        (value, Self { message_id, metadata, extensions, reference_task_ids, part, ..Self::default() })
    }

    pub fn read(metadata: Option<&Json>) -> Self {
        metadata.and_then(|metadata| metadata.decode::<Metadata<Self>>().ok()).map(|all| all.a2a).unwrap_or_default()
    }

    pub fn write(&self) -> Json {
        encode(&Metadata { a2a: self })
    }

    /// The parts that `value` came in.
    pub fn parts(&self, value: &Json, base: Option<&str>) -> Vec<Part> {
        match (self.part.clone(), || value.as_string()) {
            (Some(part @ Part { data: Some(_), .. }), _) => vec![Part { data: Some(value.clone()), ..part }],
            (Some(part @ Part { text: Some(_), .. }), text) if text().is_some() => vec![Part { text: text(), ..part }],
            _ => to_parts(value, base),
        }
    }
}
