//! The hub's keys in the settings file.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::time::Duration;

use errandry_files::SettingsFile;
use errandry_hub::{Policy, Settings, Span};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::ServeError;
use crate::remotes::Pace;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub listen: Option<String>,
    pub database: Option<String>,
    pub public_url: Option<String>,
    pub allowed_hosts: Vec<String>,
    pub insecure_http: bool,
    pub tls: Option<Tls>,
    tasks: Tasks,
    presence: Presence,
    retention: Retention,
    limits: Limits,
    remotes: Remotes,
    push: Push,
    pub amqp: Amqp,
    // The rest say what `errandry serve` brings up around the hub.
    #[serde(rename = "agents")]
    _agents: IgnoredAny,
    #[serde(rename = "teams")]
    _teams: IgnoredAny,
    #[serde(rename = "resources")]
    _resources: IgnoredAny,
    #[serde(rename = "schedules")]
    _schedules: IgnoredAny,
    #[serde(rename = "notify")]
    _notify: IgnoredAny,
    #[serde(rename = "stop_seconds")]
    _stop_seconds: IgnoredAny,
}

/// The keys of the file that are not the hub's own.
const AROUND_THE_HUB: [&str; 6] = ["agents", "teams", "resources", "schedules", "notify", "stop_seconds"];

