//! Rows to one Parquet file, in memory.
//!
//! The file has one row group. The HTML is its first column, whatever the table's order, which readers allow since
//! they go by field id. So all else is one short tail: the other columns, and a footer with each row's summary.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use iceberg::spec::{DataContentType, DataFileBuilder, DataFileFormat, Datum, Schema};
use itertools::Itertools;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnPath, SchemaDescriptor};

use super::schema::{CONTENT_BODY, WIKI_ID};
use super::seal::Seal;
use super::summaries;
use crate::archive::{Row, Summarized, Summary};
use crate::title;

const ZSTD_LEVEL: i32 = 4;

pub struct Encoded {
    pub bytes: Bytes,
    pub seal: Seal,
    /// All that a manifest says of the file, but for its place.
    pub description: DataFileBuilder,
}

pub fn encode(schema: &Schema, wiki_id: &str, rows: Vec<Row<Summarized>>) -> Result<Encoded> {
    let (html, rows): (Vec<_>, Vec<_>) = rows.into_iter().map(take_html).unzip();
    let columns = parquet_schema(schema)?;
    let mut writer = SerializedFileWriter::new(vec![], columns.root_schema_ptr(), Arc::new(properties()?))?;
    let mut group = writer.next_row_group()?;
    let mut html = html.into_iter();
    for name in columns.columns().iter().map(|column| column.name()) {
        let column = group.next_column()?.context("the Parquet writer lacks a column")?;
        match name {
            CONTENT_BODY => write::<ByteArrayType>(column, &mut html)?,
            _ => write_small(column, name, wiki_id, &rows)?,
        }
    }
    let group = group.close()?;
    writer.append_key_value_metadata(summaries::to_footer(&rows.iter().map(Row::html).collect_vec())?);
    let bytes = Bytes::from(writer.into_inner()?);

    let (tail_start, _) = group.column(1).byte_range();
    let seal = Seal::of(&bytes, tail_start as usize);
    let mut description = describe(schema, &group)?;
    description.file_size_in_bytes(bytes.len() as u64);
    Ok(Encoded { bytes, seal, description })
}

fn take_html(row: Row<Summarized>) -> (Option<ByteArray>, Row<Summary>) {
    let mut html = None;
    let row = row.map(|page| {
        html = Some(page.html.into_bytes().into());
        page.summary
    });
    (html, row)
}

fn parquet_schema(schema: &Schema) -> Result<SchemaDescriptor> {
    let table_order = iceberg::arrow::schema_to_arrow_schema(schema)?;
    let html_first = table_order.fields().iter().cloned().sorted_by_key(|field| field.name() != CONTENT_BODY);
    Ok(ArrowSchemaConverter::new().convert(&arrow_schema::Schema::new(html_first.collect_vec()))?)
}

fn properties() -> Result<WriterProperties> {
    let html = || ColumnPath::from(CONTENT_BODY);
    Ok(WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        // One page a column: HTML compresses better the more of it zstd sees at once, and page indexes have no use.
        .set_data_page_size_limit(usize::MAX)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false)
        // The manifest takes its bounds from these statistics.
        .set_statistics_truncate_length(None)
        // Bounds on the HTML would put whole pages in the manifest.
        .set_column_statistics_enabled(html(), EnabledStatistics::None)
        .build())
}

fn write_small(column: SerializedColumnWriter, name: &str, wiki_id: &str, rows: &[Row<Summary>]) -> Result<()> {
    let rows = rows.iter();
    let text = |text: &str| Some(ByteArray::from(text));
    let micros = |time: Option<DateTime<Utc>>| time.map(|time| time.timestamp_micros());
    match name {
        WIKI_ID => write::<ByteArrayType>(column, rows.map(|_| text(wiki_id))),
        "host" => write::<ByteArrayType>(column, rows.map(|row| text(&row.host))),
        "archive_path" => write::<ByteArrayType>(column, rows.map(|row| text(&row.archive_path))),
        "rev_id" => write::<Int64Type>(column, rows.map(Row::rev_id)),
        "rev_dt" => write::<Int64Type>(column, rows.map(|row| micros(row.rev_dt()))),
        "dated" => write::<BoolType>(column, rows.map(|row| row.dated)),
        "error" => write::<ByteArrayType>(column, rows.map(|row| row.error().and_then(text))),
        "http_status" => write::<Int32Type>(column, rows.map(|row| row.http_status)),
        "source_url" => {
            write::<ByteArrayType>(column, rows.map(|row| text(&title::source_url(&row.host, &row.archive_path))))
        }
        "fetched_at" => write::<Int64Type>(column, rows.map(|row| micros(row.fetched_at))),
        other => bail!("the column {other} is not ours"),
    }
}

fn write<T: DataType>(mut column: SerializedColumnWriter, cells: impl Iterator<Item = Option<T::T>>) -> Result<()> {
    let cells = cells.collect_vec();
    let definition_levels = cells.iter().map(|cell| i16::from(cell.is_some())).collect_vec();
    let values = cells.into_iter().flatten().collect_vec();
    column.typed::<T>().write_batch(&values, Some(&definition_levels), None)?;
    drop(values);
    Ok(column.close()?)
}

/// The counts and bounds by which engines skip files.
///
/// This can go when the iceberg crate's own conversion, `parquet_to_data_file_builder`, is public.
fn describe(schema: &Schema, group: &RowGroupMetaData) -> Result<DataFileBuilder> {
    let mut sizes = HashMap::new();
    let mut nulls = HashMap::new();
    let mut lower_bounds = HashMap::new();
    let mut upper_bounds = HashMap::new();
    for column in group.columns() {
        let field = schema.field_by_name(column.column_descr().name()).context("a column is not in the schema")?;
        sizes.insert(field.id, column.compressed_size() as u64);
        let Some(statistics) = column.statistics() else { continue };
        nulls.extend(statistics.null_count_opt().map(|count| (field.id, count)));
        // Parquet and Iceberg write a single value of each of our types alike.
        if let Some((min, max)) = statistics.min_bytes_opt().zip(statistics.max_bytes_opt())
            && let Some(kind) = field.field_type.as_primitive_type()
        {
            lower_bounds.insert(field.id, Datum::try_from_bytes(min, kind.clone())?);
            upper_bounds.insert(field.id, Datum::try_from_bytes(max, kind.clone())?);
        }
    }
    let rows = group.num_rows() as u64;
    let mut description = DataFileBuilder::default();
    description
        .content(DataContentType::Data)
        .file_format(DataFileFormat::Parquet)
        .record_count(rows)
        .value_counts(sizes.keys().map(|&id| (id, rows)).collect())
        .column_sizes(sizes)
        .null_value_counts(nulls)
        .lower_bounds(lower_bounds)
        .upper_bounds(upper_bounds)
        .split_offsets(group.file_offset().map(|offset| vec![offset]));
    Ok(description)
}
