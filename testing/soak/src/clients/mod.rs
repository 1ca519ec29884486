//! The clients. Each notes what it is told for certain, and nothing about a request that got no answer.

mod broker;
mod leases;
mod mail;
mod plans;
pub mod schedules;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use broker::AGENT as BROKER_AGENT;
use errandry_client::Client;
use errandry_load::{Dialect, Line, add_agent};
pub use mail::READER;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::history::{History, Told, digest};
use crate::site::{RELAYS, Site, WORKER};

const PAUSE: Duration = Duration::from_millis(100);

pub struct Clients {
    history: Arc<History>,
    over: CancellationToken,
    /// They end with the faults.
    pub asking: JoinSet<()>,
    /// They go on until they are dropped, to hear the rest.
    listening: JoinSet<()>,
}

impl Clients {
    /// Starts those that only listen or work.
    pub async fn listen(site: &Site, history: &Arc<History>, over: &CancellationToken) -> Result<Self> {
        let (history, over) = (Arc::clone(history), over.clone());
        let mut all = Self { history, over, asking: JoinSet::new(), listening: JoinSet::new() };
        let secret = site.operator.create_token("operator", &<_>::default()).await?.token.unwrap_or_default();
        let operator = Client::new(&site.urls(1))?.with_token(&secret)?;
        let (mut feed, history) = (operator.follow(<_>::default()).await?, Arc::clone(&all.history));
        all.listening.spawn(async move {
            loop {
                match feed.next().await {
                    Ok(event) => history.note(Told::Heard(digest(&event))),
                    Err(_) => tokio::time::sleep(PAUSE).await,
                }
            }
        });
        all.forever(site.client(READER, 0).await?, mail::read);
        all.forever(site.broker.clone(), |_, url| broker::work(url));
        Ok(all)
    }

    pub async fn ask(&mut self, site: &Site) -> Result<()> {
        for (place, (relay, _)) in RELAYS.into_iter().enumerate() {
            let name = format!("caller{place}");
            let (client, secret) = (site.client(&name, place).await?, add_agent(&site.operator, &name).await?);
            for (agent, callers) in [(WORKER, 8), (BROKER_AGENT, 1), (relay, 1)] {
                self.repeat(callers, client.clone(), move |history, client| tasks::ask(history, client, agent));
            }
            self.repeat(3, client.clone(), tasks::fan_out);
            self.repeat(6, client.clone(), plans::run);
            self.repeat(1, client.clone(), mail::send);
            self.repeat(2, client.clone(), leases::hold_paths);
            self.repeat(2, client.clone(), leases::hold_resource);
            let line = Line::new(&site.fronts[place % site.fronts.len()].url()).with_token(&secret);
            let line = line.with_header("errandry-deadline-seconds", tasks::DEADLINE_SECONDS.to_string());
            for dialect in [Dialect::A2a, Dialect::Mcp, Dialect::Plain, Dialect::AgentCore] {
                self.repeat(2, line.clone(), move |history, line| tasks::call(history, line, dialect));
            }
        }
        self.repeat(1, site.client(tasks::LAGGARD, 0).await?, tasks::report_late);
        let over = self.over.clone();
        self.forever(site.broker.clone(), move |history, url| broker::request(history, url, over.clone()));
        schedules::start(&site.operator).await
    }

    fn repeat<T: Clone + Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        callers: usize,
        means: T,
        once: impl Fn(Arc<History>, T) -> F + Clone + Send + 'static,
    ) {
        for _ in 0..callers {
            self.asking.spawn(until(self.over.clone(), Arc::clone(&self.history), means.clone(), once.clone()));
        }
    }

    fn forever<T: Clone + Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        means: T,
        once: impl Fn(Arc<History>, T) -> F + Send + 'static,
    ) {
        self.listening.spawn(until(CancellationToken::new(), Arc::clone(&self.history), means, once));
    }
}

async fn until<T: Clone, F: Future<Output = Result<()>>>(
    over: CancellationToken,
    history: Arc<History>,
    means: T,
    once: impl Fn(Arc<History>, T) -> F,
) {
    while !over.is_cancelled() {
        let trying = once(Arc::clone(&history), means.clone());
        if trying.await.is_err() {
            tokio::time::sleep(PAUSE).await;
        }
    }
}
