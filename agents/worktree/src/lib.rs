//! Gives each task a git worktree and a branch of its own, around any [`Handler`](errandry_client::worker::Handler).
//!
//! The caller takes a `snapshot` of its files, as a commit. [`InWorktrees`] has `opening` find or make the task's worktree,
//! runs the handler in it, and then has `saving` commit what is there. `apply` merges that into a checkout, and `cleanup`
//! removes what is safe to remove.
//!
//! A process may die at any point. So each worktree has a `record` in its repository, which is written before each step,
//! and whose phase says whether the folder may hold work that no commit has.

mod applied_plans;
mod apply;
mod attempt;
mod backup;
mod cleanup;
mod copy;
mod creation;
mod folder;
mod git;
mod handler;
mod ignored;
mod objects;
mod opening;
mod processes;
mod record;
mod report;
mod repository;
mod saving;
mod script;
mod secrets;
mod settings;
mod snapshot;
mod start;
mod steps;
mod submission;
mod submodules;

pub use applied_plans::PlanIds;
pub use apply::Applied;
pub use cleanup::{Listed, Standing, list, prune};
pub use handler::InWorktrees;
pub use objects::Conflict;
pub use report::download_patch;
pub use repository::{LocalCheckout, Repository};
pub use settings::{Settings, default_root};
pub use steps::StepConflict;
pub use submission::{Recipients, checkout_for};
