//! Questions in plain words, when no model answers them.
//!
//! The words give facts, which a thread keeps for its fire. The facts and the files become the inputs of skills, and a
//! briefing shows those inputs, so that a misreading can be seen.

pub mod amount;
mod coordinator;
mod described;
mod facts;
mod memory;
mod specialist;

pub use coordinator::Coordinator;
pub use specialist::Specialist;
