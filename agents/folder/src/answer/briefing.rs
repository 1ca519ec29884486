//! The briefing on a job. Its citations, reasoning and confidence come from the steps that ran, and never from a model.

use errandry_client::api::{
    BRIEFING, Briefing, BriefingContent, BriefingKind, Citation, Json, Ledger, NewEvent, Proof, Severity,
    SuggestedAction, limits,
};
use errandry_text::clip;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::finding::{Finding, UNSUPPORTED, headline};
use super::{Step, basis};
use crate::markdown::escaped;
use crate::{Failure, Job, Unread};

/// The most citations, reasons and actions from one step.
const ITEMS: usize = 40;
/// For the headlines of several steps together.
const HEADLINES_BYTES: usize = 800;

pub(super) enum Mode {
    Tool,
    /// With its name.
    Model(String),
    /// With why no model answered.
    Rules(String),
}

pub(super) struct Draft {
    pub mode: Mode,
    pub steps: Vec<Step>,
    /// The answer in words. Without it the steps speak for themselves.
    pub text: Option<String>,
    /// The summary, and what stands before the steps' own words.
    pub lead: Option<(String, String)>,
    /// Further fields for the output.
    pub more: Map<String, Value>,
    /// How the steps were chosen.
    pub reasons: Vec<String>,
    /// How the model's text was cut off, if it was.
    pub cut_off: Option<String>,
    /// Sentences for the end of the headline, such as on what was left out.
    pub caveats: Vec<String>,
    pub is_declined: bool,
}

