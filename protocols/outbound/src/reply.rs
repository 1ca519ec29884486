//! Reading a remote agent's reply in bounded memory, with a named cause for each way in which that fails.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use errandry_api::{code, limits};
use errandry_worker::Secrets;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use sse_stream::{Sse, SseByteStream};
use tokio::time::timeout;

use crate::peer::causes;
use crate::{CallError, Peer, Reach};

/// The most bytes in one stream of events.
const STREAM_BYTES: usize = 4 * limits::BODY_BYTES;
/// A body that has begun and then sends nothing for this long is given up. A stream of events may be quiet for ever.
const STALL: Duration = Duration::from_secs(60);
/// How much of an error's body is read, and for how long.
const ERROR_BYTES: usize = 64 << 10;
const ERROR_TIME: Duration = Duration::from_secs(2);
const EXCERPT_BYTES: usize = 300;
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub struct Reply {
    response: Response,
    peer: Peer,
}

/// Server-sent events.
pub struct Events {
    frames: SseByteStream<Pin<Box<dyn Stream<Item = std::io::Result<Bytes>> + Send>>>,
    /// Why the bytes ended early, which the parser does not pass on.
    failure: Arc<Mutex<Option<CallError>>>,
    /// The id of the latest event that had one, even if it had no data.
    pub last_id: Option<String>,
    /// How long the agent has asked to be left alone once this stream has ended.
    pub retry: Option<Duration>,
}

impl Reply {
    /// The client has taken the header off a body that it can decompress.
    pub(crate) fn new(response: Response, peer: Peer) -> Result<Self, CallError> {
        let reply = Self { response, peer };
        match reply.header(CONTENT_ENCODING).filter(|coding| ["br", "zstd", "compress"].contains(coding)) {
            Some(coding) if reply.status().is_success() => {
                Err(CallError::invalid(format!("is compressed with {coding}, and the hub reads only gzip and deflate")))
            }
            _ => Ok(reply),
        }
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    pub fn header(&self, name: impl reqwest::header::AsHeaderName) -> Option<&str> {
        self.headers().get(name)?.to_str().ok()
    }

    pub fn is_event_stream(&self) -> bool {
        self.header(CONTENT_TYPE).is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
    }

    pub async fn success(self) -> Result<Self, CallError> {
        if self.status().is_success() { Ok(self) } else { Err(self.into_error().await.0) }
    }

    /// What a status that is no success means, and the start of its body, which a protocol may know more of.
    pub async fn into_error(mut self) -> (CallError, Vec<u8>) {
        let (status, retry_after, mut body) = (self.status(), self.retry_after(), Vec::new());
        let reading = async {
            while body.len() < ERROR_BYTES
                && let Ok(Some(piece)) = self.response.chunk().await
            {
                body.extend_from_slice(&piece);
            }
        };
        let _ = timeout(ERROR_TIME, reading).await;
        let words = match self.header(LOCATION).and_then(|to| self.response.url().join(to).ok()) {
            Some(to) if status.is_redirection() => {
                format!(
                    "it redirects to {}{}, where the hub does not follow",
                    to.origin().ascii_serialization(),
                    to.path()
                )
            }
            _ => String::from_utf8_lossy(&body).into_owned(),
        };
        // With 402, AgentCore says that the account has too many sessions or calls just now.
        let is_busy = matches!(status.as_u16(), 429 | 503) || status == 402 && self.peer.is_on_agentcore();
        match (status.as_u16(), retry_after) {
            (_, Some(pause)) if is_busy => self.peer.keep_quiet(pause),
            (502..=504, None) => self.peer.note_failure(),
            _ => {}
        }
        (CallError::of_status(status, retry_after, &excerpt(self.peer.secrets(), &words), is_busy), body)
    }

    /// In seconds, or as a date.
    fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?.trim();
        let until = || {
            Some(
                jiff::Timestamp::now()
                    .duration_until(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?),
            )
        };
        let seconds = text.parse().ok().or_else(|| until().map(|left| left.as_secs_f64().max(0.0)))?;
        Some(Duration::try_from_secs_f64(seconds).ok()?.min(LONGEST_PAUSE))
    }

