//! The Hive Metastore, whose entry for a table points at its metadata file.
//!
//! A commit rewrites the table's [`entry`] under its [`lock`]. All of that blocks, on a thread of its own.

mod entry;
mod lock;

use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use async_trait::async_trait;
use iceberg::spec::TableMetadata;
use tokio_util::sync::CancellationToken;

use self::lock::{TableLock, Timing};
use super::Swap;
use super::pointer::Pointer;
use crate::error::ErrorKind;
use crate::hadoop::HadoopConfig;
use crate::hadoop::metastore::fields::Struct;
use crate::hadoop::metastore::{Failure, Metastore};
use crate::lake::{Properties, TableName};

/// How long the lock is kept for a change whose answer was lost, and which has not shown up.
const LATE_CHANGE: Duration = Duration::from_secs(10);
/// How long an interrupted run waits for its lock to be released.
const FAREWELL: Duration = Duration::from_millis(200);

/// One table in a metastore.
#[derive(Clone)]
pub struct Hive {
    metastore: Arc<Metastore>,
    table: TableName,
    timing: Timing,
    hive_engine: bool,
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
        let valid = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !valid(&table.namespace) || !valid(&table.name) {
            return Err(ErrorKind::Configuration
                .because(format!("{table}: Hive's names have only ASCII letters, digits and underscores")));
        }
        // Hive folds the names of tables, but not those of locks.
        let table = TableName { namespace: table.namespace.to_lowercase(), name: table.name.to_lowercase() };
        let (uris, config) = (uris.to_owned(), HadoopConfig::load(properties)?);
        let (timing, hive_engine) = (Timing::of(&config)?, config.is("iceberg.engine.hive.enabled", "true"));
        let metastore = Arc::new(on_thread(move || Metastore::new(&uris, &config)).await?);
        Ok(Self { metastore, table, timing, hive_engine, stop })
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(Self) -> Result<T> + Send + 'static) -> Result<T> {
        let hive = self.clone();
        on_thread(move || work(hive)).await
    }

    /// Being told to stop ends the wait for the lock, and dropping this future leaves a moment to release it.
    async fn run_commit(&self, from: Option<&str>, to: &str, metadata: &TableMetadata) -> Result<Swap> {
        let (from, to, metadata) = (from.map(str::to_owned), to.to_owned(), metadata.clone());
        let ((interrupt, interrupted), (running, ended)) = (mpsc::channel(), mpsc::channel());
        let mut farewell = Farewell { interrupt: Some(interrupt), ended };
        let mut commit = pin!(self.run(move |hive| {
            let _running: Sender<()> = running;
            hive.commit(from.as_deref(), &to, &metadata, &interrupted)
        }));
        tokio::select! {
            swap = &mut commit => return swap,
            () = self.stop.cancelled() => farewell.interrupt = None,
        }
        commit.await
    }

    fn load(&self) -> Result<Option<(String, Struct)>> {
        let found = self.metastore.table(&self.table)?;
        found.map(|found| Ok((entry::pointer(&found, &self.table)?, found))).transpose()
    }

    fn pointer(&self) -> Result<Option<String>> {
        Ok(self.load()?.map(|(file, _)| file))
    }

    /// Moves the pointer from `from`, or creates the table where that is `None`.
    fn commit(&self, from: Option<&str>, to: &str, metadata: &TableMetadata, interrupt: &Receiver<()>) -> Result<Swap> {
        // A writer that has been overtaken stays out of the queue, or leaves it, so as not to hold up the others.
        let unmoved = || Ok(self.pointer()?.as_deref() == from);
        if !unmoved()? {
            return Ok(Swap::Conflict);
        }
        let Some(lock) = TableLock::acquire(&self.metastore, &self.table, self.timing, interrupt, unmoved)? else {
            return Ok(Swap::Conflict);
        };
        let entry = match self.load()? {
            Some((file, found)) if Some(&*file) == from => entry::pointed_at(found, to, metadata),
            None if from.is_none() => {
                self.ensure_database(metadata.location())?;
                entry::new(&self.table, self.metastore.user(), self.hive_engine, to, metadata)?
            }
            _ => return Ok(Swap::Conflict),
        };
        // Had this process stalled, another may have taken it for dead, and committed since the entry was read.
        let Some(send_by) = lock.renew()? else { return Ok(Swap::Conflict) };
        let changed = match from {
            Some(_) => self.metastore.alter_table(&self.table, entry, send_by),
            None => self.metastore.create_table(entry, send_by),
        };
        if changed.is_ok() && Instant::now() > send_by && matches!(lock.renew(), Ok(None)) {
            tracing::warn!(
                "the lock on {} was lost during the commit, which may have undone another writer's",
                self.table
            );
        }
        changed.map_or_else(|failure| self.settle(failure, from, to), |()| Ok(Swap::Done))
    }

    /// Finds out what became of a change that failed. The lock is still held, since a change that lands after another
    /// writer's would undo that one.
    fn settle(&self, failure: Failure, from: Option<&str>, to: &str) -> Result<Swap> {
        let (answered, error) = match failure {
            Failure::Withheld => return Ok(Swap::Conflict),
            Failure::Answered(error) => (true, error),
            Failure::Lost(error) => (false, error),
        };
        let started = Instant::now();
        loop {
            match self.pointer() {
                Ok(file) if file.as_deref() == Some(to) => return Ok(Swap::Done),
                Ok(file) if file.as_deref() == from && answered => return Err(error),
                Ok(file) if file.as_deref() == from && started.elapsed() < LATE_CHANGE => {
                    thread::sleep(LATE_CHANGE / 20)
                }
                _ => return Ok(Swap::Unknown(error)),
            }
        }
    }

    fn ensure_database(&self, table_location: &str) -> Result<()> {
        let name = &self.table.namespace;
        if self.metastore.database_location(name)?.is_some() {
            return Ok(());
        }
        let folder = table_location.rsplit_once('/').map(|(folder, _)| folder);
        self.metastore.create_database(name, folder.filter(|folder| folder.ends_with(".db")))
    }
}

