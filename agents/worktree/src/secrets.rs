//! Finding secrets in changes. They cannot be blanked there, so such a patch is kept from the hub.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use errandry_client::api::Changes;
use errandry_client::worker::Secrets;
use errandry_files::{read_value, write_value};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::Repository;
use crate::git::Git;
use crate::record::{Record, Worktree};

const PIECE_BYTES: u64 = 1 << 20;
/// In git's own folder for the worktree, so that it goes with that.
const FINGERPRINTS: &str = "errandry-fingerprints.json";

/// By this the worker of a child finds a secret of the parent's, which it is not told.
#[derive(Serialize, Deserialize)]
struct Fingerprint {
    bytes: usize,
    /// It moves along a text for far less than a hash.
    sum: u8,
    /// So short that many values have it.
    hash: [u8; 4],
}

impl Fingerprint {
    fn of(value: &[u8], salt: &str) -> Self {
        let hash = Sha256::new().chain_update(salt).chain_update(value).finalize();
        let sum = value.iter().fold(0, |sum: u8, byte| sum.wrapping_add(*byte));
        Self { bytes: value.len(), sum, hash: std::array::from_fn(|place| hash[place]) }
    }

    fn is_in(&self, text: &[u8], salt: &str) -> bool {
        let mut sum = 0_u8;
        text.iter().enumerate().any(|(last, byte)| {
            sum = sum.wrapping_add(*byte).wrapping_sub(last.checked_sub(self.bytes).map_or(0, |gone| text[gone]));
            let fits = |first| Self::of(&text[first..=last], salt).hash == self.hash;
            sum == self.sum && (last + 1).checked_sub(self.bytes).is_some_and(fits)
        })
    }
}

impl Worktree {
    pub fn note_secrets(&self, secrets: &Secrets) -> Result<()> {
        let all: Vec<_> =
            secrets.values().iter().map(|value| Fingerprint::of(value.as_bytes(), &self.record.name)).collect();
        Ok(write_value(&self.admin().join(FINGERPRINTS), &serde_json::to_string(&all)?)?)
    }

    /// A patch has the whole of a binary file, and in a form that cannot be searched.
    pub async fn holds_secret(&self, changes: &Changes, patch: &Path, secrets: &Secrets) -> Result<bool> {
        let (git, secrets) = (self.objects(), secrets.clone());
        let finds = move |text: &str| secrets.blank(text) != text;
        let counts = git.call("diff-tree -r -M --numstat").args([&changes.base, &changes.commit]).text().await?;
        match counts.lines().any(|line| line.starts_with('-')) {
            true => git.search_changed_files(&changes.base, &changes.commit, finds).await,
            false => search(patch, finds).await,
        }
    }
}

impl Repository {
    /// Whether a secret that a child does not know may be in `commit`, which has the files of this worktree.
    pub(crate) async fn may_hand_on_secret(&self, parent: &Record, commit: &str) -> Result<bool> {
        let noted = read_value(&self.admin(parent).join(FINGERPRINTS))?.filter(|_| !parent.builds_on_withheld);
        let Some(noted) = noted else { return Ok(true) };
        let (all, salt) = (serde_json::from_str::<Vec<Fingerprint>>(&noted)?, parent.name.clone());
        let finds = move |text: &str| all.iter().any(|secret| secret.is_in(text.as_bytes(), &salt));
        self.git.search_changed_files(&parent.base, commit, finds).await
    }
}

impl Git {
    async fn search_changed_files(
        &self,
        base: &str,
        commit: &str,
        finds: impl Fn(&str) -> bool + Send + 'static,
    ) -> Result<bool> {
        let file = tempfile::NamedTempFile::new()?;
        let whole = self.call("diff-tree -r -M --ignore-submodules=all --text --unified=100000000 --output");
        whole.arg(file.path()).args([base, commit]).run().await?;
        search(file.path(), finds).await
    }
}

/// `finds` gets the lines without their signs, since a secret may have several.
async fn search(patch: &Path, finds: impl Fn(&str) -> bool + Send + 'static) -> Result<bool> {
    let (mut file, mut piece) = (BufReader::new(File::open(patch)?), Vec::new());
    let searching = move || -> io::Result<bool> {
        while file.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? > 0 {
            file.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut piece)?;
            let text = String::from_utf8_lossy(&piece);
            let lines = text.split_inclusive('\n').map(|line| line.strip_prefix(['+', '-', ' ']).unwrap_or(line));
            if finds(&lines.collect::<String>()) {
                return Ok(true);
            }
            piece.clear();
        }
        Ok(false)
    };
    Ok(spawn_blocking(searching).await??)
}