    pub async fn bytes(mut self) -> Result<Vec<u8>, CallError> {
        let mut body = Vec::new();
        loop {
            let stalled =
                |_| CallError::unanswered(format!("the remote agent's reply stalled for {} s", STALL.as_secs()));
            match timeout(STALL, self.response.chunk()).await.map_err(stalled)?.map_err(broke_off)? {
                Some(piece) if body.len() + piece.len() > limits::BODY_BYTES => {
                    return Err(too_large(limits::BODY_BYTES));
                }
                Some(piece) => body.extend_from_slice(&piece),
                None => return Ok(body),
            }
        }
    }

    pub async fn json<T: DeserializeOwned>(self) -> Result<T, CallError> {
        let peer = self.peer.clone();
        peer.decode(&self.bytes().await?)
    }

    pub fn events(self) -> Events {
        let failure = Arc::<Mutex<Option<CallError>>>::default();
        let start = Some((self.response, 0, Arc::clone(&failure)));
        let pieces = stream::unfold(start, async |state| {
            let (mut response, size, failure) = state?;
            let call_error = match response.chunk().await.transpose()? {
                Ok(piece) if size + piece.len() > STREAM_BYTES => too_large(STREAM_BYTES),
                Ok(piece) => return Some((Ok(piece.clone()), Some((response, size + piece.len(), failure)))),
                Err(error) => broke_off(error),
            };
            *failure.lock() = Some(call_error);
            Some((Err(std::io::ErrorKind::BrokenPipe.into()), None))
        });
        Events { frames: SseByteStream::new(Box::pin(pieces)), failure, last_id: None, retry: None }
    }
}

impl Events {
    /// The next event that has data. `None` once the agent has closed the stream.
    pub async fn next(&mut self) -> Result<Option<Sse>, CallError> {
        loop {
            let frame = self.frames.next().await.transpose();
            if let Ok(Some(Sse { id, retry, .. })) = &frame {
                self.last_id = id.clone().or(self.last_id.take());
                self.retry = retry.map(|millis| Duration::from_millis(millis).min(LONGEST_PAUSE)).or(self.retry);
            }
            match frame {
                Ok(Some(frame)) if frame.data.as_ref().is_none_or(|data| data.trim().is_empty()) => {}
                Ok(frame) => return Ok(frame),
                Err(_) => {
                    return Err(self
                        .failure
                        .lock()
                        .take()
                        .unwrap_or_else(|| CallError::invalid("is not a stream of events")));
                }
            }
        }
    }
}

impl Peer {
    /// Reads JSON that came from this peer.
    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, CallError> {
        decode(bytes, self.secrets())
    }
}

/// Reads an agent's JSON. A character that was cut in two becomes U+FFFD.
pub fn decode<T: DeserializeOwned>(bytes: &[u8], secrets: &Secrets) -> Result<T, CallError> {
    let text = String::from_utf8_lossy(errandry_text::without_bom(bytes).trim_ascii());
    serde_json::from_str(&errandry_text::mend_surrogates(&text)).map_err(|error| {
        let words = excerpt(secrets, &text[..text.floor_char_boundary(ERROR_BYTES)]);
        CallError::invalid(match text.bytes().next() {
            None => "is empty".into(),
            Some(b'<') => format!("is not JSON, but {words}"),
            _ if error.is_eof() => format!("is cut off in the middle of its JSON: {words}"),
            _ if error.is_data() => {
                format!("is not what the protocol says ({}): {words}", excerpt(secrets, &error.to_string()))
            }
            _ => format!("is not JSON: {words}"),
        })
    })
}

fn broke_off(error: reqwest::Error) -> CallError {
    CallError::unanswered(format!("the remote agent's reply broke off: {}", causes(error)))
}

/// Sending the call again would only bring it again.
fn too_large(limit: usize) -> CallError {
    CallError::new(
        Reach::Refused,
        code::OUTPUT_TOO_LARGE,
        format!("the remote agent's reply is too large: it passed {} MiB", limit >> 20),
    )
}

/// One short line. Of a web page, that is its title.
fn excerpt(secrets: &Secrets, text: &str) -> String {
    let text = secrets.blank(text.trim()).into_owned();
    let title = text.split_once("<title>").and_then(|(_, rest)| rest.split_once('<')).map(|(title, _)| title);
    let text = match title {
        _ if !text.starts_with('<') => text,
        Some(title) => format!("an HTML page titled {:?}", title.trim()),
        None => "an HTML page".into(),
    };
    let start = &text[..text.floor_char_boundary(EXCERPT_BYTES)];
    start.split_whitespace().collect::<Vec<_>>().join(" ") + if start.len() < text.len() { "…" } else { "" }
}
