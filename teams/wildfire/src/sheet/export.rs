//! Writing a CSV that a spreadsheet opens safely.

use std::io::Write;

use crate::report::words::rounded;
use crate::{Call, Result};

pub enum Cell<'a> {
    Text(&'a str),
    Number(Option<f64>),
}

/// Writes an artifact. Its byte order mark tells Excel that it is UTF-8.
pub fn export<'a, Row: IntoIterator<Item = Cell<'a>>>(
    call: &Call,
    name: &str,
    header: &[&str],
    rows: impl Iterator<Item = Row>,
) -> Result<()> {
    call.write(name, |mut file| {
        file.write_all("\u{feff}".as_bytes())?;
        let mut writer = csv::Writer::from_writer(file);
        writer.write_record(header.iter().map(|name| inert(name)))?;
        for row in rows {
            writer.write_record(row.into_iter().map(|cell| match cell {
                Cell::Text(text) => inert(text),
                Cell::Number(number) => number.map(|number| rounded(number, 3).to_string()).unwrap_or_default(),
            }))?;
        }
        writer.flush()
    })
}

/// An apostrophe goes before what would start a formula. That holds after a semicolon or a tab too, where a spreadsheet
/// with another delimiter starts a cell.
fn inert(text: &str) -> String {
    let (mut inert, mut may_start) = (String::new(), true);
    for letter in text.chars() {
        let is_sign = matches!(letter, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠');
        inert.extend((may_start && is_sign).then_some('\''));
        inert.push(if letter.is_control() { ' ' } else { letter });
        may_start = letter == ';' || letter.is_control() || may_start && (letter == '"' || letter.is_whitespace());
    }
    inert
}
