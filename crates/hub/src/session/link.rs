//! A session as a worker's link, so that a worker inside the hub runs on the same loop as any other.

use std::time::Duration;

use errandry_api::{ClaimRequest, Claims, FileInfo, ProgressReport, Renewal};
use errandry_worker::{ByteStream, Link, LinkError};

use super::Session;

impl Link for Session {
    async fn claim(&self, request: &ClaimRequest, wait: Duration) -> Result<Claims, LinkError> {
        Ok(Session::claim(self, request.clone(), wait).await?)
    }

    async fn progress(&self, task: &str, report: &ProgressReport) -> Result<Renewal, LinkError> {
        Ok(Session::progress(self, task, report.clone()).await?)
    }

    async fn upload(&self, name: &str, contents: ByteStream) -> Result<FileInfo, LinkError> {
        Ok(Session::upload(self, name, None, None, contents).await?)
    }

    async fn download(&self, file: &str) -> Result<ByteStream, LinkError> {
        Ok(Session::download(self, file).await?.1)
    }
}
