//! Local files, synced to disk, with the folders that name them, before anything points at them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;

use super::{Listed, Store, Upload};
use crate::error::classify_io;

/// A read this small is over sooner than it could be handed to another thread.
const SMALL_READ: u64 = 64 << 10;

pub struct Local;

#[async_trait]
impl Store for Local {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        found(fs::metadata(path).map(|file| file.len())).map_err(classify_io)
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        let file = File::open(path).map_err(classify_io)?;
        let range = range.map_or_else(|| file.metadata().map(|file| 0..file.len()), Ok)?;
        let size = range.end.saturating_sub(range.start);
        let read = move || {
            let mut bytes = vec![0; size as usize];
            file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())
        };
        if size <= SMALL_READ { Ok(read()?) } else { blocking(read).await }
    }

    async fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        let path = PathBuf::from(path);
        blocking(move || {
            let above = || path.ancestors().skip(1);
            // Its own folder gains a name, and so does the folder above each one that is new.
            let folders =
                above().take(1 + above().take_while(|folder| !folder.exists()).count()).map(Path::to_owned).collect();
            above().next().map_or(Ok(()), fs::create_dir_all)?;
            Ok(Box::new(LocalUpload { file: Arc::new(File::create(&path)?), folders }) as _)
        })
        .await
    }

    async fn delete(&self, path: &str) -> Result<()> {
        let path = path.to_owned();
        blocking(move || found(fs::remove_file(path)).map(drop)).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let mut folders = vec![PathBuf::from(folder)];
        blocking(move || {
            let mut files = vec![];
            while let Some(folder) = folders.pop() {
                for entry in found(fs::read_dir(folder))?.into_iter().flatten() {
                    let entry = entry?;
                    match found(entry.metadata())? {
                        Some(about) if about.is_dir() => folders.push(entry.path()),
                        Some(about) => files.push(Listed {
                            path: entry.path().display().to_string(),
                            modified: about.modified()?.into(),
                        }),
                        None => {}
                    }
                }
            }
            Ok(files)
        })
        .await
    }
}

struct LocalUpload {
    file: Arc<File>,
    folders: Vec<PathBuf>,
}

#[async_trait]
impl Upload for LocalUpload {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        let mut file = self.file.clone();
        blocking(move || file.write_all(&bytes)).await
    }

    async fn finish(&mut self) -> Result<()> {
        let (file, folders) = (self.file.clone(), std::mem::take(&mut self.folders));
        blocking(move || {
            file.sync_all()?;
            folders.iter().try_for_each(|folder| File::open(folder)?.sync_all())
        })
        .await
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?.map_err(classify_io)
}

fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
