//! Checking how a plan's steps refer to each other. Each refusal starts with the path of the field at fault.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::When;
use super::template::{Reference, blanks};
use crate::name::nearest;
use crate::policy::{BRANCHES, STEP_LINKS};
use crate::task::Branch;
use crate::{Code, Json, Refusal, Result, TaskId, is_default};

/// One step's place in its plan. Steps are known by their indexes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Links {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub next: Vec<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: When,
    /// The steps that its inputs name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub named: BTreeMap<String, u32>,
    /// Its task, if it had succeeded before the plan was retried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept: Option<TaskId>,
}

#[derive(Default)]
pub struct Graph {
    pub(super) links: Vec<Links>,
    /// Each step comes after its predecessors.
    pub(super) order: Vec<u32>,
}

type Indexes<'a> = BTreeMap<&'a str, u32>;

impl Graph {
    pub fn of(steps: &[Branch]) -> Result<Self> {
        let count = steps.iter().map(|step| step.after.len()).sum::<usize>();
        if steps.len() > BRANCHES || count > STEP_LINKS {
            let limits = format!("a plan may have {BRANCHES} steps, with {STEP_LINKS} names in `after` together");
            return Code::LimitExceeded.because(limits).at("steps").into();
        }
        let indexes: Indexes<'_> = steps.iter().map(|step| step.name.as_str()).zip(0..).collect();
        let unlinked = |step: &Branch| Links { name: step.name.clone(), when: step.when, ..Links::default() };
        let mut graph = Self { links: steps.iter().map(unlinked).collect(), order: Vec::new() };
        for (index, step) in steps.iter().enumerate() {
            if step.after.is_empty() && step.when != When::Succeeded {
                return invalid(&format!("steps[{index}].when"), "it needs `after`, since it is about those steps")
                    .into();
            }
            for name in &step.after {
                let earlier = find(&indexes, name, &format!("steps[{index}].after"))?;
                graph.links[index].after.push(earlier);
                graph.links[earlier as usize].next.push(index as u32);
            }
        }
        graph.sort()?;
        graph.check_inputs(steps, &indexes)?;
        Ok(graph)
    }

    fn sort(&mut self) -> Result<()> {
        let mut waiting: Vec<_> = self.links.iter().map(|links| links.after.len()).collect();
        self.order = (0..).zip(&waiting).filter(|(_, count)| **count == 0).map(|(index, _)| index).collect();
        let mut done = 0;
        while let Some(index) = self.order.get(done).copied() {
            done += 1;
            for next in &self.links[index as usize].next {
                waiting[*next as usize] -= 1;
                self.order.extend((waiting[*next as usize] == 0).then_some(*next));
            }
        }
        // Each step that is left waits for another that is, so going back from one of them comes to a cycle.
        let (mut path, mut at) = (Vec::new(), waiting.iter().position(|count| *count > 0));
        while let Some(index) = at {
            if let Some(first) = path.iter().position(|earlier| *earlier == index) {
                let cycle = path[first..].iter().chain([&index]).map(|index| self.links[*index].name.as_str());
                let cycle = errandry_text::clip(&cycle.collect::<Vec<_>>().join(" after "), 500);
                return invalid(&format!("steps[{index}].after"), format!("these steps are a cycle: {cycle}")).into();
            }
            path.push(index);
            at = self.links[index].after.iter().map(|earlier| *earlier as usize).find(|earlier| waiting[*earlier] > 0);
        }
        Ok(())
    }

    fn check_inputs(&mut self, steps: &[Branch], indexes: &Indexes<'_>) -> Result<()> {
        let mut is_before = vec![vec![false; steps.len()]; steps.len()];
        for index in self.order.iter().map(|index| *index as usize) {
            let (step, links, mut own) = (&steps[index], &mut self.links[index], std::mem::take(&mut is_before[index]));
            for earlier in links.after.iter().map(|earlier| *earlier as usize) {
                own.iter_mut().zip(&is_before[earlier]).for_each(|(own, theirs)| *own |= theirs);
                own[earlier] = true;
            }
            let path = format!("steps[{index}]");
            let of_fallbacks = step.fallbacks.iter().enumerate();
            let of_fallbacks = of_fallbacks.map(|(place, it)| (format!("{path}.fallbacks[{place}].input"), &it.input));
            for (path, input) in [(format!("{path}.input"), &step.input)].into_iter().chain(of_fallbacks) {
                if let Some(input) = input {
                    links.note_references(input, &path, indexes, &own)?;
                }
            }
            is_before[index] = own;
        }
        Ok(())
    }
}

impl Links {
    fn note_references(&mut self, input: &Json, path: &str, indexes: &Indexes<'_>, is_before: &[bool]) -> Result<()> {
        for blank in blanks(input) {
            let name = match blank.reference {
                Ok(Reference::Input) => continue,
                Ok(Reference::Output(name) | Reference::Error(name)) => name,
                Err(text) => {
                    return invalid(path, format!("{{{{{text}}}}} is no reference"))
                        .suggest("write {{steps.NAME.output}} or {{steps.NAME.error}}")
                        .into();
                }
            };
            let earlier = find(indexes, &name, path)?;
            if !is_before[earlier as usize] {
                return invalid(path, format!("it uses the step {name:?}, which does not come before {:?}", self.name))
                    .suggest(format!("add {name:?} to `after`"))
                    .into();
            }
            self.named.insert(name, earlier);
        }
        Ok(())
    }
}

fn find(indexes: &Indexes<'_>, name: &str, path: &str) -> std::result::Result<u32, Refusal> {
    indexes.get(name).copied().ok_or_else(|| {
        let name = errandry_text::clip(name, 100);
        let refusal = invalid(path, format!("there is no step named {name:?}"));
        Refusal { suggestion: nearest(&name, indexes.keys().copied()), ..refusal }
    })
}

fn invalid(path: &str, fault: impl Into<String>) -> Refusal {
    Code::Invalid.because(fault).at(path)
}
