//! A standing tree's volume, by the national-scale volume and biomass models that FIA uses.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::BASAL_AREA;
use super::log_rules::Rule;

const STUMP_FEET: f64 = 1.0;
const LOG_FEET: f64 = 16.0;
const SHORTEST_LOG_FEET: f64 = 4.0;
const TRIM_FEET: f64 = 0.5;
/// The least that the height to a top diameter can be.
const LOWEST_TOP_FEET: f64 = 5.0;
/// The least diameter at breast height, and the diameter of the top, in inches.
const POLE: (f64, f64) = (5.0, 4.0);
const SAWLOG: (f64, f64) = (9.0, 7.0);
/// Where the segmented form changes its exponent.
const SEGMENT_INCHES: f64 = 9.0;

pub const NATIONAL: &str = "national";
/// The Rocky Mountains' ecological division.
pub const M330: &str = "M330";

/// By species, division and table.
type Tables = HashMap<String, HashMap<String, HashMap<String, Equation>>>;

static TABLES: LazyLock<Tables> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/nsvb.toml")).expect("the coefficients are valid"));

#[derive(Clone, Copy, Deserialize)]
struct Equation {
    a: f64,
    b: f64,
    #[serde(default)]
    c: f64,
    b1: Option<f64>,
    #[serde(default)]
    b2: f64,
}

/// Of one species in one division.
#[derive(Clone, Copy)]
pub struct Model {
    wood: Equation,
    bark: Equation,
    wood_and_bark: Equation,
    taper: Equation,
    wood_ratio: Equation,
}

#[derive(Clone, Copy, Default)]
pub struct Volume {
    /// Gross, from the stump to a 4-inch top.
    pub cubic_feet: f64,
    /// Gross, by each [`Rule`].
    pub board_feet: [f64; 3],
}

pub struct Stem<'a> {
    model: &'a Model,
    diameter: f64,
    height: f64,
    /// Cubic feet of the whole stem.
    pub wood: f64,
    /// The square of the diameter outside the bark is this, times a function of the height.
    girth: f64,
}

impl Equation {
    fn volume(&self, diameter: f64, height: f64) -> f64 {
        let of_diameter = match self.b1 {
            Some(b1) if diameter >= SEGMENT_INCHES => {
                SEGMENT_INCHES.powf(self.b) * (diameter / SEGMENT_INCHES).powf(b1)
            }
            _ => diameter.powf(self.b),
        };
        self.a * of_diameter * height.powf(self.c) * (-self.b2 * diameter).exp()
    }

    /// The share of the stem below the share `up` of its height.
    fn ratio(&self, up: f64) -> f64 {
        (1.0 - (1.0 - up.min(1.0)).powf(self.a)).powf(self.b)
    }
}

impl Model {
    /// `None` for a species with no coefficients.
    pub fn of(code: u16, division: &str) -> Option<Self> {
        let divisions = TABLES.get(&code.to_string())?;
        let table = |name: &str| [division, NATIONAL].iter().find_map(|it| divisions.get(*it)?.get(name).copied());
        Some(Self {
            wood: table("wood")?,
            bark: table("bark")?,
            wood_and_bark: table("wood_and_bark")?,
            taper: table("taper")?,
            wood_ratio: table("wood_ratio")?,
        })
    }

    /// In inches at breast height, and in feet to the tip.
    pub fn stem(&self, diameter: f64, height: f64) -> Stem<'_> {
        let girth = self.wood_and_bark.volume(diameter, height) / (BASAL_AREA * height) * self.taper.a * self.taper.b;
        Stem { model: self, diameter, height, wood: self.wood.volume(diameter, height), girth }
    }
}

impl Stem<'_> {
    pub fn volume(&self) -> Volume {
        if self.diameter < POLE.0 {
            return Volume::default();
        }
        let below = |feet: f64| self.model.wood_ratio.ratio(feet / self.height);
        let mut board_feet = [0.0; 3];
        for (inches, feet) in self.logs() {
            Rule::ALL.into_iter().for_each(|rule| board_feet[rule as usize] += rule.board_feet(inches, feet));
        }
        Volume { cubic_feet: self.wood * (below(self.height_to(POLE.1)) - below(STUMP_FEET)), board_feet }
    }

    /// Each one's scaling diameter and length. Real rules for bucking vary by region.
    pub fn logs(&self) -> impl Iterator<Item = (u32, u32)> {
        let (top, under_bark) = match self.diameter >= SAWLOG.0 {
            true => (
                self.height_to(SAWLOG.1),
                (self.wood / (self.wood + self.model.bark.volume(self.diameter, self.height))).sqrt(),
            ),
            false => (0.0, 0.0),
        };
        let mut cut = STUMP_FEET;
        std::iter::from_fn(move || {
            let feet = Some((((top - cut - TRIM_FEET) / 2.0).floor() * 2.0).min(LOG_FEET))
                .filter(|it| *it >= SHORTEST_LOG_FEET)?;
            cut += feet + TRIM_FEET;
            Some(((self.diameter_at(cut) * under_bark + 0.5) as u32, feet as u32))
        })
    }

    /// Outside the bark.
    fn diameter_at(&self, feet: f64) -> f64 {
        let (Equation { a, b, .. }, rest) = (self.model.taper, 1.0 - feet / self.height);
        let power = rest.powf(a);
        (self.girth * power / rest * (1.0 - power).powf(b - 1.0)).sqrt()
    }

    /// Where the stem has narrowed to `inches`.
    ///
    /// In `u`, the logarithm of the share of the height above that place, the logarithm of the diameter rises and is convex.
    /// So Newton's method closes in from above in a few steps, where bisection would take forty.
    fn height_to(&self, inches: f64) -> f64 {
        if self.height <= LOWEST_TOP_FEET {
            return self.height;
        }
        let (Equation { a, b, .. }, wanted) = (self.model.taper, (inches * inches / self.girth).ln());
        let mut u = (wanted / (a - 1.0)).min((1.0 - LOWEST_TOP_FEET / self.height).ln());
        for _ in 0..50 {
            let power = (a * u).exp();
            let excess = (a - 1.0) * u + (b - 1.0) * (1.0 - power).ln() - wanted;
            if excess < 1e-10 {
                break;
            }
            u -= excess / ((a - 1.0) + (1.0 - b) * a * power / (1.0 - power));
        }
        self.height * (1.0 - u.exp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timber::species;

    #[test]
    fn the_height_to_a_top_is_where_the_stem_has_that_diameter() {
        let mut random = fastrand::Rng::with_seed(7);
        let models = species::ALL.iter().flat_map(|it| [NATIONAL, M330].map(|division| Model::of(it.code, division)));
        let models: Vec<_> = models.flatten().collect();
        assert_eq!(models.len(), 16);
        for model in models.iter().cycle().take(8000) {
            let stem = model.stem(5.0 + 75.0 * random.f64().powi(3), 6.0 + 300.0 * random.f64().powi(2));
            for inches in [POLE.1, SAWLOG.1] {
                let (feet, found) = (stem.height_to(inches), stem.diameter_at(stem.height_to(inches)));
                let is_lowest = (feet - LOWEST_TOP_FEET).abs() < 1e-9 && found < inches;
                assert!(
                    is_lowest || (found - inches).abs() < 1e-6,
                    "{} by {}: {found} at {feet}",
                    stem.diameter,
                    stem.height
                );
            }
        }
    }
}
