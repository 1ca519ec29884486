//! Tables, found by their ruled lines.

use hayro_interpret::kurbo::Rect;
use serde::Serialize;

use super::lines;
use super::page::{Letter, Page};

/// Lines this close, in points, touch or are one.
const NEAR: f64 = 3.0;
/// A page with more lines is a map or a drawing.
const RULES: usize = 5000;

#[derive(Serialize)]
pub struct Table {
    pub page: usize,
    /// A cell that spans several has its text in the first.
    pub rows: Vec<Vec<String>>,
}

pub fn find(number: usize, page: &Page) -> Vec<Table> {
    let mut frames = if page.rules.len() > RULES { Vec::new() } else { touching(&page.rules) };
    frames.sort_by(|a, b| a[0].y0.total_cmp(&b[0].y0));
    frames.iter().filter_map(|rules| Some(Table { page: number, rows: cells(rules, &page.letters)? })).collect()
}

/// The sets of lines that hang together.
fn touching(rules: &[Rect]) -> Vec<Vec<Rect>> {
    let (mut left, mut frames) = (rules.to_vec(), Vec::new());
    while let Some(first) = left.pop() {
        let (mut frame, mut done) = (vec![first], 0);
        while let Some(reach) = frame.get(done).map(|rule| rule.inflate(NEAR, NEAR)) {
            frame.extend(left.extract_if(.., |rule| reach.overlaps(*rule)));
            done += 1;
        }
        frames.push(frame);
    }
    frames
}

/// `None` unless there are two rows and two columns with text, since a box around a paragraph is no table.
fn cells(rules: &[Rect], letters: &[Letter]) -> Option<Vec<Vec<String>>> {
    let (level, upright): (Vec<Rect>, Vec<Rect>) = rules.iter().partition(|rule| rule.width() > rule.height());
    let bounds = rules.iter().copied().reduce(|all, rule| all.union(rule))?;
    let places = |middles: Vec<f64>, ends: [f64; 2]| {
        let mut all = [middles, ends.into()].concat();
        all.sort_by(f64::total_cmp);
        all.dedup_by(|next, kept| *next - *kept <= NEAR);
        Some(all).filter(|all| all.len() > 2)
    };
    let ys = places(level.iter().map(|rule| rule.center().y).collect(), [bounds.y0, bounds.y1])?;
    let xs = places(upright.iter().map(|rule| rule.center().x).collect(), [bounds.x0, bounds.x1])?;
    let is_ruled = |column: usize, y: f64| {
        upright.iter().any(|rule| (rule.center().x - xs[column]).abs() <= NEAR && (rule.y0..=rule.y1).contains(&y))
    };

    let mut grid = vec![vec![Vec::new(); xs.len() - 1]; ys.len() - 1];
    for letter in letters {
        let (x, y) = ((letter.x.0 + letter.x.1) / 2.0, letter.y - letter.size / 3.0);
        let between = |edges: &[f64], at: f64| {
            edges.partition_point(|edge| *edge <= at).checked_sub(1).filter(|index| index + 1 < edges.len())
        };
        let Some((row, column)) = between(&ys, y).zip(between(&xs, x)) else { continue };
        let first = (1..=column).rfind(|column| is_ruled(*column, y)).unwrap_or(0);
        grid[row][first].push(letter);
    }
    let text = |cell: Vec<&Letter>| {
        lines::of(0, cell.into_iter()).into_iter().map(|line| line.text).collect::<Vec<_>>().join(" ")
    };
    let mut rows: Vec<Vec<_>> = grid.into_iter().map(|row| row.into_iter().map(text).collect()).collect();
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
    let is_used: Vec<_> = (0..xs.len() - 1).map(|column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let rows: Vec<Vec<_>> =
        rows.into_iter().map(|row| row.into_iter().zip(&is_used).filter(|it| *it.1).map(|it| it.0).collect()).collect();
    (rows.len() > 1 && rows[0].len() > 1).then_some(rows)
}
