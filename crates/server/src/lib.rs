//! Assembles a hub and serves it: settings, the data folder, TLS, authentication and the protocols' routes.

mod config;
mod connections;
mod error;
mod folder;
mod gate;
mod options;
mod serve;
mod tls;
mod transfer;

pub use errandry_hub::Progress;
pub use error::ServeError;
pub use folder::{DataFolder, read_value, write_value};
pub use options::Options;
pub use serve::serve;
pub use transfer::{backup, restore};
