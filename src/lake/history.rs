//! The table's past: which snapshot was current when, and which are no longer needed.

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::str::FromStr;

use anyhow::Result;
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use iceberg::spec::{MAIN_BRANCH, SnapshotRef, SnapshotReference, SnapshotRetention, TableMetadata};
use itertools::Itertools;
use serde::Deserialize;

use super::Table;
use crate::error::ErrorKind;

/// A point in the table's history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Since {
    Snapshot(i64),
    Time(DateTime<Utc>),
}

/// A time without a zone is in UTC.
impl FromStr for Since {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_uppercase().replacen(' ', "T", 1);
        let naive = || {
            let text = text.trim_end_matches('Z');
            let minutes = || NaiveDateTime::parse_from_str(text, "%Y-%m-%dT%H:%M");
            text.parse().or_else(|_| minutes()).or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from))
        };
        let time = text.parse().or_else(|_| naive().map(|time| time.and_utc())).map(Self::Time);
        text.parse()
            .map(Self::Snapshot)
            .or(time)
            .map_err(|_| "expected a snapshot id, or a time such as 2026-05-01 or 2026-05-01T12:00:00Z")
    }
}

impl Table {
    pub fn snapshot_by_id(&self, id: i64) -> Result<&SnapshotRef> {
        let missing =
            || ErrorKind::Refused.because(format!("{} has no snapshot {id}: it has expired, or never was", self.name));
        self.metadata().snapshot_by_id(id).ok_or_else(missing)
    }

    /// The snapshot that was current at that point; `None` if the table was still empty.
    pub fn snapshot_at(&self, point: Since) -> Result<Option<i64>> {
        let time = match point {
            Since::Snapshot(id) => return self.snapshot_by_id(id).map(|_| Some(id)),
            Since::Time(time) => time,
        };
        let log = self.metadata().history();
        if let Some(entry) = log.iter().rfind(|entry| entry.timestamp_ms <= time.timestamp_millis()) {
            return Ok(Some(entry.snapshot_id));
        }
        let Some(oldest) = log.first() else { return Ok(None) };
        // The first snapshot is known by its sequence number, since some engines clear a parent that they expire.
        let snapshot = self.snapshot_by_id(oldest.snapshot_id)?;
        if snapshot.parent_snapshot_id().is_none()
            && snapshot.sequence_number() <= 1
            && snapshot.timestamp_ms() >= oldest.timestamp_ms
        {
            return Ok(None);
        }
        let (name, oldest) = (&self.name, oldest.clone().timestamp()?);
        Err(ErrorKind::Refused
            .because(format!("the state of {name} at {time} has expired: its history starts at {oldest}")))
    }
}

/// The tags and branches, which the iceberg crate shows only in its JSON.
pub(super) fn references(metadata: &TableMetadata) -> Result<HashMap<String, SnapshotReference>> {
    #[derive(Deserialize)]
    struct Refs {
        #[serde(default)]
        refs: HashMap<String, SnapshotReference>,
    }
    Ok(serde_json::from_slice::<Refs>(&serde_json::to_vec(metadata)?)?.refs)
}

/// The snapshots, oldest first, that were superseded by `cutoff_ms` and that no tag or branch needs.
pub(super) fn superseded(
    metadata: &TableMetadata,
    references: &HashMap<String, SnapshotReference>,
    cutoff_ms: i64,
) -> Vec<i64> {
    let lineage = |id: i64| {
        let parent = |snapshot: &&SnapshotRef| metadata.snapshot_by_id(snapshot.parent_snapshot_id()?);
        successors(metadata.snapshot_by_id(id), parent).map(|snapshot| snapshot.snapshot_id())
    };
    let log = metadata.history();
    let was_main: HashSet<_> = metadata
        .current_snapshot_id()
        .into_iter()
        .flat_map(lineage)
        .chain(log.iter().map(|entry| entry.snapshot_id))
        .collect();
    let mut needed: HashSet<_> = metadata.current_snapshot_id().into_iter().collect();
    for (name, reference) in references {
        let (at_least, own_history) = match reference.retention {
            SnapshotRetention::Branch { min_snapshots_to_keep, .. } => {
                (min_snapshots_to_keep.unwrap_or(1).max(1), name != MAIN_BRANCH)
            }
            SnapshotRetention::Tag { .. } => (1, false),
        };
        needed.extend(lineage(reference.snapshot_id).take(at_least as usize));
        needed.extend(lineage(reference.snapshot_id).take_while(|id| own_history && !was_main.contains(id)));
    }
    // After a rollback a snapshot is in the log twice, and its last spell counts.
    let ended: HashMap<_, _> =
        log.iter().tuple_windows().map(|(entry, next)| (entry.snapshot_id, next.timestamp_ms)).collect();
    // One that the log does not reach was superseded before the log's start, if it was ever current.
    let log_start = log.first().map_or(0, |entry| entry.timestamp_ms);
    let end = |snapshot: &SnapshotRef| {
        ended.get(&snapshot.snapshot_id()).copied().unwrap_or(snapshot.timestamp_ms().max(log_start))
    };
    let expired =
        metadata.snapshots().filter(|snapshot| !needed.contains(&snapshot.snapshot_id()) && end(snapshot) <= cutoff_ms);
    expired.sorted_by_key(|snapshot| snapshot.timestamp_ms()).map(|snapshot| snapshot.snapshot_id()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_the_same_however_it_is_typed() {
        let midnight = Since::Time("2026-05-01T00:00:00Z".parse().unwrap());
        for typed in [
            "2026-05-01",
            "2026-05-01 00:00",
            "2026-05-01t00:00:00z",
            " 2026-05-01 02:00:00+02:00",
            "2026-05-01 00:00:00 UTC",
        ] {
            assert_eq!(typed.parse(), Ok(midnight), "{typed}");
        }
    }
}
