//! Catalogs. Each knows the table's current state and can swap it for the next; the protocol around that is not theirs.

mod hive;
mod pointer;
mod rest;
mod sql;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use iceberg::spec::TableMetadata;
use iceberg::{TableRequirement, TableUpdate};

pub use self::pointer::version_of;
use self::pointer::{Pointer, PointerCatalog};
use super::CatalogUri;
use super::Settings;
use super::storage::Storage;

#[derive(Clone)]
pub struct Current {
    pub file: String,
    pub metadata: Arc<TableMetadata>,
}

/// The table's next state: whole, for a catalog that points at a file, and as steps, for one that writes its own.
pub struct Next {
    pub metadata: TableMetadata,
    pub updates: Vec<TableUpdate>,
    pub requirements: Vec<TableRequirement>,
}

/// How an attempt to move a table to its next state ended.
#[derive(Debug)]
pub enum Swap {
    Done,
    /// Another writer came first, and nothing was changed.
    Conflict,
    /// The request was sent and no answer came: it may have been applied, or may yet be.
    Unknown(anyhow::Error),
}

/// A catalog, as far as our one table goes. An `Err` means that nothing was changed.
#[async_trait]
pub trait Catalog: Send + Sync {
    async fn load(&self) -> Result<Option<Current>>;

    /// Creates the table, and its namespace where missing.
    async fn create(&self) -> Result<Swap>;

    async fn swap(&self, from: &Current, to: Next) -> Result<Swap>;

    /// The folder in which the table would be created, if that can be known beforehand.
    async fn future_folder(&self) -> Result<Option<String>>;

    /// Fails if a commit would be refused, as far as that can be told without one.
    async fn check_write(&self) -> Result<()>;
}

pub async fn connect(settings: &Settings, storage: &Storage) -> Result<Box<dyn Catalog>> {
    let pointer: Box<dyn Pointer> = match &settings.catalog {
        CatalogUri::Rest(url) => return Ok(Box::new(super::retry(|| rest::Rest::connect(url, settings)).await?)),
        CatalogUri::Hive(uris) => Box::new(
            hive::Hive::connect(uris, settings.table.clone(), &settings.properties, settings.stop.clone()).await?,
        ),
        CatalogUri::Sqlite(path) => Box::new(sql::Sql::new(sql::Database::Sqlite(path.clone()), settings)),
        CatalogUri::Postgres(url) => Box::new(sql::Sql::new(sql::Database::Postgres(url.clone()), settings)),
    };
    Ok(Box::new(PointerCatalog::new(pointer, storage.clone(), settings)))
}
