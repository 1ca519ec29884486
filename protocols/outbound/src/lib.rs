//! What every protocol needs in order to call a remote agent. It knows no hub and no protocol.
//!
//! A protocol's way out is a [`Remote`]. It makes its calls through a [`Peer`], which holds the credentials and bounds
//! the replies, and each call that goes wrong is a [`CallError`], which knows whether it may be sent again.

mod agentcore;
mod call;
mod error;
mod peer;
mod reply;
mod secrets;
mod sigv4;
mod token_command;
mod trace;

pub use agentcore::{CHECK_SESSION, SESSION_HEADER};
pub use call::{WINDING_DOWN, call_id, conversation_id, input_without_tools, was_cut_off};
use errandry_api::{Description, Json};
use errandry_worker::{Fault, Handler};
pub use error::{CallError, Reach};
pub use peer::{Peer, http_client};
pub use reply::{Events, Reply, decode};
pub use secrets::blanked;
pub use token_command::{TokenCommand, TokenCommands};
pub use trace::traced;

/// One remote agent, spoken to in one protocol. As a [`Handler`] it does a task by calling that agent.
///
/// Whoever drives it limits the time of these three calls, and blanks the secrets in all that comes of them.
pub trait Remote: Handler {
    /// Whether its work can go on after a question with no reply, so that [`watch`](Self::watch) is worth calling.
    const GOES_ON_UNANSWERED: bool = false;

    /// Reads its card or its list of tools. This comes before the first check, and again now and then.
    fn describe(&self) -> impl Future<Output = Result<Description, Fault>> + Send;

    /// Succeeds only if the agent is healthy.
    fn check(&self) -> impl Future<Output = Result<(), Fault>> + Send;

    /// Stops the work that a task's checkpoint names, since that task has ended. Work that is over or unknown is no fault.
    fn recall(&self, checkpoint: &Json) -> impl Future<Output = Result<(), Fault>> + Send {
        let _ = checkpoint;
        async { Ok(()) }
    }

    /// Looks at the work that a task's checkpoint names, while that task waits for a reply.
    fn watch(&self, checkpoint: &Json) -> impl Future<Output = Waiting> + Send {
        let _ = checkpoint;
        async { Waiting::ForReply }
    }
}

/// What remote work that has asked a question is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// Only the reply will move it.
    ForReply,
    /// It waits for something that may come by another way, such as a sign-in.
    ForAnything,
    NoLonger,
}
