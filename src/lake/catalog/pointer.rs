//! Catalogs that only point at a table's current metadata file, which the writer makes itself: SQL and Hive.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use async_trait::async_trait;
use bytes::Bytes;
use iceberg::spec::{FormatVersion, SortOrder, TableMetadata, TableMetadataBuilder};

use super::metadata_file::{new_metadata_file, read_metadata};
use super::{Catalog, Current, Next, Swap};
use crate::error::ErrorKind;
use crate::lake::deletion::lost_race_to_create;
use crate::lake::storage::Storage;
use crate::lake::{Blueprint, Settings};

/// One table's entry in such a catalog. An `Err` means that nothing was changed; doubt is [`Swap::Unknown`].
#[async_trait]
pub trait Pointer: Send + Sync {
    /// The current metadata file, or `None` if the table or its namespace does not exist.
    async fn current(&self) -> Result<Option<String>>;

    /// The folder that holds, or would hold, the namespace's tables. A warehouse that the user gave comes first.
    async fn namespace_location(&self, warehouse: Option<&str>) -> Result<String>;

    /// Enters a new table, and its namespace where missing. A table that is already there is a conflict.
    async fn create(&self, file: &str, metadata: &TableMetadata) -> Result<Swap>;

    /// Points the entry at `to`, if it still points at `from`.
    async fn swap(&self, from: &str, to: &str, metadata: &TableMetadata) -> Result<Swap>;

    /// The current metadata files of the catalog's other tables, where one request can tell them.
    async fn others(&self) -> Result<Vec<String>> {
        Ok(vec![])
    }

    /// Fails if the catalog would refuse a commit, as far as it can tell without one.
    async fn check_write(&self) -> Result<()>;
}

pub struct PointerCatalog {
    pointer: Box<dyn Pointer>,
    storage: Storage,
    warehouse: Option<String>,
    table_name: String,
    blueprint: Blueprint,
    /// Metadata files never change, so one is read only when the pointer has moved.
    last: Mutex<Option<Current>>,
}

impl PointerCatalog {
    pub fn new(pointer: Box<dyn Pointer>, storage: Storage, settings: &Settings) -> Self {
        Self {
            pointer,
            storage,
            warehouse: settings.warehouse.clone(),
            table_name: settings.table.name.clone(),
            blueprint: settings.blueprint.clone(),
            last: Mutex::default(),
        }
    }

    fn remember(&self, file: String, metadata: TableMetadata) -> Current {
        let current = Current { file, metadata: Arc::new(metadata), storage_properties: None };
        self.last.lock().expect("no panic under the lock").insert(current).clone()
    }

    async fn first_metadata(&self) -> Result<TableMetadata> {
        let folder = self.pointer.namespace_location(self.warehouse.as_deref()).await?;
        let location = format!("{folder}/{}", self.table_name);
        let Blueprint { schema, spec, properties, .. } = self.blueprint.clone();
        let order = SortOrder::unsorted_order();
        Ok(TableMetadataBuilder::new(schema, spec, order, location, FormatVersion::V2, properties)?.build()?.metadata)
    }
}

#[async_trait]
impl Catalog for PointerCatalog {
    async fn load(&self) -> Result<Option<Current>> {
        let Some(file) = self.pointer.current().await? else { return Ok(None) };
        let last = self.last.lock().expect("no panic under the lock").clone();
        if let Some(last) = last.filter(|last| last.file == file) {
            return Ok(Some(last));
        }
        match read_metadata(&self.storage, &file).await {
            Ok(metadata) => Ok(Some(self.remember(file, metadata))),
            // Other commits and an `expire` have come between the two reads.
            Err(error) if self.pointer.current().await? != Some(file) => Err(ErrorKind::Transient.wrap(error)),
            Err(error) => Err(error.context("cannot load the table")),
        }
    }

    async fn create(&self) -> Result<Swap> {
        let metadata = self.first_metadata().await?;
        let (file, content) = new_metadata_file(None, &metadata)?;
        let swap = async {
            self.storage.write(&file, content).await?;
            self.pointer.create(&file, &metadata).await
        };
        let swap = swap.await;
        let is_unneeded = match &swap {
            Err(_) => true,
            Ok(Swap::Conflict) => {
                self.load().await?.is_some_and(|found| lost_race_to_create(&metadata, &found.metadata))
            }
            Ok(_) => false,
        };
        if is_unneeded {
            self.storage.discard([file]).await;
        } else if matches!(swap, Ok(Swap::Done)) {
            self.remember(file, metadata);
        }
        swap
    }

    async fn register(&self, file: &str, metadata: &TableMetadata) -> Result<Swap> {
        self.pointer.create(file, metadata).await
    }

    fn metadata_file(&self, from: &Current, to: &TableMetadata) -> Result<Option<(String, Bytes)>> {
        new_metadata_file(Some(&from.file), to).map(Some)
    }

    async fn swap(&self, from: &Current, to: &Next) -> Result<Swap> {
        let file = to.file.as_ref().context("the metadata file has not been stored")?;
        let swap = self.pointer.swap(&from.file, file, &to.metadata).await?;
        if matches!(swap, Swap::Done) {
            self.remember(file.clone(), to.metadata.clone());
        }
        Ok(swap)
    }

    async fn other_tables(&self) -> Result<Vec<String>> {
        self.pointer.others().await
    }

    async fn future_folder(&self) -> Result<Option<String>> {
        self.pointer.namespace_location(self.warehouse.as_deref()).await.map(Some)
    }

    async fn check_write(&self) -> Result<()> {
        self.pointer.check_write().await
    }
}
