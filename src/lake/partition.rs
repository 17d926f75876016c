//! Which files make up each partition of a snapshot, in a table that is partitioned by one text column.
//!
//! A manifest of a single partition is read only when that partition is. So a command pays only for the partitions
//! that it uses, and a damaged manifest stops only those that it may hold.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use iceberg::spec::{
    DataFile, DataFileBuilder, FieldSummary, Literal, Manifest, ManifestEntry, ManifestEntryRef, ManifestFile,
    PartitionKey, PrimitiveLiteral, Struct,
};
use iceberg::writer::file_writer::location_generator::{DefaultLocationGenerator, LocationGenerator};
use itertools::Itertools;
use tokio::sync::OnceCell;

use super::Table;
use crate::error::{ErrorKind, describe};

impl Table {
    /// Leaves out the manifests that only record removals. `None` is the empty table.
    pub async fn live_manifests(&self, snapshot_id: Option<i64>) -> Result<Vec<ManifestFile>> {
        let Some(id) = snapshot_id else { return Ok(vec![]) };
        let mut manifests = self.manifests(self.snapshot_by_id(id)?).await?;
        manifests.retain(|manifest| manifest.has_added_files() || manifest.has_existing_files());
        Ok(manifests)
    }
}

/// The files of one snapshot.
pub struct SnapshotFiles {
    table: Table,
    manifests: Vec<Arc<LazyManifest>>,
    values: BTreeSet<String>,
}

impl SnapshotFiles {
    pub async fn read(table: &Table, manifests: Vec<ManifestFile>) -> Result<Self> {
        let manifests = manifests.into_iter().map(LazyManifest::new).collect_vec();
        let values = try_join_all(manifests.iter().map(|manifest| manifest.values(table))).await?;
        Ok(Self { table: table.clone(), manifests, values: values.into_iter().flatten().collect() })
    }

    /// The partitions that have files. Rows with a null value are under the empty text.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(String::as_str)
    }

    pub fn of(&self, value: &str) -> PartitionFiles {
        PartitionFiles::among(&self.table, value, self.manifests.iter().cloned())
    }
}

/// The data and delete files of one partition in one snapshot.
#[derive(Clone)]
pub struct PartitionFiles {
    pub table: Table,
    pub value: String,
    manifests: Vec<Arc<LazyManifest>>,
}

impl PartitionFiles {
    fn among(table: &Table, value: &str, manifests: impl Iterator<Item = Arc<LazyManifest>>) -> Self {
        let manifests = manifests.filter(|manifest| manifest.may_hold(value)).collect();
        Self { table: table.clone(), value: value.into(), manifests }
    }

    /// The same partition in another state of the table. A manifest that both have is read once.
    pub(super) fn in_state(&self, table: &Table, manifests: Vec<ManifestFile>) -> Self {
        let shared = |file: ManifestFile| {
            let known = self.manifests.iter().find(|known| known.file.manifest_path == file.manifest_path);
            known.cloned().unwrap_or_else(|| LazyManifest::new(file))
        };
        Self::among(table, &self.value, manifests.into_iter().map(shared))
    }

    /// Files never change, so the same manifests are the same rows.
    pub fn has_same_manifests(&self, other: &Self) -> bool {
        let paths = |of: &Self| of.manifests.iter().map(|manifest| manifest.file.manifest_path.clone()).collect();
        BTreeSet::eq(&paths(self), &paths(other))
    }

    /// Fails as `Corrupt` if a manifest that may list some of them is lost or damaged.
    pub async fn entries(&self) -> Result<Vec<ManifestEntryRef>> {
        let mut entries = vec![];
        for (_, contents) in self.manifests().await? {
            match contents {
                Contents::Live(live) => entries.extend(live.iter().filter(|entry| self.holds(entry)).cloned()),
                Contents::Damaged(cause) => return Err(ErrorKind::Corrupt.because(cause)),
            }
        }
        Ok(entries)
    }

