//! A remote agent's endpoint, and what is taken from its description.

use errandry_api::{self as api, Description, limits};
use errandry_core::Name;
use errandry_core::agent::{Endpoint, Imported, Protocol};
use url::Url;

use super::agent::{CAPABILITIES, TOOLS, tool, tool_bytes};
use super::field::*;
use crate::Result;

const URL_BYTES: usize = 2048;
const HEADERS: usize = 16;

pub(crate) fn endpoint(given: api::Endpoint) -> Result<Endpoint> {
    let api::Endpoint { protocol, url, token_env, token_file, token_command_of, sigv4, headers_env, idempotent } =
        given;
    web_address("endpoint.url", &url)?;
    if token_env.is_some() && token_file.is_some() {
        return Err(invalid("endpoint", "give `token_env` or `token_file`, not both"));
    }
    if (token_env.is_some() || token_file.is_some()) && (token_command_of.is_some() || sigv4.is_some()) {
        return Err(invalid("endpoint", "`token_env` and `token_file` do not go with `token_command` or `sigv4`"));
    }
    if sigv4.as_deref().is_some_and(|region| !is_region(region)) {
        return Err(invalid("endpoint.sigv4", "it must be an AWS region, such as us-east-1"));
    }
    maybe_named::<Name>("endpoint.token_command_of", token_command_of.clone())?;
    if token_file.as_ref().is_some_and(|path| !path.starts_with('/') || path.len() > URL_BYTES || path.contains('\0')) {
        return Err(invalid("endpoint.token_file", "it must be an absolute path on the hub's machine"));
    }
    token_env.iter().try_for_each(|name| variable("endpoint.token_env", name))?;
    count("endpoint.headers_env", headers_env.len(), HEADERS)?;
    for (header, name) in &headers_env {
        if header.is_empty() || !header.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            return Err(invalid("endpoint.headers_env", "a header's name has only letters, digits, `-`, `_` and `.`"));
        }
        variable(&format!("endpoint.headers_env.{}", word("endpoint.headers_env", header.clone())?), name)?;
    }
    let protocol = match protocol {
        api::Protocol::A2a => Protocol::A2a,
        api::Protocol::Mcp => Protocol::Mcp,
        api::Protocol::Plain => Protocol::Plain,
        api::Protocol::Invocations => Protocol::Invocations,
    };
    Ok(Endpoint { protocol, url, token_env, token_file, token_command_of, sigv4, headers_env, idempotent })
}

fn is_region(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    is_plain && text.len() <= 64 && text.contains('-')
}

/// A refusal does not repeat it, since it may hold a secret.
pub(crate) fn web_address(field: &str, text: &str) -> Result<Url> {
    sized(field, text.len(), URL_BYTES)?;
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    match url.ok_or_else(|| invalid(field, "it must start with http:// or https:// and a host"))? {
        url if url.username().is_empty() && url.password().is_none() => Ok(url),
        _ => Err(invalid(field, "it may hold no user or password").suggest("send credentials in a header")),
    }
}

/// What is not a variable's name may be the secret itself, so a refusal does not repeat it.
fn variable(field: &str, name: &str) -> Result<()> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain && name.len() <= limits::WORD_BYTES && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return Ok(());
    }
    Err(invalid(field, "it must be the name of a variable, such as AGENT_TOKEN, and not its value"))
}

/// What is malformed or over a limit is left out, so that one odd entry does not cost the rest.
pub(crate) fn imported(description: Description) -> Imported {
    let mut imported = Imported {
        description: description.description.filter(|text| !text.trim().is_empty()).map(message),
        version: maybe_word("version", description.version).ok().flatten(),
        ..Imported::default()
    };
    for capability in description.capabilities.iter().filter_map(|text| text.trim().parse().ok()) {
        if imported.capabilities.len() < CAPABILITIES && !imported.capabilities.contains(&capability) {
            imported.capabilities.push(capability);
        }
    }
    let mut bytes = 0;
    for offered in description.tools {
        let offered = api::Tool { description: offered.description.map(message), ..offered };
        let size = tool_bytes(&offered);
        let fits = imported.tools.len() < TOOLS && bytes + size <= limits::DOCUMENT_BYTES;
        if fits
            && let Ok(tool) = tool("", offered)
            && imported.tools.iter().all(|known| known.name != tool.name)
        {
            imported.tools.push(tool);
            bytes += size;
        }
    }
    imported
}
