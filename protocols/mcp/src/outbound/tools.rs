//! A server's tools, and which of them a task means.

use std::collections::HashSet;

use errandry_api::{Json, Task, Tool, ToolCall, code, limits};
use errandry_outbound::CallError;
use errandry_worker::Fault;

use super::connections::{Connections, HUB};
use crate::wire::{self, Object, object};

/// Listing stops at whichever comes first. The hub keeps less than either.
const PAGES: usize = 100;
const LISTED_BYTES: usize = 4 * limits::DOCUMENT_BYTES;
const NAMES_SHOWN: usize = 50;

pub struct Listing {
    pub tools: Vec<Tool>,
    /// Those whose schema says that their value comes as `{"result": …}`, as FastMCP's do.
    pub wrapping: HashSet<String>,
}

pub async fn list(connections: &Connections) -> Result<Listing, CallError> {
    let mut wrapping = HashSet::new();
    let (mut tools, mut cursors, mut bytes) = (Vec::<Tool>::new(), Vec::new(), 0);
    while cursors.len() < PAGES && bytes < LISTED_BYTES {
        let (listed, next) = page(connections, cursors.last()).await?;
        bytes += listed.iter().flat_map(|entry| entry.0.values()).map(|value| value.text().len()).sum::<usize>();
        let wraps = |entry: &&Object| entry.object("outputSchema").get("x-fastmcp-wrap-result") == Some(true);
        wrapping.extend(listed.iter().filter(wraps).filter_map(|entry| entry.text("name")));
        tools.extend(listed.into_iter().filter_map(tool));
        match next.filter(|next| !cursors.contains(next)) {
            Some(next) => cursors.push(next),
            None => break,
        }
    }
    let mut names = HashSet::new();
    tools.retain(|tool| names.insert(tool.name.clone()));
    Ok(Listing { tools, wrapping })
}

/// Its entries, and the cursor of the next.
pub async fn page(
    connections: &Connections,
    cursor: Option<&String>,
) -> Result<(Vec<Object>, Option<String>), CallError> {
    let page = connections.ask(HUB, "tools/list", object("cursor", cursor)).await?;
    let listed: Vec<Json> =
        page.get("tools").ok_or_else(|| CallError::invalid("to `tools/list` has no list of tools"))?;
    Ok((listed.iter().filter_map(|entry| entry.decode().ok()).collect(), page.text("nextCursor")))
}

fn tool(mut listed: Object) -> Option<Tool> {
    let hints = listed.object("annotations");
    Some(Tool {
        name: listed.text("name")?,
        description: listed.text("description").or_else(|| listed.text("title")).filter(|text| !text.is_empty()),
        input_schema: listed.take("inputSchema"),
        idempotent: ["idempotentHint", "readOnlyHint"].iter().any(|hint| hints.get(hint) == Some(true)),
    })
}

/// The call that a task asks for.
pub fn choose(task: &Task, tools: &[Tool]) -> Result<ToolCall, Fault> {
    let named = task.input.text().starts_with('{').then(|| task.input.decode::<ToolCall>().ok()).flatten();
    // A task that came by capability has named its tool that way.
    let wanted = |tool: &&Tool| task.can.iter().any(|can| can.eq_ignore_ascii_case(&tool.name));
    let (tool, input) = match (&task.tool, named, tools, &tools.iter().filter(wanted).collect::<Vec<_>>()[..]) {
        (Some(tool), ..) => (tool.clone(), task.input.clone()),
        (None, Some(call), ..) => (call.tool, call.arguments),
        (None, None, [only], _) | (None, None, _, &[only]) => (only.name.clone(), task.input.clone()),
        (None, None, [], _) => return Err(Fault::new(code::UNKNOWN_TOOL, "this MCP server has no tools").permanent()),
        _ => {
            let message = format!("the task names no tool, and this MCP server has {}: {}", tools.len(), names(tools));
            let next = r#"name one, with --tool or as the input {"tool": NAME, "arguments": {…}}"#;
            return Err(Fault::new(code::UNKNOWN_TOOL, message).with_suggestion(next).permanent());
        }
    };
    let arguments = arguments(input, &tool, &schema(tools, &tool))?;
    Ok(ToolCall { tool, arguments })
}

fn names(tools: &[Tool]) -> String {
    let shown: Vec<_> = tools.iter().take(NAMES_SHOWN).map(|tool| tool.name.as_str()).collect();
    shown.join(", ") + if tools.len() > NAMES_SHOWN { ", …" } else { "" }
}

fn schema_text<'a>(tools: &'a [Tool], name: &str) -> Option<&'a Json> {
    tools.iter().find(|tool| tool.name == name)?.input_schema.as_ref()
}

fn schema(tools: &[Tool], name: &str) -> Object {
    schema_text(tools, name).and_then(|schema| schema.decode().ok()).unwrap_or_default()
}

/// A value that is no object goes to the one argument that the tool needs, or else to the only one that it has.
fn arguments(input: Json, tool: &str, schema: &Object) -> Result<Json, Fault> {
    let (properties, required) =
        (schema.object("properties"), schema.get::<Vec<String>>("required").unwrap_or_default());
    let all: Vec<_> = properties.0.keys().cloned().collect();
    let sole = match (&required[..], &all[..]) {
        ([only], _) | ([], [only]) => Some(only),
        _ => None,
    };
    let is_text = input.text().starts_with('"');
    let fits = |name: &&String| properties.object(name).text("type").is_none_or(|kind| (kind == "string") == is_text);
    if let Ok(given) = input.decode::<Object>() {
        // The `ask` tool of another hub takes any value as its `input`.
        let is_bare = tool == "ask" && all == ["input"] && !given.0.contains_key("input");
        return Ok(if is_bare { wire::encode(&object("input", input)) } else { input });
    }
    match sole.filter(|name| fits(name) || tool == "ask") {
        _ if input.is_null() || input.text() == r#""""# && required.is_empty() => Ok(wire::encode(&Object::default())),
        Some(name) => Ok(wire::encode(&object(name, input))),
        None => {
            let takes =
                if all.is_empty() { "no arguments".into() } else { format!("the arguments {}", all.join(", ")) };
            let message = format!("the tool {tool} takes {takes}, and the input is not a JSON object");
            Err(Fault::new(code::INVALID_ARGUMENTS, message)
                .with_suggestion("follow the tool's input schema")
                .permanent())
        }
    }
}
