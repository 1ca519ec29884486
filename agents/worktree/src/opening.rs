//! Finding or making the worktree for an attempt.

use std::time::Duration;

use anyhow::Result;
use errandry_client::api::{Task, Timestamp, log_kind};
use errandry_client::worker::{Claim, ClaimError, Contents};

use crate::record::{Phase, Record, Worktree};
use crate::start::Start;
use crate::{Settings, submodules};

/// After this long, the caller is told why the attempt has not begun.
const QUIET_WAIT: Duration = Duration::from_secs(2);

pub struct Opener<'a> {
    pub settings: &'a Settings,
    pub claim: &'a Claim,
}

impl Opener<'_> {
    pub fn task(&self) -> &Task {
        self.claim.task()
    }

    fn session(&self) -> Option<String> {
        self.task().session.as_ref().filter(|_| self.task().thread.is_some()).map(|session| session.id.clone())
    }

    fn previous_turn(&self) -> Option<String> {
        self.task().session.as_ref()?.previous_turn.clone()
    }

    pub async fn open(&self) -> Result<(Worktree, Contents)> {
        let task = self.task();
        let Some(mut worktree) = self.earlier().await? else {
            let mut worktree = self.add(Record::default()).await?;
            self.begin_anew(&mut worktree).await?;
            return Ok((self.make_ready(worktree).await?, Contents::Sound));
        };
        if worktree.record.task != task.id {
            return Ok((self.next_turn(worktree).await?, Contents::Sound));
        }
        if !self.has_failed_since(&worktree.record) {
            return Ok((self.make_ready(worktree).await?, Contents::Sound));
        }
        if task.checkpoint.is_some() {
            return Ok((self.make_ready(worktree).await?, Contents::Interrupted));
        }
        Ok((self.start_over(&mut worktree).await?, Contents::StartedOver))
    }

    /// A new worktree, as the one of the failed attempt was when the turn began. That one keeps its branch.
    pub async fn start_over(&self, failed: &mut Worktree) -> Result<Worktree> {
        let worktree = self.replace(failed).await?;
        self.make_ready(worktree).await
    }

    fn has_failed_since(&self, record: &Record) -> bool {
        let (task, own) = (self.task(), record.attempt);
        let mut since = task.attempts.iter().filter(|attempt| (own..task.attempt).contains(&attempt.attempt));
        record.task == task.id && since.any(|attempt| attempt.outcome.as_deref() != Some("asked"))
    }

    /// This agent's worktree for the task or its session. Every earlier attempt's processes are gone afterwards.
    async fn earlier(&self) -> Result<Option<Worktree>> {
        let (task, session) = (self.task(), self.previous_turn().and(self.session()));
        // A step starts from the steps before it, and not from an earlier turn.
        let session = session.filter(|_| task.earlier_changes.is_empty());
        if task.attempt <= 1 && session.is_none() {
            return Ok(None);
        }
        let is_own = |record: &Record| record.agent.eq_ignore_ascii_case(&self.settings.agent);
        let records = self.settings.checkout.repository.records();
        let fits = |record: &&Record| record.task == task.id || session.is_some() && record.session == session;
        let own = records.iter().filter(fits).rfind(|record| is_own(record));
        let is_another = |record: &&Record| record.task == task.id && own.is_none_or(|own| own.name != record.name);
        for record in records.iter().filter(is_another).filter(|record| self.is_later_than(record, own)) {
            self.take_over(record).await?;
        }
        match own {
            Some(record) => self.take_over(record).await,
            None => Ok(None),
        }
    }

    fn is_later_than(&self, record: &Record, own: Option<&Record>) -> bool {
        own.is_none_or(|own| own.task != self.task().id || record.attempt > own.attempt)
    }

    async fn take_over(&self, record: &Record) -> Result<Option<Worktree>> {
        let explaining = async {
            tokio::time::sleep(QUIET_WAIT).await;
            self.claim.say(format!("It waits for the earlier attempt in {} to end.", record.folder.display()));
            self.claim.canceled().await;
        };
        let worktree = tokio::select! {
            worktree = self.settings.checkout.repository.open(&record.name) => worktree?,
            () = explaining => return Err(ClaimError::Canceled.into()),
        };
        let Some(mut worktree) = worktree else { return Ok(None) };
        let has_failed = self.has_failed_since(&worktree.record);
        if has_failed {
            worktree.end_processes().await?;
        }
        worktree.recover().await?;
        // Someone may have edited it since.
        if has_failed || worktree.record.task != self.task().id {
            worktree.save().await?;
        }
        Ok(Some(worktree))
    }

    /// No word of the caller's is in its name.
    async fn add(&self, record: Record) -> Result<Worktree> {
        let plain = |text: &str| text.replace(|character: char| !character.is_ascii_alphanumeric(), "-").to_lowercase();
        let (settings, id) = (self.settings, plain(&self.task().id));
        let name = format!("{}-{}", plain(&settings.agent).trim_start_matches('-'), &id[id.len().saturating_sub(8)..]);
        let record = Record { agent: settings.agent.clone(), session: self.session(), ..record };
        settings.checkout.repository.add(name.trim_start_matches('-'), &settings.home, record).await
    }

    async fn replace(&self, old: &mut Worktree) -> Result<Worktree> {
        let Record { start, base, turn_start, started_from, merged, subfolder, task, previous_turn, .. } =
            old.record.clone();
        let (start, base) = old.record.before_fork.clone().unwrap_or((start, base));
        let (tip, work) = (turn_start.clone(), Some(turn_start.clone()).filter(|earlier| *earlier != base));
        let record = Record {
            start,
            base,
            turn_start,
            tip,
            work,
            started_from,
            merged,
            builds_on_withheld: old.record.builds_on_withheld,
            subfolder,
            task,
            previous_turn,
            ..Record::default()
        };
        let mut worktree = self.add(record).await?;
        (worktree.record.opened_at, worktree.record.attempt) = (Timestamp::now(), self.task().attempt);
        worktree.write()?;
        if old.record.tip != old.record.turn_start {
            let notice = format!(
                "This attempt starts clean. The work of the one before is in the branch {}.",
                old.record.branch()
            );
            self.claim.log_line(log_kind::NOTICE, &notice);
        }
        (old.record.session, old.record.is_unreported) = (None, false);
        old.write()?;
        if let Err(error) = old.tidy(false).await {
            self.claim.log_line(log_kind::NOTICE, &format!("The earlier worktree stays for now: {error:#}"));
        }
        Ok(worktree)
    }

    async fn begin_anew(&self, worktree: &mut Worktree) -> Result<()> {
        let Start { from, commit, subfolder } = match (self.given_start().await?, self.earlier_step()) {
            (Some(start), _) => start,
            (None, Some(earlier)) => Start { commit: earlier.start, ..self.own_start().await? },
            (None, None) => self.own_start().await?,
        };
        let record = &mut worktree.record;
        (record.started_from, record.subfolder, record.work) = (from, subfolder, None);
        [record.start, record.base, record.turn_start, record.tip] = [(); 4].map(|()| commit.clone());
        self.add_earlier_changes(record).await
    }

    async fn next_turn(&self, mut worktree: Worktree) -> Result<Worktree> {
        worktree.record.merged.clear();
        // Its latest turn has failed here and gone to another agent, and the session knows nothing of it.
        let record = &worktree.record;
        if record.previous_turn == self.previous_turn() && record.tip != record.turn_start {
            worktree = self.replace(&mut worktree).await?;
        } else if !record.has_folder() && worktree.objects().commit_named(&record.branch_ref()).await?.is_none() {
            self.begin_anew(&mut worktree).await?;
            return self.make_ready(worktree).await;
        }
        worktree.adopt_branch().await?;
        let before = worktree.record.tip.clone();
        match self.given_start().await? {
            Some(start) => self.follow(&mut worktree, start).await?,
            None => worktree.take_account_of_applied().await?,
        }
        (worktree.record.turn_start, worktree.record.before_fork) = (worktree.record.tip.clone(), None);
        if worktree.record.has_folder() && worktree.record.tip != before {
            worktree.restore(false).await?;
            let Record { tip, left_out, .. } = &worktree.record;
            submodules::fill(&worktree.git(), tip, self.settings.checkout.top(), left_out).await?;
        }
        self.make_ready(worktree).await
    }

    /// What the caller has applied is in its files, and so drops out of the changes. Only if the caller has edited those
    /// lines since does the merge need to be told of that.
    async fn follow(&self, worktree: &mut Worktree, start: Start) -> Result<()> {
        // A coding agent finds its session by the folder that it ran in.
        if self.task().checkpoint.is_none() {
            worktree.record.subfolder = start.subfolder;
        }
        if worktree.follow(&start.commit).await? {
            return Ok(());
        }
        worktree.take_account_of_applied().await?;
        if !worktree.follow(&start.commit).await? {
            let notice = "The caller's files have changed in ways that conflict with this worktree's, so the agent does not see that.";
            self.claim.log_line(log_kind::NOTICE, notice);
            self.claim.say(notice);
        }
        Ok(())
    }

    async fn make_ready(&self, mut worktree: Worktree) -> Result<Worktree> {
        let (task, record) = (self.task(), &mut worktree.record);
        if record.task != task.id {
            (record.task, record.previous_turn) = (task.id.clone(), self.previous_turn());
            (record.rounds, record.patch) = (0, None);
        }
        (record.attempt, record.opened_at, record.idle_time) =
            (task.attempt, Timestamp::now(), self.settings.idle_time);
        worktree.keep_for(self.settings.idle_time);
        if !worktree.record.has_folder()
            && let Err(error) = self.create(&mut worktree).await
        {
            // The first error is the one that matters, and clean-up tries this again.
            let _ = worktree.tidy(false).await;
            return Err(error);
        }
        worktree.mend_link()?;
        worktree.repository.note_secrets(&self.settings.agent, &self.settings.secrets)?;
        // A step has a parent.
        if task.parent.is_some() {
            worktree.record.history = worktree.objects().history(&worktree.record.start).await?;
        }
        worktree.record.is_unreported = true;
        worktree.enter(Phase::Working)?;
        Ok(worktree)
    }
}
