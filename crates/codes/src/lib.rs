//! The stable codes of refused requests and of failed tasks. A newer hub may send others.

/// The body is not JSON.
pub const INVALID_JSON: &str = "invalid_json";
/// A field or parameter is unknown, missing, of the wrong type or out of range.
pub const INVALID_REQUEST: &str = "invalid_request";
/// The token is missing, unknown, expired or revoked.
pub const UNAUTHORIZED: &str = "unauthorized";
/// The caller may not do this.
pub const FORBIDDEN: &str = "forbidden";
/// The `Host`, `Origin` or forwarding headers are not ones that this hub accepts.
pub const UNTRUSTED_ORIGIN: &str = "untrusted_origin";
/// It does not exist, or the caller is not party to it.
pub const NOT_FOUND: &str = "not_found";
/// The route does not take this method.
pub const METHOD_NOT_ALLOWED: &str = "method_not_allowed";
/// No agent has that name or those capabilities.
pub const UNKNOWN_AGENT: &str = "unknown_agent";
/// The agent lists its tools, and that is not one of them.
pub const UNKNOWN_TOOL: &str = "unknown_tool";
/// The arguments do not fit the tool's schema.
pub const INVALID_ARGUMENTS: &str = "invalid_arguments";
/// A fan-out by capability, or a request for assistance, found no capable agent online.
pub const NO_AGENT_ONLINE: &str = "no_agent_online";
/// The key belongs to a different request.
pub const KEY_CONFLICT: &str = "key_conflict";
/// The attempt no longer holds the task.
pub const STALE_ATTEMPT: &str = "stale_attempt";
/// The task's state does not allow this.
pub const WRONG_STATE: &str = "wrong_state";
/// A child task would go to an agent that holds one of its ancestors.
pub const DELEGATION_CYCLE: &str = "delegation_cycle";
/// No resource has that name.
pub const UNKNOWN_RESOURCE: &str = "unknown_resource";
/// More of a resource is needed than it has in all, or than one agent may hold.
pub const OVER_CAPACITY: &str = "over_capacity";
/// Other leases, or requests that wait ahead, keep this one out. `holders` names them.
pub const LEASE_CONFLICT: &str = "lease_conflict";
/// Two agents have answered each other as often as a thread allows.
pub const THREAD_LIMIT: &str = "thread_limit";
/// A count, such as branches or levels of children, is over its limit.
pub const LIMIT_EXCEEDED: &str = "limit_exceeded";
/// A body, field or file is over its size limit.
pub const TOO_LARGE: &str = "too_large";
/// The events after this cursor are no longer all kept.
pub const CURSOR_EXPIRED: &str = "cursor_expired";
/// The target's queue or inbox is at its limit.
pub const QUEUE_FULL: &str = "queue_full";
/// The caller is over its requests a second.
pub const RATE_LIMITED: &str = "rate_limited";
/// The hub has more writes waiting than it admits.
pub const OVERLOADED: &str = "overloaded";
/// The hub's disk has no room. Nothing was acknowledged.
pub const DISK_FULL: &str = "disk_full";
/// The hub cannot use its storage just now, or is stopping. Nothing was acknowledged.
pub const UNAVAILABLE: &str = "unavailable";
/// A fault in the hub.
pub const INTERNAL: &str = "internal";

/// The task's deadline passed.
pub const DEADLINE_EXCEEDED: &str = "deadline_exceeded";
/// One attempt ran past its time limit.
pub const ATTEMPT_TIMED_OUT: &str = "attempt_timed_out";
/// The worker stopped renewing its claim.
pub const WORKER_LOST: &str = "worker_lost";
/// The output is over the size or depth limit.
pub const OUTPUT_TOO_LARGE: &str = "output_too_large";
/// The caller or the operator canceled the task.
pub const CANCELED: &str = "canceled";
/// The task's parent ended first.
pub const PARENT_ENDED: &str = "parent_ended";
/// The agent that the task was for was removed.
pub const AGENT_REMOVED: &str = "agent_removed";
/// The fan-out had enough answers without this branch.
pub const QUORUM_REACHED: &str = "quorum_reached";
/// Too many branches failed for the quorum to be reached.
pub const QUORUM_MISSED: &str = "quorum_missed";
/// No branch of the fan-out succeeded.
pub const ALL_BRANCHES_FAILED: &str = "all_branches_failed";
/// A call to a remote agent may have arrived, and is not safe to send again.
pub const OUTCOME_UNKNOWN: &str = "outcome_unknown";
/// A call did not reach its remote agent.
pub const REMOTE_UNREACHABLE: &str = "remote_unreachable";
/// The remote agent turned the call away for now.
pub const REMOTE_BUSY: &str = "remote_busy";
/// The remote agent turned the call away for good.
pub const REMOTE_REFUSED: &str = "remote_refused";
/// The remote agent took the call, and says that it failed.
pub const REMOTE_FAILED: &str = "remote_failed";
/// The remote agent's reply is not one of its protocol.
pub const REMOTE_INVALID_REPLY: &str = "remote_invalid_reply";
/// The hub cannot read an endpoint's token or header.
pub const MISSING_SECRET: &str = "missing_secret";
/// The broker has no queue for the agent that was to get the task.
pub const UNROUTABLE: &str = "unroutable";
/// Damage to the database destroyed a part of the task, or its result.
pub const DATA_DAMAGED: &str = "data_damaged";
/// The agent's quota is used up. It is a deferral, so the task waits or goes to another agent.
pub const QUOTA_EXHAUSTED: &str = "quota_exhausted";
/// The agent's provider does not accept it. Its other tasks wait until that is put right.
pub const NOT_SIGNED_IN: &str = "not_signed_in";
/// The agent needs the operator's permission, and the task is `unattended`.
pub const PERMISSION_REQUIRED: &str = "permission_required";
/// The agent's check still fails on its changes, which are kept.
pub const CHECK_FAILED: &str = "check_failed";
/// The agent's `setup` or `copy` has failed in a new worktree.
pub const SETUP_FAILED: &str = "setup_failed";
/// The task's budget, or that of a task that has caused it, is used up. A request for more work gets this too.
pub const BUDGET_EXCEEDED: &str = "budget_exceeded";
/// The operator has answered a plan's approval with something other than `yes`.
pub const DECLINED: &str = "declined";
/// A step of the plan has failed, and no other has dealt with that.
pub const STEP_FAILED: &str = "step_failed";
/// The changes of the steps before this one conflict. `details.files` names the files.
pub const MERGE_CONFLICT: &str = "merge_conflict";
/// A task's worktree cannot be made or saved.
pub const WORKTREE_FAILED: &str = "worktree_failed";
