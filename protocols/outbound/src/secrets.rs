//! An endpoint's token and headers. They are read for each call, so that a file can be replaced under a running hub.

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use errandry_api::{Description, Endpoint, Timestamp, code};
use errandry_worker::Secrets;
use jiff::SignedDuration;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use tokio::time::Instant;

use crate::sigv4::Keys;
use crate::token_command::Run;
use crate::{CallError, Reach, TokenCommand};

const BEARER: &str = "Bearer ";
pub(crate) const LONGEST: u64 = 32 << 10;
/// AWS credentials are fetched again this long before they expire.
const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_secs(60);
const BETWEEN_EARLY_RUNS: Duration = Duration::from_secs(1);

/// What one request carries in order to be let in.
#[derive(Default)]
pub(crate) struct Credentials {
    pub headers: HeaderMap,
    /// Set if the request is to be signed with them.
    pub keys: Option<Keys>,
    pub secrets: Vec<String>,
    /// When the command that printed them ended.
    pub printed_at: Option<Instant>,
}

/// `refused` is the `printed_at` of credentials that the agent has turned down.
pub(crate) async fn read(
    endpoint: &Endpoint,
    command: Option<&TokenCommand>,
    refused: Option<Instant>,
) -> Result<Credentials, CallError> {
    let mut credentials = Credentials::default();
    for (header, name) in &endpoint.headers_env {
        if let Ok(header) = HeaderName::try_from(header) {
            credentials.add(header, "", &format!("the variable {name}"), variable(name))?;
        }
    }
    let printed = match (&endpoint.token_command_of, command) {
        (None, _) => None,
        (Some(name), None) => {
            return Err(missing(format!("this hub's settings file has no token_command for {name} at this address")));
        }
        (Some(_), Some(command)) => {
            let run = command.run_unless_known(|run| Some(run.ended_at) == refused || is_worn_out(run, endpoint)).await;
            credentials.printed_at = Some(run.ended_at);
            Some(run.printed.map_err(missing)?)
        }
    };
    match (printed, &endpoint.token_env, &endpoint.token_file) {
        (printed, ..) if endpoint.sigv4.is_some() => {
            let keys = printed.as_deref().map_or_else(Keys::from_variables, Keys::parse).map_err(missing)?;
            credentials.secrets.extend(keys.secrets());
            credentials.keys = Some(keys);
        }
        (Some(token), ..) => credentials.add(AUTHORIZATION, BEARER, "what its token_command printed", Ok(token))?,
        (_, Some(name), _) => {
            credentials.add(AUTHORIZATION, BEARER, &format!("the variable {name}"), variable(name))?
        }
        (.., Some(path)) => credentials.add(AUTHORIZATION, BEARER, "the token file", file(path))?,
        (None, None, None) => {}
    }
    Ok(credentials)
}

impl Credentials {
    fn add(
        &mut self,
        header: HeaderName,
        scheme: &str,
        source: &str,
        value: Result<String, String>,
    ) -> Result<(), CallError> {
        let value = value.map_err(|fault| missing(format!("{source} {fault}")))?;
        let secret = value.trim().strip_prefix(scheme).unwrap_or(value.trim());
        let value = HeaderValue::try_from(format!("{scheme}{secret}")).ok().filter(|_| !secret.is_empty());
        let mut value = value.ok_or_else(|| missing(format!("{source} is empty, or is more than one line")))?;
        value.set_sensitive(true);
        self.headers.insert(header, value);
        // A remote may repeat `Basic abc` as `abc`.
        self.secrets
            .extend([secret].into_iter().chain(secret.split_once(' ').map(|(_, rest)| rest)).map(str::to_owned));
        Ok(())
    }
}

/// Whether what a command has printed is of no use, or soon will be.
fn is_worn_out(run: &Run, endpoint: &Endpoint) -> bool {
    let printed = run.printed.as_deref().unwrap_or_default();
    let expires_soon =
        |keys: Keys| keys.expiration.is_some_and(|time| Timestamp::now().duration_until(time) < EXPIRY_MARGIN);
    run.ended_at.elapsed() > BETWEEN_EARLY_RUNS
        && match endpoint.sigv4 {
            Some(_) => Keys::parse(printed).map_or(true, expires_soon),
            None => printed.is_empty() || HeaderValue::try_from(printed).is_err(),
        }
}

fn missing(cause: String) -> CallError {
    CallError::new(Reach::NotYet, code::MISSING_SECRET, cause)
}

fn variable(name: &str) -> Result<String, String> {
    std::env::var(name).map_err(|_| "is not set in the hub's environment".into())
}

/// Windows PowerShell saves UTF-16, and Notepad a byte order mark.
fn file(path: &str) -> Result<String, String> {
    let unreadable = |error: std::io::Error| format!("cannot be read by the hub: {error}");
    // Opening a pipe would block.
    if !std::fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err("is not a regular file".into());
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(LONGEST + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > LONGEST {
        return Err(format!("is over {LONGEST} bytes"));
    }
    Ok(errandry_text::decode(&bytes).into_owned())
}

/// Anyone may read what an agent says of itself.
pub fn blanked(mut about: Description, secrets: &Secrets) -> Description {
    for schema in about.tools.iter_mut().filter_map(|tool| tool.input_schema.as_mut()) {
        secrets.blank_json(schema);
    }
    let of_tools = about.tools.iter_mut().map(|tool| &mut tool.description);
    for text in of_tools.chain([&mut about.description, &mut about.version]).flatten() {
        *text = secrets.blank(text).into_owned();
    }
    about
}
