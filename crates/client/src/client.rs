//! A connection to one hub, as one caller.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Certificate, redirect};
use url::{Host, Url};

use crate::{Error, Result};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

type OutageListener = Arc<dyn Fn(&Error) + Send + Sync>;

/// A connection to a hub. Clones are cheap, and share their sockets.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: reqwest::Client,
    /// With no slash at its end.
    pub(crate) url: Arc<str>,
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) acting_as: Option<Arc<str>>,
    pub(crate) patience: Duration,
    pub(crate) on_outage: Option<OutageListener>,
}

impl Client {
    /// A client for the hub at `url`, with no token yet. For `https` it trusts the system's certificate authorities.
    pub fn new(url: &str) -> Result<Self> {
        Self::build(url, None)
    }

    /// Like [`new`](Self::new), but trusts only the certificates in the PEM file `ca_file`.
    pub fn with_ca_file(url: &str, ca_file: &Path) -> Result<Self> {
        let pem = std::fs::read(ca_file).map_err(|cause| Error::File { path: ca_file.into(), cause })?;
        match Certificate::from_pem_bundle(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem)) {
            Ok(authorities) if !authorities.is_empty() => Self::build(url, Some(authorities)),
            _ => Err(Error::Invalid(format!("{} holds no certificate in PEM form", ca_file.display()))),
        }
    }

    fn build(url: &str, authorities: Option<Vec<Certificate>>) -> Result<Self> {
        let parsed = parse(url)?;
        let url = parsed.as_str().trim_end_matches('/');
        // This fails only if the program has already chosen a provider, which then stands.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect could take the token to another host.
        let mut http = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("errandry/", env!("CARGO_PKG_VERSION")));
        if is_loopback(&parsed) {
            http = http.no_proxy();
        }
        // Plain HTTP skips the system's certificates, which are slow to load and may not exist.
        if authorities.is_some() || parsed.scheme() == "http" {
            http = http.tls_certs_only(authorities.unwrap_or_default());
        }
        Ok(Self {
            http: http.build().map_err(|error| Error::transport(url, &error))?,
            url: url.into(),
            authorization: None,
            acting_as: None,
            patience: DEFAULT_PATIENCE,
            on_outage: None,
        })
    }

    /// Calls with this bearer token.
    pub fn with_token(mut self, token: &str) -> Result<Self> {
        let plain = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        let header = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| plain);
        let mut header = header.ok_or(Error::Invalid("a token is one word of printable ASCII".into()))?;
        header.set_sensitive(true);
        self.authorization = Some(header);
        Ok(self)
    }

    /// Names the caller to a hub that runs with `--no-auth`.
    pub fn acting_as(mut self, agent: &str) -> Self {
        self.acting_as = Some(agent.into());
        self
    }

    /// How long a call is repeated while the hub is away, overloaded or out of disk; by default 30 s. With zero, each
    /// call is tried once.
    pub fn with_patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// Calls `listener` when a call has failed and is about to be repeated: once an outage for each call.
    pub fn on_outage(mut self, listener: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.on_outage = Some(Arc::new(listener));
        self
    }

    /// The hub's URL in its normal form, with no slash at its end.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Whether `url` is this client's, however it is spelt. Two names for one host are not the same URL.
    pub fn is_at(&self, url: &str) -> bool {
        parse(url).is_ok_and(|url| url.as_str().trim_end_matches('/') == self.url())
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}

fn parse(url: &str) -> Result<Url> {
    let invalid = |why| Error::Invalid(format!("a hub's URL {why}, as in http://127.0.0.1:7420"));
    let parsed = Url::parse(url).ok().filter(|parsed| matches!(parsed.scheme(), "http" | "https"));
    let parsed = parsed.ok_or_else(|| invalid("is http:// or https://, a host and perhaps a port"))?;
    let bare = parsed.username().is_empty() && parsed.password().is_none();
    if !bare || parsed.query().is_some() || parsed.fragment().is_some() {
        return Err(invalid("has no user, password, query or fragment"));
    }
    Ok(parsed)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
