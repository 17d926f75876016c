//! What a [`Lake`](super::Lake) is opened from: where the table is, and what shape it must have.

use std::fmt::{self, Display};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use iceberg::spec::{PartitionSpec, Schema, TableMetadata};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::storage::Location;
use super::{Properties, TableName};
use crate::error::ErrorKind;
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
    fn local_warehouse(&self) -> Option<&Path> {
        self.warehouse.as_deref().map(Location::of).filter(Location::is_local).map(|location| Path::new(location.path))
    }

    /// In our image, refuses to keep anything on the container's own file system.
    pub(super) fn check_durable(&self) -> Result<()> {
        if !self.in_container {
            return Ok(());
        }
        let database = if let CatalogUri::Sqlite(path) = &self.catalog { Some(path.as_path()) } else { None };
        let device =
            |path: &Path| path.ancestors().find_map(|path| Some(path.parent().and(fs::metadata(path).ok())?.dev()));
        let root = fs::metadata("/")?.dev();
        match self
            .local_warehouse()
            .into_iter()
            .chain(database)
            .find(|path| device(path).is_none_or(|device| device == root))
        {
            Some(path) => Err(ErrorKind::Configuration.because(format!(
                "{} is not on a mounted volume, so the data would vanish with the container; \
                 mount a folder (-v \"$PWD:$PWD\" -w \"$PWD\"), or give a remote --catalog and --warehouse",
                path.display()
            ))),
            None => Ok(()),
        }
    }
}
