//! Reads any data file through the iceberg crate, which applies delete files and changes of the schema.
//!
//! The task is planned here, not by the crate's scan, which reads a snapshot under the schema of its day:
//! that would miss a column that `ALTER TABLE` has since fixed.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use iceberg::expr::{Bind, Reference};
use iceberg::scan::{FileScanTask, FileScanTaskDeleteFile};
use iceberg::spec::{Datum, ManifestEntry, ManifestEntryRef};

use super::decode;
use super::schema::CONTENT_BODY;
use crate::archive::Row;
use crate::lake::Table;

/// A few whole pages are megabytes.
const PAGES_A_BATCH: usize = 4;
const HEADS_A_BATCH: usize = 1024;

pub enum Columns {
    All,
    AllButHtml,
}

/// With `titles`, row groups that have none of them are not read.
pub fn rows(
    table: &Table,
    file: &ManifestEntry,
    deletes: &[ManifestEntryRef],
    columns: Columns,
    titles: Option<&HashSet<String>>,
) -> Result<BoxStream<'static, Result<Row>>> {
    let metadata = table.metadata();
    let schema = metadata.current_schema();
    let (html, batch_size) = match columns {
        Columns::All => (Some(CONTENT_BODY), PAGES_A_BATCH),
        Columns::AllButHtml => (None, HEADS_A_BATCH),
    };
    let field_ids = decode::HEAD.into_iter().chain(html).filter_map(|name| schema.field_id_by_name(name));
    let predicate = titles.map(|titles| Reference::new("archive_path").is_in(titles.iter().map(Datum::string)));
    let deletes = deletes.iter().map(|delete| {
        FileScanTaskDeleteFile::builder()
            .with_file_path(delete.file_path().into())
            .with_file_size_in_bytes(delete.file_size_in_bytes())
            .with_file_type(delete.content_type())
            .with_file_format(delete.file_format())
            .with_partition_spec_id(metadata.default_partition_spec_id())
            .with_equality_ids(delete.data_file().equality_ids())
            .build()
    });
    let task = FileScanTask::builder()
        .with_data_file_path(file.file_path().into())
        .with_data_file_format(file.file_format())
        .with_file_size_in_bytes(file.file_size_in_bytes())
        .with_start(0)
        .with_length(file.file_size_in_bytes())
        .with_schema(schema.clone())
        .with_project_field_ids(field_ids.collect())
        .with_predicate(predicate.map(|predicate| predicate.bind(schema.clone(), true)).transpose()?)
        .with_name_mapping(metadata.table_properties().default_name_mapping()?.map(Arc::new))
        .with_deletes(deletes.collect())
        .with_case_sensitive(true)
        .build();
    let reader = table
        .state
        .reader_builder()
        .with_data_file_concurrency_limit(1)
        .with_batch_size(batch_size)
        // Either would read HTML along with the small columns that lie around it.
        .with_range_coalesce_bytes(0)
        .with_metadata_size_hint(8)
        .build();
    let batches = reader.read(stream::once(future::ready(task)).boxed())?.stream();
    let rows = batches.map(|batch| decode::rows(&batch?));
    Ok(rows.map_ok(|rows| stream::iter(rows).map(Ok)).try_flatten().boxed())
}
