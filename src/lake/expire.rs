//! Drops old snapshots, and only then the files that nothing needs, so that it can be killed at any point.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::TableRequirement;
use iceberg::spec::{MAIN_BRANCH, SnapshotRef, TableMetadata, TableProperties};
use itertools::Itertools;
use serde::Serialize;

use super::catalog::Next;
use super::commit::Change;
use super::manifests::READS_AT_ONCE;
use super::storage::{Listed, Location};
use super::{Lake, Properties, Table, history, retry};
use crate::error::ErrorKind;

/// No run lasts this long, so an unused file of this age is no running writer's.
const LEFTOVER_AGE: Duration = Duration::from_secs(3 * 24 * 3600);

#[derive(Serialize)]
pub struct Expiry {
    pub snapshots: Vec<i64>,
    /// What only those snapshots used, and old metadata files.
    pub files: Vec<String>,
    /// What killed runs left behind.
    pub leftovers: Vec<String>,
}

impl Lake {
    pub async fn expire(&self, older_than: Duration, dry_run: bool) -> Result<Expiry> {
        let now = Utc::now();
        let cutoff_ms = now.timestamp_millis().saturating_sub(older_than.as_millis().try_into().unwrap_or(i64::MAX));
        let mut change = DropSnapshots { cutoff_ms, dropped: vec![], unused: BTreeSet::new() };
        let imagined = match dry_run {
            true => change.stage(&self.load().await?, &mut vec![]).await?.map(|next| next.metadata),
            false => self.commit(&mut change).await.map(|()| None)?,
        };

        // Listed before the table is loaded again, so that no file is newer than the state it is judged by.
        let stored = self.load().await?.stored_files().await?;
        // Another `expire` may delete what is being read, and then a newer state serves.
        let (table, needed) = retry(|| async {
            let table = self.load().await?;
            let after = imagined.as_ref().unwrap_or(table.metadata());
            let mut needed = table.files_of(after.snapshots().cloned().collect()).await?;
            needed.extend(side_files(after).chain([table.current().file]));
            Ok((table, needed))
        })
        .await?;
        // A name service, a host name and `s3a` can all spell one place.
        let mut known: HashSet<_> = needed.iter().map(|file| path(file)).collect();
        let mut files = change.unused.iter().filter(|file| known.insert(path(file))).cloned().collect_vec();

        let (uuid, mut leftovers) = (table.metadata().uuid().to_string(), vec![]);
        for Listed { path: location, modified } in stored {
            let name = location.rsplit('/').next().unwrap_or_default();
            if !name.contains(&uuid) || !known.insert(path(&location)) {
                continue;
            }
            if table.has_passed(&location) && modified.timestamp_millis() <= cutoff_ms {
                files.push(location);
            } else if is_leftover(modified, now) {
                leftovers.push(location);
            }
        }
        if !dry_run {
            let deletions = stream::iter(files.iter().chain(&leftovers)).map(|file| self.storage.delete(file));
            deletions.buffer_unordered(READS_AT_ONCE).try_collect::<()>().await?;
        }
        Ok(Expiry { snapshots: change.dropped, files, leftovers })
    }
}

fn is_leftover(modified: DateTime<Utc>, now: DateTime<Utc>) -> bool {
    modified + LEFTOVER_AGE < now
}

fn path(location: &str) -> String {
    Location::of(location).path.split('/').filter(|part| !part.is_empty()).join("/")
}

struct DropSnapshots {
    cutoff_ms: i64,
    dropped: Vec<i64>,
    /// Every file that the dropped snapshots and metadata used. Others may use them too.
    unused: BTreeSet<String>,
}

