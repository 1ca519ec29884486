//! A caller whose plans are chains and diamonds. Each step is named after its ask, and is given every earlier answer.

use std::sync::Arc;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{Budget, NewPlan, NewStep, PlanOutput, When};

use super::tasks::{deadline, task};
use crate::history::{History, Outline, Told};
use crate::site::WORKER;

/// How many steps each layer has.
const SHAPES: [&[usize]; 3] = [&[1, 1, 1, 1], &[1, 3, 1], &[1, 2, 2, 1]];

pub async fn run(history: Arc<History>, client: Client) -> Result<()> {
    let ((ask, whole), shape) = (task(&history, WORKER), SHAPES[fastrand::usize(..SHAPES.len())]);
    let outline = Outline {
        ask,
        layers: shape.iter().map(|width| (0..*width).map(|_| history.ask().0).collect()).collect(),
        always_ends: fastrand::bool(),
        runs: fastrand::bool().then(|| fastrand::u64(1..=shape.iter().sum::<usize>() as u64)),
    };
    let budget = outline.runs.map(|runs| Budget { runs: Some(runs), ..Budget::default() });
    let plan = NewPlan { budget, ..NewPlan::new(steps(&outline), whole) };
    history.note(Told::Planned(outline));
    let plan = client.submit_plan(plan).await?;
    history.note(Told::Stored(ask));
    let plan = client.wait(&plan.id).await?;
    history.note_task(ask, &plan);
    for step in plan.output.decode::<PlanOutput>()?.steps.iter().filter(|step| step.task.is_some()) {
        history.note_state(step.name.parse()?, step.state, step.output.text());
    }
    Ok(())
}

fn steps(outline: &Outline) -> Vec<NewStep> {
    let step = |(layer, ask): (usize, u64)| {
        let earlier = &outline.layers[..layer];
        let outputs = earlier.iter().flatten().map(|name| format!(" {{{{steps.{name}.output}}}}"));
        NewStep {
            name: Some(ask.to_string()),
            to: Some(WORKER.into()),
            after: earlier.last().into_iter().flatten().map(u64::to_string).collect(),
            when: outline.runs_after_failure(layer).then_some(When::Ended),
            input: Some(format!("ask:{ask};{}", outputs.collect::<String>()).as_str().into()),
            deadline_seconds: deadline(ask),
            ..NewStep::default()
        }
    };
    outline.steps().map(step).collect()
}
