//! A briefing: what an agent has found, how sure it is, and where that came from.
//!
//! It is read leniently, so that the short form with plain strings as citations will do, and is written in full.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::Timestamp;

/// The type of the event whose data is a briefing.
pub const BRIEFING: &str = "briefing";

const SHARE: std::ops::RangeInclusive<f64> = 0.0..=1.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    #[serde(default = "version")]
    pub schema_version: String,
    #[serde(default)]
    pub event_id: String,
    #[serde(default)]
    pub parent_event_id: Option<String>,
    #[serde(default)]
    pub correlation_id: String,
    /// UTC, with no zone.
    #[serde(default = "now")]
    pub timestamp: String,
    #[serde(rename = "type")]
    pub kind: BriefingKind,
    #[serde(default)]
    pub severity: Severity,
    /// Any agent's name.
    #[serde(default)]
    pub source_agent: String,
    /// By default the place that its kind has.
    #[serde(default)]
    pub ui_binding: Option<UiBinding>,
    pub content: BriefingContent,
    pub proof_layer: Proof,
    /// Such as `mode` and `results`.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BriefingKind {
    #[serde(alias = "ALERT")]
    Alert,
    #[serde(alias = "INSIGHT")]
    Insight,
    #[serde(alias = "ACTION", alias = "action", alias = "ACTION_REQUIRED")]
    ActionRequired,
    #[serde(alias = "STATUS", alias = "status", alias = "STATUS_UPDATE")]
    StatusUpdate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    #[default]
    #[serde(alias = "INFO")]
    Info,
    #[serde(alias = "WARNING")]
    Warning,
    #[serde(alias = "CRITICAL")]
    Critical,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UiBinding {
    pub target: UiTarget,
    /// A GeoJSON feature.
    #[serde(default)]
    pub geo_reference: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UiTarget {
    MapHighlight,
    RailPulse,
    PanelInject,
    ModalInterrupt,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BriefingContent {
    pub summary: String,
    /// Markdown.
    pub detail: String,
    #[serde(default)]
    pub suggested_actions: Vec<SuggestedAction>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SuggestedAction {
    pub action_id: String,
    pub label: String,
    /// Any agent's name.
    pub target_agent: String,
    /// What that agent is asked, if the action is taken.
    pub description: String,
    pub rationale: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// From 0 to 1.
    pub confidence: f64,
    #[serde(default, deserialize_with = "citations")]
    pub citations: Vec<Citation>,
    #[serde(default)]
    pub reasoning_chain: Vec<String>,
    #[serde(default)]
    pub confidence_ledger: Option<Ledger>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub source_type: String,
    pub id: String,
    pub uri: String,
    pub excerpt: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(default)]
    pub inputs: Vec<LedgerInput>,
    pub analysis_confidence: f64,
    pub recommendation_confidence: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LedgerInput {
    pub source: String,
    pub confidence: f64,
    /// From 1, the surest, to 3.
    pub tier: u8,
    #[serde(default)]
    pub notes: Option<String>,
}

impl Briefing {
    /// One with no ids yet.
    pub fn new(kind: BriefingKind, source_agent: &str, content: BriefingContent, proof_layer: Proof) -> Self {
        Self {
            schema_version: version(),
            event_id: String::new(),
            parent_event_id: None,
            correlation_id: String::new(),
            timestamp: now(),
            kind,
            severity: Severity::Info,
            source_agent: source_agent.into(),
            ui_binding: Some(UiBinding { target: kind.place(), geo_reference: None }),
            content,
            proof_layer,
            more: Map::new(),
        }
    }

    /// `None` if `value` is not meant as a briefing, which has both `content` and `proof_layer`.
    pub fn read(value: &Value) -> Option<Result<Self, String>> {
        value.get("content").zip(value.get("proof_layer"))?;
        let briefing = serde_path_to_error::deserialize(value).map_err(|error| format!("{error:.300}"));
        Some(briefing.and_then(|mut briefing: Self| {
            briefing.ui_binding.get_or_insert(UiBinding { target: briefing.kind.place(), geo_reference: None });
            briefing.fault().map_or(Ok(briefing), |fault| Err(fault.into()))
        }))
    }

    fn fault(&self) -> Option<&'static str> {
        let Proof { confidence, confidence_ledger: ledger, .. } = &self.proof_layer;
        match () {
            () if self.content.summary.trim().is_empty() => Some("content.summary: it is empty"),
            () if self.content.detail.trim().is_empty() => Some("content.detail: it is empty"),
            () if !SHARE.contains(confidence) => Some("proof_layer.confidence: it must be from 0 to 1"),
            () if !ledger.as_ref().is_none_or(Ledger::is_sound) => {
                Some("proof_layer.confidence_ledger: a confidence is from 0 to 1, and a tier from 1 to 3")
            }
            () => None,
        }
    }
}

impl Ledger {
    /// Whether each confidence and tier is in its range.
    pub fn is_sound(&self) -> bool {
        self.inputs.iter().all(|input| SHARE.contains(&input.confidence) && (1..=3).contains(&input.tier))
            && SHARE.contains(&self.analysis_confidence)
            && SHARE.contains(&self.recommendation_confidence)
    }
}

impl BriefingKind {
    fn place(self) -> UiTarget {
        match self {
            Self::Alert => UiTarget::MapHighlight,
            Self::Insight => UiTarget::PanelInject,
            Self::ActionRequired => UiTarget::ModalInterrupt,
            Self::StatusUpdate => UiTarget::RailPulse,
        }
    }
}

impl Citation {
    /// A full citation, or a source's bare name.
    pub fn read(value: &Value) -> Option<Self> {
        let named = |name: &str| Self {
            source_type: "source".into(),
            id: name.into(),
            uri: String::new(),
            excerpt: name.into(),
        };
        value.as_str().map(named).or_else(|| Self::deserialize(value).ok())
    }
}

fn citations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Citation>, D::Error> {
    let all: Option<_> = Vec::<Value>::deserialize(deserializer)?.iter().map(Citation::read).collect();
    all.ok_or_else(|| serde::de::Error::custom("each is a string, or has source_type, id, uri and excerpt"))
}

fn version() -> String {
    "1.1.0".into()
}

fn now() -> String {
    format!("{:.6}", Timestamp::now()).trim_end_matches('Z').into()
}
