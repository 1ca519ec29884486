//! Calls to a model: which provider, how often, and what its answer comes to.

mod chat_messages;
mod fault;
mod openai_api;
mod parameters;
mod provider;
mod reply;
mod span;
mod totals;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use errandry_client::api::{Json, Timestamp, TraceContext};
use errandry_client::worker::Claim;
use errandry_text::clip;
use genai::chat::{ChatOptions, ChatRequest, ChatResponse, MessageContent};
use genai::{Error, webc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use self::fault::ModelFault;
pub(crate) use self::parameters::{from_model, shown_to_model};
use self::provider::Provider;
pub use self::provider::key_variables;
use self::reply::{not_understood, understood};
pub use self::totals::Totals;
use crate::{Flaw, Folder};

/// What people set for a server of their own that needs no key.
const PLACEHOLDER_KEYS: [&str; 9] = [
    "ollama",
    "lm-studio",
    "lmstudio",
    "not-needed",
    "no-key",
    "sk-no-key-required",
    "unused",
    "anything",
    "placeholder",
];
/// The pauses before the second and the third try, unless the provider names its own.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A provider that asks for a longer pause is not waited for, and is left alone meanwhile.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const LONGEST_QUIET: Duration = Duration::from_secs(3600);

pub(crate) struct Model {
    provider: Provider,
    options: ChatOptions,
    time: Duration,
    quiet_until: Mutex<Instant>,
    pub fault: ModelFault,
}

pub(crate) enum Said {
    Text(String),
    /// With whatever else the provider needs back in the next request.
    Calls(MessageContent),
    /// The text of a reply that did not come to its end, and the words that follow "cut off". Its calls must not run.
    CutOff {
        text: String,
        how: String,
    },
    /// A call whose arguments are no JSON.
    Malformed,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelError {
    #[error("{0}")]
    Unavailable(String),
    /// The provider does not take the request, and would not if it were sent again.
    #[error("{0}")]
    Rejected(String),
    #[error("the model refused: {0}")]
    Refused(String),
}

/// A call that brought no answer.
struct Setback {
    cause: String,
    may_pass: bool,
    pause: Option<Duration>,
}

impl Model {
    /// The folder's model, or why it has none.
    pub fn of(folder: &Folder) -> Result<Result<Self, String>, Flaw> {
        let limits = &folder.config.limits;
        let options =
            ChatOptions { max_tokens: limits.output_tokens, ..ChatOptions::default() }.with_capture_raw_body(true);
        let model = |provider| Self {
            provider,
            options,
            time: limits.model_time,
            quiet_until: Instant::now().into(),
            fault: ModelFault::default(),
        };
        Ok(Provider::of(folder)?.map(model))
    }

    pub fn name(&self) -> &str {
        &self.provider.model
    }

    /// Its key, unless that is a word which an answer may well hold.
    pub fn secret(&self) -> Option<&str> {
        self.provider.key.as_deref().filter(|key| !PLACEHOLDER_KEYS.contains(&key.to_lowercase().as_str()))
    }

    /// One span covers all of its tries. With no span of its own, the provider is handed the task's.
    pub async fn chat(&self, request: &ChatRequest, claim: &Claim) -> (Result<Said, ModelError>, Totals) {
        let above = claim.task().trace();
        let span = span::begin(self, request, above.as_ref());
        let headers = span.as_ref().map(|span| span.place()).or(above.as_ref()).map(TraceContext::fields);
        let extra_headers = headers.map(|fields| fields.collect::<Vec<_>>().into());
        let options = ChatOptions { extra_headers, ..self.options.clone() };
        let answer = self.keep_trying(request, &options, claim).await;
        if let Some(span) = span {
            span::end(span, &answer);
        }
        answer
    }

    /// It takes at most half of the time until the deadline, so that the rules can still answer.
    async fn keep_trying(
        &self,
        request: &ChatRequest,
        options: &ChatOptions,
        claim: &Claim,
    ) -> (Result<Said, ModelError>, Totals) {
        let deadline = claim.task().deadline_at;
        let left =
            deadline.map(|deadline| Timestamp::now().duration_until(deadline).try_into().unwrap_or(Duration::ZERO));
        let time = left.map_or(self.time, |left| self.time.min(left / 2));
        let (until, mut pauses) = (Instant::now() + time, PAUSES.into_iter());
        let named = |cause: &str| format!("{} {}", self.name(), claim.blank(cause));
        let unavailable = |cause: &str| (Err(ModelError::Unavailable(named(cause))), Totals::default());
        let (mut pause, mut cause) = (self.quiet_time(), "has asked for a pause".to_owned());
        loop {
            if pause > LONGEST_PAUSE || Instant::now() + pause >= until {
                return unavailable(&cause);
            }
            sleep(pause).await;
            let setback = match timeout_at(until, self.provider.call(request, options)).await {
                Ok(Ok(response)) => return understood(blanked(response, claim)),
                Ok(Err(Error::ChatResponseGeneration { response_body, .. })) => {
                    return not_understood(&without_secrets(*response_body, claim).unwrap_or_default());
                }
                Ok(Err(error)) => Setback::of(&error, claim),
                Err(_) => return unavailable(&format!("did not answer in {:.0} s", time.as_secs_f64())),
            };
            if let Some(asked) = setback.pause {
                *self.quiet_until.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now() + asked;
            }
            if !setback.may_pass {
                return (Err(ModelError::Rejected(named(&setback.cause))), Totals::default());
            }
            let Some(usual) = pauses.next() else { return unavailable(&setback.cause) };
            (pause, cause) = (setback.pause.unwrap_or(usual.mul_f64(0.75 + fastrand::f64() / 2.0)), setback.cause);
        }
    }

    fn quiet_time(&self) -> Duration {
        self.quiet_until.lock().unwrap_or_else(PoisonError::into_inner).saturating_duration_since(Instant::now())
    }
}

/// A provider may repeat its key. What a model says also goes into spans, briefings and other agents' tasks.
fn blanked(response: ChatResponse, claim: &Claim) -> ChatResponse {
    let content = without_secrets(response.content, claim).unwrap_or_default();
    let captured_raw_body = without_secrets(response.captured_raw_body, claim).flatten();
    ChatResponse { content, captured_raw_body, ..response }
}

fn without_secrets<T: Serialize + DeserializeOwned>(value: T, claim: &Claim) -> Option<T> {
    let given = Json::encode(&value).ok()?;
    let mut blanked = given.clone();
    claim.blank_json(&mut blanked);
    if blanked == given { Some(value) } else { blanked.decode().ok() }
}

impl Setback {
    fn of(error: &Error, claim: &Claim) -> Self {
        let (cause, may_pass) = match error {
            Error::WebModelCall { webc_error, .. } => match webc_error {
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    return Self::of_status(*status, &claim.blank(body), headers);
                }
                webc::Error::Reqwest(error) => {
                    // The outer layers say only that a request failed, and show its URL.
                    let causes = std::iter::successors(std::error::Error::source(error), |&cause| cause.source());
                    (format!("cannot be reached: {}", causes.last().map(ToString::to_string).unwrap_or_default()), true)
                }
                _ => ("answered with something that is not JSON".into(), true),
            },
            other => (format!("cannot be called: {}", clip(&claim.blank(&other.to_string()), 300)), false),
        };
        Self { cause, may_pass, pause: None }
    }

    fn of_status(status: reqwest::StatusCode, body: &str, headers: &reqwest::header::HeaderMap) -> Self {
        let body = serde_json::from_str::<Value>(body).unwrap_or_default();
        // Gemini's OpenAI endpoint puts its error in a list.
        let error = &body.get(0).unwrap_or(&body)["error"];
        let words = error["message"].as_str().or(error.as_str()).map(|words| format!(": {}", clip(words, 300)));
        // Gemini names its pause in the body.
        let in_body =
            error["details"].as_array().into_iter().flatten().find_map(|detail| detail["retryDelay"].as_str());
        let seconds = headers.get("retry-after").and_then(|value| value.to_str().ok()).or(in_body);
        let pause = seconds.and_then(|text| Duration::try_from_secs_f64(text.trim_end_matches('s').parse().ok()?).ok());
        let may_pass = (matches!(status.as_u16(), 408 | 409 | 429) || status.is_server_error())
            && error["code"] != "insufficient_quota";
        let cause = format!("answered {}{}", status.as_u16(), words.unwrap_or_default());
        Self { cause, may_pass, pause: pause.map(|pause| pause.min(LONGEST_QUIET)) }
    }
}
