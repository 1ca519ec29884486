//! Weighted scores from 0 to 100, in which a factor that nobody has data for is left out and never guessed.

use serde_json::Value;

use crate::Result;
use crate::call::spelled;
use crate::report::words::rounded;
use crate::report::{Basis, Report};
use crate::sheet::Column;

/// Its name and its weight.
pub type Factor = (&'static str, f64);

const WORDS: [(&str, f64); 5] = [
    ("very_high critical excellent", 100.0),
    ("high good easy strong yes true primary road roaded", 85.0),
    ("moderate medium fair secondary", 55.0),
    ("low poor difficult weak hard remote", 25.0),
    ("none no false very_low", 0.0),
];

pub struct Weights<const N: usize> {
    factors: [Factor; N],
    is_known: [bool; N],
}

/// A column of words, or of numbers that count against its greatest.
pub struct Rating<'a> {
    column: Column<'a>,
    greatest: f64,
}

pub fn of_word(word: &str) -> Option<f64> {
    spelled(word, &WORDS)
}

impl<'a> Rating<'a> {
    pub fn of(column: &Column<'a>) -> Result<Self> {
        let column = column.as_numbers()?;
        let greatest = (0..column.rows()).filter_map(|row| column.number(row).ok()?).fold(0.0, f64::max);
        Ok(Self { column, greatest })
    }

    pub fn score(&self, row: usize) -> Option<f64> {
        match self.column.number(row) {
            Ok(number) => number.map(|number| if number > 0.0 { 100.0 * number / self.greatest } else { 0.0 }),
            Err(_) => of_word(self.column.text(row)?),
        }
    }
}

impl<const N: usize> Weights<N> {
    pub fn of<'a>(factors: [Factor; N], all: impl Iterator<Item = &'a [Option<f64>; N]> + Clone) -> Self {
        Self { factors, is_known: std::array::from_fn(|index| all.clone().any(|scores| scores[index].is_some())) }
    }

    fn those(&self, is_known: bool) -> impl Iterator<Item = (usize, Factor)> {
        self.factors.into_iter().enumerate().filter(move |(index, _)| self.is_known[*index] == is_known)
    }

    /// What lacks a factor that others have scores 0 on it.
    pub fn total(&self, scores: &[Option<f64>; N]) -> f64 {
        let weights: f64 = self.those(true).map(|(_, (_, weight))| weight).sum();
        let sum: f64 = self.those(true).map(|(index, (_, weight))| weight * scores[index].unwrap_or(0.0)).sum();
        if weights > 0.0 { rounded(sum / weights, 1) } else { 0.0 }
    }

    pub fn named(&self, scores: &[Option<f64>; N]) -> Value {
        self.factors.iter().zip(scores).map(|((name, _), score)| (*name, score.map(|it| rounded(it, 1)))).collect()
    }

    pub fn explain(&self, report: &mut Report, title: &str) {
        let listed = |is_known: bool| {
            self.those(is_known).map(|(_, (name, weight))| format!("{name} {weight}")).collect::<Vec<_>>().join(", ")
        };
        report.method(Basis::Convention, &format!("{title} weights"), &listed(true));
        report.say(format!("{title} is a conventional score, which weighs {}.", listed(true)));
        if let names @ [_, ..] = &self.those(false).map(|(_, (name, _))| name).collect::<Vec<_>>()[..] {
            let known: f64 = self.those(true).map(|(_, (_, weight))| weight).sum();
            report.doubt("factors", 0.5 + known / 200.0, format!("factors with {known}% of the weight have data"));
            report.want(format!("{title} leaves out what has no data. Can you add {}?", names.join(" and ")));
        }
    }
}
