//! The rows that a result leaves out: all counted, and the first ones shown.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::report::words::{counted, some};

/// For each reason.
const SHOWN: usize = 20;

#[derive(Clone, Default)]
pub struct Dropped {
    reasons: IndexMap<String, Rows>,
}

#[derive(Clone, Default)]
struct Rows {
    count: usize,
    /// Their lines and cells.
    first: Vec<(usize, String)>,
}

impl Dropped {
    pub fn add(&mut self, line: usize, reason: &str, cells: impl FnOnce() -> String) {
        let index = self.reasons.get_index_of(reason);
        let index = index.unwrap_or_else(|| self.reasons.insert_full(reason.into(), Rows::default()).0);
        let rows = &mut self.reasons[index];
        rows.count += 1;
        rows.first.extend((rows.count <= SHOWN).then(|| (line, cells())));
    }

    pub fn count(&self) -> usize {
        self.reasons.values().map(|rows| rows.count).sum()
    }

    pub fn words(&self) -> Vec<String> {
        self.phrased("Dropped")
    }

    /// A sentence for each reason, which starts with `verb`.
    pub fn phrased(&self, verb: &str) -> Vec<String> {
        let sentence = |(reason, rows): (&String, &Rows)| {
            let lines = some(rows.first.iter().take(5).map(|(line, _)| line.to_string()));
            let (noun, more) =
                (if rows.count == 1 { "line" } else { "lines" }, if rows.count > 5 { ", …" } else { "" });
            format!("{verb} {} ({noun} {lines}{more}): {reason}.", counted(rows.count, "row"))
        };
        self.reasons.iter().map(sentence).collect()
    }

    pub fn examples(&self) -> Vec<Value> {
        let mut all: Vec<_> =
            self.reasons.iter().flat_map(|(reason, rows)| rows.first.iter().map(move |row| (row, reason))).collect();
        all.sort();
        all.into_iter().map(|((line, cells), reason)| json!({"line": line, "reason": reason, "row": cells})).collect()
    }

    /// Each reason, with its count and its first lines.
    pub fn by_reason(&self) -> Vec<Value> {
        let entry = |(reason, rows): (&String, &Rows)| json!({"issue": reason, "rows": rows.count, "lines": rows.first.iter().map(|row| row.0).collect::<Vec<_>>()});
        self.reasons.iter().map(entry).collect()
    }
}
