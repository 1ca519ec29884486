//! Board feet in a log, by three rules. None converts to another by a constant.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Scribner,
    International,
    Doyle,
}

pub const RULES: [(&str, Rule); 3] = [
    ("scribner scribner_decimal_c scribner_c", Rule::Scribner),
    ("international international_1_4 intl international_quarter", Rule::International),
    ("doyle", Rule::Doyle),
];

/// Board feet a foot of length, from 1 inch up, as in the Forest Service's National Volume Estimator Library.
const SCRIBNER: [f64; 60] = [
    0.0, 0.143, 0.39, 0.676, 1.07, 1.16, 1.4, 1.501, 2.084, 3.126, 3.749, 4.9, 6.043, 7.14, 8.88, 10.0, 11.528, 13.29,
    14.99, 17.499, 18.99, 20.88, 23.51, 25.218, 28.677, 31.249, 34.22, 36.376, 38.04, 41.06, 44.376, 45.975, 48.99,
    50.0, 54.688, 57.66, 64.319, 66.73, 70.0, 75.24, 79.48, 83.91, 87.19, 92.501, 94.99, 99.075, 103.501, 107.97,
    112.292, 116.99, 121.65, 126.525, 131.51, 136.51, 141.61, 146.912, 152.21, 157.71, 163.288, 168.99,
];
/// From 6 to 11 inches, in logs of 16 to 31 feet and in longer ones.
const SCRIBNER_LONG: [[f64; 6]; 2] = [[1.249, 1.608, 1.854, 2.41, 3.542, 4.167], [1.57, 1.8, 2.2, 2.9, 3.815, 4.499]];

impl Rule {
    pub const ALL: [Self; 3] = [Self::Scribner, Self::International, Self::Doyle];

    pub fn title(self) -> &'static str {
        ["Scribner Decimal C", "International 1/4", "Doyle"][self as usize]
    }

    /// `inches` is the diameter of the small end inside the bark, and `feet` the length with no trim.
    pub fn board_feet(self, inches: u32, feet: u32) -> f64 {
        let (diameter, length) = (f64::from(inches), f64::from(feet));
        match self {
            Self::Scribner => scribner(inches, feet),
            _ if inches < 4 => 0.0,
            Self::Doyle => (diameter - 4.0).powi(2) * length / 16.0,
            Self::International => {
                let section = |d: f64| 0.905 * (0.22 * d * d - 0.71 * d);
                let whole: f64 = (0..feet / 4).map(|index| section(diameter + 0.5 * f64::from(index))).sum();
                let volume = whole + f64::from(feet % 4) / 4.0 * section(diameter);
                ((volume / 5.0).round() * 5.0).max(5.0)
            }
        }
    }
}

/// Past the table's 60 inches the formula stands in for it.
fn scribner(inches: u32, feet: u32) -> f64 {
    let volume = match (inches as usize, feet) {
        (0, _) => 0.0,
        (small @ 6..=11, 16..) => SCRIBNER_LONG[usize::from(feet >= 32)][small - 6] * f64::from(feet),
        (listed @ ..=60, _) => SCRIBNER[listed - 1] * f64::from(feet),
        _ => scribner_formula(inches, feet),
    };
    // Where the printed table departs from its factors.
    let exception = match (feet, inches) {
        (5, 19 | 21) | (6, 20 | 21) | (7 | 10 | 11, 9) | (8, 24 | 29 | 38) | (9, 29 | 43 | 51) => 10.0,
        (11, 58) | (13, 52) | (15, 45 | 51) | (17, 46) | (19, 13) => 10.0,
        (4, 42 | 46 | 51..=55 | 60) | (5, 10 | 41 | 43 | 46 | 59) | (7, 11) | (10, 23) | (11, 25) | (12, 10) => -10.0,
        (13, 6 | 47) | (14, 6 | 44) | (15, 6 | 28) | (18, 44) | (19 | 20, 8 | 9) => -10.0,
        _ => 0.0,
    };
    (volume / 10.0 + 0.5).floor() * 10.0 + exception
}

/// It only comes near the table.
pub fn scribner_formula(inches: u32, feet: u32) -> f64 {
    let diameter = f64::from(inches);
    ((0.79 * diameter * diameter - 2.0 * diameter - 4.0) * f64::from(feet) / 16.0).max(0.0)
}

/// Cubic feet, from the diameters of both ends.
pub fn smalian(small: f64, large: f64, feet: f64) -> f64 {
    super::BASAL_AREA * (small * small + large * large) / 2.0 * feet
}
