//! `damage-classification`: each point's class, the broken structures, and the stretches of serious damage.

use errandry_client::api::Severity;
use serde_json::{Map, Value, json};

use super::survey::{self, Point, Trail};
use crate::report::words::{counted, dollars, grouped};
use crate::report::{Basis, Report};
use crate::{Call, Result, TRAIL_ASSESSOR};

/// Each with its severities.
const CLASSES: [(&str, &str); 4] = [("TYPE_I", "1 or 2"), ("TYPE_II", "3"), ("TYPE_III", "4"), ("TYPE_IV", "5")];
const SERIOUS: u8 = 4;
/// Serious points this close are one zone.
const ZONE_MILES: f64 = 0.5;

pub fn run(call: &Call) -> Result<Value> {
    let (table, mut report) = (survey::table(call)?, Report::new(call));
    let trails = survey::read(call, &table, &mut report)?;
    let all: Vec<_> = trails.iter().flat_map(|trail| trail.points.iter().map(move |point| (trail, point))).collect();
    let entry = |(trail, point): &(&Trail, &Point)| {
        let mut entry = json!(point);
        (entry["trail_id"], entry["damage_class"]) = (trail.id.as_str().into(), class(point).into());
        entry
    };
    let structures: Vec<_> = all.iter().filter(|(_, point)| point.kind.is_structure()).collect();
    report.set("damage_points", all.iter().map(entry).collect::<Vec<_>>());
    report.set("infrastructure_issues", structures.iter().copied().map(entry).collect::<Vec<_>>());

    let (mut summary, mut rows) = (Map::new(), Vec::new());
    for (name, severities) in CLASSES {
        let own: Vec<_> = all.iter().map(|(_, point)| *point).filter(|point| class(point) == name).collect();
        let cost = own.iter().filter_map(|point| point.estimated_cost).fold(0.0, |sum, cost| sum + cost);
        summary.insert(name.into(), json!({"count": own.len(), "estimated_cost": cost}));
        rows.push([name.replace("TYPE_", "Type "), severities.into(), grouped(own.len() as f64, 0), dollars(cost)]);
    }
    report.set("type_summary", summary);
    report.table(&["Class, by convention", "Severity", "Points", "Stated cost"], rows);
    report.list(
        "Damaged structures",
        structures.iter().take(10).map(|(trail, point)| format!("{}: {}", trail.title(), point.words())),
    );

    let zones: Vec<_> =
        trails.iter().flat_map(|trail| zones(trail).into_iter().map(move |zone| (trail, zone))).collect();
    let ends = |zone: &[&Point]| (zone[0].milepost, zone[zone.len() - 1].milepost);
    let listed = zones.iter().map(|(trail, zone)| {
        json!({"trail_id": trail.id, "from_milepost": ends(zone).0, "to_milepost": ends(zone).1, "worst_severity": zone.iter().map(|it| it.severity).max(),
               "damage_ids": zone.iter().map(|it| &it.damage_id).collect::<Vec<_>>()})
    });
    report.set("hazard_zones", listed.collect::<Vec<_>>());
    let told = zones.iter().take(10).map(|(trail, zone)| {
        format!("{}: {}", trail.title(), zone.iter().take(5).map(|it| it.words()).collect::<Vec<_>>().join(", "))
    });
    report.list("Hazard zones", told);

    report.method(Basis::Convention, "Damage classes", "Type I is severity 1 or 2, II is 3, III is 4, and IV is 5.");
    report.because(format!(
        "Points of severity {SERIOUS} or 5 that are within {ZONE_MILES} miles of each other make one hazard zone."
    ));
    if let unpriced @ 1.. = all.iter().filter(|(_, point)| point.estimated_cost.is_none()).count() {
        report.want(format!(
            "What will the repairs cost? {} no estimated_cost.",
            counted(unpriced, "point") + if unpriced == 1 { " has" } else { " have" }
        ));
    }
    report.raise(if zones.is_empty() { Severity::Info } else { Severity::Warning });
    report.suggest(
        TRAIL_ASSESSOR,
        "closure-decision",
        "Decide which trails to close.",
        "The worst damage may make a trail unsafe.",
    );
    let (points, surveyed) = (counted(all.len(), "point"), counted(trails.len(), "trail"));
    Ok(report.finish(format!(
        "{points} of damage on {surveyed}, with {} and {}.",
        counted(structures.len(), "damaged structure"),
        counted(zones.len(), "hazard zone")
    )))
}

fn class(point: &Point) -> &'static str {
    CLASSES[usize::from(point.severity.saturating_sub(2))].0
}

fn zones(trail: &Trail) -> Vec<Vec<&Point>> {
    let mut serious: Vec<_> = trail.points.iter().filter(|point| point.severity >= SERIOUS).collect();
    serious.sort_by(|a, b| a.milepost.unwrap_or(f64::MAX).total_cmp(&b.milepost.unwrap_or(f64::MAX)));
    let is_near = |a: &&Point, b: &&Point| a.milepost.zip(b.milepost).is_some_and(|(a, b)| b - a <= ZONE_MILES + 1e-9);
    serious.chunk_by(is_near).map(<[_]>::to_vec).collect()
}
