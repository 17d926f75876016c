//! `export`: one `.html` file for each good row, and an index.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use twox_hash::XxHash3_128;

use super::choice::Choice;
use super::flags::Shared;
use super::report::{self, Report};
use crate::error::classify_io;
use crate::table::{Partition, Partitions};
use crate::title;

/// With its hash and ending, a name fits even an encrypted file system's 143 bytes.
const LONGEST_STEM: usize = 110;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    choice: Choice,
    /// The folder to write to
    #[arg(long, env = "DYK_OUT", value_name = "DIR")]
    out: PathBuf,
    /// Export this snapshot, not the current one
    #[arg(long, env = "DYK_SNAPSHOT", value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// Only pages in whose title, with spaces or underscores, this is found
    #[arg(long = "match", env = "DYK_MATCH", value_name = "REGEX")]
    pattern: Option<Regex>,
}

#[derive(Serialize)]
pub struct Exported {
    snapshot: Option<i64>,
    files: usize,
    bytes: u64,
    out: String,
}

#[derive(Serialize)]
struct IndexLine {
    wiki_id: String,
    archive_path: String,
    rev_id: Option<i64>,
    rev_dt: Option<DateTime<Utc>>,
    /// From the folder.
    file: String,
    bytes: u64,
}

impl Export {
    pub async fn run(&self, shared: &Shared) -> Result<Exported> {
        let table = shared.lake().await?.load().await?;
        let snapshot = self.snapshot.or(table.snapshot_id());
        let partitions = Partitions::read(&table, snapshot).await?;
        let export = |wiki_id: String| {
            let work = export_wiki(partitions.of(&wiki_id), wiki_id, self.out.clone(), self.pattern.clone());
            async { tokio::spawn(work).await? }
        };
        let ids = self.choice.ids(shared, partitions.wiki_ids())?;
        let mut index: Vec<_> = stream::iter(ids).map(export).buffer_unordered(2).try_concat().await?;
        index.sort_by(|a, b| (&a.wiki_id, &a.archive_path).cmp(&(&b.wiki_id, &b.archive_path)));
        let lines = index.iter().map(|line| Ok(serde_json::to_string(line)? + "\n")).collect::<Result<String>>()?;
        write(&self.out.join("index.jsonl"), &lines)?;
        Ok(Exported {
            snapshot,
            files: index.len(),
            bytes: index.iter().map(|line| line.bytes).sum(),
            out: self.out.display().to_string(),
        })
    }
}

async fn export_wiki(
    partition: Partition,
    wiki_id: String,
    out: PathBuf,
    pattern: Option<Regex>,
) -> Result<Vec<IndexLine>> {
    let is_plain =
        |id: &str| (1..=64).contains(&id.len()) && id.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    let folder = if is_plain(&wiki_id) { wiki_id.clone() } else { safe_name(&wiki_id, 0) };
    let matches = |key: &str| {
        pattern.as_ref().is_none_or(|pattern| pattern.is_match(key) || pattern.is_match(&title::spaced(key)))
    };
    let (mut rows, mut taken, mut index) = (partition.rows()?, HashSet::new(), vec![]);
    while let Some(row) = rows.try_next().await? {
        let Some(html) = row.html().filter(|_| matches(&row.archive_path)) else { continue };
        // A page that is in the table twice gets two files.
        let name = (0..).map(|copy| safe_name(&row.archive_path, copy)).find(|name| taken.insert(name.to_lowercase()));
        let file = format!("{folder}/{}.html", name.unwrap_or_default());
        write(&out.join(&file), html)?;
        let (rev_id, rev_dt, bytes) = (row.rev_id(), row.rev_dt(), html.len() as u64);
        index.push(IndexLine { wiki_id: wiki_id.clone(), archive_path: row.archive_path, rev_id, rev_dt, file, bytes });
    }
    Ok(index)
}

/// Readable on any file system. The hash keeps apart titles that differ only in case, or in what is replaced or cut.
fn safe_name(title: &str, copy: u64) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || !(c.is_ascii() || c.is_control() || c.is_whitespace());
    let stem: String = title.chars().map(|c| if is_safe(c) { c } else { '_' }).collect();
    // An archive's titles differ at the end.
    let stem = &stem[stem.ceil_char_boundary(stem.len().saturating_sub(LONGEST_STEM))..];
    format!("{stem}-{:016x}", XxHash3_128::oneshot_with_seed(copy, title.as_bytes()) as u64)
}

/// What stands there is replaced, not written through, since a link may lead out of the folder.
fn write(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let _ = fs::remove_file(path);
        File::create_new(path)?.write_all(text.as_bytes())
    };
    write().map_err(classify_io).with_context(|| format!("cannot write {}", path.display()))
}

impl Report for Exported {
    fn lines(&self) -> Vec<String> {
        let (size, snapshot) = (report::size(self.bytes), report::or_dash(self.snapshot));
        vec![format!("Wrote {} pages ({size}) of snapshot {snapshot} to {}, with index.jsonl", self.files, self.out)]
    }

    fn totals(&self) -> Value {
        json!(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_short_plain_and_distinct_even_without_case() {
        let mut random = fastrand::Rng::with_seed(3);
        let letters: Vec<char> = "aA./\\:\0 _яЯ新".chars().collect();
        let mut title = |length| (0..length).map(|_| letters[random.usize(..letters.len())]).collect::<String>();
        let titles: HashSet<_> = (0..5000).map(|n| title(if n % 10 == 0 { 255 } else { n % 4 })).collect();
        let names: HashSet<_> = titles.iter().map(|title| safe_name(title, 0).to_lowercase()).collect();
        assert_eq!(names.len(), titles.len());
        assert!(
            names.iter().all(|name| name.len() + ".html".len() <= 143 && !name.contains(['/', '\\', '.', ':', '\0']))
        );
    }
}
