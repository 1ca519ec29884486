//! `errandry serve`: run a hub.

use std::path::PathBuf;

use anyhow::Result;
use errandry_server::{Options, ServeError};

use crate::connection::Connection;
use crate::exit::Exit;

const EXAMPLES: &str = "\
Examples:
  errandry serve
  errandry serve --data ./hub --config errandry.toml
  errandry serve --listen 0.0.0.0:7420 --tls-cert hub.pem --tls-key hub.key";

/// Run a hub, until Ctrl-C or `errandry stop`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Serve {
    /// The address to listen on; port 0 takes a free one [default: 127.0.0.1:7420]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// A TOML file of settings, which these flags overrule
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The address that callers use, if the hub is behind a proxy or has a name
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Serve HTTPS with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in a PEM file
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Allow plain HTTP off loopback, where something else secures the network
    #[arg(long, conflicts_with = "tls_cert")]
    insecure_http: bool,
    /// Ask for no tokens, on loopback only; `?as=NAME` then names the caller
    #[arg(long)]
    no_auth: bool,
}

impl Serve {
    pub async fn run(self, connection: &Connection) -> Result<Exit> {
        let Self { listen, config, public_url, tls_cert, tls_key, insecure_http, no_auth } = self;
        let (data, tls) = (connection.folder()?, tls_cert.zip(tls_key));
        match errandry_server::serve(Options { data, config, listen, public_url, tls, insecure_http, no_auth }).await {
            Ok(()) => Ok(Exit::Done),
            Err(error @ (ServeError::Usage(_) | ServeError::Config { .. })) => Err(Exit::Usage
                .because(error, "`errandry serve --help` lists the flags, and docs/running.md the settings.")),
            Err(error) => Err(error.into()),
        }
    }
}

/// The store's writer has a thread of its own, and on a small machine is best left a core.
pub fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 8)
}
