//! A requester and an agent on a broker, in the hub's contract. Every message is persistent and confirmed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
pub use errandry_amqp::Topology;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use lapin::options::BasicAckOptions;
use lapin::{BasicProperties, Channel, Connection};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use uuid::Uuid;

const HEARTBEAT: Duration = Duration::from_secs(5);
const PREFETCH: u16 = 256;
pub const COMPLETION: &str = "task.completion";

#[derive(Deserialize)]
pub struct Heard {
    pub message_type: String,
    #[serde(default)]
    pub task_id: String,
    #[serde(default, alias = "result")]
    pub payload: Value,
    pub error: Option<String>,
}

/// Hands each reply to whoever waits for it. Clones share them.
#[derive(Clone, Default)]
pub struct Replies(Arc<Mutex<HashMap<String, oneshot::Sender<Value>>>>);

#[derive(Clone)]
pub struct Requester {
    channel: Channel,
    topology: Arc<Topology>,
    replies: Replies,
}

impl Replies {
    pub fn expect(&self, id: &str) -> oneshot::Receiver<Value> {
        let (sender, reply) = oneshot::channel();
        self.0.lock().insert(id.into(), sender);
        reply
    }

    pub fn deliver(&self, id: &str, reply: Value) {
        let waiter = self.0.lock().remove(id);
        waiter.map(|waiter| waiter.send(reply));
    }
}

pub async fn channel(connection: &Connection) -> Result<Channel> {
    let channel = connection.create_channel().await?;
    channel.confirm_select(Default::default()).await?;
    Ok(channel)
}

/// Returns once the broker has confirmed it.
pub async fn publish(
    channel: &Channel,
    (exchange, key): (&str, &str),
    message: &Value,
    properties: BasicProperties,
) -> Result<()> {
    let (body, persistent) = (message.to_string(), properties.with_delivery_mode(2));
    let sent =
        channel.basic_publish(exchange.into(), key.into(), Default::default(), body.as_bytes(), persistent).await?;
    ensure!(sent.await?.is_ack(), "the broker refused a message");
    Ok(())
}

/// A message is acknowledged once `each` is done with it.
pub async fn consume<T: DeserializeOwned, F: Future<Output = Result<()>>>(
    channel: &Channel,
    queue: &str,
    each: impl Fn(T) -> F,
) -> Result<()> {
    channel.basic_qos(PREFETCH, Default::default()).await?;
    let consumer = channel.basic_consume(queue.into(), "".into(), Default::default(), Default::default()).await?;
    let handle = |batch: Vec<lapin::Result<lapin::message::Delivery>>| async {
        let batch = batch.into_iter().collect::<lapin::Result<Vec<_>>>()?;
        let heard =
            batch.iter().map(|delivery| serde_json::from_slice(&delivery.data)).collect::<Result<Vec<_>, _>>()?;
        try_join_all(heard.into_iter().map(&each)).await?;
        anyhow::Ok(batch.last().map_or(0, |last| last.delivery_tag))
    };
    let mut handled = consumer.ready_chunks(PREFETCH.into()).map(handle).buffered(PREFETCH.into());
    while let Some(last) = handled.next().await {
        channel.basic_ack(last?, BasicAckOptions { multiple: true }).await?;
    }
    bail!("the broker stopped delivering")
}

/// Works as the agent `name`, which is also its capability, until the broker fails.
pub async fn work(
    connection: &Connection,
    topology: &Topology,
    name: &str,
    slots: usize,
    answer: impl Fn(&Heard) -> Value,
) -> Result<()> {
    let (channel, queue, tasks) =
        (&channel(connection).await?, topology.agent_queue(name), &topology.exchange("tasks"));
    let say = |what: &'static str, mut fields: Value| async move {
        (fields["message_type"], fields["agent_id"]) = (format!("agent.{what}").into(), name.into());
        publish(channel, (&topology.exchange("agents"), &format!("agent.{name}.{what}")), &fields, <_>::default()).await
    };
    topology.declare_queue(channel, &queue).await?;
    say("registration", json!({"capabilities": [name], "max_concurrent_tasks": slots})).await?;
    let complete = |heard: Heard| {
        let completion = json!({"message_type": COMPLETION, "task_id": heard.task_id, "status": "completed", "result": answer(&heard)});
        async move {
            match heard.message_type.as_str() {
                "task.request" => publish(channel, (tasks, COMPLETION), &completion, <_>::default()).await,
                _ => Ok(()),
            }
        }
    };
    let beating = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            say("heartbeat", json!({})).await?;
        }
    };
    tokio::select! {
        ending = consume(channel, &queue, complete) => ending,
        ending = beating => ending,
    }
}

impl Requester {
    pub async fn new(connection: &Connection, topology: &Topology) -> Result<Self> {
        Ok(Self { channel: channel(connection).await?, topology: topology.clone().into(), replies: Replies::default() })
    }

    /// Takes the completions off their queue until the broker fails, and shows each to `observe`.
    pub async fn listen(&self, observe: impl Fn(&Heard)) -> Result<()> {
        let hear = |heard: Heard| {
            if heard.message_type == COMPLETION {
                observe(&heard);
                self.replies.deliver(&heard.task_id, heard.error.map_or(heard.payload, Value::from));
            }
            std::future::ready(Ok(()))
        };
        consume(&self.channel, &self.topology.queue("tasks.results"), hear).await
    }

    /// Returns once the broker has the request, with its result or error to come.
    pub async fn send(
        &self,
        id: &str,
        agent: &str,
        text: &str,
        deadline_seconds: u32,
    ) -> Result<oneshot::Receiver<Value>> {
        let reply = self.replies.expect(id);
        let request = json!({"message_type": "task.request", "task_id": id, "task_type": agent, "target_agent": agent, "ttl": deadline_seconds, "payload": {"text": text}});
        publish(&self.channel, (&self.topology.exchange("tasks"), "task.request.1"), &request, <_>::default())
            .await
            .map(|()| reply)
    }

    /// A round trip to an agent that answers with its payload.
    pub async fn echo(self, agent: &str, text: String) -> Result<()> {
        let reply = self.send(&Uuid::now_v7().to_string(), agent, &text, 3600).await?.await?;
        ensure!(reply["text"] == text, "it did not echo: {:.300}", reply.to_string());
        Ok(())
    }
}
