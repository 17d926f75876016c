//! Replaces one wiki's partition in a single snapshot, which the iceberg crate cannot do by itself.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use iceberg::spec::{
    DataContentType, DataFile, ManifestEntryRef, ManifestFile, ManifestWriterBuilder, SnapshotSummaryCollector,
};
use itertools::Itertools;

use super::Partition;
use super::partition::{live_manifests, may_hold, paths, wiki_of};
use crate::error::ErrorKind;
use crate::lake::commit::{Change, ConcurrentWrite, Draft, Edit, NewSnapshot};
use crate::lake::{Lake, Properties, Table};

pub struct Replacement<'a> {
    /// The partition as the run read it. If it is no longer so, nothing is committed.
    pub read: &'a Partition,
    pub files: Vec<DataFile>,
    /// Added to the snapshot's summary.
    pub summary: Properties,
    /// Table properties to set in the same commit.
    pub properties: Vec<(String, String)>,
}

impl Replacement<'_> {
    /// Returns the new snapshot's id.
    pub async fn commit(self, lake: &Lake) -> Result<i64> {
        let Self { read, files, summary, properties } = self;
        let committed = lake.commit(Replace { read: read.clone(), files, summary, properties }).await?;
        committed.snapshot_id.context("the commit made no snapshot")
    }
}

struct Replace {
    read: Partition,
    files: Vec<DataFile>,
    summary: Properties,
    properties: Vec<(String, String)>,
}

/// The live entries of the manifests to write anew, by partition spec and by whether they list delete files.
type Rewrites = BTreeMap<(i32, bool), Vec<ManifestEntryRef>>;

#[async_trait]
impl Change for Replace {
    async fn stage(&self, draft: &Draft) -> Result<Option<Edit>> {
        let table = &draft.table;
        let metadata = table.metadata();
        let read = &self.read;
        ensure!(
            metadata.uuid() == read.table.metadata().uuid(),
            ErrorKind::Conflict.wrap(ConcurrentWrite("the table was dropped and made again"))
        );
        let (removed, mut rewrites) = self.sort_manifests(table).await?;
        let present = paths(rewrites.values().flatten().filter(|entry| wiki_of(entry) == self.read.wiki_id));
        // An earlier attempt's snapshot may have been expired already, but its files are still the partition.
        if self.files.iter().any(|file| present.contains(file.file_path())) {
            return Ok(None);
        }
        ensure!(
            present == paths(&read.files),
            ErrorKind::Conflict.wrap(ConcurrentWrite("another writer changed the wiki's partition"))
        );

        let mut summary = SnapshotSummaryCollector::default();
        rewrites.entry(self.home()).or_default();
        let mut added = vec![];
        for (group, entries) in rewrites {
            added.push(self.write_manifest(draft, group, &entries, &mut summary).await?);
        }
        let mut summary = summary.build();
        summary.insert("replace-partitions".into(), "true".into());
        summary.extend(self.summary.clone());
        let snapshot = Some(NewSnapshot { removed, added, summary });
        Ok(Some(Edit { snapshot, properties: self.properties.clone(), ..Edit::default() }))
    }

    fn files(&self) -> Vec<String> {
        self.files.iter().map(|file| file.file_path().to_owned()).collect()
    }
}

impl Replace {
    /// The group of [`Rewrites`] that takes the new files.
    fn home(&self) -> (i32, bool) {
        (self.read.table.metadata().default_partition_spec_id(), false)
    }

    /// The paths and the entries of the manifests that list any of the wiki's files.
    async fn sort_manifests(&self, table: &Table) -> Result<(Vec<String>, Rewrites)> {
        let wiki_id = &self.read.wiki_id;
        let manifests = live_manifests(table, table.snapshot()).await?;
        let suspects = manifests.into_iter().filter(|file| may_hold(file, wiki_id)).collect_vec();
        let mut removed = vec![];
        let mut rewrites = Rewrites::new();
        for (manifest, file) in table.read_manifests(suspects.clone()).await?.into_iter().zip(suspects) {
            let live = manifest.entries().iter().filter(|entry| entry.is_alive()).cloned().collect_vec();
            if let Some(entry) = live.iter().find(|entry| wiki_of(entry) == wiki_id) {
                let group = (file.partition_spec_id, entry.content_type() != DataContentType::Data);
                rewrites.entry(group).or_default().extend(live);
                removed.push(file.manifest_path);
            }
        }
        Ok((removed, rewrites))
    }

    async fn write_manifest(
        &self,
        draft: &Draft,
        group @ (spec_id, deletes): (i32, bool),
        entries: &[ManifestEntryRef],
        summary: &mut SnapshotSummaryCollector,
    ) -> Result<ManifestFile> {
        let table = &draft.table;
        let schema = table.metadata().current_schema();
        let spec =
            table.metadata().partition_spec_by_id(spec_id).context("a manifest names an unknown partition spec")?;
        let output = draft.new_manifest()?;
        let builder =
            ManifestWriterBuilder::new(output, Some(draft.snapshot_id), schema.clone(), spec.as_ref().clone());
        let mut writer = if deletes { builder.build_v2_deletes() } else { builder.build_v2_data() };
        for file in self.files.iter().filter(|_| group == self.home()) {
            summary.add_file(file, schema.clone(), spec.clone());
            // A negative sequence number inherits the snapshot's.
            writer.add_file(file.clone(), -1)?;
        }
        for entry in entries {
            let (file, sequence_number) = (entry.data_file().clone(), entry.sequence_number().unwrap_or(0));
            let file_sequence_number = entry.file_sequence_number.or(Some(sequence_number));
            if wiki_of(entry) == self.read.wiki_id {
                summary.remove_file(&file, schema.clone(), spec.clone());
                // Despite its name, this records the file's removal.
                writer.add_delete_file(file, sequence_number, file_sequence_number)?;
            } else {
                let added_by = entry.snapshot_id().context("a manifest entry names no snapshot")?;
                writer.add_existing_file(file, added_by, sequence_number, file_sequence_number)?;
            }
        }
        Ok(writer.write_manifest_file().await?)
    }
}
