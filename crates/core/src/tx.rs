//! What the rules need from a store, one trait a noun.
//!
//! A store selects, locks and saves; it never chooses a state. The contract allows for many hubs on one database:
//!
//! - Through a [`Tx`], [`TaskReads::task`] and [`TaskReads::children`] lock what they return, the tree's root first.
//!   [`AgentTx::lock_agent`] locks an agent, present or not, and [`FileReads::file`] keeps a file from removal.
//! - [`KeyTx::keys`] locks the entries that it finds. If two commands add one entry, that is a conflict.
//! - [`LeaseTx::lock_leases`] locks subjects, and [`LeaseTx::lease`] and [`LeaseTx::keyed_lease`] lock what they return.
//!   Two messages or leases with one key are a conflict.
//! - [`ScheduleTx::lock_schedule`] locks a schedule, present or not. A run's task is locked before its schedule.
//! - A command that would take locks against these orders uses [`TaskTx::try_lock_tasks`], since PostgreSQL needs a second to
//!   notice a deadlock, and all who need those locks wait meanwhile.
//! - A store that meets a deadlock or a conflict undoes the command and runs it again.
//! - A write returns nothing, so a store may buffer it, as long as later reads in the same command see it.

use uuid::Uuid;

use crate::agent::{Agent, Profile, Token, TokenHash};
use crate::bridge::Post;
use crate::budget::{Totals, TotalsFilter, TotalsKey};
use crate::chat_inbox::{Notice, NoticeKind};
use crate::event::{Event, EventFilter, Logged};
use crate::file::File;
use crate::lease::{Lease, LeaseFilter, Resource};
use crate::mail::{Dialogue, Found, MailFilter, Message};
use crate::outbox::Delivery;
use crate::schedule::Schedule;
use crate::task::{
    Backlog, Key, KeyEntry, LogEntry, Part, Queue, Revocation, Route, Slot, Task, TaskCounts, TaskFilter, Texts,
};
use crate::{
    Capability, DeliveryId, FileId, Json, LeaseId, MessageId, Meter, Name, Now, PostId, ResourceName, Served,
    StoreResult, TaskId, Time, TokenId,
};

pub trait AgentReads {
    fn agent(&mut self, name: &Name) -> StoreResult<Option<Agent>>;
    fn profile(&mut self, name: &Name) -> StoreResult<Profile>;
    /// Agents in the order of their names, all or those that have a capability.
    fn agents(&mut self, can: Option<&Capability>, after: Option<&Name>, limit: usize) -> StoreResult<Vec<Agent>>;
    /// How many claims the agent holds.
    fn load(&mut self, name: &Name) -> StoreResult<u32>;
    /// Oldest first.
    fn tokens(&mut self, name: &Name) -> StoreResult<Vec<Token>>;
    fn token(&mut self, hash: &TokenHash) -> StoreResult<Option<Token>>;
    fn state(&mut self, name: &Name, key: &str) -> StoreResult<Option<Json>>;
}

pub trait AgentTx {
    fn lock_agent(&mut self, name: &Name) -> StoreResult<Option<Agent>>;
    /// Saves an agent whose capabilities may have changed, or a new one.
    fn put_agent(&mut self, agent: &Agent) -> StoreResult<()>;
    /// Saves an agent's presence and pace.
    fn save_agent(&mut self, agent: &Agent) -> StoreResult<()>;
    fn put_profile(&mut self, name: &Name, profile: &Profile) -> StoreResult<()>;
    /// Removes it with its profile, tokens, state and notices.
    fn delete_agent(&mut self, name: &Name) -> StoreResult<()>;
    /// The agents that are marked online and were last seen before `time`.
    fn silent_agents(&mut self, time: Time) -> StoreResult<Vec<Name>>;
    fn insert_token(&mut self, token: &Token) -> StoreResult<()>;
    fn delete_token(&mut self, id: TokenId) -> StoreResult<()>;
    fn count_state(&mut self, name: &Name) -> StoreResult<u64>;
    /// `None` deletes.
    fn put_state(&mut self, name: &Name, key: &str, value: Option<&Json>) -> StoreResult<()>;
}

