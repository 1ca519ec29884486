//! The Rust SDK for errandry.