#[async_trait]
impl Pointer for Hive {
    async fn current(&self) -> Result<Option<String>> {
        self.run(|hive| hive.pointer()).await
    }

    async fn namespace_location(&self, warehouse: Option<&str>) -> Result<String> {
        let (name, warehouse) = (self.table.namespace.clone(), warehouse.map(str::to_owned));
        self.run(move |Self { metastore, .. }| {
            let warehouse = match warehouse {
                Some(given) => given,
                None => match metastore.database_location(&name)? {
                    Some(location) => return Ok(location),
                    // That database's folder is the metastore's warehouse.
                    None => metastore.database_location("default")?.context("the metastore names no warehouse")?,
                },
            };
            Ok(format!("{}/{name}.db", warehouse.trim_end_matches('/')))
        })
        .await
    }

    async fn create(&self, file: &str, metadata: &TableMetadata) -> Result<Swap> {
        self.run_commit(None, file, metadata).await
    }

    async fn swap(&self, from: &str, to: &str, metadata: &TableMetadata) -> Result<Swap> {
        self.run_commit(Some(from), to, metadata).await
    }

    /// A metastore has no call to ask for a right, and mostly grants what the table's folder grants. But some were
    /// set up without the tables for locks.
    async fn check_write(&self) -> Result<()> {
        let locks = self.run(|hive| hive.metastore.locks(&hive.table)).await;
        locks.map(drop).context("a commit needs the metastore's locks")
    }
}

async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await?
}

struct Farewell {
    interrupt: Option<Sender<()>>,
    /// Hung up when the commit's thread has ended.
    ended: Receiver<()>,
}

impl Drop for Farewell {
    fn drop(&mut self) {
        self.interrupt = None;
        let _ = self.ended.recv_timeout(FAREWELL);
    }
}
