//! `closure-decision`: whether each trail can stay open. Its worst hazard sets a floor, which small defects cannot lower.

use errandry_client::api::Severity;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::survey::{self, Kind, Point, Trail, whole};
use crate::report::words::{counted, figure, grouped, rounded, some};
use crate::report::{Basis, Report};
use crate::{Call, Result, TRAIL_ASSESSOR};

/// Each with what it adds to the score.
const SEASONS: [(&str, (&str, f64)); 4] = [
    ("summer", ("summer", 0.0)),
    ("fall autumn", ("fall", 10.0)),
    ("winter", ("winter", 20.0)),
    ("spring", ("spring", 15.0)),
];
const USUAL_CLASS: u8 = 3;
/// The width of each status on the scale of 0 to 100.
const STEP: f64 = 25.0;
/// From this severity a point must be mended before its trail is simply open.
const BLOCKING: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Status {
    Open,
    OpenCaution,
    Restricted,
    Closed,
}

const STATUSES: [(Status, &str); 4] = [
    (Status::Open, "open"),
    (Status::OpenCaution, "open with caution"),
    (Status::Restricted, "restricted"),
    (Status::Closed, "closed"),
];

#[derive(Serialize)]
struct Decision<'a> {
    trail_id: &'a str,
    trail_name: &'a str,
    closure_status: Status,
    risk_score: f64,
    /// The weighted score of all its points, with the season.
    averaged_score: f64,
    floor: f64,
    reason: String,
    #[serde(skip)]
    trail: &'a Trail,
}

pub fn run(call: &Call) -> Result<Value> {
    let (table, mut report) = (survey::table(call)?, Report::new(call));
    let (trails, given) = (survey::read(call, &table, &mut report)?, call.choice("season", &SEASONS)?);
    let (season, added) = given.unwrap_or(SEASONS[0].1);
    let mut decisions: Vec<_> = trails.iter().map(|trail| Decision::of(trail, added)).collect();
    decisions.sort_by(|a, b| b.risk_score.total_cmp(&a.risk_score));
    let by_trail = |part: fn(&Decision<'_>) -> Value| {
        decisions.iter().map(|it| (it.trail_id.into(), part(it))).collect::<Map<_, _>>()
    };
    report.set("closure_decisions", &decisions);
    report.set("risk_factors", by_trail(|it| it.factors()));
    report.set("reopening_timeline", by_trail(|it| it.reopening()));
    report.set("seasonal_adjustments", json!({"season": season, "added": added}));
    report.table(&["Trail", "Status", "Risk", "Why", "Crew days to open"], decisions.iter().map(Decision::cells));

    report.method(Basis::Convention, "Trail risk score", "0.40 of the mean severity, 0.25 of the worst hazard tree, 0.25 of the worst structure and 0.10 of the class, plus the season.");
    report.because("A score is open under 25, open with caution under 50, restricted under 75, and otherwise closed.");
    report.because("Its floor is 75, 50 or 25 for a hazard of severity 5, 4 or 3, or the score of the trail's serious points alone if that is more.");
    report.say("The score and its floor are conventions. A closure takes an order from the responsible official.");
    if given.is_none() {
        report.assume("It is summer. Fall adds 10 to each score, winter 20 and spring 15.");
    }
    if trails.iter().any(|trail| trail.class.is_none()) {
        report.assume(format!("A trail with no class from 1 to 5 is of class {USUAL_CLASS}."));
    }
    let named = |status: Status| {
        decisions.iter().filter(|it| it.closure_status == status).map(|it| it.trail_name).collect::<Vec<_>>()
    };
    let (closed, restricted) = (named(Status::Closed), named(Status::Restricted));
    for (names, severity, advice) in
        [(&closed, Severity::Critical, "Close and post"), (&restricted, Severity::Warning, "Limit the use of")]
    {
        if !names.is_empty() {
            report.raise(severity);
            report.recommend(format!("{advice} {}.", some(names)));
        }
    }
    report.suggest(
        TRAIL_ASSESSOR,
        "recreation-priority",
        "Rank the trail repairs.",
        "A budget reopens some trails and not others.",
    );
    Ok(report.finish(match &decisions[..] {
        [only] => format!("{} should be {}: {}.", only.trail_name, only.words(), only.reason),
        few if few.len() <= 4 => format!(
            "Trails: {}.",
            few.iter().map(|it| format!("{} should be {}", it.trail_name, it.words())).collect::<Vec<_>>().join("; ")
        ),
        all => {
            let which = if closed.is_empty() { String::new() } else { format!(" ({})", some(&closed)) };
            format!(
                "Of {}, {} should be closed{which} and {} restricted.",
                counted(all.len(), "trail"),
                closed.len(),
                restricted.len()
            )
        }
    }))
}

