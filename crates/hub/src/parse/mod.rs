//! From what callers send to core's types. Every refusal names its field, and nothing inside checks again.

mod agent;
mod body;
mod budget;
mod deadline;
mod endpoint;
mod event;
mod field;
mod file;
mod lease;
mod mail;
mod payload;
mod plan;
mod report;
mod schedule;
mod task;
mod values;
mod worktree;

pub(crate) use agent::*;
pub(crate) use body::Body;
pub use body::{body_too_large, read_body};
pub(crate) use budget::*;
pub(crate) use endpoint::*;
pub(crate) use event::*;
pub use field::wait;
pub(crate) use field::*;
pub(crate) use file::*;
pub(crate) use lease::*;
pub(crate) use mail::*;
pub use plan::check_plan;
pub(crate) use plan::plan;
pub(crate) use report::*;
pub(crate) use schedule::*;
pub(crate) use task::*;
pub(crate) use values::check_members;
pub use values::{DecodeBounded, check_values, count_values};
pub(crate) use worktree::*;
