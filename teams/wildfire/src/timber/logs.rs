//! Scaling logs that are already cut.

use serde_json::{Value, json};

use super::log_rules::{Rule, scribner_formula, smalian};
use crate::report::words::{counted, grouped, rounded};
use crate::report::{Basis, Report};
use crate::sheet::fields;
use crate::{Call, Result};

const LISTED: usize = 1000;

pub fn scale(call: &Call, rule: Rule) -> Result<Value> {
    let (table, mut report) = (call.needed_table("logs", &[], "a list of logs")?, Report::new(call));
    let (small, length, large) =
        (table.required(&fields::SMALL_END)?, table.required(&fields::LENGTH)?, table.column(&fields::LARGE_END)?);
    let (mut dropped, mut logs, mut sums, mut count) = (table.dropped(), Vec::new(), [0.0; 3], 0);
    for row in 0..table.len() {
        let (Ok(Some(diameter @ 1.0..=120.0)), Ok(Some(length @ 1.0..41.0))) = (small.number(row), length.number(row))
        else {
            table.drop_row(
                &mut dropped,
                row,
                "it needs a diameter from 1 to 120 inches, and a length from 1 to 40 feet",
            );
            continue;
        };
        let (inches, feet) = (diameter.round() as u32, length as u32);
        let volumes = Rule::ALL.map(|rule| rule.board_feet(inches, feet));
        sums.iter_mut().zip(volumes).for_each(|(sum, volume)| *sum += volume);
        count += 1;
        if inches > 60 {
            report.assume("Over 60 inches, Scribner's formula stands in for its table.");
        }
        let cubic = large
            .as_ref()
            .and_then(|it| it.number(row).ok()?)
            .map(|large| rounded(smalian(diameter, large, length), 2));
        logs.extend((count <= LISTED).then(|| {
            json!({"diameter": inches, "length": feet, "board_feet": volumes[rule as usize], "scribner": volumes[0], "international": volumes[1],
                   "doyle": volumes[2], "scribner_formula": rounded(scribner_formula(inches, feet), 1), "cubic_feet": cubic})
        }));
    }
    if count == 0 {
        return Err(table.emptied(&dropped));
    }
    table.cite(&mut report, &dropped);
    cite_rule(&mut report, rule);
    report.because("A diameter is that of the small end inside the bark, to the nearest inch. A length is in whole feet, with no trim.");
    report.table(
        &["Log rule", "Board feet"],
        Rule::ALL.map(|rule| [rule.title().into(), grouped(sums[rule as usize], 1)]),
    );
    report.set("log_rule", rule);
    report.set("total_volume_mbf", sums[rule as usize] / 1000.0);
    report.set("logs", logs);
    Ok(report.finish(format!(
        "{} scale to {} board feet, {}.",
        counted(count, "log"),
        grouped(sums[rule as usize], 1),
        rule.title()
    )))
}

pub fn cite_rule(report: &mut Report, rule: Rule) {
    match rule {
        Rule::Doyle => report.method(Basis::Secondary, rule.title(), "(D − 4)² × L / 16."),
        _ => report.method(
            Basis::Published,
            rule.title(),
            "As in the Forest Service's National Volume Estimator Library.",
        ),
    }
}
