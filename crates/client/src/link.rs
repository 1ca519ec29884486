//! A client as a worker's link to its hub.

use std::time::Duration;

use errandry_api::{ClaimRequest, Claims, FileInfo, Problem, ProgressReport, Renewal, code};
use errandry_worker::{ByteStream, Link, LinkError};
use reqwest::{Body, Method};

use crate::{Client, Error};

impl Link for Client {
    async fn claim(&self, request: &ClaimRequest, wait: Duration) -> Result<Claims, LinkError> {
        Ok(self.request(Method::POST, &["v1", "claims"])?.json(request)?.wait(wait).once().await?)
    }

    async fn progress(&self, task: &str, report: &ProgressReport) -> Result<Renewal, LinkError> {
        Ok(self.request(Method::POST, &["v1", "tasks", task, "progress"])?.json(report)?.once().await?)
    }

    async fn upload(&self, name: &str, contents: ByteStream) -> Result<FileInfo, LinkError> {
        Ok(self.upload_once(name, Body::wrap_stream(contents), None).await?)
    }

    async fn download(&self, file: &str) -> Result<ByteStream, LinkError> {
        Ok(self.download_once(file).await?)
    }
}

impl From<Error> for LinkError {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(problem) => Self::Refused(problem),
            Error::Invalid(_) | Error::File { .. } => Problem::new(code::INVALID_REQUEST, error.to_string()).into(),
            Error::Unreachable { cause, .. } => Self::Unreachable(cause),
            // A proxy or a certificate may be put right, and the worker's results are worth waiting for that.
            Error::Tls { .. } | Error::UnexpectedReply { .. } => Self::Unreachable(error.to_string()),
        }
    }
}
