//! `export`: one `.html` file for each good row, and an index.

mod folder;
mod names;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use self::folder::{Folder, IndexLine};
use self::names::Names;
use super::choice::Choice;
use super::flags::{self, Shared};
use super::report::{self, Ending, Report};
use crate::table::{Partition, Partitions};
use crate::title;

/// Two keep two cores busy.
const WIKIS_AT_ONCE: usize = 2;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    choice: Choice,
    /// The folder to write to
    #[arg(long, env = "DYK_OUT", value_name = "DIR", value_parser = flags::path)]
    out: PathBuf,
    /// Export this snapshot, not the current one
    #[arg(long, env = "DYK_SNAPSHOT", value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// Only pages whose title contains a match; the title is tried with spaces and with underscores
    #[arg(long = "match", env = "DYK_MATCH", value_name = "REGEX")]
    pattern: Option<Regex>,
}

#[derive(Serialize)]
pub struct Exported {
    snapshot: Option<i64>,
    files: usize,
    bytes: u64,
    out: String,
    /// The folder keeps what it had of these wikis.
    failed: Vec<FailedWiki>,
}

#[derive(Serialize)]
struct FailedWiki {
    wiki_id: String,
    #[serde(flatten)]
    ending: Ending,
}

/// What the wikis of one run share.
struct Job {
    folder: Folder,
    pattern: Option<Regex>,
    snapshot: Option<i64>,
}

impl Export {
    pub async fn run(&self, shared: &Shared) -> Result<Exported> {
        let table = shared.lake().await?.load().await?;
        let snapshot = self.snapshot.or(table.snapshot_id());
        let partitions = Partitions::read(&table, snapshot).await?;
        let ids = self.choice.ids(shared, partitions.wiki_ids())?;
        let out = self.out.clone();
        let folder = tokio::task::spawn_blocking(move || Folder::open(&out)).await??;
        let job = Arc::new(Job { folder, pattern: self.pattern.clone(), snapshot });

        let stage = |id: &String| tokio::spawn(job.clone().stage(id.clone(), partitions.of(id)));
        let mut results = stream::iter(&ids).map(stage).buffered(WIKIS_AT_ONCE).zip(stream::iter(&ids));
        let mut staged = vec![];
        let mut failed = vec![];
        while let Some((result, id)) = results.next().await {
            match result? {
                Ok(lines) => staged.extend(lines),
                error => failed.push(FailedWiki { wiki_id: id.clone(), ending: Ending::of(&error) }),
            }
        }

        let is_exported = |id: &String| {
            (self.choice.is_all() || ids.contains(id)) && failed.iter().all(|wiki: &FailedWiki| wiki.wiki_id != *id)
        };
        job.folder.publish(&staged, |line| is_exported(&line.wiki_id) && job.matches(&line.archive_path))?;
        let bytes = staged.iter().map(|line| line.bytes).sum();
        Ok(Exported { snapshot, files: staged.len(), bytes, out: self.out.display().to_string(), failed })
    }
}

impl Job {
    fn matches(&self, key: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(key) || pattern.is_match(&title::spaced(key)))
    }

    async fn stage(self: Arc<Self>, wiki_id: String, partition: Partition) -> Result<Vec<IndexLine>> {
        let mut rows = if self.pattern.is_some() {
            let titles = partition.heads().await?.into_iter().map(|head| head.archive_path);
            partition.rows_of(titles.filter(|title| self.matches(title)).collect::<HashSet<_>>())?
        } else {
            partition.rows()?
        };
        let mut names = Names::new(&wiki_id);
        let mut lines = vec![];
        while let Some(row) = rows.try_next().await? {
            let Some(html) = row.html() else { continue };
            let file = names.next(&row.archive_path);
            self.folder.stage(&file, html)?;
            lines.push(IndexLine {
                wiki_id: wiki_id.clone(),
                rev_id: row.rev_id(),
                rev_dt: row.rev_dt(),
                file,
                bytes: html.len() as u64,
                snapshot: self.snapshot,
                archive_path: row.archive_path,
            });
        }
        Ok(lines)
    }
}

impl Report for Exported {
    fn lines(&self) -> Vec<String> {
        let size = report::size(self.bytes);
        let snapshot = report::or_dash(self.snapshot);
        vec![format!("Wrote {} pages ({size}) of snapshot {snapshot} to {}, with index.jsonl", self.files, self.out)]
    }

    fn totals(&self) -> Value {
        json!({"snapshot": self.snapshot, "files": self.files, "bytes": self.bytes, "out": self.out})
    }

    fn verdict(&self) -> Result<()> {
        Ending::worst(self.failed.iter().map(|wiki| (wiki.wiki_id.as_str(), &wiki.ending)))
    }
}
