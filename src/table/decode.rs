//! Parquet to rows, by the columns' names.

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayAccessor, RecordBatch};
use bytes::{Buf, Bytes};
use chrono::DateTime;
use itertools::Itertools;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::schema::CONTENT_BODY;
use super::summaries;
use crate::archive::{Content, Head, Row, Summary};

/// The columns that [`rows`] needs, besides the HTML.
pub const HEAD: [&str; 8] = ["host", "archive_path", "rev_id", "rev_dt", "dated", "error", "http_status", "fetched_at"];

/// What the tail of one of our files tells.
pub struct Tail {
    pub heads: Vec<Head>,
    pub html_bytes: usize,
    summaries: Option<Vec<Option<Summary>>>,
}

impl Tail {
    /// `bytes` are the file from `start` on.
    pub fn parse(start: u64, bytes: Bytes) -> Result<Self> {
        let reader = ParquetRecordBatchReaderBuilder::try_new(FileEnd { start, bytes })?;
        let footer = reader.metadata().clone();
        let heads = read(reader, HEAD)?.into_iter().map(|row| row.map(drop)).collect_vec();
        let html_bytes = footer.row_groups().iter().map(|group| group.column(0).uncompressed_size() as usize).sum();
        Ok(Self { heads, html_bytes, summaries: summaries::from_footer(&footer) })
    }

    pub fn summarized(&self) -> Option<Vec<Row<Summary>>> {
        let summaries = self.summaries.as_ref().filter(|summaries| summaries.len() == self.heads.len())?;
        let join = |(head, summary): (&Head, &Option<Summary>)| match summary.to_owned() {
            Some(summary) => Some(head.clone().map(|()| summary)),
            None => head.error().map(|_| head.clone().map(|()| Summary::of(""))),
        };
        self.heads.iter().zip(summaries).map(join).collect()
    }
}

/// The rows of one of our files.
pub fn file(bytes: Bytes) -> Result<Vec<Row>> {
    read(ParquetRecordBatchReaderBuilder::try_new(bytes)?, HEAD.into_iter().chain([CONTENT_BODY]))
}

fn read<'a, T: ChunkReader + 'static>(
    reader: ParquetRecordBatchReaderBuilder<T>,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<Row>> {
    let columns = ProjectionMask::columns(reader.parquet_schema(), names);
    reader.with_projection(columns).build()?.map(|batch| rows(&batch?)).flatten_ok().collect()
}

/// The end of a file, at the offsets that it has in the whole.
struct FileEnd {
    start: u64,
    bytes: Bytes,
}

impl Length for FileEnd {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for FileEnd {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.get_bytes(start, self.len().saturating_sub(start) as usize)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let outside = || ParquetError::General(format!("byte {start} is before the file's tail"));
        self.bytes.get_bytes(start.checked_sub(self.start).ok_or_else(outside)?, length)
    }
}

/// Where the batch has no HTML column, good rows have empty HTML.
pub fn rows(batch: &RecordBatch) -> Result<Vec<Row>> {
    let column = |name| batch.column_by_name(name).with_context(|| format!("it has no column {name}"));
    let text = |name| column(name)?.as_string_opt::<i32>().context("a text column has another type");
    let time =
        |name| column(name)?.as_primitive_opt::<TimestampMicrosecondType>().context("a time column has another type");
    let host = text("host")?;
    let archive_path = text("archive_path")?;
    let error = text("error")?;
    let rev_dt = time("rev_dt")?;
    let fetched_at = time("fetched_at")?;
    let rev_id = column("rev_id")?.as_primitive_opt::<Int64Type>().context("rev_id has another type")?;
    let http_status = column("http_status")?.as_primitive_opt::<Int32Type>().context("http_status has another type")?;
    let dated = column("dated")?.as_boolean_opt().context("dated has another type")?;
    let html = column(CONTENT_BODY).is_ok().then(|| text(CONTENT_BODY)).transpose()?;

    let row = |n| {
        let content = match (at(error, n), at(rev_id, n), html.map_or(Some(""), |html| at(html, n))) {
            (Some(cause), ..) => Content::Error(cause.into()),
            (None, Some(rev_id), Some(html)) => Content::Good {
                html: html.into(),
                rev_id,
                rev_dt: at(rev_dt, n).and_then(DateTime::from_timestamp_micros),
            },
            _ => Content::Error("the row has no HTML or no revision".into()),
        };
        Row {
            archive_path: at(archive_path, n).unwrap_or_default().into(),
            host: at(host, n).unwrap_or_default().into(),
            dated: at(dated, n),
            http_status: at(http_status, n),
            fetched_at: at(fetched_at, n).and_then(DateTime::from_timestamp_micros),
            content,
        }
    };
    Ok((0..batch.num_rows()).map(row).collect())
}

fn at<A: ArrayAccessor + Array>(column: A, n: usize) -> Option<A::Item> {
    column.is_valid(n).then(|| column.value(n))
}
