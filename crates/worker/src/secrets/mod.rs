//! Keeps the secrets that a handler was supplied with out of what it reports.

mod search;
mod streams;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use errandry_api::Json;
use parking_lot::Mutex;

pub(crate) use self::streams::{ChunkQueue, MessageStream};

/// What stands in a secret's place.
const MARK: &str = "[secret]";
/// A shorter value is no secret, and blanking it would garble results.
const SHORTEST: usize = 6;
/// How the name of a variable with a credential ends.
const CREDENTIAL_ENDINGS: [&str; 4] = ["_KEY", "_TOKEN", "_SECRET", "PASSWORD"];
/// Nobody has named such a variable as a secret, so a value that could be a common word is left alone.
const SHORTEST_UNNAMED: usize = 16;

/// Values that are replaced with `[secret]`, however JSON escapes them. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Arc<[String]>>>);

impl Secrets {
    /// It leaves out values of under 6 bytes.
    pub fn new(values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let secrets = Self::default();
        secrets.replace(values);
        secrets
    }

    /// The values of this process's variables that look like credentials, which the processes that it starts inherit.
    pub fn inherited() -> impl Iterator<Item = String> {
        std::env::vars_os().filter_map(|(name, value)| {
            let (name, value) = (name.to_str()?.to_ascii_uppercase(), value.into_string().ok()?);
            let is_credential = CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending));
            (is_credential && value.len() >= SHORTEST_UNNAMED && !Path::new(&value).exists()).then_some(value)
        })
    }

    /// Makes these the values, in every clone.
    pub fn replace(&self, values: impl IntoIterator<Item = impl AsRef<str>>) {
        let values = values.into_iter().map(|value| value.as_ref().trim().to_owned());
        let mut all = BTreeSet::new();
        for value in values.filter(|value| value.len() >= SHORTEST) {
            // A key in PEM may be indented, or get other line ends.
            let is_telling = |line: &&str| line.len() >= SHORTEST_UNNAMED && !line.contains(' ');
            all.extend(value.lines().map(str::trim).filter(is_telling).map(str::to_owned));
            all.insert(value);
        }
        *self.0.lock() = all.into_iter().collect();
    }

    /// These and one more, in a set of its own.
    pub fn and(&self, value: &str) -> Self {
        Self::new(self.values().iter().map(String::as_str).chain([value]))
    }

    /// For a search that blanking cannot do.
    pub fn values(&self) -> Arc<[String]> {
        self.0.lock().clone()
    }

    /// Text with no secret comes back borrowed.
    pub fn blank<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match &search::in_text(&self.values(), text).whole[..] {
            [] => text.into(),
            places => blank_within(text, 0..text.len(), places).into(),
        }
    }

    /// Returns whether the value held a secret. Every other byte of it stays as it is.
    pub fn blank_json(&self, value: &mut Json) -> bool {
        let secrets = self.values();
        if search::in_text(&secrets, value.text()).whole.is_empty() {
            return false;
        }
        let quoted_mark = format!("\"{MARK}\"");
        let mut text = Cow::from(value.text());
        // A secret may itself be a JSON document, such as a service account's key.
        for document in secrets.iter().filter(|secret| secret.starts_with('{') && secret.contains('"')) {
            text = Json::parse(text.replace(document, &quoted_mark)).map_or(text, |json| json.text().to_owned().into());
        }
        let blank_token = |token| match str::strip_prefix(token, '"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inside) => match &search::in_json_string(&secrets, inside).whole[..] {
                [] => Cow::from(token),
                places => format!("\"{}\"", blank_within(inside, 0..inside.len(), places)).into(),
            },
            None if secrets.iter().any(|secret| secret == token) => quoted_mark.as_str().into(),
            None => token.into(),
        };
        let blanked = Json::parse(tokens(&text).map(blank_token).collect::<String>()).unwrap_or_else(|_| MARK.into());
        std::mem::replace(value, blanked) != *value
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} secrets", self.values().len())
    }
}

/// The `piece` of `text` without what lies in `places`. A place that starts in the piece leaves a mark.
fn blank_within(text: &str, piece: Range<usize>, places: &[Range<usize>]) -> String {
    let (mut blanked, mut next) = (String::with_capacity(piece.len()), piece.start);
    let later = &places[places.partition_point(|place| place.end <= piece.start)..];
    for place in later.iter().take_while(|place| place.start < piece.end) {
        if place.start >= piece.start {
            blanked.extend([&text[next..place.start], MARK]);
        }
        next = place.end.min(piece.end);
    }
    blanked + &text[next..piece.end]
}

/// Cuts JSON into its strings, its numbers and words, and single other characters.
fn tokens(mut json: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = if json.starts_with('"') {
            let mut is_escaped = true;
            let is_end = |byte| {
                let was_escaped = is_escaped;
                is_escaped = !was_escaped && byte == b'\\';
                !was_escaped && byte == b'"'
            };
            json.bytes().position(is_end)? + 1
        } else {
            json.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count().max(1)
        };
        let token;
        (token, json) = json.split_at_checked(length)?;
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets() -> Secrets {
        Secrets::new(["k/é\"😀\\y", "nothing-else\n", "12345678", "secret", "short", r#"{"key": "abc"}"#])
    }

    #[test]
    fn a_secret_is_blanked_however_it_is_escaped_and_the_rest_stays() {
        for (given, wanted) in [
            (r#"{"a" : "\u0041 k/é\"😀\\y\n", "n": 1.50e3}"#, r#"{"a" : "\u0041 [secret]\n", "n": 1.50e3}"#),
            (r#"["\u006B\/\u00e9\u0022\ud83d\uDE00\u005cy"]"#, r#"["[secret]"]"#),
            (r#""{\"in\": \"k\\/\\u00e9\\\"😀\\\\y\"}""#, r#""{\"in\": \"[secret]\"}""#),
            (r#"{"nothing-else": [12345678, 112345678]}"#, r#"{"[secret]": ["[secret]", 112345678]}"#),
            (r#"[{"key": "abc"}, "\ud83d secret"]"#, r#"["[secret]", "\ud83d [secret]"]"#),
        ] {
            let mut value = Json::parse(given).unwrap();
            assert!(secrets().blank_json(&mut value), "{given}");
            assert_eq!(value.text(), wanted);
            assert!(!secrets().blank_json(&mut value), "{wanted}");
        }
        assert_eq!(secrets().blank(r#"C:\é k/é"😀\y, k\/é\"😀\\y\"#), r"C:\é [secret], [secret]\");
    }

    #[test]
    fn the_long_lines_of_a_key_are_blanked_however_it_is_laid_out() {
        let key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG\n-----END PRIVATE KEY-----";
        let secrets = Secrets::new([key]);
        assert_eq!(secrets.blank(key), "[secret]");
        let indented = key.replace('\n', "\r\n  ");
        assert_eq!(secrets.blank(&indented), indented.replace("MIIEvQIBADANBgkqhkiG", "[secret]"));
    }

    #[test]
    fn json_with_no_secret_stays_byte_for_byte() {
        for given in [r#"{ "b":1E400,"a" :"\u0041\/short", "a":-0.0 }"#, r#""\nothing-else""#, r#""\ud83d""#] {
            let mut value = Json::parse(given).unwrap();
            assert!(!secrets().blank_json(&mut value));
            assert_eq!(value.text(), given);
        }
    }
}
