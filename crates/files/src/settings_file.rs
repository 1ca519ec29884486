//! Reading the settings file, and pointing at a mistake in it. The hub and the supervisor each read their own keys.

use std::fmt::Display;
use std::path::{self, Path, PathBuf};

use serde::de::DeserializeOwned;

const SETTINGS: &str = "the settings";
/// A line with one of these may hold a secret, so it is shown without its value.
const SECRET_SIGNS: [&str; 10] =
    ["postgres", "amqp:", "amqps:", "@", "password", "token", "secret", "key", "hook", "ntfy"];

/// As the parser names them, and as the manual does.
const KINDS_OF_VALUE: [(&str, &str); 7] = [
    ("a sequence", "a [list]"),
    ("a map", "a table"),
    ("f64", "a number"),
    ("u16", "a whole number"),
    ("u32", "a whole number"),
    ("u64", "a whole number"),
    ("usize", "a whole number"),
];

#[derive(Debug, thiserror::Error)]
#[error("{subject} in {path} cannot be used: {fault}")]
pub struct SettingsError {
    subject: &'static str,
    path: PathBuf,
    fault: String,
}

pub struct SettingsFile {
    subject: &'static str,
    path: PathBuf,
    folder: PathBuf,
    text: String,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self, SettingsError> {
        let bytes = std::fs::read(path);
        Self::decode(path, &bytes.map_err(|error| Self::unreadable(path, error))?)
    }

    /// Another file in TOML. `subject` is what its errors call it, such as "the plan".
    pub fn read_as(path: &Path, subject: &'static str) -> Result<Self, SettingsError> {
        Self::read(path).map(|file| Self { subject, ..file }).map_err(|error| SettingsError { subject, ..error })
    }

    fn unreadable(path: &Path, fault: impl Display) -> SettingsError {
        SettingsError { subject: SETTINGS, path: path.into(), fault: fault.to_string() }
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self, SettingsError> {
        let Some(text) = errandry_text::decode_exactly(bytes) else {
            return Err(Self::unreadable(path, "it is not UTF-8 text; save it as that"));
        };
        let mut folder = path::absolute(path).map_err(|error| Self::unreadable(path, error))?;
        folder.pop();
        Ok(Self { subject: SETTINGS, path: path.into(), folder, text: text.replace("\r\n", "\n") })
    }

    /// The absolute path to which those in the file are relative.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, SettingsError> {
        toml::from_str(&self.text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            match error.message().strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected ")) {
                Some((key, known)) => {
                    self.unknown(at, "key", key, &known.split('`').skip(1).step_by(2).collect::<Vec<_>>())
                }
                None => {
                    let reword = |what: String, (from, to): &(&str, &str)| {
                        what.replace(&format!("expected {from}"), &format!("expected {to}"))
                    };
                    self.fault(at, KINDS_OF_VALUE.iter().fold(error.message().into(), reword))
                }
            }
        })
    }

    /// A `word` at this byte that is none of the `known` ones of its `kind`.
    pub fn unknown(&self, at: usize, kind: &str, word: &str, known: &[&str]) -> SettingsError {
        let nearest = errandry_text::by_likeness(word, known.iter().copied()).first().map_or("", |(_, known)| known);
        self.fault(
            at,
            format!("there is no {kind} `{word}` here. The nearest is `{nearest}`, of: {}", known.join(", ")),
        )
    }

    /// What is wrong at this byte, with its line.
    pub fn fault(&self, at: usize, what: impl Display) -> SettingsError {
        let number = self.text[..self.text.floor_char_boundary(at)].matches('\n').count() + 1;
        let (line, mut what) = (self.text.lines().nth(number - 1).unwrap_or_default().trim(), what.to_string());
        let mut shown = format!("{line:.200}");
        if SECRET_SIGNS.iter().any(|sign| line.to_lowercase().contains(sign)) {
            shown = line.split_once('=').map_or("…".into(), |(key, _)| format!("{key:.200}= …"));
            // The parser quotes a string that it did not expect.
            if let Some(((before, _), (_, after))) = what.split_once("string \"").zip(what.rsplit_once('"')) {
                what = format!("{before}a string{after}");
            }
        }
        SettingsError {
            subject: self.subject,
            path: self.path.clone(),
            fault: format!("line {number}: {what}\n  {number} | {shown}"),
        }
    }
}
