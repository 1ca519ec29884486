//! One tree, one log or one ruined structure, as a sentence describes it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::amount::{number, with_number};
use super::facts::Facts;
use crate::coordinator::delegation::hits;

static SIZES: LazyLock<[Regex; 2]> =
    LazyLock::new(|| [r#"(?:"|[ -]inch(?:es)?\b)"#, r"(?:'|[ -](?:feet|foot|ft)\b)"].map(|unit| with_number("", unit)));

pub fn read(text: &str, facts: &mut Facts) {
    let has = |cues: &str| !hits(text, cues).is_empty();
    let [inches, feet] = SIZES.each_ref().map(|size| number(text, &size.captures(text)?));
    match (inches.zip(feet), facts.get("species").map(|all| all[0].clone())) {
        (Some((inches, feet)), _) if has("log") => {
            drop(facts.insert("logs".into(), json!([{"diameter": inches, "length": feet}])))
        }
        (Some((inches, feet)), Some(species)) if has("tall height high") => {
            facts.insert("trees".into(), json!([{"species": species, "dbh": inches, "height": feet}]));
        }
        _ => {}
    }
    let is_stated = |sentence: &&str| !sentence.ends_with('?') && hits(sentence, "no not if").is_empty();
    for sentence in text.split_inclusive(['.', '?', '!']).filter(is_stated) {
        if let ([structure, ..], [_, ..]) = (
            &hits(sentence, "bridge culvert puncheon boardwalk")[..],
            &hits(sentence, "destroyed collapsed burned-out washed-out")[..],
        ) {
            facts.insert("damage_points".into(), json!([{"type": structure, "severity": 5}]));
        }
    }
}
