//! The Hive Metastore, whose entry for a table points at its metadata file.
//!
//! - `entry` is that entry's layout.
//! - `commit` moves the pointer, under the table's `lock`. `dead_locks` finds those that killed writers left.
//!
//! The metastore's client blocks, so this module runs it on threads of its own.

mod commit;
mod dead_locks;
mod entry;
mod lock;

use std::pin::pin;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use iceberg::spec::TableMetadata;
use tokio_util::sync::CancellationToken;

use self::commit::PointerMove;
use self::lock::Timing;
use super::Swap;
use super::pointer::Pointer;
use crate::error::ErrorKind;
use crate::hadoop::HadoopConfig;
use crate::hadoop::metastore::{Metastore, TableEntry};
use crate::lake::{Properties, TableName};

/// The table property that turns the lock off. It wins over the same key in Hadoop's configuration, as in Java.
const LOCK_PROPERTY: &str = "engine.hive.lock-enabled";
const LOCK_CONFIG_KEY: &str = "iceberg.engine.hive.lock-enabled";
/// How long an abandoned commit is given to release its lock.
const UNLOCK_LIMIT: Duration = Duration::from_millis(200);

/// One table in a metastore.
#[derive(Clone)]
pub struct Hive {
    metastore: Arc<Metastore>,
    table: TableName,
    timing: Timing,
    locks_by_default: bool,
    hive_engine: bool,
    /// Whether the metastore checks the condition of an alter, once it has been asked.
    is_conditional: Arc<OnceLock<bool>>,
    stop: CancellationToken,
}

impl Hive {
    /// Reads the configuration and logs in to Kerberos. The first call connects.
    pub async fn connect(
        uris: &str,
        table: TableName,
        properties: &Properties,
        stop: CancellationToken,
    ) -> Result<Self> {
        let is_valid = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_valid(&table.namespace) || !is_valid(&table.name) {
            return Err(ErrorKind::Configuration
                .because(format!("{table}: Hive's names have only ASCII letters, digits and underscores")));
        }
        let config = HadoopConfig::load(properties)?;
        let uris = uris.to_owned();
        Ok(Self {
            // Hive folds the names of tables, but not those of locks.
            table: TableName { namespace: table.namespace.to_lowercase(), name: table.name.to_lowercase() },
            timing: Timing::of(&config)?,
            locks_by_default: !config.is(LOCK_CONFIG_KEY, "false"),
            hive_engine: config.is("iceberg.engine.hive.enabled", "true"),
            is_conditional: Arc::default(),
            stop,
            metastore: Arc::new(on_thread(move || Metastore::new(&uris, &config)).await?),
        })
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(Self) -> Result<T> + Send + 'static) -> Result<T> {
        let hive = self.clone();
        on_thread(move || work(hive)).await
    }

    /// Being told to stop ends the wait for the lock, and dropping this future leaves a moment to release it.
    async fn run_commit(&self, from: Option<&str>, to: &str, metadata: &TableMetadata) -> Result<Swap> {
        let change = PointerMove { from: from.map(str::to_owned), to: to.to_owned(), metadata: metadata.clone() };
        let (interrupt, interrupted) = mpsc::channel();
        let (running, ended) = mpsc::channel();
        let mut thread = CommitThread { interrupt: Some(interrupt), ended };
        let mut commit = pin!(self.run(move |hive| {
            let _running: Sender<()> = running;
            hive.commit(&change, &interrupted)
        }));
        tokio::select! {
            swap = &mut commit => return swap,
            () = self.stop.cancelled() => thread.interrupt = None,
        }
        commit.await
    }

    fn entry(&self) -> Result<Option<TableEntry>> {
        self.metastore.table(&self.table)
    }

    fn pointer(&self) -> Result<Option<String>> {
        self.entry()?.map(|found| entry::pointer(&found, &self.table)).transpose()
    }

    /// Given the table's [`LOCK_PROPERTY`]. Java takes any value but `true` for false.
    fn uses_lock(&self, property: Option<&String>) -> bool {
        property.map_or(self.locks_by_default, |value| value.eq_ignore_ascii_case("true"))
    }

    fn is_conditional(&self, found: &TableEntry) -> Result<bool> {
        if let Some(&known) = self.is_conditional.get() {
            return Ok(known);
        }
        let answer = self.metastore.checks_conditions(&self.table, found.clone(), entry::METADATA_LOCATION)?;
        Ok(*self.is_conditional.get_or_init(|| answer))
    }

    /// Without the lock, only the alter's condition keeps two writers apart.
    fn check_safe_without_lock(&self, found: &TableEntry) -> Result<()> {
        if self.is_conditional(found)? {
            return Ok(());
        }
        Err(ErrorKind::Refused.because(format!(
            "{} is written without a lock, but this metastore cannot make a change conditional (HIVE-26882), so one \
             commit could undo another; set the table's {LOCK_PROPERTY} and every writer's {LOCK_CONFIG_KEY} to true",
            self.table
        )))
    }
}

#[async_trait]
impl Pointer for Hive {
    async fn current(&self) -> Result<Option<String>> {
        self.run(|hive| hive.pointer()).await
    }

    async fn namespace_location(&self, warehouse: Option<&str>) -> Result<String> {
        let name = self.table.namespace.clone();
        let folder_in = move |warehouse: &str| format!("{}/{name}.db", warehouse.trim_end_matches('/'));
        if let Some(warehouse) = warehouse {
            return Ok(folder_in(warehouse));
        }
        self.run(move |Self { metastore, table, .. }| {
            if let Some(location) = metastore.database_location(&table.namespace)? {
                return Ok(location);
            }
            // The default database's folder is the metastore's warehouse.
            let warehouse = metastore.database_location("default")?;
            let none = || ErrorKind::Configuration.because("the metastore names no warehouse, so one must be given");
            Ok(folder_in(&warehouse.ok_or_else(none)?))
        })
        .await
    }

    async fn create(&self, file: &str, metadata: &TableMetadata) -> Result<Swap> {
        self.run_commit(None, file, metadata).await
    }

    async fn swap(&self, from: &str, to: &str, metadata: &TableMetadata) -> Result<Swap> {
        self.run_commit(Some(from), to, metadata).await
    }

    /// A metastore has no call to ask for a right, and mostly grants what the table's folder grants. But it may lack
    /// what keeps writers apart: the tables for locks, or conditional changes.
    async fn check_write(&self) -> Result<()> {
        self.run(|hive| {
            let found = hive.entry()?;
            // Iceberg's writers copy the table's properties to its entry.
            let parameters = found.as_ref().map(TableEntry::parameters).unwrap_or_default();
            if hive.uses_lock(parameters.get(LOCK_PROPERTY)) {
                return hive.metastore.locks(&hive.table).map(drop).context("a commit needs the metastore's locks");
            }
            found.map_or(Ok(()), |found| hive.check_safe_without_lock(&found))
        })
        .await
    }
}

async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await?
}

/// The thread of a commit. Dropping this interrupts it, and waits a moment for it to end.
struct CommitThread {
    /// Dropping this sender is the interruption.
    interrupt: Option<Sender<()>>,
    /// Disconnected when the thread has ended.
    ended: Receiver<()>,
}

impl Drop for CommitThread {
    fn drop(&mut self) {
        self.interrupt = None;
        let _ = self.ended.recv_timeout(UNLOCK_LIMIT);
    }
}
