//! Runs an agent from a folder: its config, its skills, its model and its briefings.
//!
//! A [`Folder`] is read once, and an [`Agent`] made from it is a handler for the worker loop. Each attempt is a [`Job`]. A
//! tool call runs its skill; a question goes to the model, or with none to the rules; and a [`Team`] may bring a [`Native`]
//! handler that does the job in Rust.

// Each module uses only those of the groups below its own.
mod agent;
mod host;

mod answer;
mod meter;
mod native_skills;
mod team;

mod job;

mod model;
mod runner;

mod folder;
mod skill;

mod failure;
mod input;
pub mod markdown;
mod pattern;
mod sentence;
mod source;

pub use agent::Agent;
pub use answer::{Answer, Referral, in_words};
pub use errandry_sandbox::check as check_sandbox;
pub use failure::{Failure, Halt};
pub use folder::{Case, Config, Folder, Level, Role, create};
pub use host::Host;
pub use job::{Clarified, Job};
pub use model::{Totals, key_variables};
pub use native_skills::run_native;
pub use pattern::pattern;
pub use runner::NATIVE_COMMAND;
pub use sentence::{Sentence, Unread};
pub use skill::Skill;
pub use source::Flaw;
pub use team::{Native, NativeSkill, Team};
