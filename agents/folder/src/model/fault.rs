//! Showing on the hub that a provider rejects an agent's requests, until its model answers again.

use std::time::Duration;

use errandry_client::Client;
use errandry_client::api::Heartbeat;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{ModelError, Said};

/// An answer does not wait longer for the hub to hear of its model.
const REPORT_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct ModelFault {
    /// Whether the hub may show a fault from this process. The lock keeps the reports in order.
    is_shown: Mutex<bool>,
}

impl ModelFault {
    /// An outage neither sets the fault nor clears it. Each rejection is reported, since any heartbeat replaces the last.
    pub async fn report(&self, said: &Result<Said, ModelError>, client: &Client, agent: &str) {
        let fault = match said {
            Err(ModelError::Rejected(cause)) => Some(format!("its model cannot be used: {cause}")),
            Err(ModelError::Unavailable(_)) => return,
            Ok(_) | Err(ModelError::Refused(_)) => None,
        };
        let reporting = async {
            let mut is_shown = self.is_shown.lock().await;
            if fault.is_some() || *is_shown {
                *is_shown = true;
                let beat = Heartbeat { fault, ..Heartbeat::default() };
                let is_heard = client.heartbeat(agent, &beat).await.is_ok();
                *is_shown = beat.fault.is_some() || !is_heard;
            }
        };
        let _ = timeout(REPORT_TIME, reporting).await;
    }
}
