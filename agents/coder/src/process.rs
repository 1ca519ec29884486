//! An agent's process, and the JSON-RPC messages on its stdin and stdout, one a line.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use errandry_client::api::limits;
use errandry_client::worker::{Claim, ProcessGroup};
use errandry_text::{clip, clip_start};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::Settings;

/// The longest message from an agent.
pub const MESSAGE_BYTES: usize = limits::BODY_BYTES;
const STDERR_LINE_BYTES: usize = 8 << 10;
/// How much of the end of stderr is kept, to explain an exit.
const STDERR_BYTES: usize = 16 << 10;
/// The time that an agent has to exit once its stdin has closed, and again after SIGTERM.
const EXIT_TIME: Duration = Duration::from_millis(750);
/// How long the pipes are still read after the process has exited.
const LINGER: Duration = Duration::from_millis(200);
/// These would make the agent take itself for a part of whatever started the worker.
const OUTER_VARIABLES: [&str; 7] = [
    "CLAUDECODE",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "ERRANDRY_ATTEMPT",
    "ERRANDRY_TASK_ID",
    "TRACEPARENT",
    "TRACESTATE",
];

pub enum Incoming {
    /// The reply to the request with this id: its result, or its error.
    Response(u64, Result<Value, Value>),
    /// The `params` of a `session/update`.
    Update(Value),
    /// The id and the `params` of a `session/request_permission`.
    Permission(Value, Value),
    /// The start of a message that is over the limit.
    Oversized(String),
    /// A line of stdout that is no message.
    Stray(String),
    Stderr(String),
    /// With how it ended, and the end of its stderr.
    Exited(String),
}

enum Line {
    Whole(Vec<u8>),
    Oversized(String),
}

/// It and all that it has started are killed when this is dropped.
pub struct AgentProcess {
    group: ProcessGroup,
    stdin: Option<mpsc::Sender<String>>,
    stdout: mpsc::Receiver<Line>,
    stderr: mpsc::Receiver<String>,
    stderr_end: Arc<Mutex<String>>,
    requests: u64,
    scratch: TempDir,
    _pipes: JoinSet<()>,
}

/// The agent's program with its environment, and no arguments yet.
pub fn command(settings: &Settings) -> Command {
    let mut command = Command::new(&settings.program);
    for name in settings.withheld.iter().map(String::as_str).chain(OUTER_VARIABLES) {
        command.env_remove(name);
    }
    command.current_dir(&settings.folder);
    command
}

impl AgentProcess {
    pub fn start(settings: &Settings, token: &str, claim: &Claim) -> io::Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("errandry-files-").permissions(private).tempdir()?;
        let mut command = command(settings);
        command.args(&settings.arguments).envs(settings.hub.variables(token));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = match claim.workspace() {
            Some(workspace) => workspace.spawn(command, Some(scratch.path()))?,
            None => ProcessGroup::spawn(command, Some(scratch.path()))?,
        };
        let leader = group.leader();
        let (Some(input), Some(output), Some(errors)) =
            (leader.stdin.take(), leader.stdout.take(), leader.stderr.take())
        else {
            return Err(io::Error::other("it has no pipes"));
        };
        let ((stdin, unsent), (lines, stdout), (remarks, stderr)) =
            (mpsc::channel(256), mpsc::channel(4), mpsc::channel(64));
        let (stderr_end, mut pipes) = (Arc::<Mutex<String>>::default(), JoinSet::new());
        pipes.spawn(write_stdin(input, unsent));
        pipes.spawn(read_stdout(output, lines));
        pipes.spawn(read_stderr(errors, remarks, Arc::clone(&stderr_end)));
        Ok(Self { group, stdin: Some(stdin), stdout, stderr, stderr_end, requests: 0, scratch, _pipes: pipes })
    }

    /// A folder that lasts as long as the process.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.group.leader().try_wait(), Ok(None))
    }

    /// Returns the request's id.
    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.send(json!({ "id": self.requests, "method": method, "params": params }));
        self.requests
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    pub fn respond(&self, id: &Value, result: Value) {
        self.send(json!({ "id": id, "result": result }));
    }

    /// An agent that has stopped reading loses the message, and soon meets the limit on silence.
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stdin.iter().for_each(|stdin| drop(stdin.try_send(format!("{message}\n"))));
    }

    /// The next thing that concerns a client. It is safe to drop.
    pub async fn next(&mut self) -> Incoming {
        loop {
            let line = tokio::select! {
                biased;
                line = self.stdout.recv() => line,
                Some(remark) = self.stderr.recv() => return Incoming::Stderr(remark),
                // Something that it started may keep the pipe open.
                _ = self.group.leader().wait() => timeout(LINGER, self.stdout.recv()).await.ok().flatten(),
            };
            match line {
                None => return Incoming::Exited(self.describe_exit().await),
                Some(Line::Oversized(start)) => return Incoming::Oversized(start),
                Some(Line::Whole(line)) if let Some(incoming) = self.read(&line) => return incoming,
                Some(Line::Whole(_)) => {}
            }
        }
    }

    fn read(&self, line: &[u8]) -> Option<Incoming> {
        let mut message = match parse(line) {
            Some(message) if message.get("method").or(message.get("id")).is_some() => message,
            _ => return Some(Incoming::Stray(clip(&String::from_utf8_lossy(line), limits::MESSAGE_BYTES))),
        };
        let [id, params, error] = ["id", "params", "error"].map(|name| message[name].take());
        match message["method"].as_str() {
            Some("session/update") => Some(Incoming::Update(params)),
            Some("session/request_permission") => Some(Incoming::Permission(id, params)),
            Some(_) if id.is_null() => None,
            Some(_) => {
                self.send(json!({ "id": id, "error": { "code": -32601, "message": "Method not found" } }));
                None
            }
            None if error.is_null() => Some(Incoming::Response(id.as_u64()?, Ok(message["result"].take()))),
            None => Some(Incoming::Response(id.as_u64()?, Err(error))),
        }
    }

    async fn describe_exit(&mut self) -> String {
        let status = timeout(EXIT_TIME, self.group.leader().wait()).await.ok().and_then(Result::ok);
        let _ = timeout(LINGER, async { while self.stderr.recv().await.is_some() {} }).await;
        let ending = status.map_or("closed its stdout".into(), |status| format!("ended ({status})"));
        match self.stderr_end.lock().trim() {
            "" => ending,
            said => format!("{ending}: {said}"),
        }
    }

    /// Gives it a moment to save its session, and then ends it and all that it has started.
    pub async fn stop(mut self) {
        self.stdin = None;
        self.stdout.close();
        let _ = timeout(EXIT_TIME, self.group.leader().wait()).await;
        let _ = self.group.terminate(EXIT_TIME).await;
    }
}

