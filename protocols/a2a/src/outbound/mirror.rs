//! A remote task's artifacts and progress, passed on to the hub with nothing told twice.

use std::collections::BTreeMap;

use a2a::Role;
use errandry_api::{ArtifactChunk, Json, Progress, code, limits};
use errandry_worker::{Claim, ClaimError, Fault};
use sha2::{Digest, Sha256};

use super::aside;
use super::status_words::StatusWords;
use crate::value;
use crate::wire::{Artifact, Message, Notes, Part, encode};

/// The most parts that the hub takes in one chunk.
const CHUNK_PARTS: usize = 1000;
/// A stream's own limit starts anew with each subscription, so what is held of a task's artifacts has its own.
const HELD_BYTES: usize = 4 * limits::BODY_BYTES;
const HELD_ARTIFACTS: usize = 10_000;

pub(super) struct Mirror<'a> {
    claim: &'a Claim,
    /// Another hub sends no thoughts and no loose chunks, so all that it sends is taken as it is.
    is_hub: bool,
    artifacts: Vec<Held>,
    /// The output of an agent that is another hub, which marks it.
    output: Option<Json>,
    /// A question that came as an artifact.
    pub question: Option<Json>,
    pub progress: Option<Progress>,
    pub status_words: StatusWords,
    /// How many artifacts have come with no id.
    nameless: usize,
    /// How often the task has shown something new.
    pub changes: u64,
    /// Whether the latest chunk said that it is the last of its artifact.
    pub is_closed: bool,
    /// The hub has taken all the artifacts that it will. The output still has the rest.
    is_full: bool,
}

/// One of the agent's artifacts.
#[derive(Default)]
struct Held {
    id: String,
    name: Option<String>,
    /// The place of the one under whose id the hub has it. Some agents give each chunk of a text an id of its own.
    first: usize,
    bytes: usize,
    /// The hash of each part as the agent sent it.
    seen: Vec<[u8; 32]>,
    /// Those of them that belong to the answer. Bytes may have become files.
    parts: Vec<Part>,
}

impl<'a> Mirror<'a> {
    /// The task has kept the artifacts from before a question.
    pub fn new(claim: &'a Claim, is_hub: bool) -> Self {
        let held = |(first, artifact): (usize, &errandry_api::Artifact)| {
            let parts: Vec<Part> = artifact.parts.iter().filter_map(|part| part.decode().ok()).collect();
            let (id, name) = (artifact.id.clone(), artifact.name.clone());
            Held { id, name, first, seen: parts.iter().map(hash).collect(), parts, bytes: 0 }
        };
        let artifacts = claim.task().artifacts.iter().enumerate().map(held).collect();
        let (output, question, progress, status_words, nameless, changes, is_closed, is_full) = Default::default();
        Self {
            claim,
            is_hub,
            artifacts,
            output,
            question,
            progress,
            status_words,
            nameless,
            changes,
            is_closed,
            is_full,
        }
    }

    /// What the artifacts say, if there are any.
    pub fn output(&mut self) -> Option<Json> {
        let mut joined: BTreeMap<usize, Vec<Part>> = BTreeMap::new();
        for held in self.artifacts.iter_mut().filter(|held| !held.parts.is_empty()) {
            joined.entry(held.first).or_default().append(&mut held.parts);
        }
        self.output
            .take()
            .or_else(|| (!joined.is_empty()).then(|| value::from_artifacts(joined.values().map(Vec::as_slice))))
    }

    /// The parts of a message that say something of their own.
    pub fn said(&self, message: &Message) -> Vec<Part> {
        let is_own = |part: &&Part| !aside::is_repeat(part) && (self.is_hub || !aside::is_thought(part));
        let parts = message.parts.iter().filter(is_own).cloned();
        if Notes::read(message.metadata.as_ref()).is_repeat { Vec::new() } else { parts.collect() }
    }

    /// Takes the message of a status that is `working`.
    pub fn hear(&mut self, message: Option<Message>, is_streamed: bool) {
        let Some(mut message) = message.filter(|message| message.role() != Role::User) else { return };
        if !self.is_hub {
            // A look at the task shows the same message again and again, and would fill the log.
            message.parts = if is_streamed { aside::answering(message.parts, self.claim) } else { self.said(&message) };
            self.status_words.add(message.message_id.clone(), message.parts.clone(), is_streamed);
        }
        self.show_progress(&message);
    }

    /// The agent's messages since the caller's last are its statuses so far, those that were missed among them.
    pub fn read_history(&mut self, history: &[Message]) {
        let start = history.iter().rposition(|message| message.role() != Role::Agent).map_or(0, |last| last + 1);
        if start < history.len() && !self.is_hub {
            self.status_words = StatusWords::default();
            for message in &history[start..] {
                self.status_words.add(message.message_id.clone(), self.said(message), true);
            }
        }
    }

