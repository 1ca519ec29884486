//! Fixing a step's input, and those of its fallbacks, when it is released.

use std::collections::BTreeMap;

use errandry_codes as code;
use serde_json::{Value, json};

use super::graph::Links;
use super::release::{StepEnd, step_end};
use super::template::{self, Filling, Reference};
use crate::fanout::Leg;
use crate::policy::{COPIED_BYTES, STEP_INPUT_BYTES, STEP_INPUT_DEPTH};
use crate::task::{Slot, Task, TaskError, load};
use crate::{Error, Json, Result, Step};

/// The values that the steps of one command are given, which are each read once.
#[derive(Default)]
pub(super) struct Inputs {
    known: BTreeMap<Reference, Filling>,
    /// Of all that has been read and filled in.
    bytes: u64,
}

enum Stop {
    Failed(Error),
    TooMuch,
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Inputs {
    /// `before` has the ends of its predecessors. If the step cannot have its input, it returns why.
    pub fn fix(
        &mut self,
        step: &mut Step<'_>,
        plan: &Task,
        (links, before): (&Links, &[StepEnd]),
        leg: &mut Leg,
    ) -> Result<Option<TaskError>> {
        let of_fallbacks = leg.request.fallbacks.iter_mut().map(|(fallback, _)| &mut fallback.input);
        for input in [&mut leg.input].into_iter().chain(of_fallbacks) {
            let filled = match &*input {
                None if before.is_empty() => continue,
                None => self.outputs(step, before),
                Some(template) => template::fill(template, STEP_INPUT_BYTES, |it| self.value(step, plan, links, it)),
            };
            let fault = match filled.and_then(|filled| self.count(filled.as_ref()).map(|()| filled)) {
                Ok(Some(filled)) if filled.depth() <= STEP_INPUT_DEPTH => {
                    *input = Some(filled);
                    continue;
                }
                Ok(Some(_)) => format!("its input would nest deeper than {STEP_INPUT_DEPTH}, which is the limit"),
                Ok(None) => format!("its input would be over {STEP_INPUT_BYTES} bytes, which is the limit"),
                Err(Stop::TooMuch) => format!("the steps that start together may be given {COPIED_BYTES} bytes in all"),
                Err(Stop::Failed(error)) => return Err(error),
            };
            let suggestion = Some("Have the earlier steps put large results into files.".into());
            return Ok(Some(TaskError { suggestion, ..TaskError::new(code::LIMIT_EXCEEDED, fault) }));
        }
        Ok(None)
    }

    fn count(&mut self, filled: Option<&Json>) -> std::result::Result<(), Stop> {
        self.bytes += filled.map_or(STEP_INPUT_BYTES, Json::bytes);
        if self.bytes > COPIED_BYTES && filled.is_some() { Err(Stop::TooMuch) } else { Ok(()) }
    }

    /// The output of the one step, or an object of all by their names.
    fn outputs(&mut self, step: &mut Step<'_>, before: &[StepEnd]) -> std::result::Result<Option<Json>, Stop> {
        let mut output = |end: &StepEnd| self.read(step, Reference::Output(end.name.clone()), |step| output(step, end));
        if let [only] = before {
            return Ok(Some(output(only)?.value));
        }
        let mut members = String::new();
        for end in before {
            members += &format!(",{}:{}", Value::from(end.name.as_str()), output(end)?.value.text());
            if members.len() as u64 >= STEP_INPUT_BYTES {
                return Ok(None);
            }
        }
        Ok(Some(Json::trusted(format!("{{{}}}", members.trim_start_matches(',')))))
    }

    fn value(
        &mut self,
        step: &mut Step<'_>,
        plan: &Task,
        links: &Links,
        reference: &Reference,
    ) -> std::result::Result<Filling, Stop> {
        self.read(step, reference.clone(), |step| {
            let mut end = |name: &String| step_end(step, plan, links.named.get(name).copied().unwrap_or(u32::MAX));
            match reference {
                Reference::Input => {
                    Ok(Filling { value: step.tx.payload(plan.id, Slot::Request)?.unwrap_or_default(), words: None })
                }
                Reference::Output(name) => end(name).and_then(|end| output(step, &end)),
                Reference::Error(name) => end(name).and_then(|end| error(step, &end)),
            }
        })
    }

    fn read(
        &mut self,
        step: &mut Step<'_>,
        reference: Reference,
        read: impl FnOnce(&mut Step<'_>) -> Result<Filling>,
    ) -> std::result::Result<Filling, Stop> {
        if self.bytes > COPIED_BYTES {
            return Err(Stop::TooMuch);
        }
        if let Some(known) = self.known.get(&reference) {
            return Ok(known.clone());
        }
        let filling = read(step)?;
        self.bytes += filling.value.bytes();
        Ok(self.known.entry(reference).or_insert(filling).clone())
    }
}

fn output(step: &mut Step<'_>, end: &StepEnd) -> Result<Filling> {
    let value = end.task.map(|id| step.tx.payload(id, Slot::Output)).transpose()?.flatten();
    Ok(Filling { value: value.unwrap_or_default(), words: None })
}

fn error(step: &mut Step<'_>, end: &StepEnd) -> Result<Filling> {
    let Some(error) = end.task.map(|id| load(step.tx, id)).transpose()?.and_then(|task| task.error) else {
        return Ok(Filling::default());
    };
    let (code, message) = (json!(error.code), json!(error.message));
    let details = error.details.map(|details| format!(r#","details":{}"#, details.text())).unwrap_or_default();
    Ok(Filling {
        value: Json::trusted(format!(r#"{{"code":{code},"message":{message}{details}}}"#)),
        words: Some(json!(format!("{}: {}", error.code, error.message)).into()),
    })
}
