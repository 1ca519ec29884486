//! Where a hub is, and the sockets that lead there.

use std::time::Duration;

use reqwest::{Certificate, redirect};
use url::Url;

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Address {
    /// In its normal form, with no slash at its end.
    pub url: String,
    /// Each address has its own, since a proxy and certificates apply to some and not to others.
    pub http: reqwest::Client,
}

impl Address {
    /// The addresses in a comma-separated list, each once. There is at least one.
    pub fn list(urls: &str, authorities: Option<&[Certificate]>) -> Result<Vec<Self>> {
        let urls: Vec<_> = urls.split(',').map(str::trim).collect();
        let mut addresses: Vec<Self> = Vec::new();
        for (index, url) in urls.iter().enumerate() {
            // An address is named by its place, because one that is wrong may hold a password.
            let place = || format!("address {} of {}: ", index + 1, urls.len());
            let parsed = parse(url).map_err(|why| {
                let place = if urls.len() > 1 { place() } else { String::new() };
                Error::Invalid(format!("{place}a hub's URL {why}, as in http://127.0.0.1:7420"))
            })?;
            if !addresses.iter().any(|known| known.is(url)) {
                addresses.push(Self::new(&parsed, authorities)?);
            }
        }
        Ok(addresses)
    }

    fn new(parsed: &Url, authorities: Option<&[Certificate]>) -> Result<Self> {
        // This fails only if the program has already chosen a provider, which then stands.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect could take the token to another host.
        let mut http = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .http1_only()
            .no_deflate()
            .no_gzip()
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("errandry/", env!("CARGO_PKG_VERSION")));
        if errandry_text::is_loopback(parsed) {
            http = http.no_proxy();
        }
        // Plain HTTP skips the system's certificates, which are slow to load and may not exist.
        if authorities.is_some() || parsed.scheme() == "http" {
            http = http.tls_certs_only(authorities.unwrap_or_default().to_vec());
        }
        let url = normal(parsed);
        Ok(Self { http: http.build().map_err(|error| Error::transport(url, &error))?, url: url.into() })
    }

    /// Whether `url` is this address, however it is spelt.
    pub fn is(&self, url: &str) -> bool {
        parse(url).is_ok_and(|url| normal(&url) == self.url)
    }
}

fn parse(url: &str) -> Result<Url, &'static str> {
    let parsed = Url::parse(url).ok().filter(|parsed| matches!(parsed.scheme(), "http" | "https"));
    let parsed = parsed.ok_or("is http:// or https://, a host and perhaps a port")?;
    let bare = parsed.username().is_empty() && parsed.password().is_none();
    if !bare || parsed.query().is_some() || parsed.fragment().is_some() {
        return Err("has no user, password, query or fragment");
    }
    Ok(parsed)
}

fn normal(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}