impl Draft {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            steps: Vec::new(),
            text: None,
            lead: None,
            more: Map::new(),
            reasons: Vec::new(),
            cut_off: None,
            caveats: Vec::new(),
            is_declined: false,
        }
    }

    /// Answers only that these words were not understood.
    pub fn decline(&mut self, unread: &Unread) {
        let advice = "Ask again in other words, or give the values as NAME=VALUE.";
        self.text = Some(format!("I have not understood {unread}, so I give no answer. {advice}"));
        self.is_declined = true;
    }

    /// For words that the caller has said to go on without.
    pub fn leave_out(&mut self, unread: &Unread) {
        self.caveats.push(format!("Not read: {unread}."));
    }

    /// The failure of the task, if none of the steps succeeded and one did more than ask for something.
    pub fn total_failure(&self) -> Option<Failure> {
        let step = self.steps.iter().find(|step| !step.is_request())?;
        let first = step.result.as_ref().err()?;
        if self.steps.iter().any(|step| step.result.is_ok()) {
            return None;
        }
        let message = if step.is_delegate { self.gaps(str::to_owned).join(" ") } else { first.message.clone() };
        Some(Failure { message, ..first.clone() })
    }

    /// A step that failed and then succeeded leaves no gap.
    fn gaps(&self, written: fn(&str) -> String) -> Vec<String> {
        let is_mended = |step: &Step| self.steps.iter().any(|other| other.name == step.name && other.result.is_ok());
        let mut gaps = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let is_last = !self.steps[index + 1..].iter().any(|later| later.name == step.name);
            if let Some(failure) = step.result.as_ref().err().filter(|_| is_last && !is_mended(step)) {
                let [cause, fix] = [&failure.message, &failure.suggestion].map(|text| written(&clip(text, 500)));
                gaps.push(match step.is_request() {
                    true => format!("{} needs more: {}. {fix}", step.name, cause.trim_end_matches('.')),
                    false => format!("{} failed: {}.", step.name, cause.trim_end_matches('.')),
                });
            }
        }
        gaps
    }

    /// Puts the briefing in the hub's log, once for the task. The log takes less than an output, so it has no `results`.
    pub async fn publish(self, job: &Job<'_>) -> Briefing {
        let results: Vec<_> = self.steps.iter().map(Step::to_json).collect();
        let mut briefing = self.briefing(job);
        self.qualify(&mut briefing.content, &results);
        let event = NewEvent {
            kind: BRIEFING.into(),
            task: Some(job.task().id.clone()),
            data: fitted(&briefing),
            key: Some(format!("briefing {}", job.task().id)),
        };
        // An event from an attempt that was cut off stands, and the output takes its id.
        if let Some(id) = job.client.publish(event).await.ok().and_then(|event| event.data.decode::<Briefing>().ok()) {
            briefing.event_id = id.event_id;
        }
        briefing.more.extend(self.more);
        briefing.more.insert("results".into(), results.into());
        briefing
    }

    /// A headline by rules says from which values it comes, so that a misreading shows. Another agent's says that itself.
    fn qualify(&self, content: &mut BriefingContent, results: &[Value]) {
        let has_own_words = self.lead.is_some() || self.steps.iter().any(|step| !step.is_delegate);
        let inputs = basis::inputs_of(results);
        let from = (matches!(self.mode, Mode::Rules(_)) && has_own_words && !inputs.is_empty())
            .then(|| format!("From: {}.", basis::in_words(&inputs)));
        for sentence in from.iter().chain(&self.caveats) {
            if !content.summary.contains(sentence) {
                let stop = if content.summary.ends_with(['.', '?', '!', '…']) { "" } else { "." };
                content.summary += &format!("{stop} {sentence}");
            }
        }
        for caveat in self.caveats.iter().map(|caveat| escaped(caveat)) {
            if !content.detail.contains(&caveat) {
                content.detail += &format!("\n\n{caveat}");
            }
        }
    }

    fn briefing(&self, job: &Job<'_>) -> Briefing {
        let uri = format!("/v1/tasks/{}", job.task().id);
        let found: Vec<_> =
            self.steps.iter().filter_map(|step| Some((step, Finding::of(step, step.result.as_ref().ok()?)))).collect();
        let gaps = self.gaps(escaped);
        let mut proof = Proof { confidence: self.confidence(&found, gaps.len()), ..Proof::default() };
        proof.reasoning_chain = [self.mode.words()].into_iter().chain(self.reasons.clone()).collect();
        for step in &self.steps {
            let (verb, input) = (if step.is_delegate { "Asked" } else { "Ran" }, clip(&step.input.to_string(), 300));
            let ending =
                step.result.as_ref().err().map(|failure| format!(", which failed: {}", clip(&failure.message, 300)));
            proof.reasoning_chain.push(format!("{verb} {} with {input}{}", step.name, ending.unwrap_or_default()));
            let Some((_, finding)) = found.iter().find(|(known, _)| std::ptr::eq(*known, step)) else { continue };
            let (source_type, excerpt) =
                (if step.is_delegate { "agent" } else { "skill" }.into(), finding.content.summary.clone());
            proof.citations.push(Citation { source_type, id: step.name.clone(), uri: uri.clone(), excerpt });
            proof.citations.extend(finding.proof.citations.iter().take(ITEMS).cloned());
            proof.reasoning_chain.extend(
                finding
                    .proof
                    .reasoning_chain
                    .iter()
                    .take(ITEMS)
                    .map(|reason| format!("{}: {}", step.name, clip(reason, 500))),
            );
        }
        let only = found.first().map(|(_, finding)| finding).filter(|_| found.len() == 1);
        proof.citations = unique(proof.citations.into_iter());
        proof.confidence_ledger = ledger(&found, proof.confidence);

        let is_whole = gaps.is_empty() && self.cut_off.is_none();
        let only_asks = found.iter().all(|(_, finding)| finding.is_request())
            && (!found.is_empty() || self.steps.iter().any(Step::is_request));
        let severity =
            found.iter().map(|(_, finding)| finding.severity).chain((!is_whole).then_some(Severity::Warning)).max();
        let kind = match only.and_then(|finding| finding.kind) {
            Some(kind) => kind,
            None if only_asks || self.is_declined => BriefingKind::ActionRequired,
            None if severity == Some(Severity::Critical) => BriefingKind::Alert,
            None if found.is_empty() && !matches!(self.mode, Mode::Model(_)) => BriefingKind::StatusUpdate,
            None => BriefingKind::Insight,
        };
        let (config, notices) = (&job.folder().config, unique(found.iter().flat_map(|(_, it)| it.notices.clone())));
        let content = self.content(&found, &gaps, &notices);
        let mut briefing = Briefing::new(kind, config.signs_as.as_ref().unwrap_or(&config.name), content, proof);
        briefing.more.extend((!notices.is_empty()).then(|| ("notices".into(), notices.into())));
        (briefing.event_id, briefing.severity) = (Uuid::now_v7().to_string(), severity.unwrap_or_default());
        briefing.correlation_id = job.task().parent.as_ref().map_or(&job.task().id, |parent| &parent.id).clone();
        briefing
            .ui_binding
            .iter_mut()
            .for_each(|binding| binding.geo_reference = found.iter().find_map(|(_, it)| it.place.clone()));
        briefing.more.extend(self.mode.fields());
        briefing
    }

    fn content(&self, found: &[(&Step, Finding)], gaps: &[String], notices: &[String]) -> BriefingContent {
        let each = |part: fn(&Step, &Finding) -> String, between: &str| {
            found.iter().map(|(step, finding)| part(step, finding)).collect::<Vec<_>>().join(between)
        };
        let (summary, detail) = match (&self.text, found) {
            (Some(text), _) if self.is_declined => (text.clone(), escaped(text)),
            (Some(text), _) => (headline(text), text.clone()),
            (None, []) => (headline(&self.gaps(str::to_owned).join(" ")), String::new()),
            (None, [(step, Finding { content, .. })]) if !step.is_delegate => {
                (content.summary.clone(), content.detail.clone())
            }
            (None, _) => (
                clip(
                    &each(|step, finding| format!("{}: {}", step.name, finding.content.summary), "; "),
                    HEADLINES_BYTES,
                ),
                each(|step, finding| format!("## {}\n\n{}", step.name, finding.section()), "\n\n"),
            ),
        };
        let (summary, lead) = self.lead.clone().unwrap_or((summary, String::new()));
        let cut = self.cut_off.as_ref().map(|how| format!("This answer was cut off {how}."));
        let unsaid = notices.iter().filter(|notice| !detail.contains(*notice)).cloned().collect::<Vec<_>>();
        let parts = [lead, detail].into_iter().chain(gaps.iter().cloned()).chain(cut).chain(unsaid);
        let detail = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        let actions = found.iter().flat_map(|(_, it)| it.content.suggested_actions.iter().take(ITEMS).cloned());
        let is_due = |action: &SuggestedAction| !self.steps.iter().any(|step| step.has_run(&action.action_id));
        BriefingContent { summary, detail, suggested_actions: unique(actions.filter(is_due)) }
    }

    /// That of the least sure step, times the share of the steps that left no gap.
    fn confidence(&self, found: &[(&Step, Finding)], gaps: usize) -> f64 {
        let sure: Vec<_> = found.iter().filter(|(_, it)| !it.is_request()).map(|(_, it)| it.proof.confidence).collect();
        match (sure.iter().copied().reduce(f64::min), &self.mode) {
            (Some(least), _) => (100.0 * least * sure.len() as f64 / (found.len() + gaps) as f64).round() / 100.0,
            (None, Mode::Model(_)) if gaps == 0 && found.is_empty() => UNSUPPORTED,
            (None, _) => 0.0,
        }
    }
}

