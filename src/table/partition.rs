//! Which files make up each wiki's partition in a snapshot.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use iceberg::spec::{
    FieldSummary, Literal, ManifestEntry, ManifestEntryRef, ManifestFile, PrimitiveLiteral, SnapshotRef,
};

use super::schema;
use crate::error::ErrorKind;
use crate::lake::Table;

/// One wiki's data and delete files in one snapshot.
#[derive(Clone)]
pub struct Partition {
    pub(super) table: Table,
    pub(super) wiki_id: String,
    pub(super) files: Vec<ManifestEntryRef>,
}

impl Partition {
    /// Files never change, so the same files are the same rows.
    pub fn is_same_as(&self, other: &Self) -> bool {
        paths(&self.files) == paths(&other.files)
    }
}

pub(super) fn paths<'a>(files: impl IntoIterator<Item = &'a ManifestEntryRef>) -> BTreeSet<&'a str> {
    files.into_iter().map(|file| file.file_path()).collect()
}

/// The partitions of one snapshot.
pub struct Partitions {
    table: Table,
    files: BTreeMap<String, Vec<ManifestEntryRef>>,
}

impl Partitions {
    /// Of a wiki with no rows, the partition is empty.
    pub fn of(&self, wiki_id: &str) -> Partition {
        Partition {
            table: self.table.clone(),
            wiki_id: wiki_id.into(),
            files: self.files.get(wiki_id).cloned().unwrap_or_default(),
        }
    }

    pub fn wiki_ids(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }
}

impl Partitions {
    /// The partitions of a snapshot. `None` is the empty table, before the first.
    pub async fn read(table: &Table, snapshot_id: Option<i64>) -> Result<Self> {
        let snapshot = snapshot_id.map(|id| table.snapshot_by_id(id)).transpose()?;
        let manifests = live_manifests(table, snapshot).await?;
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for manifest in table.read_manifests(manifests).await? {
            for entry in manifest.entries().iter().filter(|entry| entry.is_alive()) {
                files.entry(wiki_of(entry).to_owned()).or_default().push(entry.clone());
            }
        }
        Ok(Self { table: table.clone(), files })
    }
}

/// Leaves out manifests with only tombstones. Refuses files from before the table was partitioned by wiki, since each may hold any wiki's rows.
pub(super) async fn live_manifests(table: &Table, snapshot: Option<&SnapshotRef>) -> Result<Vec<ManifestFile>> {
    let Some(snapshot) = snapshot else { return Ok(vec![]) };
    let (mut manifests, metadata) = (table.manifests(snapshot).await?, table.metadata());
    manifests.retain(|manifest| manifest.has_added_files() || manifest.has_existing_files());
    let is_by_wiki = |manifest: &ManifestFile| {
        let spec = metadata.partition_spec_by_id(manifest.partition_spec_id);
        spec.is_some_and(|spec| schema::is_by_wiki(spec, metadata.current_schema()))
    };
    if manifests.iter().all(is_by_wiki) {
        return Ok(manifests);
    }
    let name = &table.name;
    Err(ErrorKind::Refused.because(format!(
        "the table {name} holds files of another partitioning than by wiki_id. Rewrite them in Spark: \
             CALL system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'));"
    )))
}

/// Rows that another engine wrote with no wiki are under the empty id.
pub(super) fn wiki_of(entry: &ManifestEntry) -> &str {
    match entry.data_file().partition().fields() {
        [Some(Literal::Primitive(PrimitiveLiteral::String(wiki_id)))] => wiki_id,
        _ => "",
    }
}

pub(super) fn may_hold(manifest: &ManifestFile, wiki_id: &str) -> bool {
    match manifest.partitions.as_deref() {
        Some([FieldSummary { lower_bound: Some(low), upper_bound: Some(high), .. }]) => {
            (&low[..]..=&high[..]).contains(&wiki_id.as_bytes())
        }
        _ => true,
    }
}
