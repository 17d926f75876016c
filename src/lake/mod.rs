//! Any Iceberg table, in any catalog and on any storage. Nothing here knows of wikis.
//!
//! A [`Lake`] is opened from [`Settings`], and loads a [`Table`]: one state, checked against the [`Blueprint`].
//! Every change goes through the one protocol in `commit`. A `catalog` supplies only the swap, and `deletion`
//! alone decides whether a file may go.

pub mod catalog;
pub mod commit;
mod deletion;
mod expire;
mod history;
mod manifests;
mod overwrite;
mod partition;
mod register;
mod settings;
mod state;
mod storage;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use iceberg::spec::TableMetadata;
use tokio::time::Instant;
use uuid::Uuid;

use self::catalog::{Catalog, Swap};
use self::deletion::CATALOG_ENTRY;
pub use self::expire::Expiry;
pub use self::history::Since;
pub use self::overwrite::Overwrite;
pub use self::partition::{PartitionFiles, SnapshotFiles};
pub use self::settings::{Blueprint, CatalogUri, Settings};
pub use self::state::Table;
pub use self::storage::Location;
use self::storage::Storage;
use crate::error::{ErrorKind, is_transient};
pub use crate::table_name::TableName;

/// Iceberg's catalog and storage properties.
pub type Properties = HashMap<String, String>;

pub struct Lake {
    pub name: TableName,
    settings: Settings,
    catalog: Arc<dyn Catalog>,
    /// See [`catalog::entry_name`].
    entry: String,
    /// The storage, and the properties that it was made from. A REST catalog can change them with each load.
    storage: Mutex<(Storage, Properties)>,
    queue: commit::Queue,
}

impl Lake {
    pub async fn open(mut settings: Settings) -> Result<Self> {
        let entry = catalog::entry_name(&settings);
        settings.blueprint.properties.insert(CATALOG_ENTRY.into(), entry);
        let storage = Storage::new(settings.properties.clone(), settings.local_disk());
        let catalog = catalog::connect(&settings, &storage).await?;
        Ok(Self::new(settings, catalog, storage))
    }

    fn new(settings: Settings, catalog: Arc<dyn Catalog>, storage: Storage) -> Self {
        Self {
            name: settings.table.clone(),
            entry: catalog::entry_name(&settings),
            storage: Mutex::new((storage, settings.properties.clone())),
            queue: commit::Queue::default(),
            settings,
            catalog,
        }
    }

    fn storage(&self) -> Storage {
        self.storage.lock().expect("no panic under the lock").0.clone()
    }

    /// The table as it is now, if it exists. One of another shape is refused.
    pub async fn find(&self) -> Result<Option<Table>> {
        let Some(current) = retry(|| self.catalog.load()).await? else { return Ok(None) };
        if let Some(properties) = current.storage_properties {
            let mut storage = self.storage.lock().expect("no panic under the lock");
            if storage.1 != properties {
                *storage = (Storage::new(properties.clone(), self.settings.local_disk()), properties);
            }
        }
        self.checked(current.file, current.metadata, Some(self.catalog.clone())).map(Some)
    }

    fn checked(&self, file: String, metadata: Arc<TableMetadata>, catalog: Option<Arc<dyn Catalog>>) -> Result<Table> {
        (self.settings.blueprint.check)(&self.name, &metadata)?;
        Table::new(self.name.clone(), file, metadata, self.storage(), catalog)
    }

    pub async fn load(&self) -> Result<Table> {
        if let Some(table) = self.find().await? {
            return Ok(table);
        }
        self.check_not_lost().await?;
        let name = &self.name;
        let catalog = &self.settings.catalog;
        Err(ErrorKind::Refused
            .because(format!("the table {name} does not exist in {catalog}; `dyk-archive fetch` creates it")))
    }

    pub async fn find_or_create(&self) -> Result<Table> {
        self.settings.check_durable()?;
        let find_or_create = || async {
            if let Some(table) = self.find().await? {
                return Ok(table);
            }
            self.check_not_lost().await?;
            // Whoever wins a race to create it, the table is there afterwards.
            let error = match self.catalog.create().await? {
                Swap::Done | Swap::Conflict => ErrorKind::Transient.because("the catalog is busy"),
                Swap::Unknown(error) | Swap::Refused(error) | Swap::Unguarded(error) => error,
            };
            self.find().await?.ok_or(error)
        };
        retry(find_or_create).await.with_context(|| format!("cannot open {}", self.name))
    }

    /// Fails where a write would. It makes a small file and removes it, and leaves the table as it is.
    pub async fn check_write(&self, table: Option<&Table>) -> Result<()> {
        self.settings.check_durable()?;
        if table.is_none() {
            self.check_not_lost().await?;
        }
        let probes = match table {
            Some(table) => {
                vec![table.data_location(&(table.data_name() + "-probe.parquet"))?, table.new_manifest_location()?]
            }
            None => Vec::from_iter(
                self.catalog.future_folder().await?.map(|folder| format!("{folder}/{}.probe", Uuid::new_v4())),
            ),
        };
        let probe = |location: String| async move {
            self.storage().write(&location, Bytes::from_static(b"probe")).await?;
            self.storage().delete(&location).await
        };
        let storage = futures::future::try_join_all(probes.into_iter().map(probe));
        let checked = tokio::try_join!(storage, retry(|| self.catalog.check_write()));
        checked.map(drop).with_context(|| format!("cannot write to {}", self.name))
    }
}

/// Rides out a short failure, and leaves time to report a long one within a minute.
async fn retry<T, F: Future<Output = Result<T>>>(attempt: impl FnMut() -> F) -> Result<T> {
    let start = Instant::now();
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_times(6).with_jitter();
    attempt.retry(backoff).when(|error| is_transient(error) && start.elapsed().as_secs() < 10).await
}

/// Positive, and from the system's randomness, so that no two writers draw the same.
pub fn unique_number() -> i64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    ((high ^ low) >> 1) as i64
}
