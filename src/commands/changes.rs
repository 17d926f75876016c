//! `changes`: what a parser must redo since it last read the table.

use anyhow::Result;
use chrono::Utc;
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::choice::Choice;
use super::flags::Shared;
use super::report::Outcome;
use crate::archive::StoredRows;
use crate::archive::changes::{self, Change};
use crate::lake::Since;
use crate::table::{Partition, Partitions};

#[derive(Args)]
pub struct Changes {
    #[command(flatten)]
    choice: Choice,
    /// A snapshot id, or a time such as 2026-05-01T12:00:00Z; without a zone it is UTC
    #[arg(long, env = "DYK_SINCE", value_name = "SNAPSHOT_OR_TIME", allow_negative_numbers = true)]
    since: Since,
}

impl Changes {
    /// Nothing is printed until all is known, so that a failure never looks like a short list.
    pub async fn run(&self, shared: &Shared) -> Result<Outcome> {
        if let Since::Time(time) = self.since
            && time > Utc::now()
        {
            tracing::warn!("{time} is in the future; a time without a zone is read as UTC");
        }
        let table = shared.lake().await?.load().await?;
        let (from, to) = (table.snapshot_at(self.since)?, table.snapshot_id());
        let (old, new) = tokio::try_join!(Partitions::read(&table, from), Partitions::read(&table, to))?;
        let ids = self.choice.ids(shared, old.wiki_ids().chain(new.wiki_ids()))?;
        let changes: Vec<Change> =
            stream::iter(&ids).then(|id| between(id, old.of(id), new.of(id))).try_concat().await?;
        let lines = changes.iter().map(|change| Ok(serde_json::to_string(change)? + "\n")).collect::<Result<_>>()?;
        match to {
            Some(snapshot) => tracing::info!("next time, use --since {snapshot}"),
            None => tracing::info!("the table has no snapshot yet; next time, use the same --since"),
        }
        Ok(Outcome { output: lines, totals: json!({"changes": changes.len(), "snapshot": to}), verdict: Ok(()) })
    }
}

async fn between(wiki_id: &str, old: Partition, new: Partition) -> Result<Vec<Change>> {
    if old.is_same_as(&new) {
        return Ok(vec![]);
    }
    let (old, new) = tokio::try_join!(old.summaries(), new.summaries())?;
    Ok(changes::between(wiki_id, &StoredRows::new(old), &StoredRows::new(new)))
}
