//! What every request passes before it reaches a protocol: where it comes from, and who sends it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri, header};
use axum::middleware::Next;
use axum::response::Response;
use errandry_api::{Problem, code};
use errandry_hub::{Hub, Session};
use errandry_rest::{OPEN_PATHS, Refusal};

use crate::options::Plan;

const FORWARDING_HEADERS: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"];

pub(crate) struct Gate {
    hub: Hub,
    no_auth: bool,
    loopback_only: bool,
    host_names: Vec<String>,
    public_origin: Option<String>,
}

pub(crate) async fn admit(
    State(gate): State<Arc<Gate>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    gate.check_origin(request.headers())?;
    if !OPEN_PATHS.contains(&request.uri().path()) {
        let session = gate.identify(request.headers(), request.uri()).await?;
        request.extensions_mut().insert(session);
    }
    Ok(next.run(request).await)
}

impl Gate {
    pub fn new(hub: Hub, plan: &Plan) -> Self {
        let loopback_only = plan.address.ip().is_loopback();
        let machine = (!loopback_only).then(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
        let public = plan.public_url.as_ref().and_then(|url| url.host_str()).map(str::to_owned);
        let named = [Some("localhost".into()), machine, public, plan.host_name.clone()].into_iter().flatten();
        Self {
            hub,
            no_auth: plan.no_auth,
            loopback_only,
            host_names: named.chain(plan.allowed_hosts.iter().cloned()).collect(),
            public_origin: plan.public_url.as_ref().map(|url| url.origin().ascii_serialization()),
        }
    }

    /// Keeps web pages out. `Host` stops one whose name was pointed at this machine, and `Origin` any other.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let refuse = |detail: String, suggestion| Err(Problem::new(code::UNTRUSTED_ORIGIN, detail).suggest(suggestion));
        let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let host = text(header::HOST).unwrap_or_default();
        // A browser always sends a Host. A load balancer's health check may not.
        if headers.contains_key(header::HOST) && !self.is_own_host(&host) {
            let suggestion = "start the hub with --public-url, or add the name to `allowed_hosts` in its settings";
            return refuse(format!("this hub does not answer to the Host {host:?}"), suggestion);
        }
        if let Some(origin) = text(header::ORIGIN) {
            let is_same = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(&host));
            if !is_same && self.public_origin.as_deref() != Some(&origin) {
                let suggestion = "call the hub from a program, not from another site's page";
                return refuse(format!("this hub takes no requests from the Origin {origin:?}"), suggestion);
            }
        }
        if self.no_auth && FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name)) {
            return refuse("a hub with --no-auth takes no forwarded requests".into(), "start it without --no-auth");
        }
        Ok(())
    }

    /// Only a name can be pointed at this machine by someone else, so an address needs no list.
    fn is_own_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        address.is_ok_and(|address| address.is_loopback() || !self.loopback_only)
            || self.host_names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    async fn identify(&self, headers: &HeaderMap, uri: &Uri) -> Result<Session, Problem> {
        let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let named = query.find(|(key, _)| key == "as").map(|(_, name)| name);
        if self.no_auth {
            return match (named, bearer(headers)) {
                (Some(name), _) => self.hub.act_as(&name).await,
                (None, Ok(token)) => self.hub.authenticate(token).await.or_else(|problem| match problem.status {
                    401 => Ok(self.hub.operator()),
                    _ => Err(problem),
                }),
                (None, Err(_)) => Ok(self.hub.operator()),
            };
        }
        let session = self.hub.authenticate(bearer(headers)?).await?;
        match named {
            Some(name) if !name.eq_ignore_ascii_case(&session.identity().name) => {
                Err(Problem::new(code::FORBIDDEN, "`?as=` works only on a hub with --no-auth")
                    .suggest("send that agent's own token"))
            }
            _ => Ok(session),
        }
    }
}

fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let fault = match value.map(|value| value.split_once(' ').unwrap_or((value, ""))) {
        None => "the request has no token",
        Some((scheme, _)) if !scheme.eq_ignore_ascii_case("bearer") => {
            "the Authorization header is not of the Bearer kind"
        }
        Some((_, token)) if token.trim().is_empty() => "the token is empty",
        Some((_, token)) => return Ok(token.trim()),
    };
    Err(Problem::new(code::UNAUTHORIZED, fault)
        .suggest("send `Authorization: Bearer TOKEN`; the operator's is in `operator.token` in the hub's data folder"))
}
