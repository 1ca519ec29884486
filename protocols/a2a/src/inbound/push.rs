//! Push notifications: their configurations in both versions, and the body of one.

use a2a::{error_code, methods};
use errandry_api::{Json, Task, limits};
use errandry_hub::Push;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::call::{read, scalar};
use super::view::View;
use super::{Call, ErrorReply, Result};
use crate::wire::{Event, Version, encode, filled, or_default};

#[derive(Deserialize)]
#[serde(expecting = "a push notification config")]
pub(super) struct Config {
    url: String,
    #[serde(default, deserialize_with = "filled")]
    id: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    token: Option<String>,
    authentication: Option<Authentication>,
}

/// 1.0 names one scheme, and 0.3 lists them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Authentication {
    #[serde(deserialize_with = "filled")]
    scheme: Option<String>,
    #[serde(deserialize_with = "or_default")]
    schemes: Vec<String>,
    #[serde(deserialize_with = "filled")]
    credentials: Option<String>,
}

/// The parameters of the four methods. In 0.3, `id` is the task's.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Named {
    #[serde(alias = "task_id", deserialize_with = "filled")]
    task_id: Option<String>,
    #[serde(deserialize_with = "filled")]
    id: Option<String>,
    push_notification_config_id: Option<String>,
    push_notification_config: Option<Config>,
    #[serde(alias = "page_size", deserialize_with = "scalar")]
    page_size: Option<usize>,
    #[serde(alias = "page_token", deserialize_with = "filled")]
    page_token: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Settings {
    version: Version,
    base: String,
    schemes: Vec<String>,
}

const TOKEN_HEADER: &str = "x-a2a-notification-token";
const AUTHORIZATION: &str = "authorization";

/// The whole task, in the version in which the push was asked for.
pub fn push_body(push: &Push, task: &Task) -> Json {
    let settings = push.settings.decode().map(|Settings { version, base, .. }| (version, base));
    let (version, base) = settings.unwrap_or((Version::Current, String::new()));
    Event::Task(View::new(version, &base, task).task(task, None)).write(version)
}

impl Config {
    fn schemes(&self) -> Vec<String> {
        self.authentication.iter().flat_map(|given| given.scheme.iter().chain(&given.schemes)).cloned().collect()
    }

    fn headers(&self) -> Vec<(String, String)> {
        let credentials = self.authentication.as_ref().and_then(|given| given.credentials.as_ref());
        let scheme = self.schemes().into_iter().next().unwrap_or_else(|| "Bearer".into());
        let authorization = credentials.map(|credentials| (AUTHORIZATION.into(), format!("{scheme} {credentials}")));
        self.token.clone().map(|token| (TOKEN_HEADER.into(), token)).into_iter().chain(authorization).collect()
    }
}

impl Call {
    pub async fn manage_pushes(&self, method: &str, params: &Json) -> Result<Json> {
        self.require_pushes()?;
        let (named, is_legacy) = (read::<Named>(params)?, self.version == Version::Legacy);
        let (task, id) = match is_legacy {
            true => (named.task_id.or(named.id), named.push_notification_config_id),
            false => (named.task_id, named.id),
        };
        let missing = |field: &str| ErrorReply::invalid(format!("missing field `{field}`"));
        let task = self.own_task(&task.ok_or_else(|| missing("taskId"))?).await?.id;
        Ok(match method {
            methods::CREATE_PUSH_CONFIG => {
                let config = match named.push_notification_config {
                    Some(config) => config,
                    None if is_legacy => return Err(missing("pushNotificationConfig")),
                    None => read(params)?,
                };
                self.check_push(&config)?;
                self.show(&task, &self.put_push(&task, config).await?).into()
            }
            methods::GET_PUSH_CONFIG => {
                let pushes = self.session.pushes(&task).await?;
                let push = pushes.iter().find(|push| id.as_ref().is_none_or(|id| *id == push.id));
                let message = || format!("task {task} has no such push notification config");
                self.show(&task, push.ok_or_else(|| ErrorReply::new(error_code::TASK_NOT_FOUND, message()))?).into()
            }
            methods::DELETE_PUSH_CONFIG => {
                let field = if is_legacy { "pushNotificationConfigId" } else { "id" };
                self.session.delete_push(&task, &id.ok_or_else(|| missing(field))?).await?;
                if is_legacy { Json::default() } else { json!({}).into() }
            }
            _ => {
                let mut pushes = self.session.pushes(&task).await?;
                pushes.sort_by(|a, b| a.id.cmp(&b.id));
                pushes.retain(|push| named.page_token.as_ref().is_none_or(|first| push.id >= *first));
                let size = named.page_size.filter(|size| *size > 0).unwrap_or(usize::MAX);
                let configs: Vec<_> = pushes.iter().take(size).map(|push| self.show(&task, push)).collect();
                let next = pushes.get(size).map_or("", |push| &push.id);
                if is_legacy { encode(&configs) } else { json!({"configs": configs, "nextPageToken": next}).into() }
            }
        })
    }

