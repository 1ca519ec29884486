//! A remote A2A agent as a worker.

mod aside;
mod attempt;
mod card;
mod checkpoint;
mod client;
mod error;
mod follow;
mod mirror;
mod request;
mod stall;
mod status_words;

use std::sync::Arc;

use errandry_api::{Description, Json};
use errandry_outbound::{CallError, Peer, Reach, Remote, Waiting, conversation_id};
use errandry_worker::{Claim, Fault, Handler, Outcome};
use parking_lot::Mutex;

use self::attempt::Attempt;
use self::checkpoint::Checkpoint;
use self::client::A2aClient;

pub struct A2aAgent {
    peer: Peer,
    context_ids: ContextIds,
    /// How its card last said to reach it.
    client: Mutex<Option<Arc<A2aClient>>>,
}

/// The form in which an agent gets a task's conversation as its `contextId`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ContextIds {
    /// Some servers take nothing else.
    #[default]
    Uuid,
    /// The conversation's own 40 digits, for an agent that may remember conversations by those.
    Hex,
}

impl A2aAgent {
    pub fn new(peer: Peer, context_ids: ContextIds) -> Self {
        Self { peer, context_ids, client: Mutex::default() }
    }

    async fn client(&self) -> Result<Arc<A2aClient>, CallError> {
        if let Some(client) = self.client.lock().clone() {
            return Ok(client);
        }
        Ok(self.keep(card::find(&self.peer).await?.client(&self.peer, self.context_ids).await?))
    }

    fn keep(&self, client: A2aClient) -> Arc<A2aClient> {
        Arc::clone(self.client.lock().insert(Arc::new(client)))
    }
}

impl Handler for A2aAgent {
    async fn handle(&self, claim: Claim) -> Result<Outcome, Fault> {
        match self.client().await {
            Ok(client) => {
                let task = claim.task();
                let client = A2aClient {
                    extensions: request::extensions(task),
                    ..client.in_session(Some(conversation_id(task)))
                };
                Attempt::new(&client, &claim).run().await
            }
            // A failure would hide from the next attempt that this task may be with the agent already.
            Err(error) if claim.task().attempt > 1 => Err(Fault::deferred(error.cause, None)),
            Err(error) => Err(CallError { reach: Reach::NotYet, ..error }.into()),
        }
    }
}

impl Remote for A2aAgent {
    const GOES_ON_UNANSWERED: bool = true;

    async fn describe(&self) -> Result<Description, Fault> {
        let found = card::find(&self.peer).await?;
        let client = self.keep(found.client(&self.peer, self.context_ids).await?);
        Ok(found.describe(&client).await?)
    }

    /// A2A has no health check. An agent is well if it serves a card that the hub can use.
    async fn check(&self) -> Result<(), Fault> {
        let client = self.client().await?;
        Ok(card::read(&self.peer, client.card.clone()).await.map(drop)?)
    }

    async fn recall(&self, checkpoint: &Json) -> Result<(), Fault> {
        let Ok(Checkpoint { task, session, .. }) = checkpoint.decode() else { return Ok(()) };
        Ok(self.client().await?.in_session(session).stop(&task).await.map(drop)?)
    }

    async fn watch(&self, checkpoint: &Json) -> Waiting {
        let Ok(Checkpoint { task, session, asked: Some(asked), .. }) = checkpoint.decode() else {
            return Waiting::ForReply;
        };
        if asked.authorization.is_none() {
            return Waiting::ForReply;
        }
        let Ok(client) = self.client().await else { return Waiting::ForAnything };
        match client.in_session(session).get(&task).await {
            Ok(shown) if !asked.still_waits(&shown.status) => Waiting::NoLonger,
            Err(error) if error.is_unknown_task() => Waiting::NoLonger,
            _ => Waiting::ForAnything,
        }
    }
}
