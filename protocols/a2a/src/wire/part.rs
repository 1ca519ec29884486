//! A part. Inside this crate it has the form of 1.0, which is also the one that workers see.

use std::collections::BTreeMap;

use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use errandry_api::Json;
use serde::{Deserialize, Serialize};

use super::{Version, encode, filled, is_object, present};

type Fields = BTreeMap<String, Json>;

/// The data of 0.3 is an object. By this key of a part's metadata, the official SDKs mark a value that they wrapped in one.
const WRAPPED: &str = "data_part_compat";
const FIELDS: [&str; 11] =
    ["kind", "type", "text", "raw", "url", "data", "file", "filename", "mediaType", "media_type", "metadata"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a part")]
pub(crate) struct Part {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// In base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    /// The file of 0.3, or the id of one of the hub's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Json>,
    #[serde(deserialize_with = "filled", skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    #[serde(alias = "media_type", deserialize_with = "filled", skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LegacyFile {
    #[serde(alias = "fileWithBytes", skip_serializing_if = "Option::is_none")]
    bytes: Option<String>,
    #[serde(alias = "fileWithUri", skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(alias = "mime_type", skip_serializing_if = "Option::is_none")]
    mime_type: Option<String>,
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    pub fn data(data: Json) -> Self {
        Self { data: Some(data), ..Self::default() }
    }

    /// Puts one of either version into the form of 1.0.
    pub fn normalize(&mut self) -> Result<(), &'static str> {
        if let Some(file) = self.file.take() {
            let file: LegacyFile = file.decode().map_err(|_| "its `file` is not an object with `bytes` or `uri`")?;
            (self.raw, self.url, self.filename, self.media_type) = (file.bytes, file.uri, file.name, file.mime_type);
        }
        if self.kind.take().is_some() {
            self.unwrap_data();
        }
        let others = [&self.text, &self.raw, &self.url].into_iter().flatten().count();
        self.data.take_if(|data| others > 0 && data.is_null());
        match others + usize::from(self.data.is_some()) {
            1 if self.raw.as_ref().is_some_and(|raw| !is_base64(raw)) => Err("its bytes are not base64"),
            1 if self.metadata.as_ref().is_some_and(|notes| !is_object(notes)) => Err("its metadata is not an object"),
            1 => Ok(()),
            _ => Err("it needs exactly one of text, data and a file"),
        }
    }

    fn unwrap_data(&mut self) {
        let mut metadata = fields(self.metadata.as_ref());
        if metadata.remove(WRAPPED).is_some_and(|mark| mark.text() == "true")
            && let Some(value) = fields(self.data.as_ref()).remove("value")
        {
            (self.data, self.metadata) = (Some(value), (!metadata.is_empty()).then(|| encode(&metadata)));
        }
    }

    /// A part that a worker or a caller of another protocol wrote, if it is one and has nothing else. One of the hub's files
    /// becomes a link under `base`.
    pub fn from_hub(value: &Json, base: Option<&str>) -> Option<Self> {
        let mut part: Self = Some(value).filter(|value| is_object(value))?.decode().ok()?;
        if let Some(id) = part.file.as_ref().and_then(Json::as_string) {
            (part.file, part.url) = (None, Some(format!("{}files/{id}", base?)));
        } else if !fields(Some(value)).keys().all(|key| FIELDS.contains(&key.as_str())) {
            return None;
        }
        part.normalize().ok().map(|()| part)
    }

    pub fn spelled(mut self, version: Version) -> Self {
        if version == Version::Current {
            return self;
        }
        let (name, mime_type) = (self.filename.take(), self.media_type.take());
        let mut metadata = fields(self.data.as_ref().and(self.metadata.as_ref()));
        // An object that already has the mark would be unwrapped by its reader.
        if let Some(data) = self.data.take_if(|data| !is_object(data) || metadata.contains_key(WRAPPED)) {
            metadata.insert(WRAPPED.into(), encode(&true));
            (self.data, self.metadata) = (Some(object("value", data)), Some(encode(&metadata)));
        }
        let kind = match (&self.text, &self.data) {
            (Some(_), _) => "text",
            (_, Some(_)) => "data",
            _ => {
                self.file = Some(encode(&LegacyFile { bytes: self.raw.take(), uri: self.url.take(), name, mime_type }));
                "file"
            }
        };
        Self { kind: version.kind(kind), ..self }
    }

    /// Takes a part of 0.3 to the form of that version's HTTP+JSON binding, which follows its protobuf.
    pub fn into_protobuf(self) -> Self {
        let rename = |key: String| match key.as_str() {
            "bytes" => "fileWithBytes".into(),
            "uri" => "fileWithUri".into(),
            _ => key,
        };
        let file = self.file.as_ref().map(|file| {
            let mut file: Fields = fields(Some(file)).into_iter().map(|(key, value)| (rename(key), value)).collect();
            // That binding's field of bytes holds the file's base64, and so is encoded again.
            file.entry("fileWithBytes".into()).and_modify(|raw| *raw = recode(raw, true));
            encode(&file)
        });
        Self { kind: None, data: self.data.map(|data| object("data", data)), file, ..self }
    }

    /// The way back, before [`normalize`](Self::normalize).
    pub fn leave_protobuf(&mut self) {
        self.kind = Some(String::new());
        self.data = self.data.as_ref().map(|data| fields(Some(data)).remove("data").unwrap_or_default());
        self.file = self.file.as_ref().map(|file| {
            let mut file = fields(Some(file));
            file.entry("fileWithBytes".into()).and_modify(|raw| *raw = recode(raw, false));
            encode(&file)
        });
    }

    /// Protobuf's JSON takes either alphabet, with or without padding.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        decode(self.raw.as_ref()?)
    }
}

/// Whether [`decode`] would take it.
fn is_base64(text: &str) -> bool {
    let mut digits = text.bytes().filter(|byte| !b"=\r\n".contains(byte));
    digits.clone().count() % 4 != 1 && digits.all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte))
}

fn decode(base64: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let standard = base64.replace('-', "+").replace('_', "/").replace(['=', '\r', '\n'], "");
    base64::Engine::decode(&LENIENT, standard).ok()
}

/// Adds a layer of base64, or takes one off if there are two.
fn recode(raw: &Json, adds: bool) -> Json {
    let mut text = raw.as_string().unwrap_or_default();
    if adds {
        // Only with its padding is the inner layer known for one.
        text.retain(|digit| !"=\r\n".contains(digit));
        text += &"=".repeat(text.len().next_multiple_of(4) - text.len());
        return encode(&base64::Engine::encode(&base64::prelude::BASE64_STANDARD, text));
    }
    let inner = decode(&text).and_then(|bytes| String::from_utf8(bytes).ok());
    encode(&inner.filter(|inner| inner.len() % 4 == 0 && decode(inner).is_some()).unwrap_or(text))
}

fn fields(value: Option<&Json>) -> Fields {
    value.and_then(|value| value.decode().ok()).unwrap_or_default()
}

fn object(key: &str, value: Json) -> Json {
    encode(&BTreeMap::from([(key, value)]))
}
