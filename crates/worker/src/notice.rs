//! What the loop tells its owner.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use errandry_api::Problem;

use crate::LinkError;

/// Something that the loop deals with by itself, and that is worth a line in a log.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// Calls to the hub have begun to fail. They are repeated until they succeed.
    Disconnected(&'a LinkError),
    /// Calls succeed again.
    Reconnected,
    /// The hub did not accept a result.
    Refused { task: &'a str, problem: &'a Problem },
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disconnected(error) => write!(f, "{error}; running tasks go on, and their results are kept"),
            Self::Reconnected => f.write_str("the hub is back"),
            Self::Refused { task, problem } => write!(f, "the hub refused the result of task {task}: {problem}"),
        }
    }
}

/// Passes notices on, and tells of each outage once.
pub(crate) struct Notices {
    listener: Box<dyn Fn(Notice<'_>) + Send + Sync>,
    disconnected: AtomicBool,
}

impl Notices {
    pub fn new(listener: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Box::new(listener), disconnected: AtomicBool::new(false) }
    }

    pub fn call_failed(&self, error: &LinkError) {
        if !self.disconnected.swap(true, Ordering::Relaxed) {
            (self.listener)(Notice::Disconnected(error));
        }
    }

    pub fn call_succeeded(&self) {
        if self.disconnected.swap(false, Ordering::Relaxed) {
            (self.listener)(Notice::Reconnected);
        }
    }

    pub fn is_disconnected(&self) -> bool {
        self.disconnected.load(Ordering::Relaxed)
    }

    pub fn refused(&self, task: &str, problem: &Problem) {
        (self.listener)(Notice::Refused { task, problem });
    }
}
