//! The table's past: which snapshot was current when.

use std::collections::HashMap;
use std::iter::successors;
use std::str::FromStr;

use anyhow::Result;
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use iceberg::spec::{SnapshotRef, SnapshotReference, TableMetadata};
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
        let time = text.parse().or_else(|_| naive().map(|time| time.and_utc())).ok();
        // In 01-05-26, nobody can tell which number is the year.
        let starts_with_year = text.split('-').next().is_some_and(|year| year.len() == 4);
        let time = time.filter(|_| starts_with_year).map(Self::Time);
        let expected = "expected a snapshot id, or a time such as 2026-05-01 or 2026-05-01T12:00:00Z";
        text.parse().ok().map(Self::Snapshot).or(time).ok_or(expected)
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
        // Of the snapshots of one commit, a REST catalog logs only the last.
        let is_first =
            |snapshot: &SnapshotRef| snapshot.parent_snapshot_id().is_none() && snapshot.sequence_number() <= 1;
        let was_rolled_back_to = self.snapshot_by_id(oldest.snapshot_id)?.timestamp_ms() < oldest.timestamp_ms;
        let first = lineage(self.metadata(), oldest.snapshot_id).last().filter(|snapshot| is_first(snapshot));
        if first.is_some_and(|first| time.timestamp_millis() < first.timestamp_ms()) && !was_rolled_back_to {
            return Ok(None);
        }
        let name = &self.name;
        let oldest = oldest.clone().timestamp()?;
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

/// A snapshot and those of its ancestors that have not expired, newest first.
pub(super) fn lineage(metadata: &TableMetadata, id: i64) -> impl Iterator<Item = &SnapshotRef> {
    successors(metadata.snapshot_by_id(id), |snapshot| metadata.snapshot_by_id(snapshot.parent_snapshot_id()?))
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

    #[test]
    fn a_date_must_start_with_a_whole_year() {
        for typed in ["01-05-26", "26-05-01 12:00", "1-5-2026", "026-05-01", "20266-05-01", "+26-05-01", "-2026-05-01"]
        {
            assert!(typed.parse::<Since>().is_err(), "{typed}");
        }
    }
}