pub trait TaskReads {
    fn task(&mut self, id: TaskId) -> StoreResult<Option<Task>>;
    /// Oldest first, going on from `after`.
    fn children(&mut self, id: TaskId, after: Option<TaskId>, limit: usize) -> StoreResult<Vec<Task>>;
    /// Of the newest [`crate::policy::SEARCHED_BY_NAME`] with this label: all, or those whose `from` or `agent` is
    /// `party`. It locks nothing.
    fn labelled_tasks(&mut self, label: &str, party: Option<&Name>, limit: usize) -> StoreResult<Vec<Task>>;
    /// In the order of their slots.
    fn parts(&mut self, id: TaskId) -> StoreResult<Vec<Part>>;
    fn part(&mut self, id: TaskId, slot: Slot) -> StoreResult<Option<Part>>;
    /// A part's payload, without the cost of loading its record.
    fn payload(&mut self, id: TaskId, slot: Slot) -> StoreResult<Option<Json>>;
    /// By their numbers, going on from `after`.
    fn log(&mut self, id: TaskId, after: Option<u64>, newest_first: bool, limit: usize) -> StoreResult<Vec<LogEntry>>;
}

pub trait TaskTx {
    /// Says that these tasks are about to be read, so that a store can lock them at once and in its own order.
    fn lock_tasks(&mut self, ids: &[TaskId]) -> StoreResult<()>;
    /// Locks these tasks and not their roots, unless that would mean waiting. Returns whether it has all that exist.
    fn try_lock_tasks(&mut self, ids: &[TaskId]) -> StoreResult<bool>;
    fn insert_task(&mut self, task: &Task, labels: &[String]) -> StoreResult<()>;
    fn save_task(&mut self, task: &Task) -> StoreResult<()>;
    /// Only [`Slot::Question`] is ever put while it is taken.
    fn put_part(&mut self, id: TaskId, part: &Part) -> StoreResult<()>;
    /// Removes the parts from `first` to `last`, which are of one kind.
    fn delete_parts(&mut self, id: TaskId, first: Slot, last: Slot) -> StoreResult<()>;
    /// An entry replaces one with its number.
    fn append_log(&mut self, id: TaskId, entries: &[LogEntry]) -> StoreResult<()>;
    /// Removes the entries numbered from `first` to `last`.
    fn delete_log(&mut self, id: TaskId, first: u64, last: u64) -> StoreResult<()>;
    /// The newest unfinished task that is older than `before`, with this [`Task::session`] and `agent`. It locks nothing.
    fn earlier_turn(&mut self, session: &str, agent: &Name, before: TaskId) -> StoreResult<Option<TaskId>>;
    fn delete_labels(&mut self, id: TaskId) -> StoreResult<()>;
    /// Removes it with its parts, log, labels, deliveries and shares of files.
    fn delete_task(&mut self, id: TaskId) -> StoreResult<()>;
    /// The unfinished tasks that match, oldest first. The filter's state and order do not apply.
    fn open_tasks(&mut self, filter: &TaskFilter, limit: usize) -> StoreResult<Vec<TaskId>>;
    /// The roots that finished before `time`, oldest first.
    fn finished_roots(&mut self, time: Time, limit: usize) -> StoreResult<Vec<TaskId>>;
}

pub trait KeyTx {
    /// The entries of every ordinal of this key, in order.
    fn keys(&mut self, scope: &str, text: &str) -> StoreResult<Vec<KeyEntry>>;
    fn put_key(&mut self, key: &Key, entry: &KeyEntry) -> StoreResult<()>;
    /// Removes the key if it still names `task`.
    fn delete_key(&mut self, key: &Key, task: TaskId) -> StoreResult<()>;
    fn delete_keys(&mut self, scope: &str) -> StoreResult<()>;
}

