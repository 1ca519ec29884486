//! The two ways to stop a worker.

use tokio_util::sync::CancellationToken;

/// Stops a [`Worker`](crate::Worker) from another task. Clones stop the same worker.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub(crate) draining: CancellationToken,
    pub(crate) handing_back: CancellationToken,
}

impl Stop {
    /// Claims nothing more. The worker returns once its running tasks have ended and the hub has their results.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    /// Also cancels the running handlers, and gives their tasks back without using a retry.
    pub fn hand_back(&self) {
        self.draining.cancel();
        self.handing_back.cancel();
    }
}
