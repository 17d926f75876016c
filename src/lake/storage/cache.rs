//! Keeps the small files that were last read or written, such as manifests, which every commit reads again.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use indexmap::IndexMap;

use super::{ListedFile, Store};

const LARGEST_FILE: usize = 128 << 10;
const CAPACITY: usize = 4 << 20;

/// Files never change, so a copy is never out of date.
pub struct Cached<S> {
    store: S,
    files: Mutex<Files>,
}

#[derive(Default)]
struct Files {
    /// The one that was used longest ago comes first.
    by_path: IndexMap<String, Bytes>,
    bytes: usize,
}

impl Files {
    fn get(&mut self, path: &str) -> Option<Bytes> {
        let (index, _, bytes) = self.by_path.get_full(path)?;
        let bytes = bytes.clone();
        self.by_path.move_index(index, self.by_path.len() - 1);
        Some(bytes)
    }

    fn insert(&mut self, path: &str, bytes: &[u8]) {
        self.remove(path);
        if bytes.len() > LARGEST_FILE {
            return;
        }
        // A copy, since the original may be a part of a far larger buffer.
        self.by_path.insert(path.to_owned(), Bytes::copy_from_slice(bytes));
        self.bytes += bytes.len();
        while self.bytes > CAPACITY {
            self.bytes -= self.by_path.shift_remove_index(0).map_or(0, |(_, oldest)| oldest.len());
        }
    }

    fn remove(&mut self, path: &str) {
        self.bytes -= self.by_path.shift_remove(path).map_or(0, |bytes| bytes.len());
    }
}

impl<S> Cached<S> {
    pub fn new(store: S) -> Self {
        Self { store, files: Mutex::default() }
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().expect("no panic under the lock")
    }
}

#[async_trait]
impl<S: Store> Store for Cached<S> {
    /// It always asks the store, since callers use it to see whether a file is still there.
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        self.store.size(path).await
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        if let Some(file) = self.files().get(path) {
            let range = super::clamp(range, file.len() as u64);
            return Ok(Some(file.slice(range.start as usize..range.end as usize)));
        }
        let is_whole = range.is_none();
        let found = self.store.read(path, range).await?;
        if is_whole && let Some(file) = &found {
            self.files().insert(path, file);
        }
        Ok(found)
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        self.store.put(path, bytes.clone()).await?;
        self.files().insert(path, &bytes);
        Ok(())
    }

    async fn delete(&self, path: &str) -> Result<()> {
        self.files().remove(path);
        self.store.delete(path).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        self.store.list(folder).await
    }
}
