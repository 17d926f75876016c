//! Writes one wiki's rows to Parquet files as they come, holding only a few megabytes of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use futures::TryStreamExt;
use iceberg::spec::{DataFile, DataFileFormat, Literal, PartitionKey, Struct};
use iceberg::writer::base_writer::data_file_writer::DataFileWriterBuilder;
use iceberg::writer::file_writer::ParquetWriterBuilder;
use iceberg::writer::file_writer::location_generator::{
    DefaultFileNameGenerator, DefaultLocationGenerator, LocationGenerator,
};
use iceberg::writer::file_writer::rolling_writer::RollingFileWriterBuilder;
use iceberg::writer::{IcebergWriter, IcebergWriterBuilder};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;

use super::schema::CONTENT_BODY;
use super::{Partition, columns};
use crate::archive::{Head, Row, Summarized};
use crate::error::ErrorKind;
use crate::lake::Table;

/// HTML compresses better the more of it zstd sees at once, and a writer holds two copies of a page.
const PAGE_BYTES: usize = 6 << 20;
const ZSTD_LEVEL: i32 = 4;
/// A row group is held in memory by its writer and by every reader. This counts the page being filled at its full
/// size and the others compressed, which comes to three pages, or about 4 MB in the file.
const ROW_GROUP_BYTES: usize = 9 << 20;
const FILE_BYTES: usize = 16 << 20;
/// Rows wait here while a page is compressed, so that fetching goes on meanwhile.
const QUEUE_BYTES: usize = 2 << 20;

type Queued = (Row, OwnedSemaphorePermit);

pub struct PartitionWriter {
    /// The state that is being replaced.
    partition: Partition,
    room: Arc<Semaphore>,
    /// Started by the first row.
    encoder: Option<Encoder>,
    begun: Begun,
}

/// A thread of its own, so that compression never delays a request's turn.
struct Encoder {
    queue: mpsc::UnboundedSender<Queued>,
    thread: JoinHandle<Result<Vec<DataFile>>>,
}

impl PartitionWriter {
    pub fn new(partition: &Partition) -> Self {
        let room = Arc::new(Semaphore::new(QUEUE_BYTES));
        Self { partition: partition.clone(), room, encoder: None, begun: Begun::default() }
    }

    /// Adds a new row.
    pub async fn write(&mut self, row: Row<Summarized>) -> Result<()> {
        self.send(row.map(|page| page.html)).await
    }

    async fn send(&mut self, row: Row) -> Result<()> {
        let size = row.html().map_or(0, String::len).clamp(1024, QUEUE_BYTES);
        let room = self.room.clone().acquire_many_owned(size as u32).await?;
        let encoder = self.encoder.get_or_insert_with(|| {
            let (queue, rows) = mpsc::unbounded_channel();
            let encoding =
                encode(self.partition.table.clone(), self.partition.wiki_id.clone(), self.begun.clone(), rows);
            Encoder { queue, thread: tokio::task::spawn_blocking(|| Handle::current().block_on(encoding)) }
        });
        if encoder.queue.send((row, room)).is_err() {
            // The encoder hangs up only when it has failed.
            self.close().await?;
        }
        Ok(())
    }

    /// The files of the next state, whole and durable: the new rows, and the stored rows in `keep`. Those are known by
    /// their path, revision and time of fetching, and take `host` and `dated` from `keep`.
    pub async fn finish(&mut self, keep: Vec<Head>) -> Result<Vec<DataFile>> {
        let mut keep: HashMap<_, _> = keep.into_iter().map(|head| (head.archive_path.clone(), head)).collect();
        if !keep.is_empty() {
            let mut rows = self.partition.rows_of(keep.keys().cloned().collect())?;
            while let Some(row) = rows.try_next().await? {
                let is_wanted = |head: &Head| head.rev_id() == row.rev_id() && head.fetched_at == row.fetched_at;
                if keep.get(&row.archive_path).is_some_and(is_wanted)
                    && let Some(Row { host, dated, .. }) = keep.remove(&row.archive_path)
                {
                    self.send(Row { host, dated, ..row }).await?;
                }
            }
        }
        match keep.keys().next() {
            Some(key) => {
                Err(ErrorKind::Corrupt.because(format!("the stored row of {key} has no HTML; run with --refetch")))
            }
            None => self.close().await,
        }
    }

    async fn close(&mut self) -> Result<Vec<DataFile>> {
        let Some(Encoder { queue, thread }) = self.encoder.take() else { return Ok(vec![]) };
        drop(queue);
        thread.await?.context("cannot write the rows")
    }

    /// Removes whatever was written. Never call it once the files have been offered to a commit.
    pub async fn abandon(mut self) {
        let _ = self.close().await;
        let begun = std::mem::take(&mut *self.begun.0.lock().expect("no panic under the lock"));
        self.partition.table.storage.discard(begun).await;
    }
}

async fn encode(
    table: Table,
    wiki_id: String,
    begun: Begun,
    mut rows: mpsc::UnboundedReceiver<Queued>,
) -> Result<Vec<DataFile>> {
    let metadata = table.metadata();
    let schema = metadata.current_schema();
    let arrow_schema = Arc::new(iceberg::arrow::schema_to_arrow_schema(schema)?);
    let files = RollingFileWriterBuilder::new(
        ParquetWriterBuilder::new(parquet_properties()?, schema.clone()),
        FILE_BYTES,
        table.file_io().clone(),
        Noting(DefaultLocationGenerator::new(metadata)?, begun),
        DefaultFileNameGenerator::new(table.data_name(), None, DataFileFormat::Parquet),
    );
    let spec = metadata.default_partition_spec().as_ref().clone();
    let partition = PartitionKey::new(spec, schema.clone(), Struct::from_iter([Some(Literal::string(&wiki_id))]));
    let mut writer = DataFileWriterBuilder::new(files).build(Some(partition)).await?;
    while let Some((row, room)) = rows.recv().await {
        // One row a batch, since Parquet weighs its pages only between batches.
        let batch = columns::encode(&arrow_schema, &wiki_id, &row)?;
        drop((row, room));
        writer.write(batch).await?;
    }
    Ok(writer.close().await?)
}

fn parquet_properties() -> Result<WriterProperties> {
    let html = || ColumnPath::from(CONTENT_BODY);
    Ok(WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        .set_data_page_size_limit(PAGE_BYTES)
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
        // Iceberg drops a truncated bound, and a filter on a long title then skips the file that has it.
        .set_statistics_truncate_length(None)
        // Untruncated bounds on the HTML would put whole pages in the manifest.
        .set_column_statistics_enabled(html(), EnabledStatistics::None)
        .set_column_dictionary_enabled(html(), false)
        .build())
}

/// The locations of the files that a writer has begun.
#[derive(Clone, Default)]
struct Begun(Arc<Mutex<Vec<String>>>);

#[derive(Clone)]
struct Noting(DefaultLocationGenerator, Begun);

impl LocationGenerator for Noting {
    fn generate_location(&self, partition: Option<&PartitionKey>, name: &str) -> String {
        let Self(locations, Begun(begun)) = self;
        let location = locations.generate_location(partition, name);
        begun.lock().expect("no panic under the lock").push(location.clone());
        location
    }
}
