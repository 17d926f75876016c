//! Files, wherever they are: each location's scheme picks a [`Store`].

mod bridge;
mod hdfs;
mod local;
mod s3;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use url::Url;

use super::Properties;
use crate::error::ErrorKind;

/// One file system or bucket. Paths start with `/` and are not percent-encoded.
///
/// A refusal (no right, no ticket) carries [`ErrorKind::Refused`]; no call may hang.
#[async_trait]
trait Store: Send + Sync {
    /// `None` if there is no such file.
    async fn size(&self, path: &str) -> Result<Option<u64>>;

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Bytes>;

    /// Starts a new file, and the folders above it.
    async fn create(&self, path: &str) -> Result<Box<dyn Upload>>;

    /// A file that is not there counts as deleted.
    async fn delete(&self, path: &str) -> Result<()>;

    /// Every file below a folder, at any depth; none if the folder is missing.
    async fn list(&self, folder: &str) -> Result<Vec<Listed>>;
}

/// A file being written. It is whole and durable once `finish` returns.
#[async_trait]
trait Upload: Send {
    async fn write(&mut self, bytes: Bytes) -> Result<()>;
    async fn finish(&mut self) -> Result<()>;
}

pub struct Listed {
    /// From a [`Store`], the path; from [`Storage`], the whole location.
    pub path: String,
    pub modified: DateTime<Utc>,
}

/// A location in Iceberg's metadata. It looks like a URL, but its path is taken literally.
#[derive(Debug, PartialEq)]
pub struct Location<'a> {
    pub scheme: &'a str,
    pub authority: &'a str,
    pub path: &'a str,
}

impl<'a> Location<'a> {
    /// Reads `scheme://authority/path`, Hadoop's `scheme:/path`, and a bare local path.
    pub fn of(location: &'a str) -> Self {
        let (scheme, rest) = match location.split_once(':') {
            Some((scheme, rest)) if !scheme.contains('/') => (scheme, rest),
            _ => ("file", location),
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        Self { scheme, authority, path }
    }

    pub fn is_local(&self) -> bool {
        self.scheme == "file"
    }

    fn root(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }
}

/// All the stores, each connected when first used.
#[derive(Clone, Default)]
pub struct Storage {
    properties: Arc<Properties>,
    stores: Arc<Mutex<HashMap<String, Arc<dyn Store>>>>,
}

impl Storage {
    pub fn new(properties: Properties) -> Self {
        Self { properties: Arc::new(properties), stores: Arc::default() }
    }

    fn resolve<'a>(&self, location: &'a str) -> Result<(Arc<dyn Store>, &'a str)> {
        let location = Location::of(location);
        let root = location.root();
        let mut stores = self.stores.lock().expect("no panic while connecting");
        if !stores.contains_key(&root) {
            let store: Arc<dyn Store> = match location.scheme {
                "file" => Arc::new(local::Local),
                "s3" | "s3a" | "s3n" => Arc::new(s3::S3::connect(location.authority, &self.properties)?),
                "hdfs" | "viewfs" => {
                    let url = Url::parse(&root)
                        .map_err(|error| ErrorKind::Configuration.because(format!("{root}: {error}")))?;
                    Arc::new(hdfs::Hdfs::connect(&url, &self.properties)?)
                }
                other => {
                    return Err(ErrorKind::Configuration
                        .because(format!("{other}:// is not file://, hdfs:// or s3:// storage")));
                }
            };
            stores.insert(root.clone(), store);
        }
        Ok((stores[&root].clone(), location.path))
    }

    pub async fn read(&self, location: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        let (store, path) = self.resolve(location)?;
        store.read(path, range).await.with_context(|| format!("cannot read {location}"))
    }

    pub async fn write(&self, location: &str, bytes: Bytes) -> Result<()> {
        let (store, path) = self.resolve(location)?;
        let write = async {
            let mut upload = store.create(path).await?;
            upload.write(bytes).await?;
            upload.finish().await
        };
        write.await.with_context(|| format!("cannot write {location}"))
    }

    async fn size(&self, location: &str) -> Result<Option<u64>> {
        let (store, path) = self.resolve(location)?;
        store.size(path).await.with_context(|| format!("cannot look up {location}"))
    }

    pub async fn delete(&self, location: &str) -> Result<()> {
        let (store, path) = self.resolve(location)?;
        store.delete(path).await.with_context(|| format!("cannot delete {location}"))
    }

    /// Deletes files that nothing points at. One that stays is harmless, and `expire` sweeps it up.
    pub async fn discard(&self, locations: impl IntoIterator<Item = String>) {
        let deletions = locations.into_iter().map(|location| async move { self.delete(&location).await });
        // The storage may be what has just failed, and that must be reported soon.
        let _ = tokio::time::timeout(Duration::from_secs(3), futures::future::join_all(deletions)).await;
    }

    pub async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let (store, path) = self.resolve(folder)?;
        let root = Location::of(folder).root();
        let files = store.list(path).await.with_context(|| format!("cannot list {folder}"))?;
        Ok(files.into_iter().map(|file| Listed { path: format!("{root}{}", file.path), ..file }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_location_has_the_same_path() {
        for location in ["/a b/c%3A:d", "file:/a b/c%3A:d", "file:///a b/c%3A:d", "hdfs://name-node:8020/a b/c%3A:d"] {
            assert_eq!(Location::of(location).path, "/a b/c%3A:d");
        }
    }
}
