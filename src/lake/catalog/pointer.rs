//! Catalogs that only point at a table's current metadata file, which the writer makes itself: SQL and Hive.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use async_trait::async_trait;
use iceberg::spec::{FormatVersion, SortOrder, TableMetadata, TableMetadataBuilder};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use uuid::Uuid;

use super::{Catalog, Current, Next, Swap};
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
        let current = Current { file, metadata: Arc::new(metadata) };
        self.last.lock().expect("no panic under the lock").insert(current).clone()
    }

    /// Writes the metadata and points at it, as the file after `from` or as a new table's first.
    async fn publish(&self, from: Option<&str>, metadata: TableMetadata) -> Result<Swap> {
        let version = from.and_then(version_of).map_or(0, |version| version + 1);
        // Java and PyIceberg both still find the version in a name with this last part, which makes it unique.
        let (folder, table_uuid, unique) = (metadata.metadata_location()?, metadata.uuid(), Uuid::new_v4().simple());
        let file = format!("{folder}/{version:05}-{table_uuid}.{unique}.metadata.json");
        let swap = async {
            self.storage.write(&file, to_json(&metadata)?.into()).await?;
            match from {
                Some(from) => self.pointer.swap(from, &file, &metadata).await,
                None => self.pointer.create(&file, &metadata).await,
            }
        };
        let swap = swap.await;
        match swap {
            Ok(Swap::Done) => drop(self.remember(file, metadata)),
            Ok(Swap::Unknown(_)) => {}
            Ok(Swap::Conflict) | Err(_) => self.storage.discard([file]).await,
        }
        swap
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
        let metadata =
            TableMetadata::read_from(&self.storage.file_io(), &file).await.context("cannot load the table")?;
        Ok(Some(self.remember(file, metadata)))
    }

    async fn create(&self) -> Result<Swap> {
        let location =
            format!("{}/{}", self.pointer.namespace_location(self.warehouse.as_deref()).await?, self.table_name);
        let Blueprint { schema, spec, properties, .. } = self.blueprint.clone();
        let builder = TableMetadataBuilder::new(
            schema,
            spec,
            SortOrder::unsorted_order(),
            location,
            FormatVersion::V2,
            properties,
        )?;
        self.publish(None, builder.build()?.metadata).await
    }

    async fn swap(&self, from: &Current, to: Next) -> Result<Swap> {
        self.publish(Some(&from.file), to.metadata).await
    }

    async fn future_folder(&self) -> Result<Option<String>> {
        self.pointer.namespace_location(self.warehouse.as_deref()).await.map(Some)
    }

    async fn check_write(&self) -> Result<()> {
        self.pointer.check_write().await
    }
}

/// The number that a metadata file's name starts with.
pub fn version_of(file: &str) -> Option<u64> {
    file.rsplit('/').next()?.split_once('-')?.0.parse().ok()
}

/// As the iceberg crate writes it, but with the snapshots in order, which `table.snapshots[-1]` and its like
/// rely on, and with the empty fields that Java's Iceberg requires before 1.5.
fn to_json(metadata: &TableMetadata) -> Result<Vec<u8>> {
    #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "kebab-case")]
    struct Place {
        sequence_number: i64,
        timestamp_ms: i64,
    }
    let json = serde_json::to_string(metadata)?;
    let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_str(&json)?;
    let mut snapshots: Vec<&RawValue> =
        fields.get("snapshots").map_or(Ok(vec![]), |all| serde_json::from_str(all.get()))?;
    snapshots.sort_by_cached_key(|snapshot| serde_json::from_str::<Place>(snapshot.get()).ok());
    let snapshots = to_raw_value(&snapshots)?;
    fields.insert("snapshots", &snapshots);
    for (field, empty) in [("current-snapshot-id", "-1"), ("properties", "{}")] {
        fields.entry(field).or_insert(serde_json::from_str(empty)?);
    }
    Ok(serde_json::to_vec(&fields)?)
}
