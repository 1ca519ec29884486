//! Telling the hub where an attempt works, and what it has changed, and getting that patch back.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use errandry_client::Client;
use errandry_client::api::{self, Changes, FileInfo, WorktreeReport, code, limits};
use errandry_client::worker::{Secrets, save_files};
use errandry_text::clip;

use crate::record::{UploadedPatch, Worktree};

const PATH_BYTES: usize = 1000;

impl Worktree {
    /// With no changes.
    pub fn first_report(&self) -> WorktreeReport {
        let record = &self.record;
        let worktree = api::Worktree {
            folder: clip(&record.folder.to_string_lossy(), PATH_BYTES),
            merged: record.merged.clone(),
            history: record.history.clone(),
            ..Default::default()
        };
        WorktreeReport { attempt: record.attempt, started_from: record.started_from, worktree, ..Default::default() }
    }

    /// Sends what was last saved. A hub that no longer wants to know is no error.
    pub async fn report(&mut self, client: &Client, secrets: &Secrets) -> Result<()> {
        let mut report = WorktreeReport { changes: self.changes().await?, ..self.first_report() };
        if let Some(changes) = &report.changes {
            report.patch = self.upload(changes, client, secrets).await?;
            let tree = self.objects().tree_of(&changes.commit).await?;
            let verdict = self.record.checked.as_ref().filter(|(checked, _)| *checked == tree);
            report.worktree.check_passed = verdict.map(|(_, has_passed)| *has_passed);
        }
        let left_out = self.record.left_out.iter().take(limits::LEFT_OUT);
        report.worktree.left_out = left_out.map(|path| clip(&secrets.blank(path), PATH_BYTES)).collect();
        match client.report_worktree(&self.record.task, &report).await {
            Err(error) if [code::STALE_ATTEMPT, code::NOT_FOUND, code::FORBIDDEN].iter().any(|code| error.is(code)) => {
            }
            reply => drop(reply.context("the hub has not taken the changes")?),
        }
        self.record.is_unreported = false;
        self.write()
    }

    /// `None` if the patch may hold a secret, which cannot be blanked there, or is larger than the hub allows.
    /// The changes can then be applied in this repository alone.
    async fn upload(&mut self, changes: &Changes, client: &Client, secrets: &Secrets) -> Result<Option<String>> {
        if self.record.builds_on_withheld {
            return Ok(None);
        }
        let is_same = |patch: &&UploadedPatch| patch.base == changes.base && patch.commit == changes.commit;
        if let Some(patch) = self.record.patch.as_ref().filter(is_same) {
            return Ok(Some(patch.file.clone()));
        }
        let path = self.state().join("changes.patch");
        self.objects().write_patch(changes, &path).await?;
        let uploaded = match self.holds_secret(changes, &path, secrets).await? {
            true => None,
            false => Some(client.upload_file(&path).await),
        };
        let _ = std::fs::remove_file(path);
        let file = match uploaded {
            None => return Ok(None),
            Some(Err(error)) if error.is(code::TOO_LARGE) => return Ok(None),
            Some(uploaded) => uploaded.context("the hub has not taken the patch")?.id,
        };
        self.record.patch =
            Some(UploadedPatch { base: changes.base.clone(), commit: changes.commit.clone(), file: file.clone() });
        Ok(Some(file))
    }
}

/// Saves the hub's file `id` in an empty folder, and returns its path.
pub async fn download_patch(client: &Client, id: String, folder: &Path) -> Result<PathBuf> {
    let open = |id: String| async move { client.download(&id).await.map_err(io::Error::other) };
    let stored = FileInfo { id, name: "patch".into(), ..FileInfo::default() };
    save_files(&[stored], folder, open).await?;
    Ok(folder.join("patch"))
}