impl Drop for AgentProcess {
    fn drop(&mut self) {
        self.group.kill_descendants();
    }
}

/// JavaScript may cut a string inside a character, and then writes half of a surrogate pair. That half becomes U+FFFD.
fn parse(line: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(errandry_text::without_bom(line));
    let message: Value = serde_json::from_str(&errandry_text::mend_surrogates(&text)).ok()?;
    message.is_object().then_some(message)
}

async fn write_stdin(mut stdin: ChildStdin, mut unsent: mpsc::Receiver<String>) {
    while let Some(line) = unsent.recv().await
        && stdin.write_all(line.as_bytes()).await.is_ok()
    {}
}

/// It reads on after the receiver has closed, so that an agent that is saying goodbye does not block.
async fn read_stdout(stdout: ChildStdout, lines: mpsc::Sender<Line>) {
    let mut stdout = BufReader::with_capacity(64 << 10, stdout);
    while let Ok(Some((line, is_whole))) = read_line(&mut stdout, MESSAGE_BYTES).await {
        let start = || String::from_utf8_lossy(&line[..STDERR_LINE_BYTES]).into_owned();
        if !line.trim_ascii().is_empty() {
            let _ = lines.send(if is_whole { Line::Whole(line) } else { Line::Oversized(start()) }).await;
        }
    }
}

async fn read_stderr(stderr: ChildStderr, remarks: mpsc::Sender<String>, end: Arc<Mutex<String>>) {
    let mut stderr = BufReader::new(stderr);
    while let Ok(Some((line, _))) = read_line(&mut stderr, STDERR_LINE_BYTES).await {
        let (line, mut end) = (String::from_utf8_lossy(&line).into_owned(), end.lock());
        end.push_str(&line);
        if end.len() > 2 * STDERR_BYTES {
            *end = clip_start(&end, STDERR_BYTES);
        }
        let _ = remarks.try_send(line);
    }
}

/// The first `most` bytes of the next line, and whether that is all of it.
async fn read_line(pipe: &mut (impl AsyncBufRead + Unpin), most: usize) -> io::Result<Option<(Vec<u8>, bool)>> {
    let (mut line, mut rest) = (Vec::new(), Vec::new());
    if (&mut *pipe).take(most as u64).read_until(b'\n', &mut line).await? == 0 {
        return Ok(None);
    }
    let is_whole = line.len() < most || line.ends_with(b"\n");
    while !is_whole && !rest.ends_with(b"\n") {
        rest.clear();
        if (&mut *pipe).take(64 << 10).read_until(b'\n', &mut rest).await? == 0 {
            break;
        }
    }
    Ok(Some((line, is_whole)))
}
