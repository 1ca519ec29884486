//! `portfolio-triage`: which of several fires needs attention first.

use serde::Serialize;
use serde_json::Value;

use crate::call::spelled;
use crate::files::Role;
use crate::report::words::{counted, grouped, rounded};
use crate::report::{Basis, Report};
use crate::sheet::fields;
use crate::{BURN_ANALYST, Call, Result};

const SEVERITIES: [(&str, (&str, f64)); 4] = [
    ("low 1", ("low", 1.0)),
    ("moderate medium 2", ("moderate", 2.0)),
    ("high 3", ("high", 3.0)),
    ("critical 4", ("critical", 4.0)),
];
const PHASES: [(&str, (&str, f64)); 4] = [
    ("active", ("active", 2.0)),
    ("baer_assessment assessment", ("baer_assessment", 1.75)),
    ("baer_implementation implementation", ("baer_implementation", 1.25)),
    ("in_restoration restoration", ("in_restoration", 1.0)),
];
const ACRES_A_POINT: f64 = 10_000.0;
const MOST_POINTS: f64 = 50.0;
const LISTED: usize = 1000;

#[derive(Serialize)]
struct Ranked<'a> {
    rank: usize,
    id: Option<&'a str>,
    name: String,
    triage_score: f64,
    severity: &'static str,
    acres: f64,
    phase: &'static str,
}

pub fn run(call: &Call) -> Result<Value> {
    let (table, mut report) = (
        call.needed_table("fires", &[Role::Fires], "a list of fires, each with its severity, acres and phase")?,
        Report::new(call),
    );
    let (names, ids) = (table.column(&fields::FIRE)?, table.column(&fields::FIRE_ID)?);
    let (severities, sizes, phases) =
        (table.required(&fields::SEVERITY)?, table.required(&fields::ACRES)?, table.required(&fields::PHASE)?);
    let (mut fires, mut dropped) = (Vec::new(), table.dropped());
    for row in 0..table.len() {
        match (
            severities.text(row).and_then(|it| spelled(it, &SEVERITIES)),
            sizes.number(row),
            phases.text(row).and_then(|it| spelled(it, &PHASES)),
        ) {
            (Some((severity, weight)), Ok(Some(acres @ 0.0..)), Some((phase, urgency))) => {
                let triage_score = rounded(weight * (acres / ACRES_A_POINT).min(MOST_POINTS) * urgency, 6);
                let (id, name) = (ids.as_ref().and_then(|ids| ids.text(row)), table.label(names.as_ref(), row));
                fires.push(Ranked { rank: 0, id, name, triage_score, severity, acres, phase });
            }
            (None, ..) => table.drop_row(&mut dropped, row, "its severity is not low, moderate, high or critical"),
            (.., None) => table.drop_row(
                &mut dropped,
                row,
                "its phase is not active, baer_assessment, baer_implementation or in_restoration",
            ),
            _ => table.drop_row(&mut dropped, row, "it has no acres"),
        }
    }
    fires.sort_by(|a, b| b.triage_score.total_cmp(&a.triage_score).then(b.acres.total_cmp(&a.acres)));
    fires.iter_mut().zip(1..).for_each(|(fire, rank)| fire.rank = rank);
    let first = fires.first().ok_or_else(|| table.emptied(&dropped))?;
    let (shown, acres) = (
        &fires[..fires.len().min(call.count("top_n").unwrap_or(LISTED))],
        fires.iter().map(|fire| fire.acres).sum::<f64>(),
    );
    table.cite(&mut report, &dropped);
    report.set("ranked_fires", shown);
    report.set("fire_count", fires.len());
    report.set("total_acres", acres);
    let row = |it: &Ranked<'_>| {
        [
            it.rank.to_string(),
            it.name.clone(),
            grouped(it.triage_score, 2),
            it.severity.into(),
            grouped(it.acres, 0),
            it.phase.into(),
        ]
    };
    report.table(&["Rank", "Fire", "Score", "Severity", "Acres", "Phase"], shown.iter().map(row));
    let rule = "severity (1 to 4) × acres / 10,000 (50 at most) × phase (active 2, assessment 1.75, implementation 1.25, restoration 1)";
    report.method(Basis::Convention, "Triage score", rule);
    report.say(format!("The score is a convention: {rule}."));
    report.suggest(
        BURN_ANALYST,
        "mtbs-classification",
        format!("Classify the burn severity of {}.", first.name),
        "It ranks first.",
    );
    Ok(report.finish(format!(
        "{} ranks first of {}, which cover {} acres.",
        first.name,
        counted(fires.len(), "fire"),
        grouped(acres, 0)
    )))
}
