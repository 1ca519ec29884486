//! Finding a remote agent's card, and from it the way to call that agent.

use a2a::methods::{GET_EXTENDED_AGENT_CARD, GET_TASK};
use errandry_api::{Description, code};
use errandry_outbound::{CHECK_SESSION, CallError, Peer, Reach, SESSION_HEADER};
use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::ContextIds;
use super::client::A2aClient;
use super::error::A2aError;
use crate::wire::Version;
use crate::{CARD_PATHS, HUB_EXTENSION};

/// Cards are read loosely: many in use lack fields that the specification requires.
pub(super) struct Found {
    card: Value,
    at: Url,
    interface: Interface,
}

struct Interface {
    url: String,
    version: Version,
    is_rest: bool,
    tenant: Option<String>,
}

/// The operator may give the agent's address, its card's, or an endpoint whose card is at the root.
pub(super) async fn find(peer: &Peer) -> Result<Found, CallError> {
    if peer.url().path().ends_with(".json") {
        return read(peer, peer.url().clone()).await;
    }
    let mut folders = vec![peer.url().path().trim_end_matches('/'), ""];
    folders.dedup();
    let mut first = None;
    for (folder, path) in folders.into_iter().flat_map(|folder| CARD_PATHS.map(|path| (folder, path))) {
        match read(peer, peer.at(&format!("{folder}/{path}"))).await {
            Ok(found) => return Ok(found),
            Err(call_error) if call_error.status.is_none() && first.is_none() => return Err(call_error),
            Err(call_error) => {
                let is_absent = call_error.is_absent();
                // Every caller sees this, and the folder may hold a key.
                first.get_or_insert(CallError {
                    cause: format!("no card is at its {path}: {}", call_error.cause),
                    ..call_error
                });
                if !is_absent {
                    break;
                }
            }
        }
    }
    Err(first.unwrap_or_else(|| CallError::invalid("has no card")))
}

pub(super) async fn read(peer: &Peer, at: Url) -> Result<Found, CallError> {
    let request = peer.request(Method::GET, at.clone()).header("a2a-version", a2a::VERSION);
    let request = if peer.is_on_agentcore() { request.header(SESSION_HEADER, CHECK_SESSION) } else { request };
    let reply = peer.exchange(request).await?;
    if !reply.status().is_success() {
        let (call_error, body) = reply.into_error().await;
        return Err(A2aError::of_status(peer, call_error, &body).call);
    }
    let card: Value = reply.json().await?;
    match choose(&card) {
        Some(interface) => Ok(Found { card, at, interface }),
        None if card["url"].is_null() && card["supportedInterfaces"].is_null() => {
            Err(CallError::invalid("is not an A2A card: it has neither `supportedInterfaces` nor `url`"))
        }
        None => Err(CallError::new(
            Reach::Refused,
            code::REMOTE_REFUSED,
            "its card offers neither JSON-RPC nor HTTP+JSON in A2A 1.0 or 0.3",
        )),
    }
}

/// 1.0 comes first, then JSON-RPC of 0.3, and among equals the card's own order.
fn choose(card: &Value) -> Option<Interface> {
    let interface = |entry: &Value, binding: &Value, number: Option<&str>| {
        let is_rest = match binding.as_str().unwrap_or("JSONRPC").to_ascii_uppercase().as_str() {
            "JSONRPC" | "JSON-RPC" => false,
            "HTTP+JSON" | "REST" => true,
            _ => return None,
        };
        let version = match number?.split('.').next()? {
            "1" => Version::Current,
            "0" => Version::Legacy,
            _ => return None,
        };
        let tenant = entry["tenant"].as_str().filter(|tenant| !tenant.is_empty()).map(Into::into);
        Some(Interface { url: entry["url"].as_str()?.into(), version, is_rest, tenant })
    };
    let listed = |key: &str| card[key].as_array().into_iter().flatten();
    let current = listed("supportedInterfaces")
        .map(|entry| interface(entry, &entry["protocolBinding"], entry["protocolVersion"].as_str().or(Some("1"))));
    // Only 0.3 and its forerunners have these, whatever number the card gives.
    let main = interface(card, &card["preferredTransport"], Some("0"));
    let others = listed("additionalInterfaces").map(|entry| interface(entry, &entry["transport"], Some("0")));
    let all = current.chain([main]).chain(others).flatten();
    all.min_by_key(|found| (found.version == Version::Legacy).then_some(found.is_rest))
}

