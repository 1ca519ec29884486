//! The limits that are the same on every hub, and that a client can therefore check before it sends.

/// The largest JSON request body.
pub const BODY_BYTES: usize = 16 << 20;
/// The largest `input` or `output`, measured as JSON text.
pub const PAYLOAD_BYTES: usize = 10 << 20;
/// The largest message payload, question, reply, artifact part list or set of tools, measured as JSON text.
pub const DOCUMENT_BYTES: usize = 1 << 20;
/// The largest `metadata`, `usage`, error `details`, event `data` or agent state, measured as JSON text.
pub const NOTE_BYTES: usize = 64 << 10;
/// The longest progress message, error message, suggestion or description.
pub const MESSAGE_BYTES: usize = 8 << 10;
/// The most text that one report adds to a task's log.
pub const LOG_REPORT_BYTES: usize = 1 << 20;
/// The longest key, label, thread, tool name, file name or other identifier that a caller chooses.
pub const WORD_BYTES: usize = 255;
/// The most of a `tracestate` that is kept.
pub const TRACESTATE_BYTES: usize = 512;
/// How deeply a JSON value may nest. It leaves room for the envelope within the 128 levels that many parsers allow.
pub const JSON_DEPTH: usize = 100;
/// The most items in all the lists and objects of one request, those inside users' own JSON aside.
pub const VALUES: usize = 100_000;
/// The longest that `?wait=` holds a reply. Proxies and MCP clients tend to give up at 60 s.
pub const WAIT_SECONDS: f64 = 50.0;
/// The most tasks that one call claims, reports or renews, and the most items on one page.
pub const BATCH: usize = 1000;
/// How often a quiet stream says something, so that proxies keep it open and clients can tell that it is alive.
pub const KEEP_ALIVE: std::time::Duration = std::time::Duration::from_secs(5);
/// The largest task or plan of a schedule, measured as JSON text.
pub const SCHEDULE_BYTES: usize = 256 << 10;
/// The most paths that a worktree's `left_out` names.
pub const LEFT_OUT: usize = 20;
/// The most commits in a worktree's `history`.
pub const HISTORY: usize = 10;
