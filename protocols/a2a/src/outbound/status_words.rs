//! The answer of an agent that gives it only in `working` statuses, and then completes with nothing.

use errandry_api::{Json, limits};

use crate::value;
use crate::wire::Part;

#[derive(Default)]
pub(super) struct StatusWords {
    /// The id of the latest message, and its parts.
    latest: (Option<String>, Vec<Part>),
    /// All the texts since the last message that was not one.
    joined: String,
    /// Whether those are pieces of one text, and not each a message of its own.
    are_pieces: bool,
}

impl StatusWords {
    /// Pieces share an id, or meet where no two messages would. A look at the task may show the latest again.
    pub fn add(&mut self, id: Option<String>, parts: Vec<Part>, is_streamed: bool) {
        if parts.is_empty() || !is_streamed && parts == self.latest.1 {
            return;
        }
        let text: Option<String> = parts.iter().map(|part| part.text.as_deref()).collect();
        match text.filter(|_| self.joined.len() <= limits::PAYLOAD_BYTES) {
            Some(text) if text.len() > self.joined.len() && text.starts_with(&self.joined) => {
                (self.joined, self.are_pieces) = (text, false);
            }
            Some(whole) if self.are_pieces && whole == self.joined => {}
            Some(text) => {
                self.are_pieces |= goes_on(&self.joined, &text) || id.is_some() && id == self.latest.0;
                self.joined.push_str(&text);
            }
            // One that is too long stays so, and is refused as an output.
            None if self.are_pieces && self.joined.len() > limits::PAYLOAD_BYTES => {}
            None => (self.joined, self.are_pieces) = (String::new(), false),
        }
        self.latest = (id, parts);
    }

    pub fn answer(&self) -> Option<Json> {
        match &self.latest.1[..] {
            [] => None,
            _ if self.are_pieces => Some(self.joined.as_str().into()),
            parts => Some(value::from_artifacts([parts])),
        }
    }
}

/// Whether the two meet at a space, before a closing mark, or inside a word of a text that began with a capital.
fn goes_on(before: &str, text: &str) -> bool {
    let is_in_word = before.starts_with(char::is_uppercase)
        && before.ends_with(char::is_alphabetic)
        && text.starts_with(char::is_lowercase);
    let is_closing = |first| ",.:;!?)]}，。、：；！？）」".contains(first);
    before.ends_with(' ')
        || text.starts_with([' ', '\n'])
        || is_in_word
        || !before.is_empty() && text.starts_with(is_closing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_joined_and_of_whole_messages_the_last_counts() {
        for (texts, answer) in [
            (&["Looking it up", "Oslo"][..], "Oslo"),
            (&["It", " is", " Os", "lo", "."], "It is Oslo."),
            (&["It", "It is", "It is Oslo"], "It is Oslo"),
            (&["你好", "，今天", "天气很好", "。"], "你好，今天天气很好。"),
            (&["{\"", "count", "\":", "3", "}"], "{\"count\":3}"),
            (&["Oslo is the capi", "tal, with 700,0", "00 people."], "Oslo is the capital, with 700,000 people."),
            (&["The", " answer", " is 42.", "The answer is 42."], "The answer is 42."),
            (&["step 1", "step 2", "done"], "done"),
            (&["ha ", "ha ", "ha"], "ha ha ha"),
        ] {
            let mut words = StatusWords::default();
            texts.iter().for_each(|text| words.add(None, vec![Part::text(*text)], true));
            assert_eq!(words.answer(), Some(answer.into()));
        }
    }
}
