//! Lets the iceberg crate's readers and writers use our [`Storage`].

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use futures::stream::BoxStream;
use iceberg::io::{
    self, FileIO, FileIOBuilder, FileMetadata, FileRead, FileWrite, InputFile, OutputFile, StorageConfig,
};
use iceberg::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::{Storage, missing_file};

impl Storage {
    pub fn file_io(&self) -> FileIO {
        FileIOBuilder::new(Arc::new(Bridge { storage: self.clone() })).build()
    }
}

/// The crate demands that storage can be serialised, which this program never does.
#[derive(Clone, Serialize, Deserialize)]
struct Bridge {
    #[serde(skip)]
    storage: Storage,
}

/// The properties hold secrets.
impl fmt::Debug for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Storage")
    }
}

fn wrap(error: anyhow::Error) -> Error {
    Error::new(ErrorKind::Unexpected, "").with_source(error)
}

#[typetag::serde]
impl io::StorageFactory for Bridge {
    fn build(&self, _: &StorageConfig) -> Result<Arc<dyn io::Storage>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
#[typetag::serde]
impl io::Storage for Bridge {
    async fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.storage.size(path).await.map_err(wrap)?.is_some())
    }

    async fn metadata(&self, path: &str) -> Result<FileMetadata> {
        let missing = || missing_file().context(format!("cannot read {path}"));
        let size = self.storage.size(path).await.and_then(|size| size.ok_or_else(missing));
        Ok(FileMetadata { size: size.map_err(wrap)? })
    }

    async fn read(&self, path: &str) -> Result<Bytes> {
        self.storage.read(path, None).await.map_err(wrap)
    }

    async fn reader(&self, path: &str) -> Result<Box<dyn FileRead>> {
        Ok(Box::new(Reading { storage: self.storage.clone(), location: path.into() }))
    }

    async fn write(&self, path: &str, bytes: Bytes) -> Result<()> {
        self.storage.write(path, bytes).await.map_err(wrap)
    }

    async fn writer(&self, path: &str) -> Result<Box<dyn FileWrite>> {
        Ok(Box::new(Writing { storage: self.storage.clone(), location: path.into(), bytes: BytesMut::new() }))
    }

    async fn delete(&self, path: &str) -> Result<()> {
        self.storage.delete(path).await.map_err(wrap)
    }

    async fn delete_prefix(&self, _: &str) -> Result<()> {
        Err(only_one_by_one())
    }

    async fn delete_stream(&self, _: BoxStream<'static, String>) -> Result<()> {
        Err(only_one_by_one())
    }

    fn new_input(&self, path: &str) -> Result<InputFile> {
        Ok(InputFile::new(Arc::new(self.clone()), path.into()))
    }

    fn new_output(&self, path: &str) -> Result<OutputFile> {
        Ok(OutputFile::new(Arc::new(self.clone()), path.into()))
    }
}

/// The crate deletes in bulk only to purge a table, which this program must never do.
fn only_one_by_one() -> Error {
    Error::new(ErrorKind::FeatureUnsupported, "files are deleted only one by one")
}

struct Reading {
    storage: Storage,
    location: String,
}

#[async_trait]
impl FileRead for Reading {
    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.storage.read(&self.location, Some(range)).await.map_err(wrap)
    }
}

/// Holds the file until it is closed, so that a failed upload can start again.
struct Writing {
    storage: Storage,
    location: String,
    bytes: BytesMut,
}

#[async_trait]
impl FileWrite for Writing {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.bytes.extend_from_slice(&bytes);
        Ok(())
    }

    async fn close(&mut self) -> Result<FileMetadata> {
        let bytes = std::mem::take(&mut self.bytes).freeze();
        let size = bytes.len() as u64;
        self.storage.write(&self.location, bytes).await.map_err(wrap)?;
        Ok(FileMetadata { size })
    }
}
