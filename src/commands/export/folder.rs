//! The export's folder. Whenever a run stops, each line of the index names a whole file with that revision.
//!
//! New files are written to a hidden folder, and moved into place only when they are all there.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, classify_io};

const INDEX: &str = "index.jsonl";
const STAGING: &str = ".dyk-archive-export";

#[derive(Clone, Serialize, Deserialize)]
pub struct IndexLine {
    pub wiki_id: String,
    pub archive_path: String,
    pub rev_id: Option<i64>,
    pub rev_dt: Option<DateTime<Utc>>,
    /// From the folder.
    pub file: String,
    pub bytes: u64,
    /// The snapshot that the file came from.
    pub snapshot: Option<i64>,
}

pub struct Folder {
    out: PathBuf,
    /// What earlier runs exported.
    index: Vec<IndexLine>,
    /// Two runs into one folder take turns.
    _lock: File,
}

impl Folder {
    pub fn open(out: &Path) -> Result<Self> {
        let lock = writing(out, || {
            fs::create_dir_all(out)?;
            // Some network file systems have no locks, and an export is still of use there.
            let folder = File::open(out)?;
            if let Err(error) = folder.lock() {
                tracing::debug!("cannot lock {}: {error}", out.display());
            }
            Ok(folder)
        })?;
        let folder = Self { out: out.into(), index: read_index(&out.join(INDEX))?, _lock: lock };
        // A killed run leaves its staging folder behind.
        let _ = fs::remove_dir_all(folder.staging());
        writing(out, || fs::create_dir(folder.staging()))?;
        Ok(folder)
    }

    pub fn stage(&self, file: &str, text: &str) -> Result<()> {
        let path = self.staging().join(file);
        writing(&self.out.join(file), || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&path, text)
        })
    }

    /// Puts the staged files in place. They take over from the lines of the index that are `outdated`; the rest stay.
    pub fn publish(&self, staged: &[IndexLine], outdated: impl Fn(&IndexLine) -> bool) -> Result<()> {
        let stays = |line: &&IndexLine| !outdated(line) && self.out.join(&line.file).is_file();
        let others = self.index.iter().filter(stays).collect_vec();
        if others.len() < self.index.len() {
            self.write_index(others.iter().copied())?;
        }
        staged.iter().try_for_each(|line| self.move_into_place(&line.file))?;
        self.write_index(others.into_iter().chain(staged))
    }

    fn write_index<'a>(&self, lines: impl Iterator<Item = &'a IndexLine>) -> Result<()> {
        let lines = lines.sorted_by_key(|line| (&line.wiki_id, &line.archive_path));
        let text = lines.map(|line| Ok(serde_json::to_string(line)? + "\n")).collect::<Result<String>>()?;
        self.stage(INDEX, &text)?;
        self.move_into_place(INDEX)
    }

    /// What stands there is replaced, not written through, since a link may lead out of the folder.
    fn move_into_place(&self, file: &str) -> Result<()> {
        let path = self.out.join(file);
        writing(&path, || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(self.staging().join(file), &path)
        })
    }

    fn staging(&self) -> PathBuf {
        self.out.join(STAGING)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.staging());
    }
}

fn read_index(path: &Path) -> Result<Vec<IndexLine>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(vec![]),
        read => read.map_err(classify_io).with_context(|| format!("cannot read {}", path.display()))?,
    };
    let lines = serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
    lines
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| ErrorKind::Refused.wrap(error))
        .with_context(|| format!("{} is not the index of an export; remove it, or give another --out", path.display()))
}

fn writing<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> Result<T> {
    work().map_err(classify_io).with_context(|| format!("cannot write {}", path.display()))
}
