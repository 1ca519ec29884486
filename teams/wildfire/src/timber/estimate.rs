//! A mean over plots, and how far it can be trusted.

use serde_json::{Value, json};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::report::words::{figure, grouped, rounded};

#[derive(Clone, Copy)]
pub struct Estimate {
    pub mean: f64,
    /// It takes two plots.
    pub standard_error: Option<f64>,
    pub plots: usize,
}

impl Estimate {
    /// From what each plot has for an acre. An empty plot counts, as 0.
    pub fn of(plots: &[f64]) -> Self {
        let count = plots.len() as f64;
        let mean = plots.iter().sum::<f64>() / count;
        let variance = plots.iter().map(|plot| (plot - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Self { mean, standard_error: (plots.len() > 1).then(|| (variance / count).sqrt()), plots: plots.len() }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, standard_error: self.standard_error.map(|error| error * factor), ..self }
    }

    pub fn relative_error(self) -> Option<f64> {
        self.standard_error.filter(|_| self.mean > 0.0).map(|error| error / self.mean)
    }

    /// Its mean is named `name`.
    pub fn to_json(self, name: &str) -> Value {
        let reach = self.standard_error.map(|error| error * student(0.95, self.plots - 1));
        let interval = reach.map(|reach| [self.mean - reach, self.mean + reach].map(|end| rounded(end.max(0.0), 4)));
        json!({name: rounded(self.mean, 4), "standard_error": self.standard_error.map(|it| rounded(it, 4)), "interval_95": interval})
    }

    pub fn words(self, places: i32) -> String {
        match self.standard_error {
            Some(_) => format!("{} ± {}", grouped(self.mean, places), figure(self.standard_error, places)),
            None => grouped(self.mean, places),
        }
    }
}

/// The two-sided value of Student's t.
pub fn student(confidence: f64, freedom: usize) -> f64 {
    // It no longer changes, and its inverse gets less exact.
    let freedom = freedom.clamp(1, 10_000) as f64;
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::NAN, |t| t.inverse_cdf(0.5 + confidence / 2.0))
}
