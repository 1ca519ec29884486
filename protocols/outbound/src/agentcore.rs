//! What the AgentCore service asks of its callers, whichever protocol a runtime there speaks.

use errandry_api::{Endpoint, Protocol};
use url::Url;

/// The service gives each session a machine of its own, and a call with no session a new one.
pub const SESSION_HEADER: &str = "x-amzn-bedrock-agentcore-runtime-session-id";
/// The one session for all calls that belong to no task.
pub const CHECK_SESSION: &str = "errandry-health-check-00000000000000000000";

pub(crate) fn hosts(endpoint: &Endpoint, url: &Url) -> bool {
    let of_runtime = url.path().split_once("/runtimes/").is_some_and(|(_, rest)| rest.contains("/invocations"));
    of_runtime || endpoint.protocol == Protocol::Invocations || endpoint.sigv4.is_some()
}
