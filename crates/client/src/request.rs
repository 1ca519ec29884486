//! One request: how it is built, tried, and repeated.

use std::time::Duration;

use bytes::Bytes;
use errandry_api::{Problem, code, limits};
use errandry_worker::Backoff;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use crate::{Client, Error, Result};

/// How long the hub may be silent, beyond any wait that was asked for, before the connection is taken for dead.
pub(crate) const SILENCE: Duration = Duration::from_secs(30);
/// The slowest link on which a large body still arrives in time.
const SLOWEST_BYTES_A_SECOND: u64 = 50_000;
/// Well above the largest reply of a hub. It bounds what another server can make this process hold.
const REPLY_BYTES: usize = 1 << 30;
/// A try that was held for this long did reach a hub, so its failure starts a new outage.
const HELD: Duration = Duration::from_secs(6);
const NO_ANSWER: &str = "it does not answer";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(crate) struct Request<'a> {
    client: &'a Client,
    method: Method,
    url: url::Url,
    body: Option<Bytes>,
    wait: Duration,
}

impl Client {
    /// A request for the path with these segments, each of which stays one segment whatever it holds.
    pub(crate) fn request(&self, method: Method, path: &[&str]) -> Result<Request<'_>> {
        let mut url = self.url.to_string();
        for &segment in path {
            if matches!(segment, "" | "." | "..") {
                return Err(Error::Invalid(format!("{segment:?} cannot be a name, an id or a key")));
            }
            url.push('/');
            url.extend(utf8_percent_encode(segment, ESCAPED));
        }
        let mut url = url::Url::parse(&url).map_err(invalid)?;
        if let Some(agent) = self.acting_as.as_ref().filter(|_| self.authorization.is_none()) {
            url.query_pairs_mut().append_pair("as", agent);
        }
        Ok(Request { client: self, method, url, body: None, wait: Duration::ZERO })
    }

    /// Repeats `call` while it fails in a way that may pass, until this client's patience runs out.
    pub(crate) async fn persist<T, F: Future<Output = Result<T>>>(&self, call: impl Fn() -> F) -> Result<T> {
        let mut outage: Option<(Instant, Backoff)> = None;
        loop {
            let started = Instant::now();
            let error = match call().await {
                Err(error) if error.is_transient() => error,
                reply => return reply,
            };
            let silent = matches!(&error, Error::Unreachable { cause, .. } if cause == NO_ANSWER);
            let fresh = outage.take_if(|_| !silent && started.elapsed() > HELD).is_some() || outage.is_none();
            let began = if silent { Instant::now().checked_sub(SILENCE).unwrap_or(started) } else { Instant::now() };
            let (since, backoff) = outage.get_or_insert((began, Backoff::default()));
            let pause = backoff.pause(error.problem().and_then(|problem| problem.retry_after_seconds));
            if since.elapsed() + pause > self.patience {
                return Err(error);
            }
            if let Some(listener) = self.on_outage.as_ref().filter(|_| fresh) {
                listener(&error);
            }
            sleep(pause).await;
        }
    }

    /// Sends a request, and turns any status but a success into an error.
    pub(crate) async fn send(&self, request: RequestBuilder, within: Duration) -> Result<Response> {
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

    pub(crate) async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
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

    pub(crate) async fn in_time<T>(&self, limit: Duration, io: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
        match timeout(limit, io).await {
            Ok(done) => done.map_err(|error| Error::transport(&self.url, &error)),
            Err(_) => Err(Error::Unreachable { url: self.url.to_string(), cause: NO_ANSWER.into() }),
        }
    }

    pub(crate) fn unexpected(&self, cause: impl ToString) -> Error {
        Error::UnexpectedReply { url: self.url.to_string(), cause: cause.to_string() }
    }
}

impl Request<'_> {
    pub fn query(mut self, query: &impl Serialize) -> Result<Self> {
        query.serialize(serde_urlencoded::Serializer::new(&mut self.url.query_pairs_mut())).map_err(invalid)?;
        Ok(self)
    }

    pub fn json(mut self, body: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_vec(body).map_err(invalid)?;
        // A hub that refuses a body halfway closes the connection, which would look like an outage.
        if body.len() > limits::BODY_BYTES {
            let detail = format!("the request is over the limit of {} MiB", limits::BODY_BYTES >> 20);
            return Err(Error::Refused(Problem::new(code::TOO_LARGE, detail).suggest("Send it as a file.").into()));
        }
        self.body = Some(body.into());
        Ok(self)
    }

    /// Asks the hub to hold its reply until there is news.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.wait = wait.min(Duration::from_secs_f64(limits::WAIT_SECONDS));
        if !self.wait.is_zero() {
            self.url.query_pairs_mut().append_pair("wait", &self.wait.as_secs_f64().to_string());
        }
        self
    }

    pub fn builder(&self) -> RequestBuilder {
        let mut builder = self.client.http.request(self.method.clone(), self.url.clone());
        if let Some(authorization) = &self.client.authorization {
            builder = builder.header(AUTHORIZATION, authorization);
        }
        if let Some(body) = &self.body {
            builder = builder.header(CONTENT_TYPE, "application/json").body(body.clone());
        }
        builder
    }

    /// Tries once, and returns as soon as the reply begins.
    pub async fn open(&self) -> Result<Response> {
        let sending = Duration::from_secs(self.body.as_ref().map_or(0, Bytes::len) as u64 / SLOWEST_BYTES_A_SECOND);
        self.client.send(self.builder(), sending + self.wait + SILENCE).await
    }

    pub async fn once<T: DeserializeOwned>(&self) -> Result<T> {
        self.client.decode(self.open().await?).await
    }

    pub async fn reply<T: DeserializeOwned>(&self) -> Result<T> {
        self.client.persist(|| self.once()).await
    }

    /// Sends a delete. If it has to be repeated, finding nothing there means that an earlier try did it.
    pub async fn delete(&self) -> Result<()> {
        let reply = match self.open().await {
            Err(Error::Unreachable { .. }) => match self.client.persist(|| self.open()).await {
                Err(error) if error.problem().is_some_and(|problem| problem.status == 404) => return Ok(()),
                reply => reply,
            },
            Err(error) if error.is_transient() => self.client.persist(|| self.open()).await,
            reply => reply,
        };
        reply.map(drop)
    }
}

fn invalid(error: impl ToString) -> Error {
    Error::Invalid(error.to_string())
}

/// A key for one write. Ids that rise with time keep the hub's index of keys compact.
pub(crate) fn fresh_key() -> String {
    uuid::Uuid::now_v7().to_string()
}
