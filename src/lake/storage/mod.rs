//! Files, wherever they are. Each is written whole and once, and never changes.
//!
//! - A [`Location`] picks a [`Store`]: `local`, `hdfs` or `s3`. A store makes one attempt at each call.
//! - `retry` repeats a call through an outage, and `link` says how long an upload may take.
//! - `cache` keeps small remote files in memory.
//! - `bridge` offers all of this to the iceberg crate.

mod bridge;
mod cache;
mod hdfs;
mod link;
mod local;
mod location;
mod retry;
mod s3;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};

use self::cache::Cached;
pub use self::local::LocalDisk;
pub use self::location::Location;
use self::retry::Retrying;
use super::Properties;
use crate::error::ErrorKind;
use crate::hadoop::HadoopConfig;

/// The storage may be what has just failed, and cleaning up must not delay that report.
const DISCARD_LIMIT: Duration = Duration::from_secs(3);

/// One file system or bucket. Paths start with `/` and are not percent-encoded.
///
/// Every error has a kind, and no call may hang.
#[async_trait]
pub trait Store: Send + Sync {
    /// `None` if there is no such file.
    async fn size(&self, path: &str) -> Result<Option<u64>>;

    /// The file, or as much of the range as it has. `None` if there is no such file.
    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>>;

    /// Writes a file, and the folders above it. It is whole and durable once this returns.
    async fn put(&self, path: &str, bytes: Bytes) -> Result<()>;

    /// A file that is not there counts as deleted.
    async fn delete(&self, path: &str) -> Result<()>;

    /// Every file below a folder, at any depth; none if the folder is missing.
    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>>;
}

pub struct ListedFile {
    /// From a [`Store`], the path; from [`Storage`], the whole location.
    pub path: String,
    pub modified: DateTime<Utc>,
}

/// All the stores, each connected when first used. Its calls retry by themselves.
#[derive(Clone, Default)]
pub struct Storage {
    properties: Arc<Properties>,
    disk: LocalDisk,
    /// By [`Location::root`].
    stores: Arc<Mutex<HashMap<String, Arc<dyn Store>>>>,
}

impl Storage {
    pub fn new(properties: Properties, disk: LocalDisk) -> Self {
        Self { properties: Arc::new(properties), disk, stores: Arc::default() }
    }

    /// A storage whose local and bare paths lead to this store, with no retries.
    #[cfg(test)]
    pub fn on(store: Arc<dyn Store>) -> Self {
        let stores = ["", "file://"].map(|root| (root.to_owned(), store.clone()));
        Self { stores: Arc::new(Mutex::new(stores.into())), ..Self::default() }
    }

    /// A file, or a range of it. One that is missing or too short is [`ErrorKind::Corrupt`].
    pub async fn read(&self, location: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        let read = async {
            let (store, path) = self.resolve(location)?;
            let bytes = store.read(path, range.clone()).await?.ok_or_else(missing_file)?;
            match range {
                Some(range) if range.start + (bytes.len() as u64) < range.end => Err(ErrorKind::Corrupt
                    .because(format!("the file is cut short: it should have at least {} bytes", range.end))),
                _ => Ok(bytes),
            }
        };
        read.await.with_context(|| format!("cannot read {location}"))
    }

    pub async fn write(&self, location: &str, bytes: Bytes) -> Result<()> {
        let write = async {
            let (store, path) = self.resolve(location)?;
            store.put(path, bytes).await
        };
        write.await.with_context(|| format!("cannot write {location}"))
    }

    /// `None` if there is no such file.
    pub async fn size(&self, location: &str) -> Result<Option<u64>> {
        let (store, path) = self.resolve(location)?;
        store.size(path).await.with_context(|| format!("cannot look up {location}"))
    }

    pub async fn delete(&self, location: &str) -> Result<()> {
        let (store, path) = self.resolve(location)?;
        store.delete(path).await.with_context(|| format!("cannot delete {location}"))
    }

    /// Deletes files that nothing points at. One that stays is an orphan file, which `expire` removes.
    pub async fn discard(&self, locations: impl IntoIterator<Item = String>) {
        let deletions = locations.into_iter().map(|location| async move { self.delete(&location).await });
        let _ = tokio::time::timeout(DISCARD_LIMIT, futures::future::join_all(deletions)).await;
    }

    /// The files are spelled with the folder's own scheme and authority.
    pub async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let (store, path) = self.resolve(folder)?;
        let root = Location::of(folder).root();
        let files = store.list(path).await.with_context(|| format!("cannot list {folder}"))?;
        Ok(files.into_iter().map(|file| ListedFile { path: format!("{root}{}", file.path), ..file }).collect())
    }

    fn resolve<'a>(&self, text: &'a str) -> Result<(Arc<dyn Store>, &'a str)> {
        let location = Location::of(text);
        if !location.path.is_empty() && !location.path.starts_with('/') {
            return Err(ErrorKind::Configuration.because(format!("the location {text} is not an absolute path")));
        }
        let mut stores = self.stores.lock().expect("no panic while connecting");
        if let Some(store) = stores.get(&location.root()) {
            return Ok((store.clone(), location.path));
        }
        let root = if location.scheme.is_empty() { self.default_root(text)? } else { location.root() };
        let store = match stores.get(&root) {
            Some(store) => store.clone(),
            None => self.connect(&root)?,
        };
        stores.insert(root, store.clone());
        stores.insert(location.root(), store.clone());
        Ok((store, location.path))
    }

    /// Where a path with no scheme is: on `fs.defaultFS`, as in Hadoop.
    fn default_root(&self, bare_path: &str) -> Result<String> {
        match HadoopConfig::load(&self.properties)?.default_file_system() {
            Some(default) => Ok(Location::of(&default).root()),
            None if self.disk.takes_bare_paths => Ok("file://".to_owned()),
            None => Err(ErrorKind::Configuration.because(format!(
                "{bare_path} has no scheme, and fs.defaultFS is not set; \
                 set HADOOP_CONF_DIR to the cluster's configuration"
            ))),
        }
    }

    fn connect(&self, root: &str) -> Result<Arc<dyn Store>> {
        let properties = &*self.properties;
        s3::check_properties(properties)?;
        let Location { scheme, authority, .. } = Location::of(root);
        Ok(match scheme {
            "file" => Arc::new(Retrying::new(local::Local(self.disk), retry::LOCAL_OUTAGE, properties)?),
            "s3" | "s3a" | "s3n" => remote(s3::S3::connect(authority, properties)?, properties)?,
            "hdfs" | "viewfs" => remote(hdfs::Hdfs::connect(root, properties)?, properties)?,
            _ => {
                return Err(
                    ErrorKind::Configuration.because(format!("{root} is not file://, hdfs:// or s3:// storage"))
                );
            }
        })
    }
}

fn missing_file() -> anyhow::Error {
    ErrorKind::Corrupt.because("the file does not exist")
}

fn remote(store: impl Store + 'static, properties: &Properties) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(Cached::new(Retrying::new(store, retry::REMOTE_OUTAGE, properties)?)))
}

/// The part of a range that lies within a file of this size. `None` is the whole file.
fn clamp(range: Option<Range<u64>>, size: u64) -> Range<u64> {
    let Range { start, end } = range.unwrap_or(0..size);
    start.min(size)..end.max(start).min(size)
}
