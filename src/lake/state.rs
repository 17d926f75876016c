//! One state of the table, and the names of its new files.

use std::sync::Arc;

use anyhow::Result;
use iceberg::io::FileIO;
use iceberg::spec::{ManifestFile, SnapshotRef, TableMetadata};
use iceberg::writer::file_writer::location_generator::{DefaultLocationGenerator, LocationGenerator};
use tokio::sync::OnceCell;
use uuid::Uuid;

use super::catalog::{Catalog, Current};
use super::storage::Storage;
use super::{Properties, TableName, unique_number};

/// One state of the table.
#[derive(Clone)]
pub struct Table {
    pub name: TableName,
    pub state: iceberg::table::Table,
    pub storage: Storage,
    /// `None` for a state that was not loaded from the catalog.
    pub(super) catalog: Option<Arc<dyn Catalog>>,
    /// The current snapshot's manifest list, which every change of a group reads.
    pub(super) current_manifests: Arc<OnceCell<Vec<ManifestFile>>>,
}

impl Table {
    pub(super) fn new(
        name: TableName,
        file: String,
        metadata: Arc<TableMetadata>,
        storage: Storage,
        catalog: Option<Arc<dyn Catalog>>,
    ) -> Result<Self> {
        let state = state_of(&name, &file, metadata, storage.file_io())?;
        Ok(Self { name, state, storage, catalog, current_manifests: Arc::default() })
    }

    /// A state on the same storage that was not loaded from the catalog.
    pub(super) fn at(&self, file: String, metadata: Arc<TableMetadata>) -> Result<Self> {
        Self::new(self.name.clone(), file, metadata, self.storage.clone(), None)
    }

    /// Empty if a REST catalog names none.
    pub fn metadata_file(&self) -> &str {
        self.state.metadata_location().unwrap_or_default()
    }

    pub(super) fn is_same_state(&self, other: &Self) -> bool {
        self.metadata_file() == other.metadata_file() && self.metadata() == other.metadata()
    }

    pub fn properties(&self) -> &Properties {
        self.metadata().properties()
    }

    /// `None` while nothing has been written.
    pub fn snapshot_id(&self) -> Option<i64> {
        self.snapshot().map(|snapshot| snapshot.snapshot_id())
    }

    pub fn snapshot(&self) -> Option<&SnapshotRef> {
        self.metadata().current_snapshot()
    }

    pub fn metadata(&self) -> &TableMetadata {
        self.state.metadata()
    }

    pub fn file_io(&self) -> &FileIO {
        self.state.file_io()
    }

    pub(super) fn current(&self) -> Current {
        Current { file: self.metadata_file().to_owned(), metadata: self.state.metadata_ref(), storage_properties: None }
    }

    /// A new data file's name, without its ending. The table's UUID in each name tells `expire` whose file it is.
    pub fn data_name(&self) -> String {
        format!("{}-{}", self.metadata().uuid(), Uuid::new_v4().simple())
    }

    /// This and the next have exactly Java's forms, since a table bucket on S3 takes no others.
    pub fn new_manifest_location(&self) -> Result<String> {
        self.metadata_location(&format!("{}-m{}.avro", self.metadata().uuid(), unique_number()))
    }

    pub fn new_manifest_list_location(&self, snapshot_id: i64) -> Result<String> {
        self.metadata_location(&format!("snap-{snapshot_id}-{}-{}.avro", unique_number(), self.metadata().uuid()))
    }

    pub(super) fn data_location(&self, name: &str) -> Result<String> {
        Ok(DefaultLocationGenerator::new(self.metadata())?.generate_location(None, name))
    }

    pub(super) fn metadata_location(&self, name: &str) -> Result<String> {
        Ok(format!("{}/{name}", self.metadata().metadata_location()?))
    }
}

pub(super) fn state_of(
    name: &TableName,
    file: &str,
    metadata: Arc<TableMetadata>,
    file_io: FileIO,
) -> Result<iceberg::table::Table> {
    Ok(iceberg::table::Table::builder()
        .identifier(iceberg::TableIdent::from_strs([&name.namespace, &name.name])?)
        .metadata(metadata)
        .metadata_location(file)
        .file_io(file_io)
        .runtime(iceberg::Runtime::current())
        .disable_cache()
        .build()?)
}
