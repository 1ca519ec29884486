//! This machine's hub: finding it, the credentials for it, and starting it. Also what every command that calls a hub
//! needs around that: errors with advice, signals, and notes on stderr.

mod ancestry;
pub mod autostart;
mod connection;
mod credentials;
mod enclosing_worker;
mod environment;
mod error;
pub mod names;
mod real_path;
mod scratch;
mod signals;
pub mod units;
mod work_tree;

pub use ancestry::ancestors;
pub use connection::{Connection, DEFAULT_URL};
pub use credentials::{AgentToken, Hub, read_kept};
pub use environment::{note, variable};
pub use error::{ErrorKind, advice};
pub use scratch::Scratch;
pub use signals::Signals;
pub use work_tree::WorkTree;
