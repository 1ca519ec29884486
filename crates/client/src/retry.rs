//! Repeating a call: at once at each other hub, and after a pause once all have failed.

use std::time::Duration;

use errandry_api::{Problem, code};
use errandry_worker::Backoff;
use tokio::time::{Instant, sleep};

use crate::exchange::SILENCE;
use crate::failover::Contact;
use crate::{Client, Error, Result};

/// A try that was held for this long did reach a hub, so its failure starts a new outage.
const HELD: Duration = Duration::from_secs(6);

/// What the times of a round's failures say about the outage.
#[derive(Default)]
struct Timing {
    held: bool,
    /// How long it had gone on before it was noticed.
    silent_for: Duration,
}

impl Client {
    /// Tries `call` at one hub after another, each once, until one answers it.
    pub(crate) async fn round<T, F: Future<Output = Result<T>>>(&self, call: impl Fn(Contact) -> F) -> Result<T> {
        self.timed_round(&call, &mut Timing::default()).await
    }

    /// Tries `call` at the hub in use alone, because it cannot be repeated.
    pub(crate) async fn single_try<T, F>(&self, call: impl FnOnce(Contact) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let contact = self.hubs.contact(&[]);
        let reply = call(contact.clone()).await;
        if reply.as_ref().is_err_and(Error::is_local_to_hub) {
            contact.failed();
        }
        reply
    }

    /// Repeats rounds while they fail in a way that may pass, until this client's patience runs out.
    pub(crate) async fn persist<T, F: Future<Output = Result<T>>>(&self, call: impl Fn(Contact) -> F) -> Result<T> {
        let mut outage: Option<(Instant, Backoff)> = None;
        loop {
            let mut timing = Timing::default();
            let error = match self.timed_round(&call, &mut timing).await {
                Err(error) if error.is_transient() => error,
                reply => return reply,
            };
            let fresh = outage.take_if(|_| timing.held).is_some() || outage.is_none();
            let began = Instant::now().checked_sub(timing.silent_for).unwrap_or_else(Instant::now);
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

    async fn timed_round<T, F>(&self, call: &impl Fn(Contact) -> F, timing: &mut Timing) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut tried, mut failures) = (Vec::new(), Vec::new());
        loop {
            let (contact, started) = (self.hubs.contact(&tried), Instant::now());
            let error = match call(contact.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            match started.elapsed() {
                took if error.is_silence() => timing.silent_for += took.min(SILENCE),
                took => timing.held |= took > HELD,
            }
            if !error.is_local_to_hub() {
                return Err(error);
            }
            contact.failed();
            tried.push(contact.index);
            failures.push((contact.address().url.clone(), error));
            if contact.is_last {
                return Err(summary(&self.hubs.urls, failures));
            }
        }
    }
}

/// One error for a round, which names each hub and its failure. It is transient if any of those is.
fn summary(urls: &str, mut failures: Vec<(String, Error)>) -> Error {
    if failures.len() == 1 {
        return failures.remove(0).1;
    }
    let errors = || failures.iter().map(|(_, error)| error);
    let causes: Vec<_> = errors().map(Error::cause).collect();
    let cause = if causes.iter().all(|cause| *cause == causes[0]) {
        causes[0].clone()
    } else {
        failures.iter().zip(causes).map(|((url, _), cause)| format!("{cause} at {url}")).collect::<Vec<_>>().join("; ")
    };
    let url = urls.to_owned();
    if errors().any(|error| error.problem().is_some()) {
        // One hub's wish for a pause says nothing of when another is back.
        let pauses = errors().map(|error| error.problem()?.retry_after_seconds);
        let pause = pauses.collect::<Option<Vec<_>>>().and_then(|pauses| pauses.into_iter().reduce(f64::min));
        let problem = Problem::new(code::UNAVAILABLE, format!("no hub at {url} can serve: {cause}"));
        Error::Refused(Box::new(Problem { retry_after_seconds: pause, ..problem }))
    } else if errors().any(Error::is_transient) {
        Error::Unreachable { url, cause }
    } else if errors().any(|error| matches!(error, Error::Tls { .. })) {
        Error::Tls { url, cause }
    } else {
        Error::UnexpectedReply { url, cause }
    }
}
