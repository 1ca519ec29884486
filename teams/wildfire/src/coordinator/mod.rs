//! The coordinator's skills.

pub mod delegation;
pub mod triage;
