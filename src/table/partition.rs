//! Each wiki's rows in one snapshot.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use iceberg::spec::{DataFile, ManifestEntry, ManifestFile, ManifestStatus};
use tokio::sync::OnceCell;

use super::file::{Rows, StoredFile};
use super::layout::Candidate;
use super::schema;
use crate::archive::{Head, Row, Summary};
use crate::error::ErrorKind;
use crate::lake::{PartitionFiles, SnapshotFiles, Table};

/// A tail is a few kilobytes, so the time goes in waiting for the storage.
const TAILS_AT_ONCE: usize = 8;
const FILES_AT_ONCE: usize = 3;

/// The partitions of one snapshot.
pub struct Partitions(SnapshotFiles);

impl Partitions {
    /// `None` is the empty table, before the first snapshot. Damage to a wiki's files shows only when it is read.
    pub async fn read(table: &Table, snapshot_id: Option<i64>) -> Result<Self> {
        let manifests = table.live_manifests(snapshot_id).await?;
        check_partitioning(table, &manifests)?;
        Ok(Self(SnapshotFiles::read(table, manifests).await?))
    }

    /// Of a wiki with no rows, the partition is empty.
    pub fn of(&self, wiki_id: &str) -> Partition {
        Partition { stored: self.0.of(wiki_id), files: Arc::default() }
    }

    /// Rows that another engine wrote with no wiki are under the empty id.
    pub fn wiki_ids(&self) -> impl Iterator<Item = &str> {
        self.0.values()
    }
}

/// Refuses files from before the table was partitioned by wiki, since each may hold any wiki's rows.
fn check_partitioning(table: &Table, manifests: &[ManifestFile]) -> Result<()> {
    let metadata = table.metadata();
    let is_by_wiki = |manifest: &ManifestFile| {
        let spec = metadata.partition_spec_by_id(manifest.partition_spec_id);
        spec.is_some_and(|spec| schema::is_by_wiki(spec, metadata.current_schema()))
    };
    if manifests.iter().all(is_by_wiki) {
        return Ok(());
    }
    let name = &table.name;
    Err(ErrorKind::Refused.because(format!(
        "the table {name} holds files of another partitioning than by wiki_id. Rewrite them in Spark: \
             CALL system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'));"
    )))
}

/// One wiki in one snapshot. Where a file that it needs is lost or damaged, a reader fails as `Corrupt`.
#[derive(Clone)]
pub struct Partition {
    pub(super) stored: PartitionFiles,
    files: Arc<OnceCell<Vec<Arc<StoredFile>>>>,
}

impl Partition {
    /// Whether the two are known, without reading anything, to have the same rows.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.stored.has_same_manifests(&other.stored)
    }

    /// Every row, without reading the HTML.
    pub async fn heads(&self) -> Result<Vec<Head>> {
        self.each_file(TAILS_AT_ONCE, StoredFile::heads).try_concat().await
    }

    /// Every row, with a summary in place of its HTML. The HTML is read only from files that store no summaries.
    pub async fn summaries(&self) -> Result<Vec<Row<Summary>>> {
        self.each_file(TAILS_AT_ONCE, StoredFile::summaries).try_concat().await
    }

    /// Every row, a few at a time.
    pub fn rows(&self) -> Result<Rows> {
        Ok(self.each_file(FILES_AT_ONCE, |file| file.rows(None)).try_flatten().boxed())
    }

    /// The rows of these pages. Only the files that hold them are read.
    pub fn rows_of(&self, titles: HashSet<String>) -> Result<Rows> {
        if titles.is_empty() {
            return Ok(stream::empty().boxed());
        }
        let titles = Arc::new(titles);
        Ok(self.each_file(FILES_AT_ONCE, move |file| file.rows(Some(titles.clone()))).try_flatten().boxed())
    }

    /// Reads every byte, and checks every checksum.
    pub async fn verify(&self) -> Result<()> {
        self.each_file(FILES_AT_ONCE, StoredFile::verify).try_collect().await
    }

    /// This partition as it will read with only the `carried` files and the `added` ones.
    pub(super) async fn preview(&self, added: &[DataFile], carried: &BTreeSet<String>) -> Result<Self> {
        let entry = |file: &DataFile| {
            ManifestEntry::builder().status(ManifestStatus::Added).data_file(file.clone()).build().into()
        };
        let mut files = StoredFile::all(&self.stored.table, &added.iter().map(entry).collect::<Vec<_>>());
        if !carried.is_empty() {
            files.extend(self.clone().files().await?.into_iter().filter(|file| carried.contains(file.location())));
        }
        Ok(Self { stored: self.stored.clone(), files: Arc::new(files.into()) })
    }

    pub(super) async fn candidates(&self) -> Result<Vec<Candidate>> {
        let candidates: Vec<_> = self.each_file(TAILS_AT_ONCE, StoredFile::as_candidate).try_collect().await?;
        Ok(candidates.into_iter().flatten().collect())
    }

    /// Runs `read` on each data file, each in a task of its own, and gives the results in order.
    fn each_file<T, F, R>(&self, at_once: usize, mut read: R) -> impl Stream<Item = Result<T>> + Send + use<T, F, R>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
        R: FnMut(Arc<StoredFile>) -> F + Send,
    {
        let files = stream::once(self.clone().files()).map_ok(|files| stream::iter(files).map(Ok)).try_flatten();
        let table = self.stored.table.clone();
        let tasks = files.map_ok(move |file| {
            let task = tokio::spawn(read(file));
            let table = table.clone();
            async move {
                match task.await? {
                    Ok(result) => Ok(result),
                    Err(error) => Err(table.confirm_damage(error).await),
                }
            }
        });
        tasks.try_buffered(at_once)
    }

    async fn files(self) -> Result<Vec<Arc<StoredFile>>> {
        let list = async || anyhow::Ok(StoredFile::all(&self.stored.table, &self.stored.entries().await?));
        self.files.get_or_try_init(list).await.cloned()
    }
}