/// The hub's own settings as they are written, by names such as `tasks.max_retries`.
pub(crate) fn written(path: &Path) -> Result<BTreeMap<String, Value>, ServeError> {
    let top: BTreeMap<String, Value> = SettingsFile::read(path)?.parse()?;
    let own = top.into_iter().filter(|(name, _)| !AROUND_THE_HUB.contains(&name.as_str()));
    let keys = own.flat_map(|(name, value)| match value {
        Value::Object(table) => table.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect(),
        value => vec![(name, value)],
    });
    Ok(keys.collect())
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tasks {
    claim_seconds: Option<Length<1000, 100>>,
    chat_silence_seconds: Option<Length<1000, 100>>,
    attempt_timeout_seconds: Option<Length<1000, 1>>,
    max_retries: Option<u16>,
    retry_backoff_seconds: Option<Length<1000, 0>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Presence {
    timeout_seconds: Option<Length<1000, 1000>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Retention {
    days: Option<Length<86_400_000, 500>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Limits {
    queue_length: Option<NonZeroU64>,
    thread_turns: Option<NonZeroU32>,
    requests_per_second: Option<NonZeroU32>,
    bytes_in_flight: Option<u64>,
    file_bytes: Option<u64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Remotes {
    check_seconds: Option<Length<1000, 50>>,
    refresh_seconds: Option<Length<1000, 50>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Push {
    allowed_hosts: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "rabbitmq"), allow(dead_code, reason = "one settings file serves every build"))]
pub(crate) struct Amqp {
    pub url: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub prefix: Option<Prefix<1>>,
    pub queue_prefix: Option<Prefix<0>>,
    pub agent: Option<String>,
    pub team: Option<String>,
    pub may_call: Option<Vec<String>>,
    pub prefetch: Option<NonZeroU8>,
    pub offline_seconds: Option<Length<1000, 1000>>,
    pub report_seconds: Option<Length<1000, 100>>,
}

/// The start of names on a broker, of at least `LEAST` characters.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(not(feature = "rabbitmq"), allow(dead_code, reason = "only the bridge reads it"))]
pub(crate) struct Prefix<const LEAST: usize>(pub String);

impl<const LEAST: usize> TryFrom<String> for Prefix<LEAST> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        if is_plain && (LEAST..=64).contains(&text.len()) {
            return Ok(Self(text));
        }
        Err(format!("it must be {LEAST} to 64 letters, digits, `.`, `_` and `-`"))
    }
}

/// A number of units of `UNIT` milliseconds, that comes to at least `LEAST`. It is checked while it is read, so that
/// the error has the line.
#[derive(Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Length<const UNIT: i64, const LEAST: i64>(pub Span);

impl<const UNIT: i64, const LEAST: i64> TryFrom<f64> for Length<UNIT, LEAST> {
    type Error = String;

    fn try_from(units: f64) -> Result<Self, String> {
        let (least, most) = (LEAST as f64 / UNIT as f64, Span::days(36_500).0 as f64 / UNIT as f64);
        if (least..=most).contains(&units) {
            return Ok(Self(Span((units * UNIT as f64).round() as i64)));
        }
        Err(format!("it must come to between {} and 100 years", Span(LEAST)))
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ServeError> {
        let file = SettingsFile::read(path)?;
        let (mut config, folder) = (file.parse::<Self>()?, file.folder());
        config.tls = config.tls.map(|tls| Tls { cert: folder.join(tls.cert), key: folder.join(tls.key) });
        config.amqp.ca_file = config.amqp.ca_file.map(|file| folder.join(file));
        Ok(config)
    }

    pub fn settings(&self) -> Settings {
        let Self { tasks, presence, retention, limits, .. } = self;
        let Settings { policy, requests_per_second, file_bytes, bytes_in_flight, long_requests, .. } =
            Settings::default();
        let policy = Policy {
            claim: tasks.claim_seconds.as_ref().map_or(policy.claim, |length| length.0),
            chat_silence: tasks.chat_silence_seconds.as_ref().map_or(policy.chat_silence, |length| length.0),
            attempt_timeout: tasks.attempt_timeout_seconds.as_ref().map_or(policy.attempt_timeout, |length| length.0),
            max_retries: tasks.max_retries.map_or(policy.max_retries, u32::from),
            retry_backoff: tasks.retry_backoff_seconds.as_ref().map_or(policy.retry_backoff, |length| length.0),
            presence: presence.timeout_seconds.as_ref().map_or(policy.presence, |length| length.0),
            retention: retention.days.as_ref().map_or(policy.retention, |length| length.0),
            queue_length: limits.queue_length.map_or(policy.queue_length, u64::from),
            thread_turns: limits.thread_turns.map_or(policy.thread_turns, u32::from),
            ..policy
        };
        Settings {
            policy,
            requests_per_second: limits.requests_per_second.unwrap_or(requests_per_second),
            file_bytes: limits.file_bytes.unwrap_or(file_bytes),
            bytes_in_flight: limits.bytes_in_flight.unwrap_or(bytes_in_flight),
            long_requests,
            push_hosts: self.push.allowed_hosts.clone(),
            awaits_declaration: false,
        }
    }

    pub fn pace(&self) -> Pace {
        let (policy, duration) = (self.settings().policy, |span: Span| Duration::from_millis(span.0.unsigned_abs()));
        let check = self.remotes.check_seconds.as_ref().map_or(Span::seconds(10), |length| length.0);
        Pace {
            // Only checks keep a remote agent online.
            check: duration(check.min(policy.presence.times(0.2))),
            refresh: duration(self.remotes.refresh_seconds.as_ref().map_or(Span::seconds(60), |length| length.0)),
            claim: duration(policy.claim.min(Span::seconds(5))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(bytes: &[u8]) -> Result<Config, String> {
        SettingsFile::decode(Path::new("errandry.toml"), bytes)
            .and_then(|file| file.parse())
            .map_err(|it| it.to_string())
    }

    #[test]
    fn files_as_editors_save_them_read_alike() {
        let text = "[tasks]\r\nclaim_seconds = 2\r\n[retention]\r\ndays = 0.5\r\n";
        let marked = format!("\u{feff}{text}");
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &utf16] {
            let policy = parse(bytes).unwrap().settings().policy;
            assert_eq!((policy.claim, policy.retention), (Span::seconds(2), Span::seconds(43_200)));
        }
    }

    #[test]
    fn a_mistake_is_shown_with_its_line() {
        let misspelt = parse(b"[tasks]\nclaim_secs = 2").unwrap_err();
        assert!(misspelt.contains("line 2") && misspelt.contains("nearest is `claim_seconds`"), "{misspelt}");
        let negative = parse(b"\n[retention]\ndays = -1").unwrap_err();
        assert!(negative.contains("line 3") && negative.contains("between"), "{negative}");
    }

    #[test]
    fn a_mistake_beside_a_secret_does_not_show_it() {
        for line in ["databse = 'postgres://ann:hunter2@db'", "amqp = 'amqp://ann:hunter2@mq'", "token hunter2"] {
            let fault = parse(line.as_bytes()).unwrap_err();
            assert!(fault.contains("line 1") && !fault.contains("hunter2"), "{fault}");
        }
    }

    #[test]
    fn the_manual_shows_the_real_defaults() {
        let manual = include_str!("../../../docs/settings.md");
        let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
        let config = parse(example.as_bytes()).unwrap();
        assert_eq!((config.settings(), config.pace()), (Settings::default(), Config::default().pace()));
    }
}
