//! `changes`: what a parser must redo since it last read the table.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::Utc;
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::choice::Choice;
use super::flags::{self, Shared};
use super::report::Outcome;
use crate::archive::StoredRows;
use crate::archive::changes::{self, Change};
use crate::error::classify_io;
use crate::lake::Since;
use crate::table::{Partition, Partitions};

const WIKIS_AT_ONCE: usize = 4;

#[derive(Args)]
pub struct Changes {
    #[command(flatten)]
    choice: Choice,
    /// A snapshot id, or a time such as 2026-05-01T12:00:00Z; without a zone it is UTC [default: the empty table]
    #[arg(long, env = "DYK_SINCE", value_name = "SNAPSHOT_OR_TIME", allow_negative_numbers = true)]
    since: Option<Since>,
    /// Stop at this snapshot, not at the current one
    #[arg(long, env = "DYK_SNAPSHOT", value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// Write the snapshot id to give as --since next time to this file
    #[arg(long, env = "DYK_NEXT_CURSOR", value_name = "FILE", value_parser = flags::path)]
    next_cursor: Option<PathBuf>,
}

impl Changes {
    /// Nothing is printed until all is known, so that a failure never looks like a short list.
    pub async fn run(&self, shared: &Shared) -> Result<Outcome> {
        if let Some(Since::Time(time)) = self.since
            && time > Utc::now()
        {
            tracing::warn!("{time} is in the future; a time without a zone is read as UTC");
        }
        let table = shared.lake().await?.load().await?;
        let from = self.since.map(|since| table.snapshot_at(since)).transpose()?.flatten();
        let to = self.snapshot.or(table.snapshot_id());
        let (old, new) = tokio::try_join!(Partitions::read(&table, from), Partitions::read(&table, to))?;
        let ids = self.choice.ids(shared, old.wiki_ids().chain(new.wiki_ids()))?;
        let of_each_wiki = stream::iter(&ids).map(|id| between(id, old.of(id), new.of(id)));
        let changes: Vec<Change> = of_each_wiki.buffered(WIKIS_AT_ONCE).try_concat().await?;
        let lines = changes.iter().map(|change| Ok(serde_json::to_string(change)? + "\n")).collect::<Result<_>>()?;
        self.announce_cursor(to)?;
        Ok(Outcome { output: lines, totals: json!({"changes": changes.len(), "snapshot": to}), verdict: Ok(()) })
    }

    /// The cursor of a table with no snapshot is empty, which stands for no `--since`.
    fn announce_cursor(&self, snapshot: Option<i64>) -> Result<()> {
        match snapshot {
            Some(snapshot) => tracing::info!("next time, use --since {snapshot}"),
            None => tracing::info!("the table has no snapshot yet; next time, use the same --since"),
        }
        let Some(file) = &self.next_cursor else { return Ok(()) };
        let cursor = snapshot.map(|id| format!("{id}\n")).unwrap_or_default();
        fs::write(file, cursor).map_err(classify_io).with_context(|| format!("cannot write {}", file.display()))
    }
}

async fn between(wiki_id: &str, old: Partition, new: Partition) -> Result<Vec<Change>> {
    if old.is_same_as(&new) {
        return Ok(vec![]);
    }
    let (old, new) = tokio::try_join!(old.summaries(), new.summaries())?;
    Ok(changes::between(wiki_id, &StoredRows::new(old), &StoredRows::new(new)))
}
