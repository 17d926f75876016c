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
use parquet::schema::types::SchemaDescriptor;

use super::schema::{CONTENT_BODY, WIKI_ID};
use super::seal::Seal;
use super::{html_column, summaries};
use crate::archive::{Row, Summarized, Summary};
use crate::title;

const USUAL_TAIL_BYTES: usize = 16 << 10;

pub struct Encoded {
    pub bytes: Bytes,
    pub seal: Seal,
    /// All that a manifest says of the file, but for its place.
    pub description: DataFileBuilder,
}

pub fn encode(schema: &Schema, wiki_id: &str, rows: Vec<Row<Summarized>>) -> Result<Encoded> {
    let (html, rows): (Vec<_>, Vec<_>) = rows.into_iter().map(take_html).unzip();
    let columns = parquet_schema(schema)?;
    let (html, html_metadata) = html_column::encode(columns.column(0), html)?;
    let buffer = Vec::with_capacity(html.len() + USUAL_TAIL_BYTES);
    let mut writer = SerializedFileWriter::new(buffer, columns.root_schema_ptr(), Arc::new(properties()))?;
    let mut group = writer.next_row_group()?;
    group.append_column(&html, html_metadata)?;
    for name in columns.columns().iter().skip(1).map(|column| column.name()) {
        write_small(group.next_column()?.context("the Parquet writer lacks a column")?, name, wiki_id, &rows)?;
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

fn take_html(row: Row<Summarized>) -> (Option<String>, Row<Summary>) {
    let mut html = None;
    let row = row.map(|page| {
        html = Some(page.html);
        page.summary
    });
    (html, row)
}

fn parquet_schema(schema: &Schema) -> Result<SchemaDescriptor> {
    let table_order = iceberg::arrow::schema_to_arrow_schema(schema)?;
    let html_first = table_order.fields().iter().cloned().sorted_by_key(|field| field.name() != CONTENT_BODY);
    Ok(ArrowSchemaConverter::new().convert(&arrow_schema::Schema::new(html_first.collect_vec()))?)
}

/// For the small columns.
fn properties() -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        // Each column is one page, so page indexes have no use.
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false)
        // The manifest takes its bounds from these statistics.
        .set_statistics_truncate_length(None)
        .build()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{blueprint, decode};

    /// Each size is a good row with so much HTML, and `None` an error row.
    fn reads_back(sizes: &[Option<usize>]) -> bool {
        let row = |(number, size): (usize, &Option<usize>)| match size {
            Some(size) => Row::good_sample(&number.to_string(), 1, number.to_string().repeat(*size)),
            None => Row::error_sample(&number.to_string()),
        };
        let rows = sizes.iter().enumerate().map(row).collect_vec();
        let summarized =
            rows.iter().cloned().map(|row| row.map(|html| Summarized { html, summary: Summary::default() }));
        let file = encode(&blueprint().unwrap().schema, "enwiki", summarized.collect()).unwrap();
        decode::file(file.bytes).unwrap() == rows
    }

    #[test]
    fn any_mix_of_good_rows_and_error_rows_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for rows in [1, 2, 7, 8, 9, 127, 128, 5000] {
            for errors in [0.0, 0.5, 1.0] {
                let sizes = (0..rows).map(|_| (random.f64() >= errors).then(|| random.usize(0..100))).collect_vec();
                assert!(reads_back(&sizes), "{sizes:?}");
            }
        }
    }

    #[test]
    fn a_page_larger_than_the_compression_window_reads_back() {
        assert!(reads_back(&[Some(10), Some(9 << 20), None, Some(0)]));
    }
}