/// The answer of [`QueueTx::heads`].
pub struct Heads {
    /// For each queue, in order. Each task comes after its [`Task::place_in_line`], or else its id.
    pub tasks: Vec<Vec<(Uuid, TaskId)>>,
    /// Whether all that some queue has was locked. Nothing announces those tasks if they stay ready.
    pub contended: bool,
}

pub trait QueueTx {
    /// The queues that may have a ready task, and whose route's key starts with one of `prefixes`.
    fn queues(&mut self, prefixes: &[String]) -> StoreResult<Vec<Queue>>;
    /// How many queues [`QueueTx::queues`] could return.
    fn count_queues(&mut self) -> StoreResult<usize>;
    /// The first ready tasks of each queue. It passes over those that another transaction has locked.
    fn heads(&mut self, queues: &[Queue], limit: usize) -> StoreResult<Heads>;
    /// Whether `limit` tasks are queued on a route. With many hubs a queue may pass its limit by a little.
    fn is_full(&mut self, route: &Route, limit: u64) -> StoreResult<bool>;
}

pub trait ClaimTx {
    /// The tasks that the agent holds by a claim with this key.
    fn claimed_with(&mut self, name: &Name, key: &str) -> StoreResult<Vec<TaskId>>;
    fn add_revocation(&mut self, name: &Name, instance: &str, revocation: Revocation, at: Time) -> StoreResult<()>;
    /// Returns and forgets an instance's revocations.
    fn take_revocations(&mut self, name: &Name, instance: &str) -> StoreResult<Vec<Revocation>>;
    fn delete_revocations(&mut self, before: Time) -> StoreResult<()>;
}

pub trait TimerTx {
    /// Three lists of up to `limit` tasks: those whose [`Task::due_at`] has come, the latest first; the same, the
    /// earliest first; and those whose [`Task::lapses_at`] has come, the earliest first.
    fn due_tasks(&mut self, now: Now, limit: usize) -> StoreResult<[Vec<TaskId>; 3]>;
    /// The queued tasks that are not ready, oldest first.
    fn delayed_tasks(&mut self, after: Option<TaskId>, limit: usize) -> StoreResult<Vec<TaskId>>;
    /// The earliest [`Task::due_at`] and the earliest [`Task::lapses_at`].
    fn next_timers(&mut self) -> StoreResult<(Option<Time>, Option<Served>)>;
}

pub trait FileReads {
    fn file(&mut self, id: FileId) -> StoreResult<Option<File>>;
    /// The ids of the tasks and messages through which the file is shared with this name, newest first.
    fn shares(&mut self, id: FileId, name: &Name, limit: usize) -> StoreResult<Vec<Uuid>>;
}

pub trait FileTx {
    fn put_file(&mut self, file: &File) -> StoreResult<()>;
    fn put_chunk(&mut self, id: FileId, index: u32, bytes: &[u8]) -> StoreResult<()>;
    /// Lets these agents read these files for as long as the task or message with this id is kept.
    fn share_files(&mut self, through: Uuid, files: &[FileId], with: &[&Name]) -> StoreResult<()>;
    /// A file that nothing shares, and whose [`File::kept_since`] is before the time that fits its state.
    fn unused_file(&mut self, sealed_before: Time, unsealed_before: Time) -> StoreResult<Option<FileId>>;
    /// Removes the chunks from `first` on.
    fn delete_chunks(&mut self, id: FileId, first: u32) -> StoreResult<()>;
    fn delete_file(&mut self, id: FileId) -> StoreResult<()>;
}

