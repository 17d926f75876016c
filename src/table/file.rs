//! Reads one data file, the cheapest way that is right, and names it when it is damaged.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use iceberg::spec::{DataContentType, DataFileFormat, ManifestEntryRef};
use itertools::Itertools;
use tokio::sync::OnceCell;

use super::decode::{self, Tail};
use super::layout::Candidate;
use super::scan::{self, Columns};
use super::schema::CONTENT_BODY;
use super::seal::Seal;
use crate::archive::{Head, Row, Summary};
use crate::error::ErrorKind;
use crate::lake::Table;

pub type Rows = BoxStream<'static, Result<Row>>;

pub struct StoredFile {
    table: Table,
    entry: ManifestEntryRef,
    /// Another engine's delete files that apply to it.
    deletes: Vec<ManifestEntryRef>,
    /// Files of other engines, and of version 0.1.0, have none.
    seal: Option<Seal>,
    tail: OnceCell<Tail>,
}

impl StoredFile {
    /// The data files among one partition's files.
    pub fn all(table: &Table, entries: &[ManifestEntryRef]) -> Vec<Arc<Self>> {
        let (data, deletes): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry.content_type() == DataContentType::Data);
        let file = |entry: &ManifestEntryRef| {
            let applies = |delete: &&ManifestEntryRef| match delete.content_type() {
                DataContentType::PositionDeletes => delete.sequence_number() >= entry.sequence_number(),
                _ => delete.sequence_number() > entry.sequence_number(),
            };
            Arc::new(Self {
                table: table.clone(),
                entry: entry.clone(),
                deletes: deletes.iter().copied().filter(applies).cloned().collect(),
                seal: Seal::in_name(entry.file_path()),
                tail: OnceCell::new(),
            })
        };
        data.into_iter().map(file).collect()
    }

    pub fn location(&self) -> &str {
        self.entry.file_path()
    }

    pub async fn heads(self: Arc<Self>) -> Result<Vec<Head>> {
        if let Some(tail) = self.tail().await? {
            return Ok(tail.heads.clone());
        }
        let columns = if self.may_lack_html() { Columns::All } else { Columns::AllButHtml };
        self.scan(columns, None).await?.map_ok(|row| row.map(drop)).try_collect().await
    }

    pub async fn summaries(self: Arc<Self>) -> Result<Vec<Row<Summary>>> {
        if let Some(rows) = self.tail().await?.and_then(Tail::summarized) {
            return Ok(rows);
        }
        self.rows(None).await?.map_ok(|row| row.map(|html| Summary::of(&html))).try_collect().await
    }

    /// All rows, or those with these titles. One of our files is checked whole before it gives any.
    pub async fn rows(self: Arc<Self>, titles: Option<Arc<HashSet<String>>>) -> Result<Rows> {
        let Some(seal) = self.seal_if_as_written() else { return self.scan(Columns::All, titles.as_deref()).await };
        if let Some(titles) = &titles
            && let Some(tail) = self.tail().await?
            && !tail.heads.iter().any(|head| titles.contains(&head.archive_path))
        {
            return Ok(stream::empty().boxed());
        }
        let bytes = self.read_checked(seal).await?;
        // Unpacked only when its turn comes, so that reading ahead costs little memory.
        let unpack = async move {
            let rows = tokio::task::spawn_blocking(|| decode::file(bytes)).await?;
            anyhow::Ok(stream::iter(rows.map_err(|error| self.damaged(error))?).map(Ok))
        };
        let is_wanted = move |row: &Row| titles.as_ref().is_none_or(|titles| titles.contains(&row.archive_path));
        Ok(stream::once(unpack).try_flatten().try_filter(move |row| future::ready(is_wanted(row))).boxed())
    }

    pub async fn verify(self: Arc<Self>) -> Result<()> {
        let rows = self.clone().rows(None).await?.try_fold(0, async |rows, _| Ok(rows + 1)).await?;
        let listed = self.entry.record_count();
        if self.deletes.is_empty() && rows != listed {
            return Err(self.damaged(anyhow!("it has {rows} rows, and its manifest says {listed}")));
        }
        Ok(())
    }

    /// Any other file is rewritten when its wiki next changes, and so gains checksums and summaries.
    pub async fn as_candidate(self: Arc<Self>) -> Result<Option<Candidate>> {
        let tail = self.tail().await?.filter(|tail| tail.summarized().is_some());
        Ok(tail.map(|tail| Candidate {
            location: self.location().into(),
            heads: tail.heads.clone(),
            html_bytes: tail.html_bytes,
            sequence_number: self.entry.sequence_number().unwrap_or(0),
        }))
    }

    /// The seal of one of our files, unless rows were deleted from it or the table's columns have changed since.
    fn seal_if_as_written(&self) -> Option<Seal> {
        let fields = self.table.metadata().current_schema().as_struct().fields();
        let has_every_column = fields.iter().all(|field| self.entry.data_file().value_counts().contains_key(&field.id));
        self.seal.filter(|_| has_every_column && self.deletes.is_empty())
    }

    async fn tail(&self) -> Result<Option<&Tail>> {
        let Some(seal) = self.seal_if_as_written() else { return Ok(None) };
        let read = async || {
            let range = seal.tail_start..self.entry.file_size_in_bytes().max(seal.tail_start);
            let bytes = self.table.storage.read(self.location(), Some(range)).await?;
            let tail = seal.check_tail(&bytes).and_then(|()| Tail::parse(seal.tail_start, bytes));
            tail.map_err(|error| self.damaged(error))
        };
        self.tail.get_or_try_init(read).await.map(Some)
    }

    async fn read_checked(&self, seal: Seal) -> Result<Bytes> {
        let bytes = self.table.storage.read(self.location(), None).await?;
        seal.check_file(&bytes).map_err(|error| self.damaged(error))?;
        Ok(bytes)
    }

    async fn scan(self: Arc<Self>, columns: Columns, titles: Option<&HashSet<String>>) -> Result<Rows> {
        if let Some(seal) = self.seal {
            self.read_checked(seal).await?;
        }
        let is_unreadable = |entry: &&ManifestEntryRef| entry.file_format() != DataFileFormat::Parquet;
        if let Some(entry) = self.deletes.iter().chain([&self.entry]).find(is_unreadable) {
            let location = entry.file_path();
            return Err(ErrorKind::Refused.because(format!("{location} is not Parquet; rewrite it as Parquet")));
        }
        let rows = scan::rows(&self.table, &self.entry, &self.deletes, columns, titles)?;
        // The storage gives each of its errors a kind, so any other is about the bytes.
        Ok(rows.map_err(move |error| if ErrorKind::of(&error).is_some() { error } else { self.damaged(error) }).boxed())
    }

    /// Whether another engine's statistics show rows with a revision but no HTML. Only the HTML tells which.
    fn may_lack_html(&self) -> bool {
        let schema = self.table.metadata().current_schema();
        let nulls = |name| self.entry.data_file().null_value_counts().get(&schema.field_id_by_name(name)?);
        nulls(CONTENT_BODY).is_some_and(|&count| count > 0 && Some(&count) != nulls("rev_id"))
    }

    fn damaged(&self, cause: anyhow::Error) -> anyhow::Error {
        let files = [&self.entry].into_iter().chain(&self.deletes).map(|entry| entry.file_path()).join(" or ");
        ErrorKind::Corrupt.wrap(cause).context(format!("the data file {files} is damaged"))
    }
}
