//! The trail assessor's skills. Their types, classes and weights are conventions, and no agency's standard.

pub mod closure;
pub mod damage;
pub mod priority;
mod survey;
