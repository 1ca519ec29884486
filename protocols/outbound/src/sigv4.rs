//! Signing a call to AgentCore. The credentials come from variables or a command, and never from instance metadata.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use errandry_api::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Body, Request};
use serde::Deserialize;

const SERVICE: &str = "bedrock-agentcore";

/// As `aws configure export-credentials` prints them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    pub expiration: Option<Timestamp>,
}

/// As `aws sts assume-role` prints them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Assumed {
    credentials: Keys,
}

impl Keys {
    pub fn from_variables() -> Result<Self, String> {
        let variable = |name| std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|it| !it.is_empty());
        let needed = |name| variable(name).ok_or(format!("the variable {name} is not set in the hub's environment"));
        Ok(Self {
            access_key_id: needed("AWS_ACCESS_KEY_ID")?,
            secret_access_key: needed("AWS_SECRET_ACCESS_KEY")?,
            session_token: variable("AWS_SESSION_TOKEN"),
            expiration: None,
        })
    }

    /// The parser's own error could repeat a secret.
    pub fn parse(printed: &str) -> Result<Self, String> {
        let keys =
            serde_json::from_str(printed).or_else(|_| serde_json::from_str(printed).map(|it: Assumed| it.credentials));
        keys.map_err(|_| {
            "its token_command must print JSON with AccessKeyId and SecretAccessKey, as `aws configure export-credentials` does"
                .into()
        })
    }

    pub fn secrets(&self) -> impl Iterator<Item = String> {
        [self.secret_access_key.clone()].into_iter().chain(self.session_token.clone())
    }

    /// It covers only the headers that no proxy changes.
    pub fn sign(self, request: &mut Request, region: &str) -> Result<(), Box<dyn std::error::Error>> {
        let token = self.session_token.filter(|token| !token.is_empty());
        let identity = Credentials::new(self.access_key_id, self.secret_access_key, token, None, "errandry").into();
        let params = SigningParams::builder().identity(&identity).region(region).name(SERVICE);
        let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build()?.into();
        let covered =
            request.headers().iter().filter(|(name, _)| *name == CONTENT_TYPE || name.as_str().starts_with("x-amz"));
        let covered = covered.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body().and_then(Body::as_bytes).unwrap_or_default());
        let signable = SignableRequest::new(request.method().as_str(), request.url().as_str(), covered, body)?;
        let (headers, _) = sign(signable, &params)?.into_parts().0.into_parts();
        for header in headers {
            let mut value = HeaderValue::try_from(header.value())?;
            value.set_sensitive(true);
            request.headers_mut().insert(header.name(), value);
        }
        Ok(())
    }
}
