//! An agent's card. Unless a request names 1.0, it gets the fields of both versions.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use a2a::{
    AgentCapabilities, AgentCard, AgentExtension, AgentInterface, AgentSkill, HttpAuthSecurityScheme, SecurityScheme,
};
use axum::Extension;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use errandry_api::{Agent, Json};
use errandry_hub::{BaseUrl, Hub};
use headers::{HeaderMapExt, IfModifiedSince, LastModified};
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::call::named_version;
use super::{Call, ErrorReply, Result};
use crate::HUB_EXTENSION;
use crate::wire::Version;

/// Its addresses follow the request, so no cache may hand it to another caller.
const CACHING: &str = "private, max-age=60";
const SCHEME: &str = "bearer";
const CARDS_KEPT: usize = 10_000;

/// For each agent, the digest of its card and the second since which this hub has served that.
#[derive(Clone, Default)]
pub(super) struct Changes(Arc<Mutex<HashMap<String, (String, SystemTime)>>>);

impl Changes {
    /// A date has whole seconds, so each change is at least one later than the change before.
    fn latest(&self, agent: &str, digest: String) -> SystemTime {
        let (mut known, now) = (self.0.lock(), SystemTime::from(LastModified::from(SystemTime::now())));
        if known.len() >= CARDS_KEPT {
            known.clear();
        }
        let (seen, since) = known.entry(agent.into()).or_insert_with(|| (digest.clone(), now));
        if *seen != digest {
            (*seen, *since) = (digest, now.max(*since + Duration::from_secs(1)));
        }
        *since
    }
}

pub(super) async fn open(
    State(hub): State<Hub>,
    Extension(BaseUrl(base)): Extension<BaseUrl>,
    Extension(changes): Extension<Changes>,
    Path(name): Path<String>,
    request: Parts,
) -> Response {
    let agent = match hub.public_agent(&name).await {
        Ok(agent) => agent,
        Err(problem) => return ErrorReply::from(problem).into_rest(),
    };
    let changed_at = changes.latest(&agent.name, digest(&card(&hub, agent.clone(), "", Version::Current)));
    // A client of a version that the hub lacks reads the card in order to learn that.
    let card = card(&hub, agent, &base, named_version(&request).ok().flatten().unwrap_or(Version::Legacy));
    let tag = format!("\"{}\"", digest(&card));
    let is_known = match request.headers.contains_key(header::IF_NONE_MATCH) {
        true => {
            let mut known = request.headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|tags| tags.to_str().ok());
            known.any(|tags| tags == "*" || tags.contains(&tag))
        }
        false => request.headers.typed_get().is_some_and(|since: IfModifiedSince| !since.is_modified(changed_at)),
    };
    let body = if is_known { StatusCode::NOT_MODIFIED.into_response() } else { super::json(card) };
    let headers = [(header::CACHE_CONTROL, CACHING), (header::ETAG, &tag), (header::VARY, a2a::SVC_PARAM_VERSION)];
    let mut response = (headers, body).into_response();
    response.headers_mut().typed_insert(LastModified::from(changed_at));
    response
}

fn digest(card: &Json) -> String {
    hex::encode(&Sha256::digest(card.text())[..16])
}

impl Call {
    /// It also has what was imported from a remote agent.
    pub async fn extended_card(&self) -> Result<Json> {
        Ok(card(&self.hub, self.session.agent(&self.agent).await?, &self.base, self.version))
    }
}

fn card(hub: &Hub, agent: Agent, base: &str, version: Version) -> Json {
    let description = agent.description.clone().unwrap_or_else(|| format!("The agent {}", agent.name));
    let rpc = AgentInterface::new(base, a2a::TRANSPORT_PROTOCOL_JSONRPC);
    let legacy = AgentInterface { protocol_version: Version::Legacy.number().into(), ..rpc.clone() };
    let rest = AgentInterface::new(format!("{base}rest"), a2a::TRANSPORT_PROTOCOL_HTTP_JSON);
    let modes = ["text/plain", "application/json", "*/*"].map(String::from).to_vec();
    let bearer = HttpAuthSecurityScheme { scheme: SCHEME.into(), description: None, bearer_format: None };
    let mut card = json!(AgentCard {
        skills: skills(&agent, &description),
        name: agent.name,
        description,
        version: agent.version.unwrap_or_else(|| "1.0.0".into()),
        supported_interfaces: vec![rpc, rest, legacy],
        capabilities: AgentCapabilities {
            streaming: Some(true),
            push_notifications: Some(hub.can_push()),
            extended_agent_card: Some(true),
            extensions: Some(vec![AgentExtension {
                uri: HUB_EXTENSION.into(),
                description: Some(
                    "Keys that start with errandry/ in metadata carry exact outputs, progress and errors".into()
                ),
                required: Some(false),
                params: None,
            }]),
        },
        default_input_modes: modes.clone(),
        default_output_modes: modes,
        security_schemes: Some([(SCHEME.into(), SecurityScheme::HttpAuth(bearer))].into()),
        security_requirements: Some(vec![[(SCHEME.into(), Vec::new())].into()]),
        provider: None,
        documentation_url: None,
        icon_url: None,
        signatures: None,
    });
    if version == Version::Current {
        return card.into();
    }
    card["url"] = json!(base);
    card["preferredTransport"] = json!(a2a::TRANSPORT_PROTOCOL_JSONRPC);
    card["protocolVersion"] = json!(Version::Legacy.number());
    card["supportsAuthenticatedExtendedCard"] = json!(true);
    card["security"] = json!([{SCHEME: []}]);
    card["securitySchemes"][SCHEME]["type"] = json!("http");
    card["securitySchemes"][SCHEME]["scheme"] = json!(SCHEME);
    card.into()
}

/// Its capabilities and its tools. A card needs a skill, so an agent with neither is its own.
fn skills(agent: &Agent, description: &str) -> Vec<AgentSkill> {
    let skill = |id: &String, description: String, tag: &str| AgentSkill {
        id: id.clone(),
        name: id.clone(),
        description,
        tags: vec![tag.into()],
        examples: None,
        input_modes: None,
        output_modes: None,
        security_requirements: None,
    };
    let plain = agent.capabilities.iter().filter(|name| agent.tools.iter().all(|tool| tool.name != **name));
    let tools = agent.tools.iter().map(|tool| {
        let about = tool.description.as_ref().map(|about| format!("{about}\n")).unwrap_or_default();
        let name = json!(tool.name);
        skill(&tool.name, format!(r#"{about}Send one data part: {{"tool": {name}, "arguments": {{…}}}}"#), "tool")
    });
    let skills: Vec<_> = plain.map(|name| skill(name, description.into(), name)).chain(tools).collect();
    if skills.is_empty() { vec![skill(&agent.name, description.into(), &agent.name)] } else { skills }
}