    pub fn show_progress(&mut self, message: &Message) {
        let words =
            || Progress { message: Some(message.words()).filter(|words| !words.is_empty()), ..Progress::default() };
        let progress = Notes::read(message.metadata.as_ref()).progress.unwrap_or_else(words);
        if progress != Progress::default() && self.progress.replace(progress.clone()).as_ref() != Some(&progress) {
            self.changes += 1;
            self.claim.progress(progress);
        }
    }

    /// Passes on what is new in the task's artifacts as they now are.
    pub async fn catch_up(&mut self, artifacts: Vec<Artifact>, is_whole: bool) -> Result<(), Fault> {
        let mut nameless = 0;
        for mut artifact in artifacts {
            give_id(&mut artifact, &mut nameless);
            let id = word(&artifact.artifact_id);
            let seen = self.artifacts.iter().find(|held| held.id == id).map(|held| &held.seen);
            let grew = seen.filter(|seen| artifact.parts.iter().take(seen.len()).map(hash).eq(seen.iter().copied()));
            let known = grew.map(Vec::len);
            if known != Some(artifact.parts.len()) {
                artifact.parts.drain(..known.unwrap_or(0));
                self.add(artifact, known.is_some(), is_whole).await?;
            }
        }
        self.nameless = self.nameless.max(nameless);
        Ok(())
    }

    pub async fn add(&mut self, mut artifact: Artifact, append: bool, last_chunk: bool) -> Result<(), Fault> {
        if Notes::read(artifact.metadata.as_ref()).is_output {
            self.output = Some(value::from_parts(&artifact.parts));
            return Ok(());
        }
        if let Some(question) = aside::interruption(&artifact).filter(|_| !self.is_hub) {
            self.question = Some(question);
            return Ok(());
        }
        self.changes += 1;
        let are_both_closed = std::mem::replace(&mut self.is_closed, last_chunk) && last_chunk;
        give_id(&mut artifact, &mut self.nameless);
        let (id, name) = (word(&artifact.artifact_id), artifact.name.as_deref().map(word));
        let seen: Vec<_> = artifact.parts.iter().map(hash).collect();
        let mut parts = if self.is_hub { artifact.parts } else { aside::answering(artifact.parts, self.claim) };
        let (index, replaces) = match self.artifacts.iter().rposition(|held| held.id == id) {
            Some(index) => (index, !append),
            None => {
                let index = self.artifacts.len();
                let first = self.continued_by(name.as_deref(), &mut parts, append, are_both_closed).unwrap_or(index);
                self.artifacts.push(Held { id, name: name.clone(), first, ..Held::default() });
                (index, first == index && !append && !parts.is_empty())
            }
        };
        let first = self.artifacts[index].first;
        if replaces {
            let held = &mut self.artifacts[index];
            (held.seen, held.parts, held.bytes) = (Vec::new(), Vec::new(), 0);
        }
        self.artifacts[index].seen.extend(seen);
        let mut pieces = Vec::new();
        for part in parts {
            let kept = self.fit(part, &mut pieces).await?;
            self.artifacts[index].parts.push(kept);
        }
        self.artifacts[index].bytes += pieces.iter().map(|piece| piece.text().len() + size_of::<Part>()).sum::<usize>();
        if index >= HELD_ARTIFACTS || self.artifacts.iter().map(|held| held.bytes).sum::<usize>() > HELD_BYTES {
            let message =
                format!("the remote task has over {HELD_ARTIFACTS} artifacts, or {} MiB of them", HELD_BYTES >> 20);
            return Err(Fault::new(code::OUTPUT_TOO_LARGE, message).permanent());
        }
        if replaces && self.chunks_of(first).count() > 1 {
            pieces.clear();
            for part in self.chunks_of(first).flat_map(|held| held.parts.clone()).collect::<Vec<_>>() {
                self.fit(part, &mut pieces).await?;
            }
        }
        if pieces.is_empty() && !replaces && self.chunks_of(first).all(|held| held.parts.is_empty()) {
            return Ok(());
        }
        let chunk =
            ArtifactChunk { id: Some(self.artifacts[first].id.clone()), name, append: !replaces, ..Default::default() };
        Ok(self.store(chunk, pieces, last_chunk).await?)
    }

    fn chunks_of(&self, first: usize) -> impl Iterator<Item = &Held> {
        self.artifacts[first..].iter().filter(move |held| held.first == first)
    }

