//! `restore`: puts one wiki, or the whole table, back as it was at an earlier snapshot.

use anyhow::{Context, Result};
use chrono::{DateTime, SecondsFormat, Utc};
use clap::Args;
use clap::builder::BoolishValueParser;
use futures::TryStreamExt;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::choice::Choice;
use super::flags::Shared;
use super::interrupt;
use super::report::{self, Outcome, Report};
use crate::archive::Summarized;
use crate::error::ErrorKind;
use crate::lake::{Lake, Properties, Since, Table};
use crate::table::{PartitionWriter, Partitions, Replacement};

#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    choice: Choice,
    /// The state to go back to: a snapshot id, or a time such as 2026-05-01T12:00:00Z
    #[arg(long, value_name = "SNAPSHOT_OR_TIME", allow_negative_numbers = true, required_unless_present = "list")]
    snapshot: Option<Since>,
    /// Show the snapshots to choose from, and change nothing
    #[arg(long, conflicts_with = "snapshot")]
    list: bool,
    /// Restore a wiki that had no rows then, which empties it
    #[arg(long, env = "DYK_ALLOW_SHRINK", value_parser = BoolishValueParser::new())]
    allow_shrink: bool,
}

#[derive(Serialize)]
struct Restored {
    table: String,
    /// `None` for the whole table.
    wiki_id: Option<String>,
    from_snapshot: i64,
    /// The table's snapshot afterwards. `None` if it was already so.
    snapshot: Option<i64>,
}

impl Restore {
    pub async fn run(&self, shared: &Shared, json: bool) -> Result<Outcome> {
        let lake = shared.lake().await?;
        let table = lake.load().await?;
        let ids = self.choice.ids(shared, std::iter::empty())?;
        let Some(point) = self.snapshot else {
            return Outcome::of(
                History::of(&table, |id| self.choice.is_all() || ids.iter().any(|own| own == id)),
                json,
            );
        };
        let wiki_id = match (self.choice.is_made(), self.choice.is_all(), &ids[..]) {
            (true, true, _) => None,
            (true, false, [id]) => Some(id.clone()),
            _ => return Err(ErrorKind::Configuration.because("give one --wiki, or --all for the whole table")),
        };
        let before_the_first = || ErrorKind::Refused.because(format!("{} had no snapshot yet at that time", lake.name));
        let from_snapshot = table.snapshot_at(point)?.ok_or_else(before_the_first)?;
        let old = Partitions::read(&table, Some(from_snapshot)).await?;
        let snapshot = match &wiki_id {
            Some(id) => self.restore_wiki(&lake, &table, &old, id, from_snapshot).await,
            None => roll_back(&lake, &table, &old, from_snapshot).await,
        };
        let snapshot = snapshot.with_context(|| format!("cannot restore from snapshot {from_snapshot}"))?;
        Outcome::of(Restored { table: lake.name.to_string(), wiki_id, from_snapshot, snapshot }, json)
    }

    /// The rows are copied, not taken up by reference: engines that expire snapshots delete a file that one of them
    /// removed, even where a later one lists it again.
    async fn restore_wiki(
        &self,
        lake: &Lake,
        table: &Table,
        old: &Partitions,
        wiki_id: &str,
        from_snapshot: i64,
    ) -> Result<Option<i64>> {
        let source = old.of(wiki_id);
        let current = Partitions::read(table, table.snapshot_id()).await?.of(wiki_id);
        if source.is_same_as(&current) {
            return source.verify().await.map(|()| None);
        }
        if !self.allow_shrink && !old.wiki_ids().contains(&wiki_id) {
            return Err(ErrorKind::Refused.because(format!("{wiki_id} had no rows then; --allow-shrink empties it")));
        }
        lake.check_write(Some(table)).await?;
        let mut writer = PartitionWriter::new(&current);
        let copy = async {
            let mut rows = source.rows()?;
            while let Some(row) = rows.try_next().await? {
                writer.write(row.map(Summarized::new)).await?;
            }
            writer.finish(vec![]).await
        };
        let files = match interrupt::unless(copy).await {
            Ok(files) => files,
            Err(error) => {
                writer.abandon().await;
                return Err(error);
            }
        };
        let summary = Properties::from([
            ("dyk.wiki".into(), wiki_id.into()),
            ("dyk.restored-from".into(), from_snapshot.to_string()),
            ("dyk.version".into(), env!("CARGO_PKG_VERSION").into()),
        ]);
        Replacement { read: &current, files, summary, properties: vec![] }.commit(lake).await.map(Some)
    }
}

/// It reads nothing of the current snapshot, whose manifest list may be what is damaged.
async fn roll_back(lake: &Lake, table: &Table, old: &Partitions, snapshot_id: i64) -> Result<Option<i64>> {
    for wiki_id in old.wiki_ids() {
        interrupt::unless(old.of(wiki_id).verify()).await?;
    }
    if table.snapshot_id() == Some(snapshot_id) {
        return Ok(None);
    }
    lake.roll_back(snapshot_id).await?;
    Ok(Some(snapshot_id))
}

impl Report for Restored {
    fn lines(&self) -> Vec<String> {
        let what = self.wiki_id.as_ref().unwrap_or(&self.table);
        let from = self.from_snapshot;
        vec![match self.snapshot {
            Some(now) => format!("Restored {what} from snapshot {from}; the table is now at snapshot {now}"),
            None => format!("{what} is already as it was at snapshot {from}"),
        }]
    }

    fn totals(&self) -> Value {
        json!(self)
    }
}

#[derive(Serialize)]
struct History {
    /// Oldest first.
    snapshots: Vec<HistoryLine>,
}

#[derive(Serialize)]
struct HistoryLine {
    snapshot: i64,
    parent: Option<i64>,
    committed_at: Option<DateTime<Utc>>,
    /// `None` for another engine's snapshot, which may have changed any wiki.
    wiki_id: Option<String>,
    run_id: Option<String>,
}

impl History {
    fn of(table: &Table, is_chosen: impl Fn(&str) -> bool) -> Self {
        let in_order = table.metadata().snapshots().sorted_by_key(|snapshot| snapshot.sequence_number());
        let lines = in_order.map(|snapshot| {
            let summary = &snapshot.summary().additional_properties;
            HistoryLine {
                snapshot: snapshot.snapshot_id(),
                parent: snapshot.parent_snapshot_id(),
                committed_at: snapshot.timestamp().ok(),
                wiki_id: summary.get("dyk.wiki").cloned(),
                run_id: summary.get("dyk.run-id").cloned(),
            }
        });
        Self { snapshots: lines.filter(|line| line.wiki_id.as_deref().is_none_or(&is_chosen)).collect() }
    }
}

impl Report for History {
    fn lines(&self) -> Vec<String> {
        let rows = self.snapshots.iter().map(|line| {
            [
                report::or_dash(line.committed_at.map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true))),
                line.snapshot.to_string(),
                report::or_dash(line.parent),
                report::or_dash(line.wiki_id.as_ref()),
                report::or_dash(line.run_id.as_ref()),
            ]
        });
        vec![report::grid(5, ["committed at", "snapshot", "parent", "wiki", "run"], rows)]
    }

    fn totals(&self) -> Value {
        json!({"snapshots": self.snapshots.len()})
    }
}
