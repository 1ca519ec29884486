//! `recreation-priority`: which trails to repair first, and how far a budget goes.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::survey::{self, Trail, whole};
use crate::report::Report;
use crate::report::words::{counted, dollars, figure, grouped, some};
use crate::score::{Factor, Rating, Weights};
use crate::sheet::fields;
use crate::{Call, NEPA_ADVISOR, Result};

const FACTORS: [Factor; 4] = [("usage", 35.0), ("access", 30.0), ("cost", 20.0), ("strategic", 15.0)];
/// The most dollars and crew days.
const QUICK_WIN: (f64, f64) = (15_000.0, 10.0);

#[derive(Serialize)]
struct Repair<'a> {
    rank: usize,
    trail_id: &'a str,
    trail_name: &'a str,
    priority_score: f64,
    /// `None` unless every point has one.
    estimated_cost: Option<f64>,
    crew_days: Option<f64>,
    /// `None` with no budget.
    funded: Option<bool>,
    #[serde(skip)]
    scores: [Option<f64>; 4],
}

pub fn run(call: &Call) -> Result<Value> {
    let (table, mut report) = (survey::table(call)?, Report::new(call));
    let ratings = [&fields::USAGE, &fields::ACCESS, &fields::STRATEGIC]
        .map(|field| table.column(field)?.as_ref().map(Rating::of).transpose());
    let ratings = ratings.into_iter().collect::<Result<Vec<_>>>()?;
    let mut trails = survey::read(call, &table, &mut report)?;
    trails.retain(|trail| !trail.points.is_empty() || trail.unrated > 0);
    let mut repairs: Vec<_> = trails.iter().map(|trail| Repair::of(trail, &ratings)).collect();
    let dearest = repairs.iter().filter_map(|repair| repair.estimated_cost).fold(1.0, f64::max);
    repairs
        .iter_mut()
        .for_each(|repair| repair.scores[2] = repair.estimated_cost.map(|cost| 100.0 * (1.0 - cost / dearest)));
    let weights = Weights::of(FACTORS, repairs.iter().map(|repair| &repair.scores));
    repairs.iter_mut().for_each(|repair| repair.priority_score = weights.total(&repair.scores));
    repairs.sort_by(|a, b| b.priority_score.total_cmp(&a.priority_score));

    let (budget, mut spent) = (call.number("budget"), 0.0);
    for (index, repair) in repairs.iter_mut().enumerate() {
        let cost = repair.estimated_cost.filter(|cost| budget.is_some_and(|budget| spent + cost <= budget + 1e-6));
        (repair.rank, repair.funded) = (index + 1, budget.map(|_| cost.is_some()));
        spent += cost.unwrap_or(0.0);
    }
    let those = |fits: fn(&Repair<'_>) -> bool| repairs.iter().filter(|repair| fits(repair)).collect::<Vec<_>>();
    let (funded, unpriced) = (those(|it| it.funded == Some(true)), those(|it| it.estimated_cost.is_none()));
    let quick = if call.flag("include_quick_wins") == Some(false) { Vec::new() } else { those(|it| it.is_quick()) };
    let (ids, names) = (
        |all: &[&Repair<'_>]| all.iter().map(|it| it.trail_id.to_owned()).collect::<Vec<_>>(),
        |all: &[&Repair<'_>]| some(all.iter().map(|it| it.trail_name)),
    );
    let needed = repairs.iter().filter_map(|repair| repair.estimated_cost).fold(0.0, |sum, cost| sum + cost);
    report.set("priority_ranking", &repairs);
    report.set("quick_wins", &quick);
    report.set(
        "factor_scores",
        repairs.iter().map(|it| (it.trail_id.into(), weights.named(&it.scores))).collect::<Map<_, _>>(),
    );
    report.set("resource_allocation", json!({"budget": budget, "needed": needed, "allocated": spent, "remaining": budget.map(|budget| budget - spent),
                                             "funded": ids(&funded), "deferred": ids(&those(|it| it.funded == Some(false)))}));
    let Some(first) = repairs.first() else { return Ok(report.finish("No trail of the survey needs repair.")) };

    report.table(&["Rank", "Trail", "Score", "Cost", "Crew days", "Funded"], repairs.iter().map(Repair::cells));
    weights.explain(&mut report, "Priority");
    report.because("Usage, access and strategic value count against the survey's greatest. Cost scores 100 if free, and 0 for the dearest trail.");
    report.because("The budget goes to whole trails in order of rank, and passes over one that no longer fits.");
    if !quick.is_empty() {
        report.recommend(format!(
            "Quick wins, of up to {} and {} crew days: {}.",
            dollars(QUICK_WIN.0),
            QUICK_WIN.1,
            names(&quick)
        ));
    }
    if !unpriced.is_empty() {
        report.doubt(
            "costs",
            1.0 - unpriced.len() as f64 / (2 * repairs.len()) as f64,
            format!("{} with no full cost", counted(unpriced.len(), "trail")),
        );
        report.want(format!(
            "A trail is funded only once all its damage has a cost. What is missing for {}?",
            names(&unpriced)
        ));
    }
    report.suggest(
        NEPA_ADVISOR,
        "pathway-decision",
        "Find the NEPA pathway for trail repair.",
        "Repair and reconstruction have different exclusions.",
    );
    let lead = format!("{} ranks first of {} to repair", first.trail_name, counted(repairs.len(), "trail"));
    Ok(match budget {
        Some(budget) => report.finish(format!(
            "{lead}. {} funds {} for {}, of {} needed.",
            dollars(budget),
            funded.len(),
            dollars(spent),
            dollars(needed)
        )),
        None => {
            report.want("What is the budget?");
            report.finish(if needed > 0.0 {
                format!("{lead}. The stated costs come to {}.", dollars(needed))
            } else {
                format!("{lead}.")
            })
        }
    })
}

impl<'a> Repair<'a> {
    fn of(trail: &'a Trail, ratings: &[Option<Rating<'_>>]) -> Self {
        let rated = |index: usize| trail.rows.iter().find_map(|row| ratings[index].as_ref()?.score(*row));
        let sum = |figure| whole(&trail.points, figure).filter(|_| trail.unrated == 0);
        Self {
            rank: 0,
            trail_id: &trail.id,
            trail_name: trail.title(),
            priority_score: 0.0,
            estimated_cost: sum(|point| point.estimated_cost),
            crew_days: sum(|point| point.crew_days),
            funded: None,
            scores: [rated(0), rated(1), None, rated(2)],
        }
    }

    fn is_quick(&self) -> bool {
        self.estimated_cost.zip(self.crew_days).is_some_and(|(cost, days)| cost <= QUICK_WIN.0 && days <= QUICK_WIN.1)
    }

    fn cells(&self) -> [String; 6] {
        let (cost, funded) = (
            self.estimated_cost.map_or("–".into(), dollars),
            self.funded.map_or("–", |yes| if yes { "yes" } else { "no" }),
        );
        [
            self.rank.to_string(),
            self.trail_name.into(),
            grouped(self.priority_score, 0),
            cost,
            figure(self.crew_days, 1),
            funded.into(),
        ]
    }
}
