//! Reads a partition's rows, less those that another engine's delete files remove.
//!
//! The tasks are planned here, not by Iceberg's scan, which reads a snapshot under the schema of its day:
//! that would miss a column that `ALTER TABLE` has since mended.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use iceberg::scan::{FileScanTask, FileScanTaskDeleteFile};
use iceberg::spec::{DataContentType, ManifestEntry};
use itertools::Itertools;

use super::schema::CONTENT_BODY;
use super::{Partition, columns};
use crate::archive::{Head, Row, Summary};

impl Partition {
    /// Every row, a few at a time.
    pub fn rows(&self) -> Result<BoxStream<'static, Result<Row>>> {
        self.read(true)
    }

    /// The rows of these pages.
    pub fn rows_of(&self, keys: HashSet<String>) -> Result<BoxStream<'static, Result<Row>>> {
        Ok(self.rows()?.try_filter(move |row| future::ready(keys.contains(&row.archive_path))).boxed())
    }

    /// Every row, with a summary in place of its HTML.
    pub async fn summaries(&self) -> Result<Vec<Row<Summary>>> {
        tokio::spawn(self.rows()?.map_ok(|row| row.map(|html| Summary::of(&html))).try_collect()).await?
    }

    /// Every row, without reading the HTML.
    pub async fn heads(&self) -> Result<Vec<Head>> {
        let rows = self.read(self.files.iter().any(|file| self.lacks_html(file)))?;
        tokio::spawn(rows.map_ok(|row| row.map(drop)).try_collect()).await?
    }

    /// Whether another engine's statistics show rows with a revision but no HTML. Only the HTML tells which.
    fn lacks_html(&self, file: &ManifestEntry) -> bool {
        let schema = self.table.metadata().current_schema();
        let nulls = |name| file.data_file().null_value_counts().get(&schema.field_id_by_name(name)?);
        nulls(CONTENT_BODY).is_some_and(|&count| count > 0 && Some(&count) != nulls("rev_id"))
    }

    fn read(&self, with_html: bool) -> Result<BoxStream<'static, Result<Row>>> {
        let schema = self.table.metadata().current_schema();
        let names = columns::HEAD.into_iter().chain(with_html.then_some(CONTENT_BODY));
        let field_ids = names.filter_map(|name| schema.field_id_by_name(name)).collect_vec();
        let data = self.files.iter().filter(|file| file.content_type() == DataContentType::Data);
        let tasks = data.map(|file| self.task(file, field_ids.clone())).collect_vec();
        let reader = self
            .table
            .state
            .reader_builder()
            .with_data_file_concurrency_limit(1)
            .with_batch_size(if with_html { 4 } else { 1024 })
            // Either would read HTML along with the small columns that lie around it.
            .with_range_coalesce_bytes(0)
            .with_metadata_size_hint(8)
            .build();
        let batches = reader.read(stream::iter(tasks).boxed())?.stream();
        let rows = batches.map(|batch| columns::decode(&batch.context("cannot read the table's rows")?));
        Ok(rows.map_ok(|rows| stream::iter(rows).map(Ok)).try_flatten().boxed())
    }

    fn task(&self, file: &ManifestEntry, field_ids: Vec<i32>) -> iceberg::Result<FileScanTask> {
        let metadata = self.table.metadata();
        let applies = |delete: &ManifestEntry| match delete.content_type() {
            DataContentType::Data => false,
            DataContentType::PositionDeletes => delete.sequence_number() >= file.sequence_number(),
            DataContentType::EqualityDeletes => delete.sequence_number() > file.sequence_number(),
        };
        let deletes = self.files.iter().filter(|delete| applies(delete)).map(|delete| {
            FileScanTaskDeleteFile::builder()
                .with_file_path(delete.file_path().into())
                .with_file_size_in_bytes(delete.file_size_in_bytes())
                .with_file_type(delete.content_type())
                .with_file_format(delete.file_format())
                .with_partition_spec_id(metadata.default_partition_spec_id())
                .with_equality_ids(delete.data_file().equality_ids())
                .build()
        });
        FileScanTask::builder()
            .with_data_file_path(file.file_path().into())
            .with_data_file_format(file.file_format())
            .with_file_size_in_bytes(file.file_size_in_bytes())
            .with_start(0)
            .with_length(file.file_size_in_bytes())
            .with_schema(metadata.current_schema().clone())
            .with_project_field_ids(field_ids)
            .with_name_mapping(metadata.table_properties().default_name_mapping()?.map(Arc::new))
            .with_deletes(deletes.collect())
            .with_case_sensitive(true)
            .build()
    }
}