impl Change for DropSnapshots {
    async fn stage(&mut self, table: &Table, _: &mut Vec<String>) -> Result<Option<Next>> {
        let metadata = table.metadata();
        if table.properties().get("gc.enabled").is_some_and(|value| !value.eq_ignore_ascii_case("true")) {
            let name = &table.name;
            return Err(ErrorKind::Refused
                .because(format!("{name} has gc.enabled = false, since other tables may share its files")));
        }
        let references = history::references(metadata)?;
        let ids = history::superseded(metadata, &references, self.cutoff_ms);
        // What an earlier attempt meant to drop, and is gone, stays on the list: that attempt may have been applied.
        self.dropped.retain(|&id| metadata.snapshot_by_id(id).is_none());
        if ids.is_empty() {
            return Ok(None);
        }
        let snapshots = ids.iter().filter_map(|&id| metadata.snapshot_by_id(id)).cloned().collect_vec();
        self.unused.extend(table.files_of(snapshots).await?.into_iter().chain(side_files(metadata)));
        self.dropped.extend(&ids);

        let builder = ids
            .iter()
            .fold(table.builder(), |builder, &id| builder.remove_statistics(id).remove_partition_statistics(id));
        let mut next = table.next(builder.remove_snapshots(&ids).build()?);
        next.metadata = forget_metadata_files(next.metadata, self.cutoff_ms)?;
        let others = references.into_iter().filter(|(name, _)| name != MAIN_BRANCH);
        next.requirements.extend(
            others.map(|(name, to)| TableRequirement::RefSnapshotIdMatch {
                r#ref: name,
                snapshot_id: Some(to.snapshot_id),
            }),
        );
        Ok(Some(next))
    }
}

/// Takes the files that were superseded by the cutoff out of the metadata log, but for the last.
/// The builder trims that log only by count, so the count is lowered for a moment.
fn forget_metadata_files(metadata: TableMetadata, cutoff_ms: i64) -> Result<TableMetadata> {
    let key = TableProperties::PROPERTY_METADATA_PREVIOUS_VERSIONS_MAX.to_owned();
    let keep = 1 + metadata.metadata_log().iter().skip(1).filter(|next| next.timestamp_ms > cutoff_ms).count();
    let properties = metadata.properties().clone();
    let trimmed =
        metadata.into_builder(None).set_properties(Properties::from([(key.clone(), keep.to_string())]))?.build()?;
    Ok(trimmed.metadata.into_builder(None).remove_properties(&[key])?.set_properties(properties)?.build()?.metadata)
}

/// Earlier metadata files, and other engines' statistics.
fn side_files(metadata: &TableMetadata) -> impl Iterator<Item = String> {
    let log = metadata.metadata_log().iter().map(|entry| &entry.metadata_file);
    let statistics = metadata.statistics_iter().map(|file| &file.statistics_path);
    log.chain(statistics).chain(metadata.partition_statistics_iter().map(|file| &file.statistics_path)).cloned()
}

impl Table {
    /// The manifest lists, manifests, and live data and delete files of these snapshots.
    async fn files_of(&self, snapshots: Vec<SnapshotRef>) -> Result<HashSet<String>> {
        let mut files: HashSet<_> = snapshots.iter().map(|snapshot| snapshot.manifest_list().to_owned()).collect();
        let read = |snapshot: SnapshotRef| {
            let table = self.clone();
            async move { tokio::spawn(async move { table.manifests(&snapshot).await }).await? }
        };
        let mut lists = stream::iter(snapshots).map(read).buffer_unordered(READS_AT_ONCE);
        let mut manifests = HashMap::new();
        while let Some(list) = lists.try_next().await? {
            manifests.extend(list.into_iter().map(|manifest| (manifest.manifest_path.clone(), manifest)));
        }
        for some in manifests.values().cloned().collect_vec().chunks(16 * READS_AT_ONCE) {
            for manifest in self.read_manifests(some.to_vec()).await? {
                files.extend(
                    manifest
                        .entries()
                        .iter()
                        .filter(|entry| entry.is_alive())
                        .map(|entry| entry.file_path().to_owned()),
                );
            }
        }
        files.extend(manifests.into_keys());
        Ok(files)
    }

    async fn stored_files(&self) -> Result<Vec<Listed>> {
        let (data, metadata) = (self.data_location("")?, self.metadata_location("")?);
        let (data, metadata) = tokio::try_join!(
            self.storage.list(data.trim_end_matches('/')),
            self.storage.list(metadata.trim_end_matches('/'))
        )?;
        Ok(data.into_iter().chain(metadata).collect())
    }

    /// Whether this is a metadata file of an earlier version than the current, which no commit can still point at.
    fn has_passed(&self, location: &str) -> bool {
        let version = super::catalog::version_of;
        location.ends_with(".metadata.json")
            && version(location).is_some_and(|theirs| Some(theirs) < version(&self.current().file))
    }
}