/// Mean severity, the worst hazard tree, the worst structure and the class, each from 0 to 100. Of the points from `least` up.
fn terms(trail: &Trail, least: u8) -> Option<[f64; 4]> {
    let points = || trail.points.iter().filter(|point| point.severity >= least);
    let worst = |fits: fn(Kind) -> bool| {
        20.0 * f64::from(points().filter(|it| fits(it.kind)).map(|it| it.severity).max().unwrap_or(0))
    };
    let gravity = if points().map(|point| point.severity).max()? == 5 { 1.2 } else { 1.0 };
    let mean = points().map(|point| 20.0 * f64::from(point.severity)).sum::<f64>() / points().count() as f64;
    let remoteness = 25.0 * f64::from(5 - trail.class.unwrap_or(USUAL_CLASS));
    Some([(mean * gravity).min(100.0), worst(|kind| kind == Kind::HazardTrees), worst(Kind::is_structure), remoteness])
}

fn score(trail: &Trail, least: u8, season: f64) -> f64 {
    let weighted =
        |terms: [f64; 4]| terms.iter().zip([0.40, 0.25, 0.25, 0.10]).map(|(term, weight)| term * weight).sum::<f64>();
    terms(trail, least).map_or(0.0, |terms| rounded((weighted(terms) + season).min(100.0), 1))
}

/// Lost signs call for caution at most.
fn floor(point: &Point) -> f64 {
    let steps = point.severity.saturating_sub(BLOCKING - 1);
    STEP * f64::from(if point.kind == Kind::Signage { steps.min(1) } else { steps })
}

impl<'a> Decision<'a> {
    fn of(trail: &'a Trail, season: f64) -> Self {
        let worst = trail.points.iter().rev().max_by_key(|point| (floor(point) as u8, point.severity));
        let serious = (BLOCKING..=5).map(|least| score(trail, least, season)).fold(worst.map_or(0.0, floor), f64::max);
        // What could not be read may be the worst of all.
        let unread = if trail.unrated > 0 { 2.0 * STEP } else { 0.0 };
        let (averaged_score, floor) = (score(trail, 1, season), serious.max(unread));
        let risk_score = averaged_score.max(floor);
        let reason = match worst {
            _ if unread > serious.max(averaged_score) => {
                format!("{} with no usable severity", counted(trail.unrated, "point"))
            }
            Some(worst) => worst.words(),
            None => "no damage recorded".into(),
        };
        let closure_status = STATUSES[((risk_score / STEP) as usize).min(3)].0;
        Self {
            trail_id: &trail.id,
            trail_name: trail.title(),
            closure_status,
            risk_score,
            averaged_score,
            floor,
            reason,
            trail,
        }
    }

    fn words(&self) -> &'static str {
        STATUSES[self.closure_status as usize].1
    }

    fn blocking(&self) -> impl Iterator<Item = &Point> {
        self.trail.points.iter().filter(|point| point.severity >= BLOCKING)
    }

    fn crew_days(&self) -> Option<f64> {
        whole(self.blocking(), |point| point.crew_days).filter(|_| self.trail.unrated == 0)
    }

    fn factors(&self) -> Value {
        let [mean, trees, structures, class] = terms(self.trail, 1).unwrap_or_default().map(|term| rounded(term, 1));
        json!({"mean_severity": mean, "hazard_trees": trees, "structures": structures, "trail_class": class})
    }

    /// From the survey's own figures, or null where it has none.
    fn reopening(&self) -> Value {
        json!({"repairs": self.blocking().map(|point| &point.damage_id).collect::<Vec<_>>(), "crew_days": self.crew_days(),
               "estimated_cost": whole(self.blocking(), |point| point.estimated_cost)})
    }

    fn cells(&self) -> [String; 5] {
        [
            self.trail_name.into(),
            self.words().into(),
            grouped(self.risk_score, 0),
            self.reason.clone(),
            figure(self.crew_days(), 1),
        ]
    }
}
