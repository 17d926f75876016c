//! Local files, synced to disk, with the folders that name them, before anything points at them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;

use super::{ListedFile, Store, clamp};
use crate::error::{ErrorKind, classify_io};

/// A read this small is over sooner than it could be handed to another thread.
const SMALL_READ: u64 = 64 << 10;

/// What this machine's own disk may be used for.
#[derive(Clone, Copy, Default)]
pub struct LocalDisk {
    /// Whether the root file system vanishes when the process ends.
    pub in_container: bool,
    /// Whether a path with no scheme is local when `fs.defaultFS` is not set.
    pub takes_bare_paths: bool,
}

impl LocalDisk {
    /// Refuses a path on a container's own file system.
    pub fn check_durable(self, path: &Path) -> Result<()> {
        if !self.in_container {
            return Ok(());
        }
        let device = |path: &Path| fs::metadata(path).ok().map(|about| about.dev());
        if path.ancestors().find_map(device) != device(Path::new("/")) {
            return Ok(());
        }
        Err(ErrorKind::Configuration.because(format!(
            "{} is not on a mounted volume, so the data would vanish with the container; \
             mount a folder (-v \"$PWD:$PWD\" -w \"$PWD\"), or keep the catalog and the table on remote servers",
            path.display()
        )))
    }
}

pub struct Local(pub LocalDisk);

#[async_trait]
impl Store for Local {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        found(fs::metadata(path).map(|file| file.len())).map_err(classify_io)
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        let Some(file) = found(File::open(path)).map_err(classify_io)? else { return Ok(None) };
        let range = clamp(range, file.metadata().map_err(classify_io)?.len());
        let size = range.end - range.start;
        let read = move || {
            let mut bytes = vec![0; size as usize];
            file.read_exact_at(&mut bytes, range.start)?;
            Ok(Some(bytes.into()))
        };
        if size <= SMALL_READ { read().map_err(classify_io) } else { blocking(read).await }
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        let path = PathBuf::from(path);
        self.0.check_durable(&path)?;
        blocking(move || write_and_sync(&path, &bytes)).await
    }

    async fn delete(&self, path: &str) -> Result<()> {
        let path = path.to_owned();
        blocking(move || found(fs::remove_file(path)).map(drop)).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let folder = PathBuf::from(folder);
        blocking(move || walk(folder)).await
    }
}

fn write_and_sync(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folders = || path.ancestors().skip(1);
    let new_folders = folders().take_while(|folder| !folder.exists()).count();
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    // The file's own folder has gained a name, and so has the folder above each new one.
    folders().take(1 + new_folders).try_for_each(|folder| File::open(folder)?.sync_all())
}

fn walk(top: PathBuf) -> io::Result<Vec<ListedFile>> {
    let mut folders = vec![top];
    let mut files = vec![];
    while let Some(folder) = folders.pop() {
        for entry in found(fs::read_dir(folder))?.into_iter().flatten() {
            let entry = entry?;
            let Some(about) = found(entry.metadata())? else { continue };
            if about.is_dir() {
                folders.push(entry.path());
            } else {
                files.push(ListedFile { path: entry.path().display().to_string(), modified: about.modified()?.into() });
            }
        }
    }
    Ok(files)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?.map_err(classify_io)
}

fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
