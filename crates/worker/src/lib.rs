//! The claim, renew and report loop of an errandry worker.

mod link;

pub use link::{ByteStream, Link, LinkError};
