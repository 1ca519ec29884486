//! Where a model is served, from its name and the folder's variables.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatResponse, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, Error, Headers, ModelIden, ServiceTarget, webc};
use reqwest::{StatusCode, Url, redirect};
use serde_json::json;
use tokio::sync::OnceCell;

use super::chat_messages;
use super::openai_api::OpenAiApi;
use crate::{Flaw, Folder};

const CONNECT_TIME: Duration = Duration::from_secs(5);

struct Vendor {
    /// As the GenAI conventions have it.
    name: &'static str,
    kind: AdapterKind,
    /// A name that starts so is this vendor's.
    family: &'static str,
    /// So is one that has this and a slash before it.
    prefix: &'static str,
    keys: &'static [&'static str],
    url_variable: &'static str,
    url: &'static str,
    /// What the vendor's own libraries add to a base URL that lacks it.
    version: &'static str,
}

/// The last takes every name that is no other's.
const VENDORS: [Vendor; 3] = [
    Vendor {
        name: "gcp.gemini",
        kind: AdapterKind::Gemini,
        family: "gemini",
        prefix: "gemini",
        keys: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        url: "https://generativelanguage.googleapis.com",
        version: "v1beta",
    },
    Vendor {
        name: "anthropic",
        kind: AdapterKind::Anthropic,
        family: "claude",
        prefix: "anthropic",
        keys: &["ANTHROPIC_API_KEY"],
        url_variable: "ANTHROPIC_BASE_URL",
        url: "https://api.anthropic.com",
        version: "v1",
    },
    Vendor {
        name: "openai",
        kind: AdapterKind::OpenAI,
        family: "",
        prefix: "openai",
        keys: &["OPENAI_API_KEY"],
        url_variable: "OPENAI_BASE_URL",
        url: "https://api.openai.com",
        version: "v1",
    },
];

/// The variables in which the vendors' keys are looked for.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    VENDORS.iter().flat_map(|vendor| vendor.keys).copied()
}

pub(super) struct Provider {
    pub model: String,
    pub vendor: &'static str,
    kind: AdapterKind,
    pub url: Url,
    pub key: Option<String>,
    /// `None` for the other vendors.
    openai_api: Mutex<Option<OpenAiApi>>,
    /// Made on the first call, since the system's certificates are slow to load.
    client: OnceCell<Client>,
}

impl Provider {
    /// The folder's provider, or why it has none.
    pub fn of(folder: &Folder) -> Result<Result<Self, String>, Flaw> {
        let name = folder.variable("ERRANDRY_MODEL").unwrap_or_else(|| folder.config.model.clone());
        if name.eq_ignore_ascii_case("none") {
            return Ok(Err("the model is switched off".into()));
        }
        let prefixed =
            VENDORS.iter().find_map(|vendor| Some((vendor, name.strip_prefix(vendor.prefix)?.strip_prefix('/')?)));
        let by_family =
            || (VENDORS.iter().find(|vendor| name.starts_with(vendor.family)).unwrap_or(&VENDORS[2]), name.as_str());
        let (vendor, model) = prefixed.unwrap_or_else(by_family);
        let key = vendor.keys.iter().find_map(|name| folder.variable(name)).map(|key| key.trim().to_owned());
        let given = folder.variable(vendor.url_variable).or_else(|| folder.config.model_url.clone());
        // A server of one's own needs no key.
        if key.is_none() && (given.is_none() || vendor.kind != AdapterKind::OpenAI) {
            return Ok(Err(format!("{} is not set", vendor.keys[0])));
        }
        let url = base(given.as_deref().unwrap_or(vendor.url), vendor).ok_or_else(|| {
            let (name, fix) = (vendor.url_variable, "Write it like http://127.0.0.1:11434/v1.");
            match folder.variable(name) {
                Some(_) => Flaw::new(&folder.path, format!("{name}, from the environment or a .env, is no URL"), fix),
                None => folder.flaw(&["agent", "model_url"], "agent.model_url is no URL", fix),
            }
        })?;
        let openai_api = Mutex::new((vendor.kind == AdapterKind::OpenAI).then(|| OpenAiApi::at(&url)));
        let (model, client) = (model.into(), OnceCell::new());
        Ok(Ok(Self { model, vendor: vendor.name, kind: vendor.kind, url, key, openai_api, client }))
    }

