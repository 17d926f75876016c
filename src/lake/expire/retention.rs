//! Which snapshots may go. The settings and their order are Java Iceberg's, and all that Java keeps is kept.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use iceberg::spec::{MAIN_BRANCH, SnapshotRef, SnapshotRetention, TableMetadata};
use itertools::Itertools;

use crate::error::ErrorKind;
use crate::lake::Table;
use crate::lake::history::{lineage, references};

const DEFAULT_AGE: Duration = Duration::from_secs(90 * 24 * 3600);

pub struct Retention {
    now_ms: i64,
    max_age_ms: i64,
    min_snapshots: usize,
}

impl Retention {
    /// An age that is given comes before the table's.
    pub fn of(table: &Table, older_than: Option<Duration>, now: DateTime<Utc>) -> Result<Self> {
        let number = |key: &str| {
            let Some(value) = table.properties().get(key) else { return Ok(None) };
            value.trim().parse::<u64>().map(Some).map_err(|_| {
                let name = &table.name;
                ErrorKind::Refused.because(format!("{name} has {key} = {value:?}, which is not a whole number"))
            })
        };
        let of_table = number("history.expire.max-snapshot-age-ms")?.map(Duration::from_millis);
        let max_age = older_than.or(of_table).unwrap_or(DEFAULT_AGE);
        Ok(Self {
            now_ms: now.timestamp_millis(),
            max_age_ms: max_age.as_millis().try_into().unwrap_or(i64::MAX),
            min_snapshots: number("history.expire.min-snapshots-to-keep")?.unwrap_or(1) as usize,
        })
    }

    /// The snapshots, oldest first, that were superseded long enough ago and that no tag or branch keeps.
    pub fn expired(&self, metadata: &TableMetadata) -> Result<Vec<i64>> {
        let kept = self.kept_by_references(metadata)?;
        let log = metadata.history();
        // After a rollback a snapshot is in the log twice, and its last time as the current one counts.
        let ended: HashMap<_, _> =
            log.iter().tuple_windows().map(|(entry, next)| (entry.snapshot_id, next.timestamp_ms)).collect();
        // One that the log does not reach was superseded before the log's start, if it was ever current.
        let log_start = log.first().map_or(0, |entry| entry.timestamp_ms);
        let is_expired = |snapshot: &&SnapshotRef| {
            let id = snapshot.snapshot_id();
            let end = ended.get(&id).copied().unwrap_or(snapshot.timestamp_ms().max(log_start));
            !kept.contains(&id) && end <= self.now_ms.saturating_sub(self.max_age_ms)
        };
        let expired = metadata.snapshots().filter(is_expired).sorted_by_key(|snapshot| snapshot.timestamp_ms());
        Ok(expired.map(|snapshot| snapshot.snapshot_id()).collect())
    }

    fn kept_by_references(&self, metadata: &TableMetadata) -> Result<HashSet<i64>> {
        let main = metadata.current_snapshot_id().into_iter().flat_map(|id| lineage(metadata, id));
        let logged = metadata.history().iter().map(|entry| entry.snapshot_id);
        let was_main: HashSet<_> = main.map(|snapshot| snapshot.snapshot_id()).chain(logged).collect();

        let mut kept = HashSet::from_iter(metadata.current_snapshot_id());
        for (name, reference) in references(metadata)? {
            kept.insert(reference.snapshot_id);
            let SnapshotRetention::Branch { min_snapshots_to_keep, max_snapshot_age_ms, .. } = reference.retention
            else {
                continue;
            };
            let min_snapshots = min_snapshots_to_keep.map_or(self.min_snapshots, |count| count.max(1) as usize);
            for (position, snapshot) in lineage(metadata, reference.snapshot_id).enumerate() {
                let id = snapshot.snapshot_id();
                let is_young = max_snapshot_age_ms.is_some_and(|age| self.now_ms - snapshot.timestamp_ms() <= age);
                let is_own_history = name != MAIN_BRANCH && !was_main.contains(&id);
                if position < min_snapshots || is_young || is_own_history {
                    kept.insert(id);
                }
            }
        }
        Ok(kept)
    }
}