impl Mode {
    fn words(&self) -> String {
        match self {
            Self::Tool => "The skill was called directly.".into(),
            Self::Model(name) => format!("Answered by the model {name}."),
            Self::Rules(why) => format!("Answered by rules, with no model: {why}."),
        }
    }

    fn fields(&self) -> Vec<(String, Value)> {
        let (mode, more) = match self {
            Self::Tool => ("tool", None),
            Self::Model(name) => ("model", Some(("model".into(), json!(name)))),
            Self::Rules(why) => ("rules", Some(("mode_reason".into(), json!(why)))),
        };
        [("mode".into(), json!(mode))].into_iter().chain(more).collect()
    }
}

impl Step {
    /// Whether it is a skill that only lacks something.
    fn is_request(&self) -> bool {
        !self.is_delegate && self.result.as_ref().is_err_and(Failure::is_missing)
    }

    /// Whether it is a success of that skill, or an agent's briefing on one.
    fn has_run(&self, skill: &str) -> bool {
        let Ok(output) = &self.result else { return false };
        let mut results = output["results"].as_array().into_iter().flatten();
        self.name == skill || results.any(|result| result["skill"] == skill && result.get("output").is_some())
    }

    fn to_json(&self) -> Value {
        let (key, value) = match &self.result {
            Ok(output) => ("output", output.clone()),
            Err(failure) => ("error", failure.to_json()),
        };
        json!({if self.is_delegate { "agent" } else { "skill" }: self.name, "input": self.input, key: value})
    }
}

/// The inputs of all the steps that keep a ledger.
fn ledger(found: &[(&Step, Finding)], confidence: f64) -> Option<Ledger> {
    let mut all =
        found.iter().filter_map(|(_, finding)| finding.proof.confidence_ledger.clone()).reduce(|all, one| Ledger {
            inputs: unique(all.inputs.into_iter().chain(one.inputs)),
            analysis_confidence: all.analysis_confidence.min(one.analysis_confidence),
            recommendation_confidence: all.recommendation_confidence.min(one.recommendation_confidence),
        })?;
    all.recommendation_confidence = all.recommendation_confidence.min(confidence);
    Some(all)
}

fn unique<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        kept.extend((!kept.contains(&item)).then_some(item));
        kept
    })
}

/// The briefing, with as much left out as the log needs.
fn fitted(briefing: &Briefing) -> Json {
    let mut briefing = briefing.clone();
    for round in 0.. {
        let data = Json::encode(&briefing).unwrap_or_default();
        if data.text().len() <= limits::NOTE_BYTES || round == 8 {
            return data;
        }
        briefing.content.detail = clip(&briefing.content.detail, limits::NOTE_BYTES >> (round + 1));
        briefing.proof_layer.citations.truncate(64 >> round);
        briefing.proof_layer.reasoning_chain.truncate(64 >> round);
        if round > 0 {
            briefing.ui_binding.iter_mut().for_each(|binding| binding.geo_reference = None);
        }
    }
    Json::default()
}
