//! One agent as an MCP server, for one caller. Each call of a tool is a task.

mod call;
mod content;
mod question;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use errandry_api::{Agent, Json, Problem, Task, Tool, code};
use errandry_hub::{BaseUrl, Session, VERSION};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorData, Implementation, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use serde_json::json;

use crate::handler::protocol_error;
use crate::transport::{Client, Direct, Served};
use crate::wire::{self, Message, Object, object};
use crate::{parameter_headers, resources};

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
pub struct AgentTools {
    session: Session,
    agent: Arc<Agent>,
    base: BaseUrl,
}

impl AgentTools {
    pub async fn find(session: Session, name: &str, base: BaseUrl) -> errandry_hub::Result<Self> {
        Ok(Self { agent: Arc::new(session.agent(name).await?), session, base })
    }

    /// One of the tasks that this caller has given this agent.
    async fn task(&self, id: &str) -> errandry_hub::Result<Task> {
        let task = self.session.task(id, Duration::ZERO).await?;
        let is_for_agent = task.to.as_ref().is_some_and(|to| to.eq_ignore_ascii_case(&self.agent.name));
        match is_for_agent && task.from.eq_ignore_ascii_case(&self.session.identity().name) {
            true => Ok(task),
            false => Err(Problem::new(code::NOT_FOUND, format!("you have given {} no task {id}", self.agent.name))),
        }
    }

    fn files(&self) -> String {
        format!("{}files/", self.base.0)
    }

    fn list(&self, is_current: bool) -> Object {
        let tools = object("tools", self.agent.served_tools().into_iter().filter_map(listing).collect::<Vec<_>>());
        if is_current { tools.with("ttlMs", 0).with("cacheScope", "private") } else { tools }
    }
}

/// `None` for a tool that takes no object. It cannot be called, and clients would refuse the whole list for it.
fn listing(tool: Tool) -> Option<Object> {
    let given = tool.input_schema.unwrap_or_else(|| json!({"type": "object", "properties": {}}).into());
    let fields: Object = given.decode().unwrap_or_default();
    let schema = match fields.0.get("type").map(wire::words) {
        Some(kind) if kind == "object" => given,
        Some(kinds) if !kinds.contains("object") => return None,
        _ => wire::encode(&fields.with("type", "object")),
    };
    let hints = tool.idempotent.then(|| object("idempotentHint", true));
    Some(
        object("name", tool.name)
            .with("description", tool.description)
            .with("inputSchema", schema)
            .with("annotations", hints),
    )
}

impl Served for AgentTools {
    const DIRECT: &[&str] = &["tools/call", "tools/list", "tasks/get", "tasks/update", "tasks/cancel"];

    fn check_headers(&self, request: &Direct, headers: &HeaderMap) -> Result<(), String> {
        let name = request.params.text("name").filter(|_| request.method == "tools/call");
        let tool = self.agent.tools.iter().find(|tool| Some(&tool.name) == name.as_ref());
        parameter_headers::check(tool, request.params.0.get("arguments").unwrap_or(&Json::default()), headers)
    }

    async fn answer(&self, request: Direct, client: &Client) -> Option<Result<Object, ErrorData>> {
        match request.method.as_str() {
            "tools/call" => self.call(request, client).await,
            "tools/list" => Some(Ok(self.list(request.is_current))),
            _ => Some(self.serve_task(request).await.map_err(protocol_error)),
        }
    }

    async fn hear(&self, response: Message) -> errandry_hub::Result<()> {
        self.hear_answer(response).await
    }
}

impl ServerHandler for AgentTools {
    fn get_info(&self) -> ServerConfig {
        // There are no prompts, but some clients list them whatever is declared, and show a refusal as a fault.
        let offered = ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts().enable_tasks();
        let version = self.agent.version.as_deref().unwrap_or(VERSION);
        let mut info =
            ServerConfig::new(offered.build()).with_server_info(Implementation::new(&self.agent.name, version));
        info.instructions = self.agent.description.clone();
        info
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Err(out_of_order())
    }

    async fn call_tool(&self, _: CallToolRequestParams, _: Context) -> Result<CallToolResponse, ErrorData> {
        Err(out_of_order())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        resources::serve(&self.session, &request.uri, &self.files()).await
    }
}

/// For a request that is not fit to be answered directly, and that rmcp has let through.
fn out_of_order() -> ErrorData {
    ErrorData::invalid_request("the request's headers do not match its body", None)
}
