//! What applying a plan has done to a checkout. The plan's retry replaces that, since it may have dropped some of the work.

use std::path::PathBuf;

use anyhow::Result;
use errandry_client::api::Changes;
use errandry_files::{read_value, write_value};
use serde::{Deserialize, Serialize};

use crate::LocalCheckout;

/// Its log keeps the commits for 30 days.
const APPLIED: &str = "refs/errandry/applied";
const PLANS: usize = 100;

/// The plan whose changes are applied.
pub struct PlanIds {
    pub own: String,
    /// The plans of which it is a retry.
    pub retried: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AppliedPlan {
    plan: String,
    /// The base of the plan's changes.
    base: String,
    /// The commits with the checkout's files.
    pub before: String,
    pub after: String,
}

impl LocalCheckout {
    fn plans_file(&self) -> PathBuf {
        self.index.with_file_name("errandry-plans.json")
    }

    fn applied_plans(&self) -> Result<Vec<AppliedPlan>> {
        Ok(read_value(&self.plans_file())?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// What is to be undone before the plan's changes are merged. That is nothing if the plan began with files that had it.
    pub(crate) async fn replaced_by(&self, plan: &PlanIds, changes: Option<&Changes>) -> Result<Option<AppliedPlan>> {
        let git = &self.repository.git;
        let Some(earlier) = self.applied_plans()?.into_iter().rfind(|earlier| plan.retried.contains(&earlier.plan))
        else {
            return Ok(None);
        };
        let start = match changes {
            Some(changes) => Some(changes.base.clone()),
            None => self.git.commit_named("HEAD").await?,
        };
        let is_replaced = match start {
            _ if !git.has_commit(&earlier.after).await? => false,
            Some(start) if start != earlier.base => {
                git.has_commit(&start).await?
                    && git.merge(&earlier.before, &start, &earlier.after).await?.clean()
                        != Some(git.tree_of(&start).await?)
            }
            _ => true,
        };
        Ok(is_replaced.then_some(earlier))
    }

    /// `before` and `after` are the trees without and with the plan's changes.
    pub(crate) async fn note_plan(&self, plan: &PlanIds, base: &str, [before, after]: [&str; 2]) -> Result<()> {
        let (git, mut plans) = (&self.repository.git, self.applied_plans()?);
        plans.retain(|earlier| !plan.retried.contains(&earlier.plan));
        if before != after && plans.iter().all(|noted| noted.plan != plan.own) {
            let before = git.commit(before, &[], "The files before a plan was applied").await?;
            let after = git.commit(after, &[&before], "The files after a plan was applied").await?;
            git.call("update-ref --create-reflog").args([APPLIED, &after]).run().await?;
            plans.push(AppliedPlan { plan: plan.own.clone(), base: base.into(), before, after });
        }
        let latest = &plans[plans.len().saturating_sub(PLANS)..];
        Ok(write_value(&self.plans_file(), &serde_json::to_string(latest)?)?)
    }
}