impl Found {
    /// Where a card leaves doubt, the first address at which A2A answers.
    pub async fn client(&self, peer: &Peer, context_ids: ContextIds) -> Result<A2aClient, CallError> {
        let listed = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let is_hub = listed(&self.card["capabilities"]["extensions"]).iter().any(|it| it["uri"] == HUB_EXTENSION);
        // It has never taken any other id, so it has no conversation under one.
        let is_langgraph =
            listed(&self.card["skills"]).iter().any(|it| listed(&it["tags"]).contains(&"langgraph".into()));
        let client = |url: Url| A2aClient {
            peer: peer.clone(),
            card: self.at.clone(),
            url,
            version: self.interface.version,
            is_rest: self.interface.is_rest,
            tenant: self.interface.tenant.clone(),
            streams: self.card["capabilities"]["streaming"] == true,
            is_hub,
            context_ids: if is_langgraph { ContextIds::Uuid } else { context_ids },
            session: peer.is_on_agentcore().then(|| CHECK_SESSION.into()),
            extensions: None,
        };
        let mut links: Vec<_> = addresses(peer.url(), &self.at, &self.interface.url).into_iter().map(client).collect();
        if links.len() > 1 {
            for index in 0..links.len() {
                match links[index].call(GET_TASK, Some("errandry-probe")).await {
                    Err(error) if error.call.reach == Reach::NotYet => return Err(error.call),
                    Err(error) if error.code.is_none() => {}
                    _ => return Ok(links.swap_remove(index)),
                }
            }
        }
        Ok(links.swap_remove(0))
    }

    /// From the extended card if there is one. An agent that needs a token and refuses this one is not usable.
    pub async fn describe(self, client: &A2aClient) -> Result<Description, CallError> {
        let mut card = self.card;
        if card["capabilities"]["extendedAgentCard"] == true || card["supportsAuthenticatedExtendedCard"] == true {
            let needs_token = ["securityRequirements", "security"].iter().any(|key| card[key][0].is_object());
            match client.call(GET_EXTENDED_AGENT_CARD, None).await {
                Ok(extended) => {
                    card = extended.decode().ok().filter(|it: &Value| it["skills"].is_array()).unwrap_or(card)
                }
                Err(error) if needs_token && error.call.status.is_some_and(|status| status == 401) => {
                    return Err(error.call);
                }
                Err(_) => {}
            }
        }
        let skills = card["skills"].as_array().into_iter().flatten().filter_map(|skill| skill["id"].as_str());
        Ok(Description {
            description: card["description"].as_str().map(Into::into),
            version: card["version"].as_str().map(Into::into),
            capabilities: skills.map(|id| id.split_whitespace().collect::<Vec<_>>().join("-")).collect(),
            tools: Vec::new(),
        })
    }
}

/// Where the endpoint that a card names may be, the likeliest first. All are at the operator's origin: the card may name its
/// own `localhost`, and know nothing of a proxy's prefix, or name a prefix that the operator's address goes around.
fn addresses(given: &Url, card: &Url, named: &str) -> Vec<Url> {
    let named = card.join(named).unwrap_or_else(|_| given.clone());
    let folder = match given.path().ends_with(".json") {
        true => given.path().rsplit_once('/').map_or("", |(folder, _)| folder).trim_end_matches("/.well-known"),
        false => given.path().trim_end_matches('/'),
    };
    let path = named.path();
    let lies_under = |start: &str| path.strip_prefix(start).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let mut tails = folder.match_indices('/').map(|(index, _)| &folder[index..]);
    let joined = format!("{folder}{}", tails.find_map(lies_under).unwrap_or(path));
    let own = if given.path().ends_with(".json") { format!("{folder}/") } else { given.path().into() };
    let paths = match (named.origin() == given.origin(), joined == path) {
        (true, true) => vec![joined],
        _ if !card.path().starts_with(folder) && joined != path => vec![own, path.into()],
        (true, false) => vec![path.into(), joined, own],
        (false, _) => vec![joined, own, path.into()],
    };
    let mut urls: Vec<Url> = Vec::new();
    for path in paths {
        let mut url = given.clone();
        url.set_path(&path);
        url.set_query(given.query().or(named.query()));
        if urls.iter().all(|known| known.path().trim_end_matches('/') != url.path().trim_end_matches('/')) {
            urls.push(url);
        }
    }
    urls
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_is_at_the_operators_origin() {
        for (given, card, named, paths) in [
            ("/", "/", "http://localhost:9/", &["/"][..]),
            ("/", "/", "http://0.0.0.0:9/rpc", &["/rpc", "/"]),
            ("/", "/", "http://a.example/rpc", &["/rpc"]),
            ("/team", "/team/", "http://localhost/", &["/team/", "/"]),
            ("/hub/agents/x/", "/hub/agents/x/", "http://localhost/agents/x/", &["/hub/agents/x/", "/agents/x/"]),
            (
                "/agents/x",
                "/agents/x/",
                "https://b.example/hub/agents/x/",
                &["/agents/x/hub/agents/x/", "/agents/x", "/hub/agents/x/"],
            ),
            ("/a/.well-known/agent.json", "/a/", "http://localhost/a/rpc", &["/a/rpc", "/a/"]),
            ("/rpc", "/", "http://localhost/", &["/rpc", "/"]),
        ] {
            let at = |path: &str| Url::parse(&format!("http://a.example{path}")).unwrap();
            let found = addresses(&at(given), &at(&format!("{card}{}", CARD_PATHS[0])), named);
            assert_eq!(found, paths.iter().map(|path| at(path)).collect::<Vec<_>>(), "{given} and {named}");
        }
    }
}
