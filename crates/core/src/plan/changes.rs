//! Which changes a step starts from, and which are the plan's own. A step's changes include those that it began with.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::policy::MERGED_STEPS;
use crate::task::{BranchView, Changes, State, Task, all_children};
use crate::{FileId, Result, Step, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierChanges {
    pub step: String,
    pub changes: Changes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: Option<FileId>,
    /// The commits of those before it in the same list that it has gone on from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub builds_on: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: Vec<String>,
}

impl EarlierChanges {
    pub(super) fn of(task: &Task) -> Option<Self> {
        let worktree = task.worktree.as_ref()?;
        Some(Self {
            step: task.branch.as_ref()?.name.clone(),
            changes: worktree.changes.clone()?,
            patch: worktree.patch,
            builds_on: Vec::new(),
            history: worktree.history.clone(),
        })
    }
}

/// Each commit once. It stops one past the limit.
pub(super) fn distinct<'a>(all: impl IntoIterator<Item = &'a EarlierChanges>) -> Vec<EarlierChanges> {
    let mut seen = BTreeSet::new();
    let distinct = all.into_iter().filter(|earlier| seen.insert(&earlier.changes.commit));
    distinct.take(MERGED_STEPS + 1).cloned().collect()
}

/// Adds the latest changes that several of `given` have gone on from, as far as the limit allows. A patch has no history,
/// so an agent in another clone could not otherwise tell what a step has added from what another has undone.
pub(super) fn with_shared(step: &mut Step<'_>, plan: &Task, given: Vec<EarlierChanges>) -> Result<Vec<EarlierChanges>> {
    if !(2..=MERGED_STEPS).contains(&given.len()) {
        return Ok(given);
    }
    let tasks = all_children(step.tx, plan.id, |task| {
        (EarlierChanges::of(&task).zip(task.worktree.map(|worktree| worktree.merged)), 0)
    })?;
    let ancestry = Ancestry::of(tasks.iter().flatten().map(|(own, merged)| (&own.changes.commit, merged)));
    let mut known = BTreeMap::new();
    for (own, _) in tasks.iter().flatten() {
        known.entry(&own.changes.commit).or_insert(own);
    }
    let mut included_in = BTreeMap::<_, BTreeSet<_>>::new();
    for (place, own) in given.iter().enumerate() {
        for commit in ancestry.with_earlier([&own.changes.commit]) {
            included_in.entry(commit).or_default().insert(place);
        }
    }
    let mut shared: BTreeSet<_> =
        included_in.iter().filter(|(_, of)| of.len() > 1).map(|(commit, _)| *commit).collect();
    for (later, earlier) in ancestry.0.iter().flat_map(|(later, all)| all.iter().map(move |earlier| (later, earlier))) {
        if included_in.get(later) == included_in.get(earlier) {
            shared.remove(earlier);
        }
    }
    let added = shared.into_iter().filter_map(|commit| known.get(commit).copied());
    let mut all = distinct(given.iter().chain(added));
    all.truncate(MERGED_STEPS);
    let listed: BTreeSet<_> = all.iter().map(|own| own.changes.commit.clone()).collect();
    for EarlierChanges { changes, builds_on, .. } in &mut all {
        let earlier = ancestry.with_earlier([&changes.commit]).into_iter().filter(|commit| **commit != changes.commit);
        *builds_on = earlier.filter(|commit| listed.contains(*commit)).cloned().collect();
    }
    all.sort_by_key(|own| own.builds_on.len());
    Ok(all)
}

/// The commits of a plan's steps, each with the others that it began with.
struct Ancestry<'a>(BTreeMap<&'a String, Vec<&'a String>>);

impl<'a> Ancestry<'a> {
    fn of(steps: impl Iterator<Item = (&'a String, &'a Vec<String>)>) -> Self {
        let mut began_with = BTreeMap::<_, Vec<_>>::new();
        for (commit, merged) in steps {
            began_with.entry(commit).or_default().extend(merged.iter().filter(|earlier| *earlier != commit));
        }
        Self(began_with)
    }

    /// These commits, and all that they have gone on from.
    fn with_earlier(&self, commits: impl IntoIterator<Item = &'a String>) -> BTreeSet<&'a String> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(commits));
        while let Some(commit) = pending.pop() {
            if found.insert(commit) {
                pending.extend(self.0.get(commit).into_iter().flatten());
            }
        }
        found
    }
}

/// What a step that has ended hands on, given what was handed to it.
pub(super) fn handed_on(task: &Task, mut given: Vec<EarlierChanges>) -> Vec<EarlierChanges> {
    let own = EarlierChanges::of(task);
    // One that was cut short may not have reported its changes, and that must not lose those of the others.
    if let Some(worktree) = task.worktree.as_ref().filter(|_| own.is_some() || task.state == State::Completed) {
        given.retain(|earlier| !worktree.merged.contains(&earlier.changes.commit));
    }
    distinct(given.iter().chain(&own))
}

/// The places of the steps that have succeeded with changes that no other such step has gone on from.
pub(crate) fn last_changes(steps: &[BranchView]) -> Vec<usize> {
    fn commit(task: &Task) -> Option<&String> {
        Some(&task.worktree.as_ref()?.changes.as_ref()?.commit)
    }
    fn merged(task: &Task) -> impl Iterator<Item = &String> {
        task.worktree.iter().flat_map(|worktree| &worktree.merged).filter(|merged| Some(*merged) != commit(task))
    }
    let tasks = || steps.iter().map(|step| &step.task);
    let ancestry = Ancestry::of(tasks().filter_map(|task| Some((commit(task)?, &task.worktree.as_ref()?.merged))));
    let mut covered = ancestry.with_earlier(tasks().filter(|task| task.state == State::Completed).flat_map(merged));
    let succeeded = tasks().enumerate().filter(|(_, task)| task.state == State::Completed);
    succeeded.filter(|(_, task)| commit(task).is_some_and(|own| covered.insert(own))).map(|(place, _)| place).collect()
}
