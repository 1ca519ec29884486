//! What every request passes before it reaches a protocol: where it comes from, and who sends it.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, Method, Uri};
use axum::middleware::Next;
use axum::response::Response;
use errandry_api::{Problem, TraceContext, code};
use errandry_hub::{BaseUrl, Hub, Session};
use errandry_rest::{OPEN_PATHS, ProblemResponse};
use headers::authorization::Bearer;
use headers::{Authorization, HeaderMapExt};
use url::Url;

use crate::options::Plan;
use crate::origins::Origins;

const FORWARDING_HEADERS: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"];

/// By this, `expose` says where its callers find the agent. It shapes only the reply to the request that has it.
pub(crate) const BASE_HEADER: HeaderName = HeaderName::from_static("errandry-base-url");

pub(crate) struct Gate {
    hub: Hub,
    no_auth: bool,
    origins: Origins,
}

pub(crate) async fn admit(
    State(gate): State<Arc<Gate>>,
    request: Request,
    next: Next,
) -> Result<Response, ProblemResponse> {
    let (mut head, body) = request.into_parts();
    let (method, headers, uri, extensions) = (&head.method, &head.headers, &head.uri, &mut head.extensions);
    gate.origins.check(headers)?;
    if gate.no_auth && is_forwarded(headers) {
        let problem = Problem::new(code::UNTRUSTED_ORIGIN, "a hub with --no-auth takes no forwarded requests");
        return Err(problem.suggest("start it without --no-auth").into());
    }
    let under_agent = uri.path().strip_prefix("/agents/").map(|rest| rest.split_once('/').unwrap_or((rest, "")));
    let session = match under_agent {
        // A token that works shows more of a card, and one that does not is no reason to hide the rest.
        Some((_, route)) if is_open(method, route) => gate.identify(method, headers, uri).await.ok(),
        None if OPEN_PATHS.contains(&uri.path()) => None,
        // A person who is not signed in gets a page that says how to.
        None if errandry_console::serves(uri.path()) => match gate.identify(method, headers, uri).await {
            Ok(session) => Some(session),
            Err(problem) => {
                extensions.insert(errandry_console::Refused(problem));
                None
            }
        },
        _ => Some(with_deadline(gate.identify(method, headers, uri).await?, headers)?),
    };
    if !uri.path().starts_with("/v1/") {
        let base = gate.base_url(headers, under_agent.map(|(name, _)| name));
        extensions.insert(base);
    }
    if let Some(session) = session {
        let is_for_people = uri.path().starts_with("/v1/") || errandry_console::serves(uri.path());
        let session = if is_for_people { session } else { session.for_model() };
        extensions.insert(session.with_trace(trace(headers)));
    }
    Ok(next.run(Request::from_parts(head, body)).await)
}

/// Most protocols have no field for a deadline, and every one can send a header.
fn with_deadline(session: Session, headers: &HeaderMap) -> Result<Session, Problem> {
    match headers.get("errandry-deadline-seconds") {
        Some(seconds) => session.with_deadline(&String::from_utf8_lossy(seconds.as_bytes())),
        None => Ok(session),
    }
}

/// A header that comes twice is one list, as which a `traceparent` is not valid.
fn trace(headers: &HeaderMap) -> Option<TraceContext> {
    let list =
        |name| headers.get_all(name).iter().filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(",");
    TraceContext::read(|name| headers.contains_key(name).then(|| list(name)))
}

/// Whether a route under an agent needs no credential.
fn is_open(method: &Method, route: &str) -> bool {
    errandry_a2a::is_open(method, route) || errandry_plain::is_open(route)
}

pub(crate) fn is_forwarded(headers: &HeaderMap) -> bool {
    FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name))
}

impl Gate {
    pub fn new(hub: Hub, plan: &Plan) -> Self {
        Self { hub, no_auth: plan.no_auth, origins: Origins::new(&plan.front) }
    }

    fn base_url(&self, headers: &HeaderMap, agent: Option<&str>) -> BaseUrl {
        let exposed = headers.get(BASE_HEADER).and_then(|base| Url::parse(base.to_str().ok()?).ok());
        BaseUrl(match (agent, exposed.filter(|url| url.as_str().ends_with('/'))) {
            (Some(_), Some(exposed)) => exposed.into(),
            (Some(name), None) => format!("{}/agents/{name}/", self.origins.root(headers)),
            (None, _) => format!("{}/", self.origins.root(headers)),
        })
    }

    async fn identify(&self, method: &Method, headers: &HeaderMap, uri: &Uri) -> Result<Session, Problem> {
        let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let named = query.find(|(key, _)| key == "as").map(|(_, name)| name);
        let authenticating = async {
            match errandry_console::pass(headers) {
                Some(pass) if errandry_console::takes_pass(method, uri.path()) => {
                    self.hub.authenticate_pass(pass).await
                }
                Some(_) => Err(Problem::new(code::FORBIDDEN, "a pass works only for what the console's pages do")
                    .suggest("send a token")),
                None => self.hub.authenticate(bearer(headers)?.token()).await,
            }
        };
        if self.no_auth {
            return match named {
                Some(name) => self.hub.act_as(&name).await,
                None => authenticating.await.or_else(|problem| match problem.status {
                    401 => Ok(self.hub.operator()),
                    _ => Err(problem),
                }),
            };
        }
        let session = authenticating.await?;
        match named {
            Some(name) if !name.eq_ignore_ascii_case(&session.identity().name) => {
                Err(Problem::new(code::FORBIDDEN, "`?as=` works only on a hub with --no-auth")
                    .suggest("send that agent's own token"))
            }
            _ => Ok(session),
        }
    }
}

fn bearer(headers: &HeaderMap) -> Result<Authorization<Bearer>, Problem> {
    let fault = match headers.typed_try_get() {
        Ok(Some(credential)) => return Ok(credential),
        Ok(None) => "the request has no token",
        Err(_) => "the Authorization header is not of the Bearer kind, or its token is empty",
    };
    Err(Problem::new(code::UNAUTHORIZED, fault)
        .suggest("send `Authorization: Bearer TOKEN`; the operator's is in `operator.token` in the hub's data folder"))
}
