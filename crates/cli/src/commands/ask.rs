//! `errandry ask`: hand over work, and print the answer.

use anyhow::Result;
use clap::ArgGroup;
use errandry_client::Client;
use errandry_client::api::{NewBranch, NewFanout, NewTask, Task};
use errandry_local::{Connection, ErrorKind, names};
use errandry_worktree::Recipients;

use crate::exit::Exit;
use crate::input;
use crate::submit::{Submitting, Terms, Words};

const USAGE: &str = "\
errandry ask [OPTIONS] NAME [TEXT] [-]
       errandry ask [OPTIONS] <--to <NAME>|--can <CAP>> [TEXT] [-]";

const EXAMPLES: &str = "\
Examples:
  errandry ask claude --thread cart \"Why is the total wrong?\"
  git diff | errandry ask --can review --all --deadline 3m \"Review this diff\" -
  errandry ask --can ocr --file scan.pdf --key scan-17 --label scans --detach \"Read this\"

Ctrl-C cancels the task, unless it has a --key or is a child task.
Exit codes: 0 done, 1 failed, 2 usage, 3 partial result, 4 not finished, 5 hub unreachable.";

/// Give a task to one agent or several, and print the answers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("target"), override_usage = USAGE)]
pub struct Ask {
    /// The agent to ask. With --to or --can it is left out
    name: Option<String>,
    /// The input; without it, stdin
    text: Option<String>,
    /// After TEXT, send a blank line and stdin
    #[arg(value_name = "-")]
    then_stdin: Option<String>,
    /// The agent to ask; several make a fan-out
    #[arg(long, value_name = "NAME", group = "target")]
    to: Vec<String>,
    /// Ask any agent that has all of these capabilities
    #[arg(long, value_name = "CAP", group = "target")]
    can: Vec<String>,
    /// Ask every capable agent that is online
    #[arg(long, conflicts_with = "to", requires = "can")]
    all: bool,
    /// Ask them all, and stop once this many have answered
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    quorum: Option<u32>,
    /// Narrow --can to one team
    #[arg(long, value_name = "T", conflicts_with = "to", requires = "can")]
    team: Option<String>,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    submitting: Submitting,
}

impl Ask {
    pub async fn run(mut self, connection: &Connection, json: bool) -> Result<Exit> {
        self.place_words()?;
        let words = Words { text: self.text.as_deref(), then_stdin: self.then_stdin.is_some() };
        let request = self.terms.request(self.terms.input(words)?)?;
        let request = NewTask { can: self.can.clone(), team: self.team.clone(), ..request };
        let _pipe = self.terms.ignores_stdin(words).then(input::UnreadPipe::watch);
        let submit = async |client: &Client, request| Ok(self.submit(client, request).await?);
        self.submitting.run(connection, json, (request, Recipients { to: &self.to, can: &self.can }), submit).await
    }

    /// Tells the agent's name from the text, which comes first if a flag names the target.
    fn place_words(&mut self) -> Result<()> {
        let refuse = |message: &str, advice: &str| Err(ErrorKind::Usage.because(message, advice));
        let mut words = [self.name.take(), self.text.take(), self.then_stdin.take()].into_iter().flatten();
        if self.to.is_empty() && self.can.is_empty() {
            match words.next().filter(|name| names::is_plain(name)) {
                Some(name) => self.to.push(name),
                None => return refuse("no agent is named", "Write `errandry ask NAME TEXT`, or give --to or --can."),
            }
        }
        (self.text, self.then_stdin) = (words.next(), words.next());
        if words.next().is_some() || self.then_stdin.as_ref().is_some_and(|word| word != "-") {
            return refuse("only - may follow TEXT", "Put quotes around a TEXT of several words.");
        }
        Ok(())
    }

    async fn submit(&self, client: &Client, request: NewTask) -> errandry_client::Result<Task> {
        if self.to.len() <= 1 && !self.all && self.quorum.is_none() {
            return client.submit(NewTask { to: self.to.first().cloned(), ..request }).await;
        }
        let branch = |name: &String| NewBranch { to: Some(name.clone()), ..NewBranch::default() };
        let branches = self.to.iter().map(branch).collect();
        client.fan_out(NewFanout { branches, quorum: self.quorum, ..request.into() }).await
    }
}
