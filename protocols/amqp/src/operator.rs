//! What the operator sees of the broker, and the replay of its dead letters.

use std::sync::Arc;
use std::time::Duration;

use errandry_api::{BrokerQueue, BrokerStatus, DeadLetter, Problem, Replay, Replayed, code};
use errandry_hub::bridge::Broker;
use futures_util::future::BoxFuture;
use lapin::message::Delivery;
use tokio::time::timeout;

use crate::Amqp;
use crate::connections::{Broken, Connections};
use crate::dead::{KEY_HEADER, describe, first_key, lasting};
use crate::publisher::{Parcel, Publisher};
use crate::topology::look_at;

const STATUS_TIME: Duration = Duration::from_secs(3);
/// The most letters that a replay names as kept.
const KEPT_SHOWN: usize = 100;

impl Broker for Amqp {
    fn status(&self) -> BoxFuture<'_, BrokerStatus> {
        Box::pin(async {
            let (connections, mut status) = (
                self.connections.lock().clone(),
                BrokerStatus { address: self.address.to_string(), ..Default::default() },
            );
            status.fault = match connections {
                Err(cause) => Some(cause),
                Ok(connections) => {
                    (status.connected, status.blocked) = (true, *connections.blocked.borrow());
                    match timeout(STATUS_TIME, self.count(&connections, &mut status)).await {
                        Ok(counted) => counted.err().map(|error| error.to_string()),
                        Err(_) => Some(format!("it did not answer in {} s", STATUS_TIME.as_secs())),
                    }
                }
            };
            status
        })
    }

    fn dead_letters(&self, limit: usize) -> BoxFuture<'_, Result<Vec<DeadLetter>, Problem>> {
        Box::pin(async move {
            let connections = self.connected()?;
            self.to_its_end(|amqp| async move { amqp.list(&connections, limit).await }).await
        })
    }

    fn replay(&self, which: Replay) -> BoxFuture<'_, Result<Replayed, Problem>> {
        Box::pin(async move {
            let connections = self.connected()?;
            if *connections.blocked.borrow() {
                return Err(unusable("it takes no messages just now"));
            }
            self.to_its_end(|amqp| async move { amqp.replay_all(&connections, &which.ids).await }).await
        })
    }
}

/// It is not `unavailable`, which would tell a client that the hub is away.
fn unusable(cause: impl ToString) -> Problem {
    Problem::new(code::WRONG_STATE, format!("the hub cannot use its broker: {}", cause.to_string()))
        .suggest("try again once `errandry status` shows it connected")
}

impl Amqp {
    fn connected(&self) -> Result<Arc<Connections>, Problem> {
        self.connections.lock().clone().map_err(unusable)
    }

    /// Finishes the work even if its caller hangs up, which would leave letters both copied and handed back.
    async fn to_its_end<T: Send + 'static, F>(&self, work: impl FnOnce(Arc<Self>) -> F) -> Result<T, Problem>
    where
        F: Future<Output = Result<T, Broken>> + Send + 'static,
    {
        let this = self.this.upgrade().ok_or_else(|| unusable("the hub is stopping"))?;
        tokio::spawn(work(this)).await.map_err(unusable)?.map_err(|Broken(cause)| unusable(cause))
    }

    async fn count(&self, connections: &Connections, status: &mut BrokerStatus) -> lapin::Result<()> {
        let channel = connections.reading.create_channel().await?;
        for name in self.topology().queues() {
            let queue = look_at(&channel, &name).await?;
            let (messages, consumers) = (queue.message_count().into(), queue.consumer_count().into());
            if name == self.topology().dead_queue() {
                status.dead_letters = messages;
            } else {
                status.queues.push(BrokerQueue { name, messages, consumers });
            }
        }
        Ok(())
    }

    async fn list(&self, connections: &Connections, limit: usize) -> Result<Vec<DeadLetter>, Broken> {
        let (mut browser, mut oldest) = (self.browse(connections).await?, Vec::new());
        while (oldest.len() < limit || !browser.is_in_order())
            && let Some(letter) = browser.next().await?
        {
            let place = oldest.partition_point(|(order, _)| *order <= letter.order);
            oldest.insert(place, (letter.order.clone(), describe(&letter.delivery)));
            oldest.truncate(limit);
            browser.keep(letter).await?;
        }
        browser.close().await.map(|()| oldest.into_iter().map(|(_, letter)| letter).collect())
    }

    async fn replay_all(&self, connections: &Connections, ids: &[String]) -> Result<Replayed, Broken> {
        let (mut browser, mut publisher) =
            (self.browse(connections).await?, Publisher::open(&connections.writing).await?);
        let mut outcome = Replayed::default();
        while let Some(letter) = browser.next().await? {
            let described = describe(&letter.delivery);
            if ids.is_empty() || ids.contains(&described.id) {
                let Some(cause) = self.replay_one(&mut publisher, &described, &letter.delivery).await? else {
                    browser.remove(letter).await?;
                    outcome.replayed += 1;
                    continue;
                };
                outcome.kept.extend((outcome.kept.len() < KEPT_SHOWN).then_some(DeadLetter { cause, ..described }));
            }
            browser.keep(letter).await?;
        }
        browser.close().await.map(|()| outcome)
    }

    /// Returns why not, if it was not sent. A task is retried as such, since its request would only find it failed.
    async fn replay_one(
        &self,
        publisher: &mut Publisher,
        letter: &DeadLetter,
        delivery: &Delivery,
    ) -> lapin::Result<Option<String>> {
        if let Some(task) = &letter.task {
            return Ok(self.hub.operator().retry(task, Default::default()).await.err().map(|problem| problem.detail));
        }
        let Some(queue) = &letter.queue else { return Ok(Some("it does not say which queue it came from".into())) };
        let parcel = Parcel::raw(String::new(), queue, delivery.data.as_slice().into(), lasting(&delivery.properties));
        let is_taken = publisher.send_one(&parcel.header(KEY_HEADER, &first_key(delivery))).await?;
        Ok((!is_taken).then(|| format!("the broker has no queue {queue} that takes it")))
    }
}
