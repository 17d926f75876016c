//! Replaces one partition in a single snapshot.
//!
//! This can go when the iceberg crate has an overwrite that keeps some of a partition's files and checks for conflicts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use async_trait::async_trait;
use iceberg::spec::{
    DataContentType, DataFile, ManifestEntryRef, ManifestFile, ManifestWriterBuilder, SnapshotSummaryCollector,
};

use super::commit::{Change, ConcurrentWrite, Draft, Edit, NewSnapshot};
use super::partition::Contents;
use super::{PartitionFiles, Properties};
use crate::error::ErrorKind;

pub struct Overwrite {
    /// The partition as it was read. If it is no longer so, nothing is committed.
    /// A manifest that was damaged then is dropped.
    pub read: PartitionFiles,
    pub added: Vec<DataFile>,
    /// The locations of the files that stay. All others go, delete files too.
    pub carried: BTreeSet<String>,
    /// Added to the snapshot's summary.
    pub summary: Properties,
    /// Table properties to set in the same commit.
    pub properties: Vec<(String, String)>,
}

/// What shares a manifest. The partition gets its own, so that the next overwrite touches no other partition's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ManifestGroup {
    spec_id: i32,
    of_deletes: bool,
    of_this_partition: bool,
}

/// The manifests that list a partition's files, taken apart.
#[derive(Default)]
struct ManifestListing {
    readable: Vec<String>,
    /// Each one's path, and what is wrong with it.
    damaged: BTreeMap<String, String>,
    entries: BTreeMap<ManifestGroup, Vec<ManifestEntryRef>>,
    /// The locations of the partition's own files.
    files: BTreeSet<String>,
}

impl ManifestListing {
    async fn of(partition: &PartitionFiles) -> Result<Self> {
        let mut listing = Self::default();
        for (manifest, contents) in partition.manifests().await? {
            let path = manifest.manifest_path.clone();
            match contents {
                Contents::Damaged(cause) => drop(listing.damaged.insert(path, cause.clone())),
                Contents::Live(entries) if entries.iter().any(|entry| partition.holds(entry)) => {
                    listing.readable.push(path);
                    entries.iter().for_each(|entry| listing.add(manifest, entry, partition.holds(entry)));
                }
                Contents::Live(_) => {}
            }
        }
        Ok(listing)
    }

    fn add(&mut self, manifest: &ManifestFile, entry: &ManifestEntryRef, of_this_partition: bool) {
        let of_deletes = entry.content_type() != DataContentType::Data;
        let group = ManifestGroup { spec_id: manifest.partition_spec_id, of_deletes, of_this_partition };
        self.entries.entry(group).or_default().push(entry.clone());
        self.files.extend(of_this_partition.then(|| entry.file_path().to_owned()));
    }
}

#[async_trait]
impl Change for Overwrite {
    async fn stage(&self, draft: &Draft) -> Result<Option<Edit>> {
        let conflict = |what| Err(ErrorKind::Conflict.wrap(ConcurrentWrite(what)));
        let table = &draft.table;
        if table.metadata().uuid() != self.read.table.metadata().uuid() {
            return conflict("the table was dropped and made again");
        }
        let partition = self.read.in_state(table, table.live_manifests(table.snapshot_id()).await?);
        let (before, mut now) = tokio::try_join!(ManifestListing::of(&self.read), ManifestListing::of(&partition))?;
        // An earlier attempt's snapshot may have expired already, but its files are still the partition.
        if self.added.iter().any(|file| now.files.contains(file.file_path())) {
            return Ok(None);
        }
        if let Some((_, cause)) = now.damaged.iter().find(|(path, _)| !before.damaged.contains_key(*path)) {
            return Err(ErrorKind::Corrupt.because(cause));
        }
        if now.files != before.files {
            return conflict("another writer changed the partition");
        }

        let mut collector = SnapshotSummaryCollector::default();
        let mut added = vec![];
        now.entries.entry(self.group_of_new_files()).or_default();
        for (group, entries) in &now.entries {
            added.push(self.write_manifest(draft, *group, entries, &mut collector).await?);
        }
        let mut summary = collector.build();
        summary.extend(self.summary.clone());
        let removed = now.readable.into_iter().chain(now.damaged.into_keys()).collect();
        let snapshot = NewSnapshot { removed, added, summary };
        Ok(Some(Edit { snapshot: Some(snapshot), properties: self.properties.clone(), ..Edit::default() }))
    }

    fn files(&self) -> Vec<String> {
        self.added.iter().map(|file| file.file_path().to_owned()).collect()
    }
}

impl Overwrite {
    fn group_of_new_files(&self) -> ManifestGroup {
        let spec_id = self.read.table.metadata().default_partition_spec_id();
        ManifestGroup { spec_id, of_deletes: false, of_this_partition: true }
    }

    async fn write_manifest(
        &self,
        draft: &Draft,
        group: ManifestGroup,
        entries: &[ManifestEntryRef],
        summary: &mut SnapshotSummaryCollector,
    ) -> Result<ManifestFile> {
        let metadata = draft.table.metadata();
        let schema = metadata.current_schema();
        let spec =
            metadata.partition_spec_by_id(group.spec_id).context("a manifest names an unknown partition spec")?;
        let output = draft.new_manifest()?;
        let builder = ManifestWriterBuilder::new(output, Some(draft.snapshot_id), schema.clone(), (**spec).clone());
        let mut writer = if group.of_deletes { builder.build_v2_deletes() } else { builder.build_v2_data() };
        for entry in entries {
            let file = entry.data_file().clone();
            let sequence_number = entry.sequence_number().unwrap_or(0);
            let file_sequence_number = entry.file_sequence_number.or(Some(sequence_number));
            if group.of_this_partition && !self.carried.contains(entry.file_path()) {
                summary.remove_file(&file, schema.clone(), spec.clone());
                // Despite its name, this records the file's removal.
                writer.add_delete_file(file, sequence_number, file_sequence_number)?;
            } else {
                let added_by = entry.snapshot_id().context("a manifest entry names no snapshot")?;
                writer.add_existing_file(file, added_by, sequence_number, file_sequence_number)?;
            }
        }
        for file in self.added.iter().filter(|_| group == self.group_of_new_files()) {
            summary.add_file(file, schema.clone(), spec.clone());
            // A negative sequence number inherits the snapshot's.
            writer.add_file(file.clone(), -1)?;
        }
        Ok(writer.write_manifest_file().await?)
    }
}