pub trait EventTx {
    /// Whether this agent has published an event with this key. It locks that key.
    fn has_event(&mut self, name: &Name, key: &str) -> StoreResult<bool>;
    /// The event gets its position no sooner than the commit, so that the log has the order of commits.
    fn append_event(&mut self, event: &Event) -> StoreResult<()>;
    /// Removes up to `limit` events from the log's start that are from before `time`, or that came before one which is:
    /// the clock may have been set back between them. Returns how many.
    fn trim_events(&mut self, time: Time, limit: usize) -> StoreResult<usize>;
    /// Every event that is committed has this position or an earlier one.
    fn last_position(&mut self) -> StoreResult<u64>;
    /// Takes the keys off up to `limit` of this agent's events. Returns how many.
    fn forget_event_keys(&mut self, name: &Name, limit: usize) -> StoreResult<usize>;
}

pub trait MailReads {
    fn message(&mut self, id: MessageId) -> StoreResult<Option<Message>>;
    /// In the order of `ids`. One that has just been removed is `null`.
    fn payloads(&mut self, ids: &[MessageId]) -> StoreResult<Vec<Json>>;
    /// If the agent has an entry for the message, when it was read.
    fn entry(&mut self, id: MessageId, name: &Name) -> StoreResult<Option<Option<Time>>>;
}

pub trait MailTx {
    fn keyed_message(&mut self, from: &Name, key: &str) -> StoreResult<Option<Message>>;
    fn unread(&mut self, name: &Name) -> StoreResult<u64>;
    /// Whether it has unread mail whose priority is above normal.
    fn has_urgent_mail(&mut self, name: &Name) -> StoreResult<bool>;
    /// Those of `names` with `limit` unread messages. With many hubs an inbox may pass its limit by a little.
    fn full_inboxes(&mut self, names: &[Name], limit: u64) -> StoreResult<Vec<Name>>;
    /// With an unread entry for each recipient, and a read one for its sender unless that is among them.
    fn insert_message(&mut self, message: &Message, payload: &Json, recipients: &[Name]) -> StoreResult<()>;
    /// Returns those that were unread.
    fn mark_read(&mut self, name: &Name, ids: &[MessageId], at: Time) -> StoreResult<Vec<MessageId>>;
    /// Removes up to `limit` entries that were read before `time`, and the messages whose last they are. Returns how many.
    fn delete_read_mail(&mut self, time: Time, limit: usize) -> StoreResult<usize>;
    /// The same for the entries of an agent that is being removed, read or not.
    fn delete_mail_of(&mut self, name: &Name, limit: usize) -> StoreResult<usize>;
    /// Takes the keys off up to `limit` of the messages that this agent sent. Returns how many.
    fn forget_message_keys(&mut self, name: &Name, limit: usize) -> StoreResult<usize>;
    fn dialogue(&mut self, key: &str) -> StoreResult<Option<Dialogue>>;
    fn put_dialogue(&mut self, key: &str, dialogue: &Dialogue) -> StoreResult<()>;
    /// Removes up to `limit` that have been quiet since before `time`. Returns how many.
    fn delete_dialogues(&mut self, time: Time, limit: usize) -> StoreResult<usize>;
}

pub trait NoticeTx {
    /// Those of a lost task or lease first, and otherwise in the order of their ids.
    fn notices(&mut self, name: &Name, limit: usize) -> StoreResult<Vec<Notice>>;
    fn put_notice(&mut self, name: &Name, notice: &Notice) -> StoreResult<()>;
    /// Removes it if it is of that kind, or with `None` of any.
    fn delete_notice(&mut self, name: &Name, id: Uuid, kind: Option<NoticeKind>) -> StoreResult<()>;
    /// Removes up to `limit` from before `time`. Returns how many.
    fn delete_notices(&mut self, time: Time, limit: usize) -> StoreResult<usize>;
}

