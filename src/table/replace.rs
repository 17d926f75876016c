//! Replaces one wiki's partition in a single snapshot, which the iceberg crate cannot do by itself.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use iceberg::spec::{
    DataContentType, DataFile, MAIN_BRANCH, ManifestEntryRef, ManifestFile, ManifestListWriter, ManifestWriterBuilder,
    Operation, Snapshot, SnapshotSummaryCollector, Summary,
};
use itertools::Itertools;

use super::Partition;
use super::partition::{live_manifests, may_hold, paths, wiki_of};
use crate::error::ErrorKind;
use crate::lake::catalog::Next;
use crate::lake::commit::{Change, ConcurrentWrite, set_properties};
use crate::lake::{Lake, Properties, Table, unique_number};

/// Each running total of a snapshot's summary, with what adds to it and what takes from it.
const TOTALS: [(&str, &str, &str); 6] = [
    ("total-records", "added-records", "deleted-records"),
    ("total-data-files", "added-data-files", "deleted-data-files"),
    ("total-files-size", "added-files-size", "removed-files-size"),
    ("total-delete-files", "added-delete-files", "removed-delete-files"),
    ("total-position-deletes", "added-position-deletes", "removed-position-deletes"),
    ("total-equality-deletes", "added-equality-deletes", "removed-equality-deletes"),
];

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
        // One id for all attempts, so that an earlier one can be recognised. It has 53 bits, since jq and
        // Airflow's pages round a longer number.
        let snapshot_id = unique_number() >> 10;
        lake.commit(&mut Replace { replacement: self, snapshot_id }).await?;
        Ok(snapshot_id)
    }
}

struct Replace<'a> {
    replacement: Replacement<'a>,
    snapshot_id: i64,
}

/// The live entries of the manifests to write anew, by partition spec and by whether they list delete files.
type Rewrites = BTreeMap<(i32, bool), Vec<ManifestEntryRef>>;

impl Change for Replace<'_> {
    async fn stage(&mut self, table: &Table, written: &mut Vec<String>) -> Result<Option<Next>> {
        let (metadata, read) = (table.metadata(), self.replacement.read);
        if metadata.snapshot_by_id(self.snapshot_id).is_some() {
            return Ok(None);
        }
        ensure!(
            metadata.uuid() == read.table.metadata().uuid(),
            ErrorKind::Conflict.wrap(ConcurrentWrite("the table was dropped and made again"))
        );
        let (mut manifests, mut rewrites) = self.sort_manifests(table).await?;
        let present =
            paths(rewrites.values().flatten().filter(|entry| wiki_of(entry) == self.replacement.read.wiki_id));
        // An earlier attempt's snapshot may have been expired already, but its files are still the partition.
        if self.replacement.files.iter().any(|file| present.contains(file.file_path())) {
            return Ok(None);
        }
        ensure!(
            present == paths(&read.files),
            ErrorKind::Conflict.wrap(ConcurrentWrite("another writer changed the wiki's partition"))
        );

        let mut summary = SnapshotSummaryCollector::default();
        rewrites.entry(self.home()).or_default();
        for (group, entries) in rewrites {
            let location = table.new_manifest_location()?;
            written.push(location.clone());
            manifests.push(self.write_manifest(table, &location, group, &entries, &mut summary).await?);
        }

        let list = table.new_manifest_list_location(self.snapshot_id)?;
        written.push(list.clone());
        let (parent, sequence_number) = (table.snapshot_id(), metadata.next_sequence_number());
        let mut writer = ManifestListWriter::v2(
            table.file_io().new_output(&list)?.writer().await?,
            self.snapshot_id,
            parent,
            sequence_number,
        );
        writer.add_manifests(manifests.into_iter())?;
        writer.close().await?;

        let snapshot = Snapshot::builder()
            .with_snapshot_id(self.snapshot_id)
            .with_parent_snapshot_id(parent)
            .with_sequence_number(sequence_number)
            // History stays in order though another writer's clock runs ahead.
            .with_timestamp_ms(Utc::now().timestamp_millis().max(metadata.last_updated_ms() + 1))
            .with_manifest_list(list)
            .with_summary(self.summarise(table, summary))
            .with_schema_id(metadata.current_schema_id())
            .build();
        let builder = set_properties(table.builder(), table, self.replacement.properties.clone())?;
        Ok(Some(table.next(builder.set_branch_snapshot(snapshot, MAIN_BRANCH)?.build()?)))
    }

    fn files(&self) -> Vec<String> {
        self.replacement.files.iter().map(|file| file.file_path().to_owned()).collect()
    }
}

