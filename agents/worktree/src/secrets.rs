//! Finding secrets in changes. They cannot be blanked there, so such a patch is kept from the hub.
//!
//! Files pass between the agents of a repository, and no worker is told another's secrets. So each leaves fingerprints of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use errandry_client::api::Changes;
use errandry_client::worker::Secrets;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::Repository;
use crate::record::{self, Worktree};

const PIECE_BYTES: u64 = 1 << 20;
/// How long after an agent's last start or task its secrets are looked for.
const KEPT_TIME: Duration = Duration::from_secs(30 * 86_400);
const FACTOR: u32 = 0x9E37_79B1;

/// So short that many values have it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fingerprint {
    bytes: usize,
    /// The top of a hash that moves along a text for far less than the other.
    rolling: u16,
    hash: [u8; 3],
}

struct Fingerprints {
    all: BTreeSet<Fingerprint>,
    salt: String,
}

fn roll(hash: u32, byte: &u8) -> u32 {
    hash.wrapping_add(u32::from(*byte)).wrapping_mul(FACTOR)
}

impl Fingerprint {
    fn of(value: &[u8], salt: &str) -> Self {
        let hash = Sha256::new().chain_update(salt).chain_update(value).finalize();
        let rolling = (value.iter().fold(0, roll) >> 16) as u16;
        Self { bytes: value.len(), rolling, hash: std::array::from_fn(|place| hash[place]) }
    }
}

impl Fingerprints {
    /// It passes over the text once for each length.
    fn are_in(&self, text: &[u8]) -> bool {
        let mut by_length = BTreeMap::new();
        for own in &self.all {
            by_length.entry(own.bytes).or_insert_with(|| vec![false; 1 << 16])[usize::from(own.rolling)] = true;
        }
        by_length.into_iter().filter(|(bytes, _)| (1..=text.len()).contains(bytes)).any(|(bytes, is_known)| {
            let (mut hash, weight) = (text[..bytes - 1].iter().fold(0, roll), FACTOR.wrapping_pow(bytes as u32));
            text.windows(bytes).any(|window| {
                let whole = roll(hash, &window[bytes - 1]);
                hash = whole.wrapping_sub(weight.wrapping_mul(window[0].into()));
                is_known[(whole >> 16) as usize] && self.all.contains(&Fingerprint::of(window, &self.salt))
            })
        })
    }
}

impl Repository {
    fn fingerprints_folder(&self) -> PathBuf {
        self.state().join("secrets.d")
    }

    pub(crate) fn note_secrets(&self, agent: &str, secrets: &Secrets) -> Result<()> {
        let all: Vec<_> = secrets.values().iter().map(|value| Fingerprint::of(value.as_bytes(), &self.id())).collect();
        let file = self.fingerprints_folder().join(hex::encode(&Sha256::digest(agent.to_lowercase())[..16]));
        record::write(&file, &all)
    }

    fn fingerprints(&self) -> Fingerprints {
        let read = |entry: fs::DirEntry| {
            let age = entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
            record::read::<Vec<_>>(&entry.path()).filter(|_| age < KEPT_TIME)
        };
        let files = fs::read_dir(self.fingerprints_folder()).into_iter().flatten().flatten();
        Fingerprints { all: files.filter_map(read).flatten().collect(), salt: self.id() }
    }
}

impl Worktree {
    pub async fn holds_secret(&self, changes: &Changes, patch: &Path, secrets: &Secrets) -> Result<bool> {
        let (git, secrets, others) = (self.objects(), secrets.clone(), self.repository.fingerprints());
        let finds = move |text: &str| secrets.blank(text) != text || others.are_in(text.as_bytes());
        let counts = git.call("diff-tree -r -M --numstat").args([&changes.base, &changes.commit]).text().await?;
        if !counts.lines().any(|line| line.starts_with('-')) {
            return search(patch, finds).await;
        }
        // A patch has the whole of a binary file, and in a form that cannot be searched.
        let file = tempfile::NamedTempFile::new()?;
        let whole = git.call("diff-tree -r -M --ignore-submodules=all --text --unified=100000000 --output");
        whole.arg(file.path()).args([&changes.base, &changes.commit]).run().await?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_finds_its_value_at_any_place_and_nothing_else() {
        let all = ["hunter2", "swordfish-9981"].map(|value| Fingerprint::of(value.as_bytes(), "salt")).into();
        let known = Fingerprints { all, salt: "salt".into() };
        for text in ["hunter2", "hunter2 first", "é last: hunter2", "hunter swordfish-9981\n"] {
            assert!(known.are_in(text.as_bytes()), "{text}");
        }
        for text in ["", "hunter", "hunter3 swordfish-9918", &"hunter\n2".repeat(10_000)] {
            assert!(!known.are_in(text.as_bytes()), "{text}");
        }
    }
}