    fn require_pushes(&self) -> Result<()> {
        let message = "this hub sends no push notifications; its operator allows a host with `serve --push-host`";
        self.hub
            .can_push()
            .then_some(())
            .ok_or_else(|| ErrorReply::new(error_code::PUSH_NOTIFICATION_NOT_SUPPORTED, message))
    }

    /// It comes before a task is made, so that a push that is refused leaves none behind.
    pub fn check_push(&self, config: &Config) -> Result<()> {
        self.require_pushes()?;
        let refused = |problem| ErrorReply::from(errandry_api::Problem { status: 400, ..problem });
        self.hub.check_push_url(&config.url).map_err(refused)?;
        let fits = |text: &String, limit| text.len() <= limit && text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let words = config.schemes();
        if words.len() > 16 || !config.id.iter().chain(&words).all(|word| fits(word, limits::WORD_BYTES)) {
            return Err(ErrorReply::invalid(
                "a push's id and each of its 16 schemes may have 255 bytes of printable ASCII",
            ));
        }
        if !config.headers().iter().all(|(_, value)| fits(value, limits::MESSAGE_BYTES)) {
            return Err(ErrorReply::invalid("a push's token and credentials may each have 8 KiB of printable ASCII"));
        }
        Ok(())
    }

    /// With no id, one of 0.3 replaces the one before it, as the SDKs have it, and one of 1.0 replaces only that of its URL.
    pub async fn put_push(&self, task: &str, config: Config) -> Result<Push> {
        let (headers, schemes) = (config.headers(), config.schemes());
        let id = config.id.unwrap_or_else(|| match self.version {
            Version::Current => hex::encode(&Sha256::digest(&config.url)[..16]),
            Version::Legacy => task.into(),
        });
        let settings = encode(&Settings { version: self.version, base: self.base.clone(), schemes });
        let push = Push { id, url: config.url, headers, settings };
        self.session.put_push(task, push.clone()).await?;
        Ok(push)
    }

    fn show(&self, task: &str, push: &Push) -> Value {
        let header = |name: &str| push.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let schemes = push.settings.decode::<Settings>().map(|settings| settings.schemes).unwrap_or_default();
        let mut config = json!({"id": push.id, "url": push.url});
        if let Some(token) = header(TOKEN_HEADER) {
            config["token"] = json!(token);
        }
        if let Some(scheme) = schemes.first() {
            config["authentication"] = match self.version {
                Version::Current => json!({"scheme": scheme}),
                Version::Legacy => json!({"schemes": schemes}),
            };
            if let Some(credentials) = header(AUTHORIZATION).and_then(|value| value.get(scheme.len() + 1..)) {
                config["authentication"]["credentials"] = json!(credentials);
            }
        }
        if self.version == Version::Legacy {
            return json!({"taskId": task, "pushNotificationConfig": config});
        }
        config["taskId"] = json!(task);
        config
    }
}
