//! Reads the files that list a snapshot's files.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{Manifest, ManifestFile, SnapshotRef};

use super::Table;

/// How many small files are read at once.
pub(super) const READS_AT_ONCE: usize = 16;

impl Table {
    pub async fn manifests(&self, snapshot: &SnapshotRef) -> Result<Vec<ManifestFile>> {
        Ok(self.state.manifest_list_reader(snapshot).load().await?.consume_entries().into_iter().collect())
    }

    /// In the order given. Each is a task of its own, since decoding Avro costs more than reading it.
    pub async fn read_manifests(&self, manifests: Vec<ManifestFile>) -> Result<Vec<Manifest>> {
        let read = |manifest: ManifestFile| {
            let reader = self.state.manifest_reader();
            async move { Ok(tokio::spawn(async move { reader.read(&manifest).await }).await??) }
        };
        stream::iter(manifests).map(read).buffered(READS_AT_ONCE).try_collect().await
    }
}
