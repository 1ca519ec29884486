//! Assembles an errandry hub and serves it over HTTP.

mod folder;

pub use folder::{DataFolder, read_value, write_value};