pub trait LeaseTx {
    fn resource(&mut self, name: &ResourceName) -> StoreResult<Option<Resource>>;
    /// In the order of their names.
    fn resources(&mut self, after: Option<&ResourceName>, limit: usize) -> StoreResult<Vec<Resource>>;
    fn put_resource(&mut self, resource: &Resource) -> StoreResult<()>;
    /// Locks these subjects, in order, and returns all that is on any of them, oldest first.
    fn lock_leases(&mut self, subjects: &[String]) -> StoreResult<Vec<Lease>>;
    fn lease(&mut self, id: LeaseId) -> StoreResult<Option<Lease>>;
    fn keyed_lease(&mut self, name: &Name, key: &str) -> StoreResult<Option<Lease>>;
    /// Oldest first. It locks nothing.
    fn find_leases(&mut self, filter: &LeaseFilter, limit: usize) -> StoreResult<Vec<Lease>>;
    /// Adds or changes it. Its subjects never change.
    fn put_lease(&mut self, lease: &Lease) -> StoreResult<()>;
    fn delete_lease(&mut self, id: LeaseId) -> StoreResult<()>;
    /// Up to `limit` whose [`Lease::ends_at`] has come, earliest first.
    fn ended_leases(&mut self, now: Served, limit: usize) -> StoreResult<Vec<LeaseId>>;
    fn next_lease_end(&mut self) -> StoreResult<Option<Served>>;
    /// The greatest fence that was put on any of these subjects, or 0.
    fn last_fence(&mut self, subjects: &[String]) -> StoreResult<u64>;
    fn put_fence(&mut self, subjects: &[String], fence: u64) -> StoreResult<()>;
    fn delete_fences(&mut self, below: u64) -> StoreResult<()>;
}

/// What it returns is locked.
pub trait OutboxTx {
    fn delivery(&mut self, id: DeliveryId) -> StoreResult<Option<Delivery>>;
    /// Oldest first.
    fn deliveries(&mut self, task: TaskId) -> StoreResult<Vec<Delivery>>;
    /// Earliest first. It passes over those of the task `except`, and those that another transaction has locked.
    fn due_deliveries(&mut self, now: Time, except: Option<TaskId>, limit: usize) -> StoreResult<Vec<Delivery>>;
    fn next_delivery(&mut self, except: Option<TaskId>) -> StoreResult<Option<Time>>;
    fn put_delivery(&mut self, delivery: &Delivery) -> StoreResult<()>;
    fn delete_delivery(&mut self, id: DeliveryId) -> StoreResult<()>;
}

pub trait BridgeTx {
    /// Keeps other commands from taking posts, and none from adding them.
    fn lock_posts(&mut self) -> StoreResult<()>;
    /// Oldest first.
    fn posts(&mut self, limit: usize) -> StoreResult<Vec<Post>>;
    fn count_posts(&mut self) -> StoreResult<u64>;
    fn put_post(&mut self, post: &Post) -> StoreResult<()>;
    fn delete_posts(&mut self, ids: &[PostId]) -> StoreResult<()>;
    /// Of the oldest `limit`, removes those from before `time`. Returns how many.
    fn trim_posts(&mut self, time: Time, limit: usize) -> StoreResult<usize>;
    /// When it was last put. It locks that key.
    fn receipt(&mut self, key: &str) -> StoreResult<Option<Time>>;
    fn put_receipt(&mut self, key: &str, at: Time) -> StoreResult<()>;
    /// Removes up to `limit` from before `time`. Returns how many.
    fn delete_receipts(&mut self, time: Time, limit: usize) -> StoreResult<usize>;
}

pub trait ScheduleReads {
    fn schedule(&mut self, name: &Name) -> StoreResult<Option<Schedule>>;
    /// In the order of their names.
    fn schedules(&mut self, after: Option<&Name>, limit: usize) -> StoreResult<Vec<Schedule>>;
    /// Those with a [`Schedule::next_at`], and that time, earliest first.
    fn next_schedules(&mut self, limit: usize) -> StoreResult<Vec<(Time, Name)>>;
}

pub trait ScheduleTx {
    fn lock_schedule(&mut self, name: &Name) -> StoreResult<Option<Schedule>>;
    fn put_schedule(&mut self, schedule: &Schedule) -> StoreResult<()>;
    fn delete_schedule(&mut self, name: &Name) -> StoreResult<()>;
}