    /// If a new artifact is only more of the text before it, the place of that text. One that is all of a chunked text
    /// once more loses its `parts`.
    fn continued_by(
        &self,
        name: Option<&str>,
        parts: &mut Vec<Part>,
        append: bool,
        are_both_closed: bool,
    ) -> Option<usize> {
        let before = self.artifacts.iter().rfind(|held| !held.parts.is_empty()).filter(|_| !self.is_hub)?;
        let (earlier, new) = (plain_text(&before.parts)?, plain_text(parts).filter(|_| !parts.is_empty())?);
        let chunks =
            || self.chunks_of(before.first).flat_map(|held| &held.parts).filter_map(|part| part.text.as_deref());
        if chunks().nth(1).is_some()
            && chunks().map(str::len).sum::<usize>() == new.len()
            && chunks().collect::<String>() == new
        {
            parts.clear();
            return Some(before.first);
        }
        let is_sentence = earlier.contains(' ') && earlier.ends_with(['.', '!', '?']);
        // Some agents close each chunk, but then one of two has the space between their words.
        let are_phrases =
            are_both_closed && [&earlier, &new].iter().all(|text| text.trim() == *text && text.contains(' '));
        let starts_anew =
            (is_sentence || are_phrases) && new.starts_with(|first: char| first.is_uppercase() || first == '#');
        (append || before.name.as_deref() == name && !starts_anew).then_some(before.first)
    }

    /// Adds the part to `pieces`, cut up or as a file if it is too large for a chunk. Returns it as the output has it.
    async fn fit(&self, mut part: Part, pieces: &mut Vec<Json>) -> Result<Part, ClaimError> {
        // Data is no file of the agent's, though it may be stored as one.
        if let (Some(data), None) = (&mut part.data, &part.filename) {
            self.claim.blank_json(data);
        }
        let whole = encode(&part);
        if whole.text().len() <= limits::DOCUMENT_BYTES {
            pieces.push(whole);
        } else if let Some(mut rest) = part.text.as_deref() {
            let empty = Part { text: None, ..part.clone() };
            while !rest.is_empty() {
                // JSON takes up to six bytes for one.
                let start;
                (start, rest) = rest.split_at(rest.floor_char_boundary(limits::DOCUMENT_BYTES / 8));
                pieces.push(encode(&Part { text: Some(start.into()), ..empty.clone() }));
            }
        } else if let Some(bytes) = part.bytes().or_else(|| Some(part.data.as_ref()?.text().into())) {
            let name = part.filename.as_deref().and_then(|path| path.rsplit(['/', '\\']).next()).map(word);
            let default = if part.data.is_some() { "data.json" } else { "file" };
            let name = name.filter(|name| !matches!(name.as_str(), "." | "..")).unwrap_or_else(|| default.into());
            let file = Some(self.claim.upload(&name, bytes).await?.id.as_str().into());
            let stored = Part { file, raw: None, data: None, ..part.clone() };
            pieces.push(encode(&stored));
            return Ok(if part.data.is_some() { part } else { stored });
        }
        Ok(part)
    }

    async fn store(
        &mut self,
        mut chunk: ArtifactChunk,
        mut pieces: Vec<Json>,
        is_last: bool,
    ) -> Result<(), ClaimError> {
        while !self.is_full {
            let mut bytes = 0;
            let fitting = pieces.iter().take(CHUNK_PARTS).take_while(|piece| {
                bytes += piece.text().len();
                bytes <= limits::DOCUMENT_BYTES
            });
            let count = fitting.count().max(1).min(pieces.len());
            let parts = pieces.drain(..count).collect();
            match self
                .claim
                .artifact(ArtifactChunk { parts, last_chunk: is_last && pieces.is_empty(), ..chunk.clone() })
                .await
            {
                Ok(()) if pieces.is_empty() => break,
                Ok(()) => chunk.append = true,
                Err(ClaimError::Refused(problem)) => {
                    self.claim.say(format!("the rest of the artifacts comes only in the output: {}", problem.detail));
                    self.is_full = true;
                }
                Err(canceled) => return Err(canceled),
            }
        }
        Ok(())
    }
}

/// `None` if a part is a file or data.
fn plain_text(parts: &[Part]) -> Option<String> {
    parts.iter().map(|part| part.text.as_deref().filter(|_| part.filename.is_none())).collect()
}

/// Otherwise each artifact with no id would replace the one before.
fn give_id(artifact: &mut Artifact, nameless: &mut usize) {
    if artifact.artifact_id.is_empty() {
        *nameless += 1;
        artifact.artifact_id = if *nameless == 1 { "artifact".into() } else { format!("artifact-{nameless}") };
    }
}

fn hash(part: &Part) -> [u8; 32] {
    Sha256::digest(encode(part).text()).into()
}

/// An id or a name that the hub takes.
fn word(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    if text.is_empty() { "artifact".into() } else { text[..text.floor_char_boundary(limits::WORD_BYTES)].into() }
}
