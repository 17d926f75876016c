//! HDFS, through hdfs-native.
//!
//! `cluster` sets up the client and gives its errors their kinds. `close` and `erasure` work round two of its faults.

mod close;
mod cluster;
mod erasure;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use backon::{ConstantBuilder, Retryable};
use bytes::{Bytes, BytesMut};
use chrono::{DateTime, Utc};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};
use tokio::sync::OnceCell;

use self::cluster::Cluster;
use super::link::{Uploads, answer};
use super::location::normalize;
use super::{ListedFile, Store, clamp};
use crate::error::ErrorKind;
use crate::lake::Properties;

const FOLDERS_AT_ONCE: usize = 16;
/// A NameNode that has just taken over may not know yet where a new block is.
const LOST_BLOCK_RETRIES: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_secs(2)).with_max_times(3);

/// One NameNode or name service.
pub struct Hdfs {
    cluster: Arc<Cluster>,
    client: OnceCell<Client>,
    uploads: Uploads,
    /// Folders whose erasure coding, if they have any, is known to be safe.
    safe_folders: Mutex<HashSet<String>>,
}

impl Hdfs {
    /// Reads the configuration. The first call logs in and connects.
    pub fn connect(root: &str, properties: &Properties) -> Result<Self> {
        Ok(Self {
            cluster: Arc::new(Cluster::new(root, properties)?),
            client: OnceCell::new(),
            uploads: Uploads::default(),
            safe_folders: Mutex::default(),
        })
    }

    async fn client(&self) -> Result<&Client> {
        let cluster = self.cluster.clone();
        self.client.get_or_try_init(async move || tokio::task::spawn_blocking(move || cluster.client()).await?).await
    }

    /// Waits for one answer. Gives `None` where the file is not there.
    async fn ask<T>(&self, request: impl Future<Output = hdfs_native::Result<T>>) -> Result<Option<T>> {
        match answer(request).await? {
            Ok(value) => Ok(Some(value)),
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            Err(error) => Err(self.cluster.classify(error)),
        }
    }

    async fn read_once(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        let Some(file) = self.ask(self.client().await?.read(path)).await? else { return Ok(None) };
        let range = clamp(range, file.file_length() as u64);
        let size = (range.end - range.start) as usize;
        let mut pieces = file.read_range_stream(range.start as usize, size);
        let mut bytes = BytesMut::with_capacity(size);
        while let Some(piece) = self.ask(pieces.try_next()).await?.flatten() {
            bytes.extend_from_slice(&piece);
        }
        if bytes.len() < size {
            return Err(ErrorKind::Transient.because(format!("the DataNodes sent {} of {size} bytes", bytes.len())));
        }
        Ok(Some(bytes.freeze()))
    }

    async fn write(&self, path: &str, bytes: Bytes) -> Result<()> {
        let client = self.client().await?;
        let size = bytes.len();
        let upload = async {
            let mut writer = create(client, path).await?;
            writer.write_bytes(bytes).await?;
            close::close(client, path, writer, size).await
        };
        self.uploads.run(size, upload).await?.map_err(|error| self.cluster.classify(error))
    }

    /// What is directly in a folder; nothing if it has gone.
    async fn entries(&self, folder: String) -> Result<Vec<FileStatus>> {
        let listing = self.client().await?.list_status_iter(&folder, false);
        let mut entries = Vec::new();
        while let Some(entry) = self.ask(async { listing.next().await.transpose() }).await?.flatten() {
            entries.push(entry);
        }
        Ok(entries)
    }
}

/// It overwrites only where an earlier attempt has left a file. Otherwise a request that was given up, and arrives late,
/// could empty the file that a retry has written.
async fn create(client: &Client, path: &str) -> hdfs_native::Result<FileWriter> {
    match client.create(path, WriteOptions::default()).await {
        Err(HdfsError::AlreadyExists(_)) => client.create(path, WriteOptions::default().overwrite(true)).await,
        outcome => outcome,
    }
}

#[async_trait]
impl Store for Hdfs {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        let status = self.ask(self.client().await?.get_file_info(&normalize(path))).await?;
        Ok(status.map(|status| status.length as u64))
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        let path = normalize(path);
        let is_corrupt = |error: &anyhow::Error| ErrorKind::of(error) == Some(ErrorKind::Corrupt);
        let read = || self.read_once(&path, range.clone());
        read.retry(LOST_BLOCK_RETRIES).when(is_corrupt).await
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        let path = normalize(path);
        let has_blocks = !bytes.is_empty();
        self.write(&path, bytes).await?;
        if has_blocks { self.check_erasure_coding(&path).await } else { Ok(()) }
    }

    async fn delete(&self, path: &str) -> Result<()> {
        self.ask(self.client().await?.delete(&normalize(path), false)).await.map(drop)
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let mut folders = vec![normalize(folder)];
        let mut listings = FuturesUnordered::new();
        let mut files = Vec::new();
        loop {
            while listings.len() < FOLDERS_AT_ONCE
                && let Some(folder) = folders.pop()
            {
                listings.push(self.entries(folder));
            }
            let Some(entries) = listings.next().await else { return Ok(files) };
            for entry in entries? {
                if entry.isdir {
                    folders.push(entry.path);
                } else {
                    let modified = DateTime::from_timestamp_millis(entry.modification_time.cast_signed());
                    files.push(ListedFile { path: entry.path, modified: modified.unwrap_or_else(Utc::now) });
                }
            }
        }
    }
}
