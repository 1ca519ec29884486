//! Puts an agent's question to the person at the terminal.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use errandry_client::Client;
use errandry_client::api::{EventQuery, Task, code};
use tokio::fs::File;
use tokio::io::{AsyncBufReadExt, BufReader, Split};

use crate::{outcome, terminal};

pub struct Keyboard(Split<BufReader<File>>);

impl Keyboard {
    /// The terminal, if someone is looking at one. Stdin may be a pipe that held the task's input.
    pub fn open() -> Option<Self> {
        use std::os::fd::AsFd;
        let file = match (io::stderr().is_terminal(), io::stdin().is_terminal()) {
            (false, _) => return None,
            (true, true) => io::stdin().as_fd().try_clone_to_owned().ok()?.into(),
            (true, false) => std::fs::File::open("/dev/tty").ok()?,
        };
        Some(Self(BufReader::new(File::from_std(file)).split(b'\n')))
    }

    /// Returns the task once its question is answered, here or elsewhere, or `None` if the person ends the input.
    pub async fn relay(&mut self, client: &Client, task: &Task) -> Result<Option<Task>> {
        let question = task.question.as_ref().map(outcome::plain).unwrap_or_default();
        terminal::prompt(&format!("{} asks: {}\n> ", outcome::asker(task), question.trim_end()));
        let line = tokio::select! {
            line = self.0.next_segment() => line.context("cannot read the terminal")?,
            moved_on = moved_on(client, task) => {
                terminal::note("(the question is no longer open)");
                return moved_on.map(Some);
            }
        };
        let Some(line) = line else {
            terminal::note("");
            return Ok(None);
        };
        match client.reply(task, String::from_utf8_lossy(&line).trim_end_matches('\r').into()).await {
            Err(error) if error.is(code::WRONG_STATE) || error.is(code::STALE_ATTEMPT) => {
                terminal::note("The question is no longer open, so that answer was not used.");
                Ok(Some(client.task(&task.id).await?))
            }
            answered => Ok(Some(answered?)),
        }
    }
}

/// The task once it no longer asks this question: its deadline may pass, or another may answer.
async fn moved_on(client: &Client, asking: &Task) -> Result<Task> {
    let query = EventQuery { task: Some(asking.id.clone()), after: Some("now".into()), ..EventQuery::default() };
    let mut events = client.follow(query).await?;
    let mark = |task: &Task| (task.state, task.attempt, task.question.clone(), task.question_branch.clone());
    loop {
        let task = client.task(&asking.id).await?;
        if mark(&task) != mark(asking) {
            return Ok(task);
        }
        events.next().await?;
    }
}
