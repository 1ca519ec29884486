//! From a cruise's trees to what an acre holds.

use serde_json::{Map, Value};

use super::BASAL_AREA;
use super::cruise::{Cruise, Tree};
use super::estimate::Estimate;
use super::log_rules::Rule;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Live,
    Dead,
    All,
}

pub const STATUSES: [(&str, Status); 3] = [("live", Status::Live), ("dead", Status::Dead), ("all", Status::All)];

impl Status {
    pub fn admits(self, tree: &Tree) -> bool {
        self == Self::All || tree.is_dead == (self == Self::Dead)
    }

    pub fn word(self) -> &'static str {
        STATUSES[self as usize].0
    }

    /// The live trees, as foresters report a stand, unless there are none or the sheet does not say.
    pub fn usual(cruise: &Cruise<'_>) -> Self {
        if cruise.has_status && cruise.trees.iter().any(|tree| !tree.is_dead) { Self::Live } else { Self::All }
    }
}

pub struct Measure {
    /// Its field's name.
    pub name: String,
    pub title: String,
    pub per_acre: Estimate,
}

pub struct Stand(pub Vec<Measure>);

impl Tree {
    /// Of one such tree, after defect.
    pub fn net_board_feet(&self, rule: Rule) -> Option<f64> {
        Some(self.volume?.board_feet[rule as usize] * self.sound)
    }

    pub fn net_cubic_feet(&self) -> Option<f64> {
        Some(self.volume?.cubic_feet * self.sound)
    }
}

impl Stand {
    /// `plots` may be more than the sheet names, if some were empty. With no `rule`, only what the sheet itself states.
    pub fn of(cruise: &Cruise<'_>, status: Status, rule: Option<Rule>, plots: usize) -> Self {
        let measure = |name: &str, title: &str, value: &dyn Fn(usize, &Tree) -> f64| {
            let mut sums = vec![0.0; plots];
            let trees = cruise.trees.iter().enumerate().filter(|(_, tree)| status.admits(tree));
            trees.for_each(|(index, tree)| sums[tree.plot] += tree.per_acre * value(index, tree));
            Measure { name: name.into(), title: title.into(), per_acre: Estimate::of(&sums) }
        };
        let mut all = vec![
            measure("trees", "Trees", &|_, _| 1.0),
            measure("basal_area_ft2", "Basal area, ft²", &|_, tree| BASAL_AREA * tree.diameter * tree.diameter),
        ];
        if let Some(rule) = rule {
            all.push(measure("cubic_feet", "Cubic feet", &|_, tree| tree.net_cubic_feet().unwrap_or(0.0)));
            all.push(measure("board_feet", &format!("Board feet, {}", rule.title()), &|_, tree| {
                tree.net_board_feet(rule).unwrap_or(0.0)
            }));
        }
        for own in &cruise.own_volumes {
            let is_taken = all.iter().any(|known| known.name == own.header);
            let name = if is_taken { format!("sheet_{}", own.header) } else { own.header.into() };
            all.push(measure(&name, &format!("The sheet's {} ({})", own.header, own.unit), &|index, _| {
                own.values[index]
            }));
        }
        Self(all)
    }

    pub fn get(&self, name: &str) -> Option<Estimate> {
        self.0.iter().find(|measure| measure.name == name).map(|measure| measure.per_acre)
    }

    /// For an acre, or for all of `acres`.
    pub fn to_json(&self, acres: Option<f64>) -> Map<String, Value> {
        let entry = |measure: &Measure| match acres {
            Some(acres) => measure.per_acre.times(acres).to_json("total"),
            None => measure.per_acre.to_json("mean"),
        };
        self.0.iter().map(|measure| (measure.name.clone(), entry(measure))).collect()
    }
}