    /// If the server asks to be called in another way, this call and all later ones are made so.
    pub async fn call(&self, request: &ChatRequest, options: &ChatOptions) -> genai::Result<ChatResponse> {
        let mut api = *self.openai_api.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let answer = self.call_on(api, request, options).await;
            let refusal = answer.as_ref().err().and_then(bad_request);
            let Some(asked) = api.zip(refusal).and_then(|(api, body)| api.after_refusal(body)) else { return answer };
            api = Some(asked);
            *self.openai_api.lock().unwrap_or_else(PoisonError::into_inner) = api;
        }
    }

    async fn call_on(
        &self,
        api: Option<OpenAiApi>,
        request: &ChatRequest,
        options: &ChatOptions,
    ) -> genai::Result<ChatResponse> {
        let (mut kind, mut fields) = (self.kind, json!({"model": self.model}));
        match api {
            Some(OpenAiApi::ChatCompletions { needs_reasoning }) => {
                fields["messages"] = chat_messages::write(request, needs_reasoning);
            }
            Some(OpenAiApi::Responses { has_reasoning }) => {
                kind = AdapterKind::OpenAIResp;
                if has_reasoning {
                    fields["include"] = json!(["reasoning.encrypted_content"]);
                }
            }
            None => {}
        }
        let options = ChatOptions { extra_body: (kind != AdapterKind::Gemini).then_some(fields), ..options.clone() };
        let client = self.client.get_or_try_init(async || self.connect()).await?;
        let mut response = client.exec_chat(self.target(kind, &options), request.clone(), Some(&options)).await?;
        if kind == AdapterKind::OpenAI {
            chat_messages::remember(&mut response);
        }
        Ok(response)
    }

    /// genai takes an ending such as `-max` off a model's name, as an effort of reasoning. So it is given a name with no such
    /// ending, and the true one replaces that in the body, or for Gemini in the URL.
    fn target(&self, kind: AdapterKind, options: &ChatOptions) -> ServiceTarget {
        let ends_in_effort = self.model.rsplit('-').next().and_then(ReasoningEffort::from_keyword).is_some();
        let name = if ends_in_effort { format!("{}-", self.model) } else { self.model.clone() };
        let key = self.key.as_deref().unwrap_or("none");
        let auth = if kind == AdapterKind::Gemini {
            let mut headers = Headers::from(("x-goog-api-key", key));
            options.extra_headers.iter().for_each(|extra| headers.merge_with(extra));
            AuthData::RequestOverride { url: format!("{}models/{}:generateContent", self.url, self.model), headers }
        } else {
            AuthData::from_single(key)
        };
        ServiceTarget { endpoint: Endpoint::from_owned(self.url.as_str()), auth, model: ModelIden::new(kind, name) }
    }

    fn connect(&self) -> genai::Result<Client> {
        #[allow(deprecated, reason = "it is the provider that the SDK uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect could take the key to another host.
        let mut http = reqwest::Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIME);
        if self.url.scheme() == "http" {
            http = http.no_proxy().tls_certs_only([]);
        }
        let http = http.build().map_err(|error| genai::Error::ClientBuildFail { cause: error.to_string() })?;
        Client::builder().with_reqwest(http).build()
    }
}

/// The body of a 400.
fn bad_request(error: &Error) -> Option<&str> {
    match error {
        Error::WebModelCall { webc_error: webc::Error::ResponseFailedStatus { status, body, .. }, .. } => {
            (*status == StatusCode::BAD_REQUEST).then_some(body.as_str())
        }
        _ => None,
    }
}

/// It ends with the version and a slash. An OpenAI-compatible server that is given with a path has just that path.
fn base(given: &str, vendor: &Vendor) -> Option<Url> {
    let mut url = Url::parse(given.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let path = url.path().trim_end_matches('/');
    let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
    let is_whole = has_version || vendor.kind == AdapterKind::OpenAI && !path.is_empty();
    url.set_path(&if is_whole { format!("{path}/") } else { format!("{path}/{}/", vendor.version) });
    Some(url)
}
