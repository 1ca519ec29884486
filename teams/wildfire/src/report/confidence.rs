//! The rule for confidence: the weakest method, times the usable share of each source, times 0.9 for each assumption.
//!
//! It is a convention that ranks results, and no probability.

use errandry_client::api::{self, LedgerInput};
use serde::{Deserialize, Serialize};

use super::words::rounded;

const ASSUMPTION: f64 = 0.9;

/// What a method rests on, the firmest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Published,
    /// It was taken from a secondary source, and not checked against the original.
    #[serde(rename = "secondary source")]
    Secondary,
    /// Common practice, which no agency prescribes.
    Convention,
    Unconfirmed,
}

impl Basis {
    pub fn word(self) -> &'static str {
        match self {
            Self::Published => "published",
            Self::Secondary => "secondary source",
            Self::Convention => "convention",
            Self::Unconfirmed => "unconfirmed",
        }
    }

    fn weight(self) -> f64 {
        match self {
            Self::Published => 0.95,
            Self::Secondary => 0.85,
            Self::Convention => 0.8,
            Self::Unconfirmed => 0.7,
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    methods: Vec<LedgerInput>,
    factors: Vec<LedgerInput>,
}

impl Ledger {
    pub fn data(&mut self, source: &str, usable: f64, note: String) {
        self.factors.push(entry(source, usable, note));
    }

    pub fn assumption(&mut self, what: &str) {
        self.factors.push(entry("assumption", ASSUMPTION, what.into()));
    }

    pub fn method(&mut self, basis: Basis, name: &str) {
        self.methods.push(entry(name, basis.weight(), format!("method: {}", basis.word())));
    }

    /// What is recommended is never surer than a convention.
    pub fn close(self) -> api::Ledger {
        let weakest = self.methods.iter().map(|method| method.confidence).fold(1.0, f64::min);
        let analysis = rounded(weakest * self.factors.iter().map(|factor| factor.confidence).product::<f64>(), 2);
        api::Ledger {
            inputs: [self.factors, self.methods].concat(),
            analysis_confidence: analysis,
            recommendation_confidence: analysis.min(Basis::Convention.weight()),
        }
    }
}

fn entry(source: &str, share: f64, note: String) -> LedgerInput {
    let confidence = if share.is_nan() { 0.0 } else { rounded(share.clamp(0.0, 1.0), 3) };
    let tier = 1 + u8::from(confidence < 0.9) + u8::from(confidence < 0.7);
    LedgerInput { source: source.into(), confidence, tier, notes: Some(note) }
}