    /// Gives a new data file its location in this partition.
    pub fn place(&self, name: &str, mut file: DataFileBuilder) -> Result<DataFile> {
        let metadata = self.table.metadata();
        let spec = metadata.default_partition_spec();
        let value = Struct::from_iter([Some(Literal::string(&self.value))]);
        let key = PartitionKey::new(spec.as_ref().clone(), metadata.current_schema().clone(), value.clone());
        let location = DefaultLocationGenerator::new(metadata)?.generate_location(Some(&key), name);
        Ok(file.file_path(location).partition(value).partition_spec_id(spec.spec_id()).build()?)
    }

    pub(super) fn holds(&self, entry: &ManifestEntry) -> bool {
        value_of(entry) == self.value
    }

    /// The manifests that may list its files.
    pub(super) async fn manifests(&self) -> Result<Vec<(&ManifestFile, &Contents)>> {
        let contents = try_join_all(self.manifests.iter().map(|manifest| manifest.contents(&self.table))).await?;
        Ok(self.manifests.iter().map(|manifest| &manifest.file).zip(contents).collect())
    }
}

pub(super) enum Contents {
    /// The files that the manifest lists, of any partition.
    Live(Vec<ManifestEntryRef>),
    /// Why it cannot be read, with its name.
    Damaged(String),
}

struct LazyManifest {
    file: ManifestFile,
    contents: OnceCell<Contents>,
}

impl LazyManifest {
    fn new(file: ManifestFile) -> Arc<Self> {
        Arc::new(Self { file, contents: OnceCell::new() })
    }

    /// The lowest and highest partition value, where the manifest list has them and no value is null.
    fn bounds(&self) -> Option<(&str, &str)> {
        match self.file.partitions.as_deref()? {
            [FieldSummary { lower_bound: Some(low), upper_bound: Some(high), contains_null: false, .. }] => {
                str::from_utf8(low).ok().zip(str::from_utf8(high).ok())
            }
            _ => None,
        }
    }

    fn may_hold(&self, value: &str) -> bool {
        self.bounds().is_none_or(|(low, high)| (low..=high).contains(&value))
    }

    /// Of a damaged manifest only the bounds are known. Naming them makes a reader of all partitions meet the damage.
    async fn values(&self, table: &Table) -> Result<Vec<String>> {
        let (low, high) = self.bounds().unwrap_or_default();
        if (self.bounds().is_none() || low != high)
            && let Contents::Live(entries) = self.contents(table).await?
        {
            return Ok(entries.iter().map(|entry| value_of(entry).to_owned()).collect());
        }
        Ok(vec![low.into(), high.into()])
    }

    async fn contents(&self, table: &Table) -> Result<&Contents> {
        let read = async || {
            let (_, manifest) =
                table.read_each_manifest(vec![self.file.clone()]).await?.pop().context("no manifest was read")?;
            let live = manifest.and_then(|manifest| self.live_entries(&manifest));
            Ok(live.map_or_else(|error| Contents::Damaged(describe(&error)), Contents::Live))
        };
        self.contents.get_or_try_init(read).await
    }

    /// An entry whose partition value is damaged would otherwise vanish in silence.
    fn live_entries(&self, manifest: &Manifest) -> Result<Vec<ManifestEntryRef>> {
        let live = manifest.entries().iter().filter(|entry| entry.is_alive()).cloned().collect_vec();
        let path = &self.file.manifest_path;
        anyhow::ensure!(
            live.iter().all(|entry| self.may_hold(value_of(entry))),
            "the manifest {path} is damaged: it lists a partition that its manifest list does not"
        );
        Ok(live)
    }
}

fn value_of(entry: &ManifestEntry) -> &str {
    match entry.data_file().partition().fields() {
        [Some(Literal::Primitive(PrimitiveLiteral::String(value)))] => value,
        _ => "",
    }
}
