//! JSON from programs whose strings are UTF-16, and may be cut inside a character.

use std::borrow::Cow;

/// The same JSON with each escape of half a surrogate pair replaced by that of U+FFFD. `serde_json` refuses those.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    if !json.contains("\\ud") && !json.contains("\\uD") {
        return json.into();
    }
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(start) = rest.find('\\') {
        mended.push_str(&rest[..start]);
        rest = &rest[start..];
        let length = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.push_str("\\ufffd");
                rest = &rest[6..];
                continue;
            }
            _ => rest.ceil_char_boundary(2),
        };
        mended.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    (mended + rest).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_halves_are_replaced() {
        let given = r#""\ud83c \ud83c\udf89 \\ud83c \udf89\ud83c\n é\"#;
        assert_eq!(mend_surrogates(given), r#""\ufffd \ud83c\udf89 \\ud83c \ufffd\ufffd\n é\"#);
    }
}