pub trait TotalsReads {
    /// The sum of each group, in the order of the groups' keys.
    fn totals(&mut self, filter: &TotalsFilter, limit: usize) -> StoreResult<Vec<(String, Totals)>>;
}

pub trait TotalsTx {
    /// Commands that add to the same totals must not wait for each other. No figure passes [`Totals::MOST`].
    fn add_totals(&mut self, additions: &[(TotalsKey, Totals)]) -> StoreResult<()>;
}

pub trait MailQueries {
    /// By [`Message::rank`] and then by age, going on from `after`. The filter's `to` and order do not apply.
    fn find_unread(
        &mut self,
        name: &Name,
        filter: &MailFilter,
        after: Option<&Message>,
        limit: usize,
    ) -> StoreResult<Vec<Message>>;
    /// All, or those for which `party` has an entry.
    fn find_messages(&mut self, party: Option<&Name>, filter: &MailFilter, limit: usize) -> StoreResult<Vec<Found>>;
}

pub trait TaskQueries {
    fn find_tasks(&mut self, filter: &TaskFilter, limit: usize) -> StoreResult<Vec<Task>>;
    /// The task that `find_tasks` would have in this place, counted from 1.
    fn nth_task(&mut self, filter: &TaskFilter, place: usize) -> StoreResult<Option<TaskId>>;
    /// The tasks that `find_tasks` would have, each with its texts unless one is over [`Texts::BRIEF_BYTES`].
    fn find_texts(&mut self, filter: &TaskFilter, limit: usize) -> StoreResult<Vec<(TaskId, Option<Texts>)>>;
    /// Of the newest `searched` tasks, those whose ids end in these bytes.
    fn ids_ending(&mut self, end: &[u8], searched: usize, limit: usize) -> StoreResult<Vec<TaskId>>;
    /// The tasks with no parent that finished last, the last first.
    fn last_finished(&mut self, limit: usize) -> StoreResult<Vec<Task>>;
    fn count_tasks(&mut self) -> StoreResult<TaskCounts>;
    /// Longest first.
    fn longest_queues(&mut self, limit: usize) -> StoreResult<Vec<Backlog>>;
}

pub trait FileQueries {
    fn chunk(&mut self, id: FileId, index: u32) -> StoreResult<Option<Vec<u8>>>;
}

pub trait EventQueries {
    fn find_events(&mut self, filter: &EventFilter, limit: usize) -> StoreResult<Vec<Logged>>;
    fn keyed_event(&mut self, name: &Name, key: &str) -> StoreResult<Option<Logged>>;
    /// The position of the last event that was removed, and that of the last that was logged. Each is 0 if none was.
    fn log_bounds(&mut self) -> StoreResult<(u64, u64)>;
}

/// For metrics.
pub trait LevelQueries {
    /// In every inbox together.
    fn count_unread(&mut self) -> StoreResult<u64>;
    /// Those that are held and those that are asked for.
    fn oldest_leases(&mut self, limit: usize) -> StoreResult<Vec<Lease>>;
    fn oldest_post(&mut self) -> StoreResult<Option<Post>>;
}

/// The reads that rules and queries share.
pub trait Reads: AgentReads + TaskReads + FileReads + MailReads + ScheduleReads + TotalsReads {
    fn meter(&self) -> &Meter;
}

/// A transaction that may write.
pub trait Tx:
    Reads
    + AgentTx
    + TaskTx
    + KeyTx
    + QueueTx
    + ClaimTx
    + TimerTx
    + FileTx
    + EventTx
    + MailTx
    + NoticeTx
    + LeaseTx
    + OutboxTx
    + BridgeTx
    + ScheduleTx
    + TotalsTx
{
}

/// One consistent, read-only look at the store.
pub trait Snapshot: Reads + TaskQueries + FileQueries + EventQueries + MailQueries + LevelQueries {}
