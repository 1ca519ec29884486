//! The hub itself.

use errandry_api::{Health, Identity, Status};
use reqwest::Method;

use crate::{Client, Error, Result};

impl Client {
    /// Succeeds if the hub can store work. It needs no token.
    pub async fn health(&self) -> Result<Health> {
        self.request(Method::GET, &["health"])?.reply().await
    }

    /// A summary of the hub's work, for the operator.
    pub async fn status(&self) -> Result<Status> {
        self.request(Method::GET, &["v1", "status"])?.reply().await
    }

    /// Who the hub takes this client for.
    pub async fn whoami(&self) -> Result<Identity> {
        self.request(Method::GET, &["v1", "whoami"])?.reply().await
    }

    /// Asks the hub to stop. It is tried once, since a repeat could stop the hub's successor, and is refused if this
    /// client has several hubs: pick one with [`only_at`](Self::only_at).
    pub async fn shutdown(&self) -> Result<()> {
        if self.fails_over() {
            return Err(Error::Invalid(format!("{} is several hubs, and only one is stopped at a time", self.urls())));
        }
        let request = self.request(Method::POST, &["v1", "shutdown"])?;
        self.single_try(|contact| request.open(contact)).await.map(drop)
    }
}
