//! Joins the edits that were staged on one state into the table's next state. Each keeps its own snapshot.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use chrono::Utc;
use iceberg::spec::{
    MAIN_BRANCH, ManifestContentType, ManifestFile, ManifestListWriter, Operation, Snapshot, SnapshotReference,
    Summary, TableMetadata, TableMetadataBuilder,
};
use iceberg::{TableRequirement, TableUpdate};

use super::{Draft, Edit, NewSnapshot};
use crate::lake::catalog::Next;
use crate::lake::manifests::{live_files, live_rows};
use crate::lake::{Properties, Table, history};

/// The totals that a manifest list does not tell, each with what adds to it and what takes from it.
const RUNNING_TOTALS: [(&str, &str, &str); 3] = [
    ("total-files-size", "added-files-size", "removed-files-size"),
    ("total-position-deletes", "added-position-deletes", "removed-position-deletes"),
    ("total-equality-deletes", "added-equality-deletes", "removed-equality-deletes"),
];

pub struct Batch<'a> {
    base: &'a Table,
    /// Properties that go with any commit.
    upkeep: Vec<(String, String)>,
    pub next: Next,
    /// The manifests and manifest lists to store before the swap.
    pub files: Vec<(String, Bytes)>,
    /// Those of the batch's last snapshot, once it has one.
    manifests: Option<Vec<ManifestFile>>,
    added: Vec<ManifestFile>,
    properties_set: HashSet<String>,
    /// It holds an edit of the history, which no other may follow.
    is_closed: bool,
}

/// What became of an edit that was offered to a batch.
pub enum Admission {
    Joined,
    /// The table already is as the edit would make it.
    Needless,
    /// It touches what an earlier edit changed, so it must be staged again on the next state.
    Deferred,
}

