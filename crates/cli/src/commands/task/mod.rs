//! `errandry task`: look at tasks and act on them, by id or many at once by label.

mod change;
mod changes;
mod list;
mod patch;
mod select;
mod show;
mod wait;

use anyhow::Result;
use errandry_local::Connection;

pub use self::select::whole_id;
use crate::exit::Exit;

const EXAMPLES: &str = "\
Examples:
  errandry task list --dead
  errandry task retry --label nightly
  errandry task wait --label nightly";

/// List, show, wait for, cancel, answer and retry tasks, and apply their changes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Tasks {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    List(list::List),
    Show(show::Show),
    Wait(wait::Wait),
    Cancel(change::Cancel),
    Reply(change::Reply),
    Retry(change::Retry),
    Diff(changes::Diff),
    Apply(changes::Apply),
}

impl Tasks {
    pub async fn run(self, connection: &Connection, json: bool) -> Result<Exit> {
        let client = connection.client().await?;
        match self.action {
            Action::List(list) => list.run(&client, json).await,
            Action::Show(show) => show.run(&client, json).await,
            Action::Wait(wait) => wait.run(&client, json).await,
            Action::Cancel(cancel) => cancel.run(&client, json).await,
            Action::Reply(reply) => reply.run(&client, json).await,
            Action::Retry(retry) => retry.run(&client, json).await,
            Action::Diff(diff) => diff.run(&client, json).await,
            Action::Apply(apply) => apply.run(&client, json).await,
        }
    }
}
