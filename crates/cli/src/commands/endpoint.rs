//! The flags of `agent add` that make an agent a remote one.

use std::path::{self, PathBuf};

use anyhow::Result;
use errandry_client::api::{Endpoint, Protocol};
use errandry_local::ErrorKind;

#[derive(clap::Args)]
#[command(next_help_heading = "A remote agent, which the hub calls")]
pub struct Remote {
    /// An A2A agent: its address, or that of its card
    #[arg(long, value_name = "URL", group = "endpoint")]
    a2a: Option<String>,
    /// An MCP server, over Streamable HTTP or the older SSE transport
    #[arg(long, value_name = "URL", group = "endpoint")]
    mcp: Option<String>,
    /// An agent with /agent/tasks, or a tool server with /tools/call
    #[arg(long, value_name = "URL", group = "endpoint")]
    plain: Option<String>,
    /// An AgentCore runtime
    #[arg(long, value_name = "URL", group = "endpoint")]
    invocations: Option<String>,
    /// The hub's variable that holds its bearer token
    #[arg(long, value_name = "VAR", requires = "endpoint", conflicts_with = "token_file")]
    token_env: Option<String>,
    /// The file that holds its bearer token, which the hub reads for each call
    #[arg(long, value_name = "FILE", requires = "endpoint")]
    token_file: Option<PathBuf>,
    /// Sign its calls for this AWS region, with the hub's AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
    #[arg(long, value_name = "REGION", requires = "endpoint", conflicts_with_all = ["token_env", "token_file"])]
    sigv4: Option<String>,
    /// A header to send, and the hub's variable that holds its value
    #[arg(long, value_name = "NAME=VAR", requires = "endpoint")]
    header_env: Vec<String>,
    /// A call that may have arrived can safely be sent again
    #[arg(long, requires = "endpoint")]
    idempotent: bool,
}

impl Remote {
    pub fn endpoint(self) -> Result<Option<Endpoint>> {
        let urls = [
            (Protocol::A2a, self.a2a),
            (Protocol::Mcp, self.mcp),
            (Protocol::Plain, self.plain),
            (Protocol::Invocations, self.invocations),
        ];
        let Some((protocol, url)) = urls.into_iter().find_map(|(protocol, url)| Some((protocol, url?))) else {
            return Ok(None);
        };
        // A wrong one is not repeated, since it may hold the secret itself.
        let header = |text: &String| {
            let wrong = || ErrorKind::Usage.because("--header-env has no `=`", "Write it like X-Api-Key=PLANNER_KEY.");
            text.split_once('=').map(|(name, variable)| (name.into(), variable.into())).ok_or_else(wrong)
        };
        Ok(Some(Endpoint {
            protocol,
            url,
            token_env: self.token_env,
            token_file: self.token_file.map(path::absolute).transpose()?.map(|path| path.display().to_string()),
            token_command_of: None,
            sigv4: self.sigv4,
            headers_env: self.header_env.iter().map(header).collect::<Result<_>>()?,
            idempotent: self.idempotent,
        }))
    }
}
