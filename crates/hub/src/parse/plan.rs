//! Plans.

use errandry_api::{self as api, NewBranch, NewPlan, NewStep};
use errandry_core::plan::{Graph, When};
use errandry_core::policy::BRANCHES;
use errandry_core::task::{Routing, Submission};

use super::field::*;
use super::task::{all_branches, submission};
use crate::Result;
use crate::render::problem;

/// What a step has beyond a branch.
struct Links {
    after: Vec<String>,
    when: When,
    approval: bool,
}

pub(crate) fn plan(plan: NewPlan) -> Result<Submission> {
    let (steps, fields) = plan.into_parts();
    if steps.is_empty() {
        return Err(invalid("steps", "a plan needs at least one"));
    }
    let (links, branches): (Vec<_>, Vec<_>) = list("steps", steps, BRANCHES, step)?.into_iter().unzip();
    let mut steps = all_branches("steps", branches, fields.team.as_deref())?;
    for (step, links) in steps.iter_mut().zip(links) {
        Links { after: step.after, when: step.when, approval: step.approval } = links;
    }
    // Here it takes none of the writer's time.
    Graph::of(&steps).map_err(problem)?;
    submission(Routing::Steps(steps), fields)
}

/// Finds all that is wrong with a plan whatever agents there are. A refusal starts with the path of the field at fault.
pub fn check_plan(new: NewPlan) -> Result<()> {
    plan(new).map(drop)
}

fn step(path: &str, mut step: NewStep) -> Result<(Links, NewBranch)> {
    let after = set(&format!("{path}.after"), std::mem::take(&mut step.after), BRANCHES, word)?;
    let when = match step.when.unwrap_or_default() {
        api::When::Succeeded => When::Succeeded,
        api::When::Failed => When::Failed,
        api::When::Ended => When::Ended,
    };
    if step.approval {
        let has_agent = step.to.is_some() || !step.can.is_empty() || step.team.is_some() || !step.fallbacks.is_empty();
        if has_agent || step.tool.is_some() || !step.resources.is_empty() {
            let fault = "it goes to the operator, and so has no agent, tool, resources or fallbacks";
            return Err(invalid(&format!("{path}.approval"), fault));
        }
        step.to = Some("operator".into());
    }
    Ok((Links { after, when, approval: step.approval }, step.into()))
}