impl Replace<'_> {
    /// The group of [`Rewrites`] that takes the new files.
    fn home(&self) -> (i32, bool) {
        (self.replacement.read.table.metadata().default_partition_spec_id(), false)
    }

    /// The manifests that stay as they are, and the entries of those that list any of the wiki's files.
    async fn sort_manifests(&self, table: &Table) -> Result<(Vec<ManifestFile>, Rewrites)> {
        let wiki_id = &self.replacement.read.wiki_id;
        let manifests = live_manifests(table, table.snapshot()).await?;
        let (suspects, mut untouched): (Vec<_>, Vec<_>) =
            manifests.into_iter().partition(|file| may_hold(file, wiki_id));
        let mut rewrites = Rewrites::new();
        for (manifest, file) in table.read_manifests(suspects.clone()).await?.into_iter().zip(suspects) {
            let live = manifest.entries().iter().filter(|entry| entry.is_alive()).cloned().collect_vec();
            match live.iter().find(|entry| wiki_of(entry) == wiki_id) {
                Some(entry) => rewrites
                    .entry((file.partition_spec_id, entry.content_type() != DataContentType::Data))
                    .or_default()
                    .extend(live),
                None => untouched.push(file),
            }
        }
        Ok((untouched, rewrites))
    }

    async fn write_manifest(
        &self,
        table: &Table,
        location: &str,
        group @ (spec_id, deletes): (i32, bool),
        entries: &[ManifestEntryRef],
        summary: &mut SnapshotSummaryCollector,
    ) -> Result<ManifestFile> {
        let schema = table.metadata().current_schema();
        let spec =
            table.metadata().partition_spec_by_id(spec_id).context("a manifest names an unknown partition spec")?;
        let output = table.file_io().new_output(location)?;
        let builder = ManifestWriterBuilder::new(output, Some(self.snapshot_id), schema.clone(), spec.as_ref().clone());
        let mut writer = if deletes { builder.build_v2_deletes() } else { builder.build_v2_data() };
        for file in self.replacement.files.iter().filter(|_| group == self.home()) {
            summary.add_file(file, schema.clone(), spec.clone());
            // A negative sequence number inherits the snapshot's.
            writer.add_file(file.clone(), -1)?;
        }
        for entry in entries {
            let (file, sequence_number) = (entry.data_file().clone(), entry.sequence_number().unwrap_or(0));
            let file_sequence_number = entry.file_sequence_number.or(Some(sequence_number));
            if wiki_of(entry) == self.replacement.read.wiki_id {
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

    fn summarise(&self, table: &Table, collected: SnapshotSummaryCollector) -> Summary {
        let mut properties = collected.build();
        let number = |properties: &Properties, key| properties.get(key).and_then(|value| value.parse::<i64>().ok());
        for (total, added, removed) in TOTALS {
            // A total that the parent does not know stays unknown.
            let before =
                table.snapshot().map_or(Some(0), |parent| number(&parent.summary().additional_properties, total));
            let change = number(&properties, added).unwrap_or(0) - number(&properties, removed).unwrap_or(0);
            properties.extend(before.map(|before| (total.to_owned(), (before + change).to_string())));
        }
        properties.insert("replace-partitions".into(), "true".into());
        properties.extend(self.replacement.summary.clone());
        Summary { operation: Operation::Overwrite, additional_properties: properties }
    }
}
