//! Catalogs. Each knows the table's current state and can swap it for the next; the protocol around that is not theirs.

mod hive;
mod metadata_file;
mod pointer;
mod rest;
mod sql;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use iceberg::spec::TableMetadata;
use iceberg::{TableRequirement, TableUpdate};

#[cfg(test)]
pub use self::metadata_file::new_metadata_file;
pub use self::metadata_file::{is_metadata_file, read_metadata, read_metadata_as, version_of};
use self::pointer::{Pointer, PointerCatalog};
use self::sql::{Database, Sql};
use super::storage::Storage;
use super::{CatalogUri, Properties, Settings};

#[derive(Clone)]
pub struct Current {
    pub file: String,
    pub metadata: Arc<TableMetadata>,
    /// The storage's properties, where the catalog has a say in them.
    pub storage_properties: Option<Properties>,
}

/// The table's next state: whole, for a catalog that points at a file, and as steps, for one that writes its own.
pub struct Next {
    pub metadata: TableMetadata,
    pub updates: Vec<TableUpdate>,
    pub requirements: Vec<TableRequirement>,
    /// Where the whole has been stored, if [`Catalog::metadata_file`] asked for that.
    pub file: Option<String>,
}

/// How an attempt to move a table to its next state ended.
#[derive(Debug)]
pub enum Swap {
    Done,
    /// It was applied, but with no guard against other writers, so it may have undone another's commit.
    Unguarded(anyhow::Error),
    /// The catalog said that another writer came first. That writer may have been a copy of this request.
    Conflict,
    /// The catalog said no for another reason. Here too, a copy of the request may have been applied.
    Refused(anyhow::Error),
    /// The request was sent and no answer came: it may have been applied, or may yet be.
    Unknown(anyhow::Error),
}

/// A catalog, as far as our one table goes. An `Err` means that nothing was changed, and nothing will be.
#[async_trait]
pub trait Catalog: Send + Sync {
    async fn load(&self) -> Result<Option<Current>>;

    /// Creates the table, and its namespace where missing.
    async fn create(&self) -> Result<Swap>;

    /// Enters a table whose files exist.
    async fn register(&self, file: &str, metadata: &TableMetadata) -> Result<Swap>;

    /// The location and content of the file to store before a swap, unless the catalog writes its own.
    fn metadata_file(&self, from: &Current, to: &TableMetadata) -> Result<Option<(String, Bytes)>>;

    async fn swap(&self, from: &Current, to: &Next) -> Result<Swap>;

    /// The current metadata files of the catalog's other tables, where one request can tell them.
    async fn other_tables(&self) -> Result<Vec<String>> {
        Ok(vec![])
    }

    /// The folder in which the table would be created, if that can be known beforehand.
    async fn future_folder(&self) -> Result<Option<String>>;

    /// Fails if a commit would be refused, as far as that can be told without one.
    async fn check_write(&self) -> Result<()>;
}

pub async fn connect(settings: &Settings, storage: &Storage) -> Result<Arc<dyn Catalog>> {
    let pointer: Box<dyn Pointer> = match &settings.catalog {
        CatalogUri::Rest(url) => return Ok(Arc::new(super::retry(|| rest::Rest::connect(url, settings)).await?)),
        CatalogUri::Hive(uris) => Box::new(
            hive::Hive::connect(uris, settings.table.clone(), &settings.properties, settings.stop.clone()).await?,
        ),
        CatalogUri::Sqlite(path) => Box::new(Sql::new(Database::Sqlite(path.clone()), settings)),
        CatalogUri::Postgres(url) => Box::new(Sql::new(Database::postgres(url)?, settings)),
    };
    Ok(Arc::new(PointerCatalog::new(pointer, storage.clone(), settings)))
}

/// Tells this entry of this catalog from any other that may point at the same files.
///
/// A server's address is left out, since one server has many.
pub fn entry_name(settings: &Settings) -> String {
    let Settings { table, catalog_name, .. } = settings;
    match &settings.catalog {
        CatalogUri::Rest(_) => format!("rest {table}"),
        CatalogUri::Hive(_) => format!("hive {table}").to_lowercase(),
        CatalogUri::Postgres(url) => format!("postgres:{} {catalog_name} {table}", url.path()),
        CatalogUri::Sqlite(path) => {
            // The file and its folder may not exist yet.
            let resolve = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
            let path: PathBuf = path.ancestors().find_map(resolve).as_ref().unwrap_or(path).components().collect();
            format!("sqlite:{} {catalog_name} {table}", path.display())
        }
    }
}
