//! The one thread that writes. It takes whatever has queued, runs it in one transaction, and syncs once.

use std::sync::Arc;

use errandry_core::{Clock, Effects, Error, Now, Result, Served, Span, StoreError, StoreResult, Time};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::session::{Session, failure, uuid};
use crate::command::Command;
use crate::mint::Mint;
use crate::{Options, system_time};

/// The most commands in one commit, which bounds how long the first of them waits for the last.
const BATCH: usize = 512;
/// How far the stored clock may lag. A crash gives claims at most this much extra time.
const CLOCK_LAG: Span = Span::seconds(1);

const SETTINGS: &str = "
    PRAGMA cache_size = -16000;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA journal_size_limit = 33554432";

pub(super) enum Message {
    Command(Box<dyn Command>),
    /// Writes something, to learn whether writing works.
    Probe(oneshot::Sender<()>),
    Stop(oneshot::Sender<()>),
}

pub(super) struct Writer {
    connection: Connection,
    options: Options,
    mint: Mint,
    /// The last moment that was kept, of which `stored_clock` is the last that was written.
    clock: Clock,
    stored_clock: Clock,
    fault: Arc<Mutex<Option<StoreError>>>,
}

impl Writer {
    pub fn new(connection: Connection, options: Options, fault: Arc<Mutex<Option<StoreError>>>) -> StoreResult<Self> {
        connection.execute_batch(SETTINGS).map_err(failure)?;
        let session = Session::new(&connection);
        let clock = session.one("SELECT wall, served FROM hub", [], |row| {
            Ok(Clock(Now { wall: Time(row.get(0)?), served: Served(row.get(1)?) }))
        })?;
        let last_id = session.optional(crate::dialects::LAST_ID, [], |row| uuid(row, 0))?;
        let mint = Mint::new(options.seed, last_id.unwrap_or(Uuid::nil()));
        let mut writer = Self { connection, options, mint, clock, stored_clock: clock, fault };
        // A hub that was killed may have left a commit that is readable and not yet synced. This write syncs it.
        writer.transact(&mut [], true)?;
        Ok(writer)
    }

    pub fn run(mut self, mut inbox: mpsc::Receiver<Message>) {
        let (mut messages, mut stops) = (Vec::new(), Vec::new());
        while inbox.blocking_recv_many(&mut messages, BATCH) > 0 {
            let (mut commands, mut probes) = (Vec::with_capacity(messages.len()), Vec::new());
            for message in messages.drain(..) {
                match message {
                    Message::Command(command) => commands.push(command),
                    Message::Probe(done) => probes.push(done),
                    Message::Stop(done) => {
                        stops.push(done);
                        inbox.close();
                    }
                }
            }
            self.commit(commands, !probes.is_empty() || !stops.is_empty());
        }
        // Those who wait for the stop hear of it only when the database is closed.
        drop(self);
        drop(stops);
    }

    fn commit(&mut self, mut commands: Vec<Box<dyn Command>>, must_write: bool) {
        match self.transact(&mut commands, must_write) {
            Ok(outcomes) => {
                for (command, outcome) in commands.into_iter().zip(outcomes) {
                    command.finish(outcome.map(|effects| (self.options.listener)(effects)));
                }
            }
            Err(error) => {
                if self.fault.lock().replace(error.clone()).is_none() {
                    tracing::error!("writes are refused until this is put right: {error}");
                }
                self.recover();
                commands.into_iter().for_each(|command| command.finish(Err(error.clone().into())));
            }
        }
    }

    fn recover(&self) {
        // Either may fail as the write did. The checkpoint lets the log's space be used again.
        if !self.connection.is_autocommit() {
            let _ = self.connection.execute_batch("ROLLBACK");
        }
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }

    fn transact(&mut self, commands: &mut [Box<dyn Command>], must_write: bool) -> StoreResult<Vec<Result<Effects>>> {
        let now = self.clock.advanced(self.options.wall.as_ref().map_or_else(system_time, |wall| wall())).0;
        let changes = self.connection.total_changes();
        // A savepoint copies each page that its command touches, and is needed only if the command fails after a
        // write. That is rare, so a batch first runs without them.
        let outcomes = match self.run_batch(commands, now, false)? {
            Some(outcomes) => outcomes,
            None => self.run_batch(commands, now, true)?.unwrap_or_default(),
        };
        let keeps_time = outcomes.iter().flatten().any(|effects| effects.keeps_time) && self.clock.is_behind(now);
        let clock = if keeps_time { Clock(now) } else { self.clock };
        let session = Session::new(&self.connection);
        let saves_clock = must_write || clock.0.served - self.stored_clock.0.served >= CLOCK_LAG;
        if saves_clock {
            session.run(
                "REPLACE INTO hub SELECT only_row, ?, ?, events_removed FROM hub",
                (clock.0.wall.0, clock.0.served.0),
            )?;
        }
        session.run("COMMIT", [])?;

        self.clock = clock;
        if saves_clock {
            self.stored_clock = clock;
        }
        if self.connection.total_changes() != changes && self.fault.lock().take().is_some() {
            tracing::info!("writes succeed again");
        }
        Ok(outcomes)
    }

    /// Begins a transaction and runs the commands. Without savepoints it rolls back and returns `None` if one is needed.
    fn run_batch(
        &mut self,
        commands: &mut [Box<dyn Command>],
        now: Now,
        savepoints: bool,
    ) -> StoreResult<Option<Vec<Result<Effects>>>> {
        let mut session = Session::new(&self.connection);
        session.run("BEGIN IMMEDIATE", [])?;
        let mut outcomes = Vec::with_capacity(commands.len());
        for command in commands {
            if savepoints {
                session.run("SAVEPOINT command", [])?;
            }
            let changes = self.connection.total_changes();
            let outcome =
                errandry_core::apply(&mut session, now, &self.options.policy, &mut self.mint, |s| command.run(s));
            match &outcome {
                Ok(_) => {}
                Err(Error::Store(error @ (StoreError::Full(_) | StoreError::Unavailable(_)))) => {
                    return Err(error.clone());
                }
                Err(Error::Store(error)) if self.connection.is_autocommit() => return Err(error.clone()),
                Err(_) if savepoints => session.undo_command()?,
                Err(_) if self.connection.total_changes() == changes => {}
                Err(_) => return session.run("ROLLBACK", []).map(|()| None),
            }
            if savepoints {
                session.run("RELEASE command", [])?;
            }
            outcomes.push(outcome.map(|((), effects)| effects));
        }
        Ok(Some(outcomes))
    }
}
