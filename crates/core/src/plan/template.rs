//! Filling values into a step's input. It works on the JSON's text, so all else in it stays exactly as it was written, and
//! what is filled in is never looked at again.

use std::ops::Range;

use crate::Json;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reference {
    Input,
    Output(String),
    Error(String),
}

/// A place in the text that names a value. Other text in double braces, such as a template of the user's own, is none.
pub(super) struct Blank {
    range: Range<usize>,
    /// Whether it is all of its string. The range then takes in the quotes.
    is_whole: bool,
    /// The error is the text of one that begins like a reference to a step, and is not.
    pub reference: Result<Reference, String>,
}

/// What a blank is filled with.
#[derive(Clone, Default)]
pub(super) struct Filling {
    pub value: Json,
    /// What stands for the value inside a longer string, if not its JSON.
    pub words: Option<Json>,
}

pub fn has_references(input: &Json) -> bool {
    blanks(input).next().is_some()
}

pub(super) fn blanks(template: &Json) -> impl Iterator<Item = Blank> {
    let text = template.text();
    strings(text).flat_map(move |string| {
        let mut from = string.start;
        std::iter::from_fn(move || {
            loop {
                let close = from + text[from..string.end].find("}}")?;
                let open = text[from..close].rfind("{{").map(|open| from + open);
                from = close + 2;
                let Some((open, reference)) = open.and_then(|open| Some((open, reference(&text[open + 2..close])?)))
                else {
                    continue;
                };
                let is_whole = (open..from) == string;
                return Some(Blank {
                    range: if is_whole { open - 1..from + 1 } else { open..from },
                    is_whole,
                    reference,
                });
            }
        })
    })
}

/// The text between the quotes of each string that is a value.
fn strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let start = at + text.get(at..)?.find('"')? + 1;
            let mut end = start;
            while *bytes.get(end)? != b'"' {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            at = end + 1;
            if !text[at..].trim_start().starts_with(':') {
                return Some(start..end);
            }
        }
    })
}

fn reference(inside: &str) -> Option<Result<Reference, String>> {
    let inside = inside.trim_matches(' ');
    if inside.starts_with("step.") && (inside.ends_with(".output") || inside.ends_with(".error")) {
        return Some(Err(errandry_text::clip(inside, 100)));
    }
    let Some(rest) = inside.strip_prefix("steps.") else { return (inside == "input").then_some(Ok(Reference::Input)) };
    let name = |suffix| serde_json::from_str(&format!("\"{}\"", rest.strip_suffix(suffix)?)).ok();
    let known = name(".output").map(Reference::Output).or_else(|| name(".error").map(Reference::Error));
    Some(known.ok_or_else(|| errandry_text::clip(inside, 100)))
}

/// `None` if it would pass `most_bytes`.
pub(super) fn fill<E>(
    template: &Json,
    most_bytes: u64,
    mut filling: impl FnMut(&Reference) -> Result<Filling, E>,
) -> Result<Option<Json>, E> {
    let (text, mut filled, mut done) = (template.text(), String::new(), 0);
    for Blank { range, is_whole, reference } in blanks(template) {
        let Ok(reference) = reference else { continue };
        let Filling { value, words } = filling(&reference)?;
        filled += &text[done..range.start];
        done = range.end;
        match words.filter(|_| !is_whole).as_ref().unwrap_or(&value).text().trim() {
            whole if is_whole => filled += whole,
            "null" => {}
            string if string.starts_with('"') => filled += &string[1..string.len() - 1],
            other => {
                let string = serde_json::Value::from(other).to_string();
                filled += &string[1..string.len() - 1];
            }
        }
        if filled.len() as u64 > most_bytes {
            return Ok(None);
        }
    }
    filled += &text[done..];
    Ok((filled.len() as u64 <= most_bytes).then(|| Json::trusted(filled)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(template: &str, value: &str) -> String {
        let filling = |_: &Reference| Ok::<_, ()>(Filling { value: Json::trusted(value), words: None });
        let filled = fill(&Json::trusted(template), 1000, filling).unwrap().unwrap();
        serde_json::from_str::<serde::de::IgnoredAny>(filled.text()).unwrap();
        filled.text().into()
    }

    #[test]
    fn a_whole_string_keeps_the_type_and_a_part_of_one_becomes_text() {
        let value = r#"{"n": 100000000000000000000001, "s": "a\"b"}"#;
        assert_eq!(filled(r#"["{{input}}"]"#, value), format!("[{value}]"));
        assert_eq!(filled(r#""x {{ input }}""#, value), r#""x {\"n\": 100000000000000000000001, \"s\": \"a\\\"b\"}""#);
        assert_eq!(filled(r#""\\{{input}}\" {{{input}}}""#, r#""é\n\\""#), r#""\\é\n\\\" {é\n\\}""#);
        assert_eq!(filled(r#""<{{steps.a.error}}>""#, "null"), r#""<>""#);
    }

    #[test]
    fn keys_other_braces_and_what_is_filled_in_stay_text() {
        let template = r#"{"{{input}}" : "style={{color: 1}} {{inputs}} {{input"}"#;
        assert_eq!(filled(template, "1"), template);
        assert_eq!(
            filled(r#""a {{input}}""#, r#""{{input}} {{steps.a.output}}""#),
            r#""a {{input}} {{steps.a.output}}""#
        );
    }

    #[test]
    fn a_name_may_be_escaped_and_a_wrong_field_is_found() {
        let template = Json::trusted(r#""{{steps.\u00e9.b.output}} {{steps.a.outptu}} {{step.a.output}}""#);
        let found: Vec<_> = blanks(&template).map(|blank| blank.reference).collect();
        assert_eq!(
            found,
            [Ok(Reference::Output("é.b".into())), Err("steps.a.outptu".into()), Err("step.a.output".into())]
        );
    }
}
