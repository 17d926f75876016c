//! Which files a state of the table needs, and whether it is whole.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{ManifestFile, SnapshotRef, TableMetadata};
use itertools::Itertools;

use super::FileName;
use crate::error::ErrorKind;
use crate::lake::Table;
use crate::lake::manifests::READS_AT_ONCE;

/// Decoded manifests are large, so only so many are held at a time.
const MANIFESTS_HELD: usize = 256;

/// The files that must stay.
#[derive(Default)]
pub struct Needed(HashSet<FileName>);

impl Needed {
    pub fn allows_deleting(&self, location: &str) -> bool {
        !self.0.contains(&FileName::of(location))
    }

    /// Adds all that this state needs. On a damaged table nobody can know what that is, so it fails.
    pub async fn add_whole(&mut self, table: &Table, inventory: &mut Inventory) -> Result<()> {
        inventory.check_whole(table, table.metadata().snapshots()).await?;
        self.add_readable(table, inventory).await
    }

    /// Adds as much as can be read of a state that may never have been committed.
    pub async fn add_readable(&mut self, table: &Table, inventory: &mut Inventory) -> Result<()> {
        let metadata = table.metadata();
        let files = inventory.files_of(table, metadata.snapshots()).await?;
        let log = metadata.metadata_log().iter().map(|entry| entry.metadata_file.as_str());
        let all =
            files.iter().map(String::as_str).chain(log).chain(statistics(metadata)).chain([table.metadata_file()]);
        self.0.extend(all.map(FileName::of));
        Ok(())
    }
}

/// Other engines' statistics files.
fn statistics(metadata: &TableMetadata) -> impl Iterator<Item = &str> {
    let of_table = metadata.statistics_iter().map(|file| file.statistics_path.as_str());
    of_table.chain(metadata.partition_statistics_iter().map(|file| file.statistics_path.as_str()))
}

/// What each manifest list and manifest holds. Files never change, so a sound one is read only once.
#[derive(Default)]
pub struct Inventory {
    /// The paths of each list's manifests.
    lists: HashMap<String, Vec<String>>,
    listed: HashMap<String, ManifestFile>,
    /// The path and size of each manifest's live files.
    manifests: HashMap<String, Vec<(String, u64)>>,
    found: HashSet<String>,
}

impl Inventory {
    /// The manifest lists, manifests, statistics, and live data and delete files of these snapshots.
    /// What a damaged file lists is left out.
    pub async fn files_of(
        &mut self,
        table: &Table,
        snapshots: impl Iterator<Item = &SnapshotRef>,
    ) -> Result<HashSet<String>> {
        let snapshots = snapshots.collect_vec();
        self.read(table, &snapshots).await?;
        let metadata = table.metadata();
        let mut files = HashSet::new();
        for snapshot in &snapshots {
            let id = snapshot.snapshot_id();
            files.insert(snapshot.manifest_list());
            files.extend(metadata.statistics_for_snapshot(id).map(|file| file.statistics_path.as_str()));
            files.extend(metadata.partition_statistics_for_snapshot(id).map(|file| file.statistics_path.as_str()));
        }
        for manifest in self.manifests_of(&snapshots) {
            files.insert(manifest);
            files.extend(self.manifests.get(manifest).into_iter().flatten().map(|(file, _)| file.as_str()));
        }
        Ok(files.into_iter().map(str::to_owned).collect())
    }

    /// Fails if a manifest list or manifest of these snapshots is damaged, or a file of the current one is lost or cut.
    pub async fn check_whole(&mut self, table: &Table, snapshots: impl Iterator<Item = &SnapshotRef>) -> Result<()> {
        let snapshots = snapshots.collect_vec();
        if let Some(damage) = self.read(table, &snapshots).await?.into_iter().next() {
            return Err(damage);
        }
        let current = Vec::from_iter(table.snapshot());
        let files = self.manifests_of(&current).flat_map(|manifest| self.manifests.get(manifest)).flatten();
        let unchecked = files.filter(|(file, _)| !self.found.contains(file)).cloned().collect_vec();
        let checks = unchecked.iter().map(|(file, size)| check_size(table, file, *size)).collect_vec();
        if let Err(error) = stream::iter(checks).buffer_unordered(READS_AT_ONCE).try_collect::<()>().await {
            return Err(table.confirm_damage(error).await);
        }
        self.found.extend(unchecked.into_iter().map(|(file, _)| file));
        Ok(())
    }

    fn manifests_of(&self, snapshots: &[&SnapshotRef]) -> impl Iterator<Item = &String> {
        snapshots.iter().filter_map(|snapshot| self.lists.get(snapshot.manifest_list())).flatten().unique()
    }

    /// Reads what is not known yet, and returns an error for each damaged file.
    async fn read(&mut self, table: &Table, snapshots: &[&SnapshotRef]) -> Result<Vec<anyhow::Error>> {
        let mut damage = vec![];
        let unread = snapshots.iter().filter(|snapshot| !self.lists.contains_key(snapshot.manifest_list()));
        let reads = unread.map(|&snapshot| read_list(table.clone(), snapshot.clone())).collect_vec();
        let mut reads = stream::iter(reads).buffer_unordered(READS_AT_ONCE);
        while let Some(read) = reads.next().await {
            match read {
                Ok((list, manifests)) => {
                    self.lists.insert(list, manifests.iter().map(|file| file.manifest_path.clone()).collect());
                    self.listed.extend(manifests.into_iter().map(|file| (file.manifest_path.clone(), file)));
                }
                Err(error) if ErrorKind::of(&error) == Some(ErrorKind::Corrupt) => damage.push(error),
                Err(error) => return Err(error),
            }
        }

        let unread = self.manifests_of(snapshots).filter(|path| !self.manifests.contains_key(*path));
        let unread = unread.map(|path| self.listed[path].clone()).collect_vec();
        for some in unread.chunks(MANIFESTS_HELD) {
            for (file, manifest) in table.read_each_manifest(some.to_vec()).await? {
                match manifest {
                    Ok(manifest) => {
                        let live = manifest.entries().iter().filter(|entry| entry.is_alive());
                        let live = live.map(|entry| (entry.file_path().to_owned(), entry.file_size_in_bytes()));
                        self.manifests.insert(file.manifest_path, live.collect());
                    }
                    Err(error) => damage.push(error),
                }
            }
        }
        Ok(damage)
    }
}

/// As a task of its own, since decoding Avro costs more than reading it.
async fn read_list(table: Table, snapshot: SnapshotRef) -> Result<(String, Vec<ManifestFile>)> {
    let list = snapshot.manifest_list().to_owned();
    let manifests = tokio::spawn(async move { table.manifests(&snapshot).await }).await??;
    Ok((list, manifests))
}

async fn check_size(table: &Table, location: &str, listed: u64) -> Result<()> {
    let file = table.file_io().new_input(location)?;
    let size = match file.metadata().await {
        Ok(found) => found.size,
        Err(_) if !file.exists().await? => return Err(ErrorKind::Corrupt.because(format!("{location} is lost"))),
        Err(error) => return Err(error).context("cannot check the table's files"),
    };
    if size < listed {
        return Err(ErrorKind::Corrupt.because(format!("{location} is cut: it has {size} of its {listed} bytes")));
    }
    Ok(())
}
