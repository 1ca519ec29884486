//! From what callers send to core's types. Every refusal names its field, and nothing inside checks again.

mod agent;
mod event;
mod field;
mod file;
mod report;
mod task;

pub(crate) use agent::*;
pub(crate) use event::*;
pub use field::wait;
pub(crate) use field::*;
pub(crate) use file::*;
pub(crate) use report::*;
pub(crate) use task::*;
