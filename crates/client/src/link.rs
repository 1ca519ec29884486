//! A client as a worker's link to its hub.

use std::time::Duration;

use errandry_api::{ClaimRequest, Claims, FileInfo, Problem, ProgressReport, Renewal, code};
use errandry_worker::{ByteStream, Link, LinkError};
use reqwest::{Body, Method};
use tokio::time::timeout;

use crate::{Client, Error};

impl Link for Client {
    async fn claim(&self, request: &ClaimRequest, wait: Duration) -> Result<Claims, LinkError> {
        Ok(self.request(Method::POST, &["v1", "claims"])?.json(request)?.wait(wait).once().await?)
    }

    async fn renew(&self, request: &ClaimRequest, hurry: Duration) -> Result<Claims, LinkError> {
        let request = &self.request(Method::POST, &["v1", "claims"])?.json(request)?;
        let renewing = self.round(|contact| async move {
            // If all are slow, one of them must get the time to answer.
            let limit = if contact.is_last { Duration::MAX } else { hurry };
            let reply = timeout(limit, request.reply_from(contact.clone())).await;
            reply.unwrap_or_else(|_| Err(Error::silence(&contact.address().url)))
        });
        Ok(renewing.await?)
    }

    async fn progress(&self, task: &str, report: &ProgressReport) -> Result<Renewal, LinkError> {
        Ok(self.request(Method::POST, &["v1", "tasks", task, "progress"])?.json(report)?.once().await?)
    }

    async fn upload(&self, name: &str, contents: ByteStream) -> Result<FileInfo, LinkError> {
        Ok(self.single_try(|contact| self.upload_to(contact, name, Body::wrap_stream(contents), None)).await?)
    }

    async fn download(&self, file: &str) -> Result<ByteStream, LinkError> {
        Ok(self.round(|contact| self.download_from(contact, file)).await?)
    }
}

impl From<Error> for LinkError {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(problem) => Self::Refused(problem),
            Error::Invalid(_) | Error::File { .. } => Problem::new(code::INVALID_REQUEST, error.to_string()).into(),
            Error::Unreachable { url, cause } => Self::Unreachable(format!("{url}: {cause}")),
            // A proxy or a certificate may be put right, and the worker's results are worth waiting for that.
            Error::Tls { .. } | Error::UnexpectedReply { .. } => Self::Unreachable(error.to_string()),
        }
    }
}
