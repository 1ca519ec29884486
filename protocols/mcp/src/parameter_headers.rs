//! The `Mcp-Param-*` headers, which repeat the arguments that a tool's schema marks, for gateways to route by.

use axum::http::{HeaderMap, HeaderName};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use errandry_api::{Json, Tool};
use serde_json::Value;

use crate::wire::{self, Object};

/// Each header that the tool's schema names, with the argument that it repeats if the call has that.
fn marked(tool: Option<&Tool>, arguments: &Json) -> Vec<(HeaderName, Option<Json>)> {
    fn collect(schema: &Value, value: Option<&Json>, headers: &mut Vec<(HeaderName, Option<Json>)>) {
        let Some(properties) = schema["properties"].as_object() else { return };
        let fields: Object = value.and_then(|value| value.decode().ok()).unwrap_or_default();
        for (name, property) in properties {
            let (header, value) = (property["x-mcp-header"].as_str().filter(|it| !it.is_empty()), fields.0.get(name));
            match header.and_then(|header| HeaderName::try_from(format!("mcp-param-{header}")).ok()) {
                Some(header) => {
                    headers.push((header, value.filter(|it| !it.text().starts_with(['{', '[', 'n'])).cloned()))
                }
                None => collect(property, value, headers),
            }
        }
    }
    let mut headers = Vec::new();
    if let Some(schema) =
        tool.and_then(|tool| tool.input_schema.as_ref()).filter(|it| it.text().contains("x-mcp-header"))
    {
        collect(&schema.decode().unwrap_or_default(), Some(arguments), &mut headers);
    }
    headers
}

pub fn for_call(tool: Option<&Tool>, arguments: &Json) -> Vec<(String, String)> {
    let given = marked(tool, arguments).into_iter().filter_map(|(header, value)| Some((header, value?)));
    given.map(|(header, value)| (header.to_string(), wire::words(&value))).collect()
}

/// A gateway may have let the call through by its headers, so they must say what its arguments do.
pub fn check(tool: Option<&Tool>, arguments: &Json, headers: &HeaderMap) -> Result<(), String> {
    for (header, argument) in marked(tool, arguments) {
        let sent: Vec<_> = headers.get_all(&header).iter().map(|value| value.to_str().ok().and_then(decoded)).collect();
        match (&sent[..], argument) {
            ([], None) => {}
            ([Some(sent)], Some(argument)) if says(sent, &argument) => {}
            ([], Some(_)) => return Err(format!("the header {header} is missing")),
            _ => return Err(format!("the header {header} does not match its argument")),
        }
    }
    Ok(())
}

fn decoded(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(inner) => String::from_utf8(BASE64_STANDARD.decode(inner).ok()?).ok(),
        None => Some(value.into()),
    }
}

/// A whole number may be written with a fraction of zeros.
fn says(sent: &str, argument: &Json) -> bool {
    fn whole(number: &str) -> &str {
        number
            .split_once('.')
            .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'))
            .map_or(number, |it| it.0)
    }
    argument.as_string().map_or_else(|| whole(sent) == whole(argument.text()), |text| text == sent)
}
