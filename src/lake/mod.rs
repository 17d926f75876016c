//! Any Iceberg table, in any catalog and on any storage. Nothing here knows of wikis.
//!
//! A [`Lake`] is opened from [`Settings`], and loads a [`Table`]: one state, checked against the [`Blueprint`].
//! Every change goes through the one protocol in `commit`. A `catalog` supplies only the swap.

pub mod catalog;
pub mod commit;
mod expire;
mod history;
mod manifests;
mod settings;
mod storage;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backon::{ExponentialBuilder, Retryable};
use iceberg::io::FileIO;
use iceberg::spec::{SnapshotRef, TableMetadata};
use iceberg::writer::file_writer::location_generator::{DefaultLocationGenerator, LocationGenerator};
use uuid::Uuid;

use self::catalog::{Catalog, Swap};
pub use self::expire::Expiry;
pub use self::history::Since;
pub use self::settings::{Blueprint, CatalogUri, Settings};
pub use self::storage::Location;
use self::storage::Storage;
use crate::error::{ErrorKind, is_transient};
pub use crate::table_name::TableName;

/// Iceberg's catalog and storage properties.
pub type Properties = HashMap<String, String>;

pub struct Lake {
    pub name: TableName,
    settings: Settings,
    catalog: Box<dyn Catalog>,
    storage: Storage,
    /// This process commits one change at a time, rather than race with itself.
    committing: tokio::sync::Mutex<()>,
}

/// One state of the table.
#[derive(Clone)]
pub struct Table {
    pub name: TableName,
    pub state: iceberg::table::Table,
    pub storage: Storage,
}

impl Lake {
    pub async fn open(settings: Settings) -> Result<Self> {
        let storage = Storage::new(settings.properties.clone());
        let catalog = catalog::connect(&settings, &storage).await?;
        Ok(Self { name: settings.table.clone(), settings, catalog, storage, committing: Default::default() })
    }

    /// The table as it is now, if it exists. One of another shape is refused.
    pub async fn find(&self) -> Result<Option<Table>> {
        let Some(current) = retry(|| self.catalog.load()).await? else { return Ok(None) };
        (self.settings.blueprint.check)(&self.name, &current.metadata)?;
        let state = iceberg::table::Table::builder()
            .identifier(iceberg::TableIdent::from_strs([&self.name.namespace, &self.name.name])?)
            .metadata(current.metadata)
            .metadata_location(current.file)
            .file_io(self.storage.file_io())
            .runtime(iceberg::Runtime::current())
            .disable_cache()
            .build()?;
        Ok(Some(Table { name: self.name.clone(), state, storage: self.storage.clone() }))
    }

    pub async fn load(&self) -> Result<Table> {
        let missing = || {
            let (name, catalog) = (&self.name, &self.settings.catalog);
            ErrorKind::Refused
                .because(format!("the table {name} does not exist in {catalog}; `dyk-archive fetch` creates it"))
        };
        self.find().await?.ok_or_else(missing)
    }

    /// The table, created if missing, and known to take our writes.
    pub async fn prepare(&self) -> Result<Table> {
        self.settings.check_durable()?;
        let find_or_create = || async {
            if let Some(table) = self.find().await? {
                return Ok(table);
            }
            // Whoever wins a race to create it, the table is there afterwards.
            match self.catalog.create().await? {
                Swap::Done | Swap::Conflict => {
                    self.find().await?.ok_or_else(|| ErrorKind::Transient.because("the catalog is busy"))
                }
                Swap::Unknown(error) => self.find().await?.ok_or(error),
            }
        };
        let table = retry(find_or_create).await.with_context(|| format!("cannot open {}", self.name))?;
        self.check_write(Some(&table)).await?;
        Ok(table)
    }

    /// Fails where a write would. It makes an empty file and removes it, and leaves the table as it is.
    pub async fn check_write(&self, table: Option<&Table>) -> Result<()> {
        self.settings.check_durable()?;
        let probes = match table {
            Some(table) => {
                vec![table.data_location(&(table.data_name() + "-probe.parquet"))?, table.new_manifest_location()?]
            }
            None => Vec::from_iter(
                self.catalog.future_folder().await?.map(|folder| format!("{folder}/{}.probe", Uuid::new_v4())),
            ),
        };
        let probe = |location: String| async move {
            self.storage.write(&location, Default::default()).await?;
            self.storage.delete(&location).await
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

impl Table {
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

    fn current(&self) -> catalog::Current {
        let file = self.state.metadata_location().unwrap_or_default().to_owned();
        catalog::Current { file, metadata: self.state.metadata_ref() }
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

    fn data_location(&self, name: &str) -> Result<String> {
        Ok(DefaultLocationGenerator::new(self.metadata())?.generate_location(None, name))
    }

    fn metadata_location(&self, name: &str) -> Result<String> {
        Ok(format!("{}/{name}", self.metadata().metadata_location()?))
    }
}
