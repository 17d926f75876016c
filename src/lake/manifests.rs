//! Reads the files that list a snapshot's files, and checks that they are whole.
//!
//! An Avro file that is cut between two blocks still decodes, so each is compared with what the file above it says.

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::io::FileIO;
use iceberg::spec::{Manifest, ManifestContentType, ManifestFile, ManifestList, ManifestStatus, Snapshot, SnapshotRef};

use super::Table;
use crate::error::ErrorKind;

/// How many small files are read at once.
pub(super) const READS_AT_ONCE: usize = 16;

impl Table {
    /// A manifest list that is lost or damaged is an [`ErrorKind::Corrupt`] that names it.
    pub async fn manifests(&self, snapshot: &SnapshotRef) -> Result<Vec<ManifestFile>> {
        let read = async || match self.read_list(snapshot).await {
            Ok(manifests) => Ok(manifests),
            Err(error) => Err(self.confirm_damage(error).await),
        };
        if self.snapshot_id() == Some(snapshot.snapshot_id()) {
            return self.current_manifests.get_or_try_init(read).await.cloned();
        }
        read().await
    }

    /// In the order given. A manifest's own error is an [`ErrorKind::Corrupt`] that names it.
    pub async fn read_each_manifest(
        &self,
        manifests: Vec<ManifestFile>,
    ) -> Result<Vec<(ManifestFile, Result<Manifest>)>> {
        stream::iter(manifests).map(|file| self.clone().read_or_blame(file)).buffered(READS_AT_ONCE).try_collect().await
    }

    /// A file that seems lost or damaged may only have expired since this state was loaded. That is transient.
    pub async fn confirm_damage(&self, error: anyhow::Error) -> anyhow::Error {
        let is_corrupt = ErrorKind::of(&error) == Some(ErrorKind::Corrupt);
        let Some(catalog) = self.catalog.as_ref().filter(|_| is_corrupt) else { return error };
        let Ok(Some(latest)) = catalog.load().await else { return error };
        if self.metadata().snapshots().all(|own| latest.metadata.snapshot_by_id(own.snapshot_id()).is_some()) {
            return error;
        }
        ErrorKind::Transient.wrap(error).context("snapshots expired while the table was being read")
    }

    async fn read_list(&self, snapshot: &Snapshot) -> Result<Vec<ManifestFile>> {
        let location = snapshot.manifest_list();
        let content = self.storage.read(location, None).await?;
        let decode = || {
            let list = ManifestList::parse_with_version(&content, self.metadata().format_version())?;
            let manifests = Vec::from_iter(list.consume_entries());
            check_against_summary(&manifests, snapshot).map(|()| manifests)
        };
        let id = snapshot.snapshot_id();
        decode().map_err(|cause| damaged(format!("the manifest list {location} of snapshot {id}"), cause))
    }

    /// Each is decoded in a task of its own, since that costs more than reading it.
    async fn read_or_blame(self, file: ManifestFile) -> Result<(ManifestFile, Result<Manifest>)> {
        let read = async {
            let content = self.storage.read(&file.manifest_path, None).await?;
            let decoded = tokio::spawn(self.clone().decode_manifest(file.clone(), content)).await?;
            decoded.map_err(|cause| damaged(format!("the manifest {}", file.manifest_path), cause))
        };
        let error = match read.await {
            Ok(manifest) => return Ok((file, Ok(manifest))),
            Err(error) => self.confirm_damage(error).await,
        };
        if ErrorKind::of(&error) == Some(ErrorKind::Corrupt) { Ok((file, Err(error))) } else { Err(error) }
    }

    async fn decode_manifest(self, file: ManifestFile, content: Bytes) -> Result<Manifest> {
        let size = content.len() as i64;
        ensure!(size >= file.manifest_length, "it has {size} of its {} bytes", file.manifest_length);
        // Only the crate's reader passes the list's numbers on to the entries, and it wants a file to read.
        let memory = FileIO::new_with_memory();
        memory.new_output(&file.manifest_path)?.write(content).await?;
        let state = super::state::state_of(&self.name, self.metadata_file(), self.state.metadata_ref(), memory)?;
        let manifest = state.manifest_reader().read(&file).await?;
        let counts =
            [(ManifestStatus::Added, file.added_files_count), (ManifestStatus::Existing, file.existing_files_count)];
        for (status, listed) in counts {
            let found = manifest.entries().iter().filter(|entry| entry.status() == status).count() as u32;
            ensure!(listed.is_none_or(|listed| found >= listed), "it has fewer files than its manifest list says");
        }
        Ok(manifest)
    }
}

fn damaged(file: String, cause: anyhow::Error) -> anyhow::Error {
    ErrorKind::Corrupt.wrap(cause).context(format!("{file} is damaged"))
}

/// Some writers leave the totals out, or count too few. None counts too many.
fn check_against_summary(manifests: &[ManifestFile], snapshot: &Snapshot) -> Result<()> {
    let claims = [
        ("total-data-files", ManifestContentType::Data),
        ("added-data-files", ManifestContentType::Data),
        ("total-delete-files", ManifestContentType::Deletes),
    ];
    for (key, content) in claims {
        let claimed = snapshot.summary().additional_properties.get(key).and_then(|count| count.parse::<u64>().ok());
        if let Some((listed, claimed)) = live_files(manifests, content).zip(claimed)
            && listed < claimed
        {
            return Err(anyhow!("it lists {listed} files, but the snapshot has {key} = {claimed}"));
        }
    }
    Ok(())
}

/// `None` if a manifest does not say.
pub(super) fn live_files(manifests: &[ManifestFile], content: ManifestContentType) -> Option<u64> {
    let of_kind = manifests.iter().filter(|manifest| manifest.content == content);
    of_kind.map(|manifest| Some(u64::from(manifest.added_files_count? + manifest.existing_files_count?))).sum()
}

/// The rows of the data files. `None` if a manifest does not say.
pub(super) fn live_rows(manifests: &[ManifestFile]) -> Option<u64> {
    let of_data = manifests.iter().filter(|manifest| manifest.content == ManifestContentType::Data);
    of_data.map(|manifest| Some(manifest.added_rows_count? + manifest.existing_rows_count?)).sum()
}
