//! From letters to lines of text.

use super::page::Letter;

/// In ems: the gap that is a space, and the rise that is another line.
const SPACE: f64 = 0.15;
const RISE: f64 = 0.55;

pub struct Line {
    /// From 1.
    pub page: usize,
    pub text: String,
    pub y: f64,
    pub size: f64,
    /// Whether it is a running header or footer.
    pub is_repeated: bool,
}

/// In the order in which they are drawn, which keeps columns and the cells of a table apart.
pub fn of<'a>(page: usize, letters: impl Iterator<Item = &'a Letter>) -> Vec<Line> {
    let (mut lines, mut before) = (Vec::<Line>::new(), None::<&Letter>);
    for letter in letters {
        let is_same_line = |before: &&Letter| {
            let size = before.size.max(letter.size);
            (letter.y - before.y).abs() <= RISE * size && letter.x.0 > before.x.0 - size
        };
        match (before.filter(is_same_line), lines.last_mut()) {
            // Some programs print bold type twice.
            (Some(before), _) if before.text == letter.text && (letter.x.0 - before.x.0).abs() < 0.05 * letter.size => {
            }
            (Some(before), Some(line)) => {
                line.text.extend((letter.x.0 - before.x.1 > SPACE * letter.size).then_some(' '));
                line.text += &letter.text;
            }
            _ => {
                lines.push(Line { page, text: letter.text.clone(), y: letter.y, size: letter.size, is_repeated: false })
            }
        }
        before = Some(letter);
    }
    let is_gap = |letter: char| letter.is_whitespace() || letter.is_control();
    lines.iter_mut().for_each(|line| {
        line.text = line.text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    });
    lines.retain(|line| !line.text.is_empty());
    lines
}