impl<'a> Batch<'a> {
    pub fn new(base: &'a Table, upkeep: Vec<(String, String)>) -> Self {
        let metadata = base.metadata();
        let requirements = vec![
            TableRequirement::UuidMatch { uuid: metadata.uuid() },
            TableRequirement::RefSnapshotIdMatch { r#ref: MAIN_BRANCH.into(), snapshot_id: base.snapshot_id() },
            TableRequirement::CurrentSchemaIdMatch { current_schema_id: metadata.current_schema_id() },
            TableRequirement::DefaultSpecIdMatch { default_spec_id: metadata.default_partition_spec_id() },
        ];
        Self {
            base,
            upkeep,
            next: Next { metadata: metadata.clone(), updates: vec![], requirements, file: None },
            files: vec![],
            manifests: None,
            added: vec![],
            properties_set: HashSet::new(),
            is_closed: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.next.updates.is_empty()
    }

    /// An error leaves the batch as it was.
    pub async fn add(&mut self, draft: &Draft, edit: Edit) -> Result<Admission> {
        let goes_alone = !edit.expired.is_empty() || edit.roll_back_to.is_some();
        if self.is_closed || (goes_alone && !self.is_empty()) || self.overlaps(&edit) {
            return Ok(Admission::Deferred);
        }
        let differs = |(key, value): &(String, String)| {
            self.next.metadata.properties().get(key).map_or("", String::as_str) != value
        };
        if edit.snapshot.is_none() && !goes_alone && !edit.properties.iter().any(differs) {
            return Ok(Admission::Needless);
        }
        let properties = edit.properties.iter().chain(&self.upkeep).filter(|property| differs(property)).cloned();
        let (removed, set): (Properties, Properties) = properties.partition(|(_, value)| value.is_empty());

        // Only the state that the batch starts from was ever a file, so only that one goes into the metadata log.
        let previous_file = self.base.state.metadata_location().filter(|_| self.is_empty()).map(str::to_owned);
        let mut builder = self.next.metadata.clone().into_builder(previous_file);
        builder = builder.set_properties(set)?.remove_properties(&Vec::from_iter(removed.into_keys()))?;
        builder = expire(builder, &edit.expired);
        let mut manifests = None;
        match &edit.snapshot {
            Some(new) => {
                let listed = self.manifests_with(new).await?;
                let snapshot = self.write_snapshot(draft, new, &listed).await?;
                builder = builder.set_branch_snapshot(snapshot, MAIN_BRANCH)?;
                manifests = Some(listed);
            }
            None => builder = move_main(self.set_time(builder)?, self.base, edit.roll_back_to)?,
        }
        let built = builder.build()?;
        let files = draft.files().await?;
        if !edit.expired.is_empty() {
            self.require_same_references()?;
        }

        self.is_closed = goes_alone;
        self.files.extend(files);
        self.manifests = manifests.or(self.manifests.take());
        self.added.extend(edit.snapshot.into_iter().flat_map(|new| new.added));
        self.properties_set.extend(edit.properties.into_iter().map(|(key, _)| key));
        self.next.metadata = built.metadata;
        self.next.updates.extend(built.changes.into_iter().filter(|update| !is_about_the_time(update)));
        Ok(Admission::Joined)
    }

    fn overlaps(&self, edit: &Edit) -> bool {
        let touches_files = |new: &NewSnapshot, listed: &Vec<ManifestFile>| {
            let is_gone = |path: &String| listed.iter().all(|manifest| manifest.manifest_path != *path);
            let is_replaced = |own: &ManifestFile| self.added.iter().any(|other| other.partitions == own.partitions);
            new.removed.iter().any(is_gone) || new.added.iter().any(is_replaced)
        };
        edit.properties.iter().any(|(key, _)| self.properties_set.contains(key))
            || edit.snapshot.as_ref().zip(self.manifests.as_ref()).is_some_and(|(new, all)| touches_files(new, all))
    }

    async fn manifests_with(&self, new: &NewSnapshot) -> Result<Vec<ManifestFile>> {
        let mut manifests = match (&self.manifests, self.base.snapshot()) {
            (Some(manifests), _) => manifests.clone(),
            (None, Some(snapshot)) => self.base.manifests(snapshot).await?,
            (None, None) => vec![],
        };
        for path in &new.removed {
            ensure!(manifests.iter().any(|manifest| manifest.manifest_path == *path), "{path} is not in the table");
        }
        // A manifest with only tombstones belongs to the snapshot that wrote it.
        manifests.retain(|manifest| manifest.has_added_files() || manifest.has_existing_files());
        manifests.retain(|manifest| !new.removed.contains(&manifest.manifest_path));
        let sequence_number = self.next.metadata.next_sequence_number();
        let inherit = |number: i64| if number < 0 { sequence_number } else { number };
        manifests.extend(new.added.iter().map(|manifest| ManifestFile {
            sequence_number: inherit(manifest.sequence_number),
            min_sequence_number: inherit(manifest.min_sequence_number),
            ..manifest.clone()
        }));
        Ok(manifests)
    }

    async fn write_snapshot(&self, draft: &Draft, new: &NewSnapshot, manifests: &[ManifestFile]) -> Result<Snapshot> {
        let metadata = &self.next.metadata;
        let parent = metadata.current_snapshot_id();
        let sequence_number = metadata.next_sequence_number();
        let list = self.base.new_manifest_list_location(draft.snapshot_id)?;
        let output = draft.new_file(list.clone())?.writer().await?;
        let mut writer = ManifestListWriter::v2(output, draft.snapshot_id, parent, sequence_number);
        writer.add_manifests(manifests.iter().cloned())?;
        writer.close().await?;
        Ok(Snapshot::builder()
            .with_snapshot_id(draft.snapshot_id)
            .with_parent_snapshot_id(parent)
            .with_sequence_number(sequence_number)
            .with_timestamp_ms(self.time_ms())
            .with_manifest_list(list)
            .with_summary(summarise(metadata, new, manifests))
            .with_schema_id(metadata.current_schema_id())
            .build())
    }

    /// History stays in order though another writer's clock runs ahead.
    fn time_ms(&self) -> i64 {
        let metadata = &self.next.metadata;
        let last_snapshot = metadata.history().last().map_or(0, |entry| entry.timestamp_ms);
        Utc::now().timestamp_millis().max(metadata.last_updated_ms().max(last_snapshot) + 1)
    }

    /// The builder takes its time from a new snapshot or else from this machine's clock, which may be behind the
    /// table's. So a snapshot is added and removed. This can go when the builder accepts a time.
    fn set_time(&self, builder: TableMetadataBuilder) -> Result<TableMetadataBuilder> {
        let snapshot = Snapshot::builder()
            .with_snapshot_id(TIME_SNAPSHOT)
            .with_sequence_number(self.next.metadata.last_sequence_number())
            .with_timestamp_ms(self.time_ms())
            .with_manifest_list("")
            .with_summary(Summary { operation: Operation::Append, additional_properties: Properties::new() })
            .build();
        Ok(builder.add_snapshot(snapshot)?.remove_snapshots(&[TIME_SNAPSHOT]))
    }

    /// Which snapshots may go depends on every tag and branch.
    fn require_same_references(&mut self) -> Result<()> {
        let others = history::references(self.base.metadata())?.into_iter().filter(|(name, _)| name != MAIN_BRANCH);
        self.next.requirements.extend(others.map(|(name, reference)| TableRequirement::RefSnapshotIdMatch {
            r#ref: name,
            snapshot_id: Some(reference.snapshot_id),
        }));
        Ok(())
    }
}

/// No writer draws this id.
const TIME_SNAPSHOT: i64 = i64::MIN;

fn is_about_the_time(update: &TableUpdate) -> bool {
    match update {
        TableUpdate::AddSnapshot { snapshot } => snapshot.snapshot_id() == TIME_SNAPSHOT,
        TableUpdate::RemoveSnapshots { snapshot_ids } => *snapshot_ids == [TIME_SNAPSHOT],
        _ => false,
    }
}

fn expire(builder: TableMetadataBuilder, ids: &[i64]) -> TableMetadataBuilder {
    let builder =
        ids.iter().fold(builder, |builder, &id| builder.remove_statistics(id).remove_partition_statistics(id));
    builder.remove_snapshots(ids)
}

/// The branch keeps its settings.
fn move_main(builder: TableMetadataBuilder, base: &Table, snapshot_id: Option<i64>) -> Result<TableMetadataBuilder> {
    let Some(snapshot_id) = snapshot_id else { return Ok(builder) };
    let main =
        history::references(base.metadata())?.remove(MAIN_BRANCH).context("the table has no current snapshot")?;
    Ok(builder.set_ref(MAIN_BRANCH, SnapshotReference { snapshot_id, ..main })?)
}

fn summarise(metadata: &TableMetadata, new: &NewSnapshot, manifests: &[ManifestFile]) -> Summary {
    let mut properties = new.summary.clone();
    let number = |properties: &Properties, key| properties.get(key).and_then(|value| value.parse::<i64>().ok());
    let parent = metadata.current_snapshot().map(|parent| &parent.summary().additional_properties);
    for (total, added, removed) in RUNNING_TOTALS {
        // A total that the parent does not know stays unknown.
        let before = parent.map_or(Some(0), |parent| number(parent, total));
        let change = number(&properties, added).unwrap_or(0) - number(&properties, removed).unwrap_or(0);
        properties.extend(before.map(|before| (total.to_owned(), (before + change).to_string())));
    }
    let counted = [
        ("total-records", live_rows(manifests)),
        ("total-data-files", live_files(manifests, ManifestContentType::Data)),
        ("total-delete-files", live_files(manifests, ManifestContentType::Deletes)),
    ];
    properties.extend(counted.into_iter().filter_map(|(total, count)| Some((total.to_owned(), count?.to_string()))));
    Summary { operation: Operation::Overwrite, additional_properties: properties }
}
