//! Writes one wiki's next state as its rows come, holding only a few megabytes of them.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use iceberg::spec::DataFile;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::Partition;
use super::encode::{Encoded, encode};
use super::layout::{self, FULL_FILE_HTML};
use crate::archive::{Head, Row, Summarized};
use crate::error::ErrorKind;
use crate::lake::PartitionFiles;

/// Two encoders keep two cores busy. These limits are for the whole process, since they bound its memory.
const ENCODERS: u32 = 2;
static ENCODING: Semaphore = Semaphore::const_new(ENCODERS as usize);
/// In megabytes. HDFS can take half a second to close a file, so many wait at once.
const UPLOADS_MB: u32 = 24;
static UPLOADING: Semaphore = Semaphore::const_new(UPLOADS_MB as usize);
/// What a row weighs besides its HTML, so that error rows fill a file too.
const ROW_BYTES: usize = 256;
const ABANDON_WITHIN: Duration = Duration::from_millis(300);

/// The data files of a partition's next state.
pub struct NextFiles {
    pub(super) added: Vec<DataFile>,
    /// The locations of the stored files that stay.
    pub(super) carried: BTreeSet<String>,
    preview: Partition,
}

impl NextFiles {
    /// For reading the rows before they are committed.
    pub fn partition(&self) -> Partition {
        self.preview.clone()
    }
}

pub struct PartitionWriter {
    /// The state that is being replaced.
    partition: Partition,
    /// The rows of the next file, and their weight.
    rows: Vec<Row<Summarized>>,
    bytes: usize,
    storing: JoinSet<Result<DataFile>>,
    stored: Vec<DataFile>,
    /// The location of each file that may exist.
    begun: Arc<Mutex<Vec<String>>>,
}

impl PartitionWriter {
    pub fn new(partition: &Partition) -> Self {
        Self {
            partition: partition.clone(),
            rows: vec![],
            bytes: 0,
            storing: JoinSet::new(),
            stored: vec![],
            begun: Arc::default(),
        }
    }

    /// Adds a new row. It waits while the encoders or the storage are behind.
    pub async fn write(&mut self, row: Row<Summarized>) -> Result<()> {
        self.bytes += ROW_BYTES + row.html().map_or(0, |page| page.html.len());
        self.rows.push(row);
        if self.bytes >= FULL_FILE_HTML { self.end_file().await } else { Ok(()) }
    }

    /// The files of the next state, whole and durable: the new rows, and the stored rows in `keep`. Those are known by
    /// their path, revision and time of fetching, and take `host` and `dated` from `keep`.
    /// With nothing to keep, nothing stored is read, so it may be damaged.
    pub async fn finish(&mut self, keep: Vec<Head>) -> Result<NextFiles> {
        self.end_file().await?;
        let mut keep: HashMap<_, _> = keep.into_iter().map(|head| (head.archive_path.clone(), head)).collect();
        let candidates = if keep.is_empty() { vec![] } else { self.partition.candidates().await? };
        let carried = layout::carry(candidates, &keep);
        for head in carried.iter().flat_map(|file| &file.heads) {
            keep.remove(&head.archive_path);
        }
        self.copy(keep).await?;
        self.end_file().await?;
        while let Some(done) = self.storing.join_next().await {
            self.stored.push(done??);
        }
        let carried = carried.into_iter().map(|file| file.location).collect();
        let added = mem::take(&mut self.stored);
        let preview = self.partition.preview(&added, &carried).await?;
        Ok(NextFiles { added, carried, preview })
    }

    /// Removes whatever was written. Never call it once the files have been offered to a commit.
    pub async fn abandon(mut self) {
        // A file that is cut off here may still arrive. Then it is an orphan file, which `expire` removes.
        let _ = tokio::time::timeout(ABANDON_WITHIN, async { while self.storing.join_next().await.is_some() {} }).await;
        self.storing.shutdown().await;
        let begun = mem::take(&mut *self.begun.lock().expect("no panic under the lock"));
        self.partition.stored.table.storage.discard(begun).await;
    }

    async fn copy(&mut self, mut wanted: HashMap<String, Head>) -> Result<()> {
        let mut rows = self.partition.rows_of(wanted.keys().cloned().collect())?;
        while let Some(row) = rows.try_next().await? {
            let is_this = |head: &Head| head.rev_id() == row.rev_id() && head.fetched_at == row.fetched_at;
            if wanted.get(&row.archive_path).is_some_and(is_this)
                && let Some(Row { host, dated, .. }) = wanted.remove(&row.archive_path)
            {
                self.write(Row { host, dated, ..row }.map(Summarized::new)).await?;
            }
        }
        match wanted.keys().next() {
            Some(title) => Err(ErrorKind::Corrupt.because(format!("the stored row of {title} has no HTML"))),
            None => Ok(()),
        }
    }

    async fn end_file(&mut self) -> Result<()> {
        while let Some(done) = self.storing.try_join_next() {
            self.stored.push(done??);
        }
        if self.rows.is_empty() {
            return Ok(());
        }
        // A huge page takes every encoder's turn, since it is held whole until zstd has read it.
        let turn = ENCODING.acquire_many(share(self.bytes / FULL_FILE_HTML / 2, ENCODERS)).await?;
        self.bytes = 0;
        let file = store(self.partition.stored.clone(), mem::take(&mut self.rows), turn, self.begun.clone());
        self.storing.spawn(file.in_current_span());
        Ok(())
    }
}

async fn store(
    partition: PartitionFiles,
    rows: Vec<Row<Summarized>>,
    encoder_turn: SemaphorePermit<'static>,
    begun: Arc<Mutex<Vec<String>>>,
) -> Result<DataFile> {
    let schema = partition.table.metadata().current_schema().clone();
    let wiki_id = partition.value.clone();
    let encoded = tokio::task::spawn_blocking(move || encode(&schema, &wiki_id, rows)).await?;
    let Encoded { bytes, seal, description } = encoded.context("cannot encode the rows")?;
    let _upload_turn = UPLOADING.acquire_many(share(bytes.len() >> 20, UPLOADS_MB)).await?;
    drop(encoder_turn);

    let file = partition.place(&format!("{}{seal}", partition.table.data_name()), description)?;
    begun.lock().expect("no panic under the lock").push(file.file_path().into());
    partition.table.storage.write(file.file_path(), bytes).await?;
    Ok(file)
}

fn share(wanted: usize, all: u32) -> u32 {
    wanted.clamp(1, all as usize) as u32
}
