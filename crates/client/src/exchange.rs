//! One exchange with one hub, in bounded time and memory.

use std::time::Duration;

use bytes::Bytes;
use errandry_api::{Problem, code};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use reqwest::header::{LOCATION, RETRY_AFTER};
use reqwest::{RequestBuilder, Response};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::failover::Contact;
use crate::{Error, Result};

/// How long the hub may be silent, beyond any wait that was asked for, before the connection is taken for dead.
pub(crate) const SILENCE: Duration = Duration::from_secs(30);
/// Well above the largest reply of a hub. It bounds what another server can make this process hold.
const REPLY_BYTES: usize = 1 << 30;

impl Contact {
    /// Sends a request, and turns any status but a success into an error.
    pub async fn send(&self, request: RequestBuilder, within: Duration) -> Result<Response> {
        let response = self.in_time(within, request.send()).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let (status, location, retry_after) = (response.status(), header(LOCATION), header(RETRY_AFTER));
        let body = self.read(response).await?;
        let mut problem = match (serde_json::from_slice::<Problem>(&body), location) {
            (Ok(problem), _) => problem,
            (_, Some(to)) => return Err(self.unexpected(format!("it redirects to {to}, and a token never follows"))),
            // A proxy in front of the hub, or /health, speaks for itself.
            (_, None) => {
                let code = match status.as_u16() {
                    413 => code::TOO_LARGE,
                    429 => code::RATE_LIMITED,
                    500.. => code::UNAVAILABLE,
                    _ => return Err(self.unexpected(format!("HTTP {status}"))),
                };
                let start = String::from_utf8_lossy(body[..body.len().min(300)].trim_ascii());
                Problem { status: status.as_u16(), ..Problem::new(code, format!("HTTP {status} {start}")) }
            }
        };
        problem.retry_after_seconds = problem.retry_after_seconds.or_else(|| retry_after?.parse().ok());
        Err(Error::Refused(Box::new(problem)))
    }

    pub async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        serde_json::from_slice(&self.read(response).await?).map_err(|error| self.unexpected(error))
    }

    async fn read(&self, mut response: Response) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = self.in_time(SILENCE, response.chunk()).await? {
            if body.len() + chunk.len() > REPLY_BYTES {
                return Err(self.unexpected("it is over 1 GiB long"));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// A reply's body, which fails if nothing arrives for as long as `silence`.
    pub fn chunks(self, response: Response, silence: Duration) -> BoxStream<'static, Result<Bytes>> {
        stream::try_unfold((self, response), move |(contact, mut response)| async move {
            let chunk = contact.in_time(silence, response.chunk()).await.inspect_err(|_| contact.failed())?;
            Ok(chunk.map(|chunk| (chunk, (contact, response))))
        })
        .boxed()
    }

    async fn in_time<T>(&self, limit: Duration, io: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
        let url = &self.address().url;
        tokio::select! {
            biased;
            done = timeout(limit, io) => match done {
                Ok(done) => done.map_err(|error| Error::transport(url, &error)),
                Err(_) => Err(Error::silence(url)),
            },
            () = self.deserted() => Err(Error::silence(url)),
        }
    }

    fn unexpected(&self, cause: impl ToString) -> Error {
        Error::UnexpectedReply { url: self.address().url.clone(), cause: cause.to_string() }
    }
}
