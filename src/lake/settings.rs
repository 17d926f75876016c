//! What a [`Lake`](super::Lake) is opened from: where the table is, and what shape it must have.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use anyhow::Result;
use iceberg::spec::{PartitionSpec, Schema, TableMetadata};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::storage::{LocalDisk, Location};
use super::{Properties, TableName};
use crate::secrets;

pub enum CatalogUri {
    Sqlite(PathBuf),
    Postgres(Url),
    /// One or more `thrift://` URIs, with commas between.
    Hive(String),
    Rest(Url),
}

impl Display for CatalogUri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "{}", path.display()),
            Self::Hive(uris) => f.write_str(uris),
            Self::Postgres(url) | Self::Rest(url) => f.write_str(&secrets::hide_in(url)),
        }
    }
}

/// How a new table is made, and which existing ones can be used.
#[derive(Clone)]
pub struct Blueprint {
    pub schema: Schema,
    pub spec: PartitionSpec,
    pub properties: Properties,
    /// Refuses a table of another shape.
    pub check: fn(&TableName, &TableMetadata) -> Result<()>,
}

pub struct Settings {
    pub table: TableName,
    pub catalog: CatalogUri,
    pub catalog_name: String,
    /// A URI with no slash at the end. `None` leaves the place of a new table to the catalog.
    pub warehouse: Option<String>,
    pub properties: Properties,
    pub blueprint: Blueprint,
    /// Whether the root file system vanishes when the process ends.
    pub in_container: bool,
    /// Ends any wait for a lock.
    pub stop: CancellationToken,
}

impl Settings {
    pub(super) fn local_disk(&self) -> LocalDisk {
        // A metastore's paths are its cluster's, so taking one for local would put files where no reader finds them.
        let takes_bare_paths = !matches!(self.catalog, CatalogUri::Hive(_));
        LocalDisk { in_container: self.in_container, takes_bare_paths }
    }

    /// In a container, refuses a warehouse or a catalog on its own file system. The storage checks each file again.
    pub(super) fn check_durable(&self) -> Result<()> {
        if let Some(warehouse) = self.warehouse.as_deref().map(Location::of).filter(Location::is_local) {
            self.local_disk().check_durable(Path::new(warehouse.path))?;
        }
        if let CatalogUri::Sqlite(database) = &self.catalog {
            self.local_disk().check_durable(database)?;
        }
        Ok(())
    }
}
