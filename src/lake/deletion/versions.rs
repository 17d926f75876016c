//! The table's metadata files in storage, and the other tables that they reveal.
//!
//! A metadata file that is registered under a second name, or in a second catalog, makes two tables with one UUID and
//! one folder. So each commit records the catalog entry that it was made for, and the newest file of every other
//! entry is taken for a table in use.

use std::collections::HashSet;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{MetadataLog, TableMetadata};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::FileName;
use crate::error::ErrorKind;
use crate::lake::catalog::{is_metadata_file, read_metadata_as, version_of};
use crate::lake::{Properties, Table};

/// The table property that names the catalog entry.
pub const CATALOG_ENTRY: &str = "dyk.catalog-entry";
/// A metadata file can have megabytes.
const READS_AT_ONCE: usize = 4;

/// What tells a metadata file's place among the others. There can be thousands, each with every snapshot before it.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Outline {
    table_uuid: String,
    properties: Option<Properties>,
    metadata_log: Option<Vec<MetadataLog>>,
}

struct Version {
    location: String,
    /// `None` if no commit had recorded one yet.
    entry: Option<String>,
}

/// The readable metadata files that have the table's UUID.
pub struct Versions {
    versions: Vec<Version>,
    /// The files that a later one has in its log.
    followed: HashSet<FileName>,
    /// The same, with the catalog entry of that later one.
    followed_in: HashSet<(FileName, Option<String>)>,
}

impl Versions {
    pub async fn read(table: &Table, stored: impl Iterator<Item = &str>) -> Result<Self> {
        let locations = stored.filter(|location| is_metadata_file(location)).map(str::to_owned);
        let reads = locations.map(|location| tokio::spawn(read_if_whole::<Outline>(table.clone(), location)));
        let mut files = stream::iter(reads).buffer_unordered(READS_AT_ONCE);
        let mut found = Self { versions: vec![], followed: HashSet::new(), followed_in: HashSet::new() };
        while let Some(file) = files.try_next().await? {
            let is_ours = |outline: &Outline| outline.table_uuid.parse() == Ok(table.metadata().uuid());
            let Some((location, outline)) = file?.filter(|(_, outline)| is_ours(outline)) else { continue };
            let entry = outline.properties.and_then(|mut properties| properties.remove(CATALOG_ENTRY));
            for earlier in outline.metadata_log.iter().flatten().map(|logged| FileName::of(&logged.metadata_file)) {
                found.followed.insert(earlier.clone());
                found.followed_in.insert((earlier, entry.clone()));
            }
            found.versions.push(Version { location, entry });
        }
        for newest in found.versions.iter().filter(|version| found.is_newest(version)) {
            read_if_whole::<TableMetadata>(table.clone(), newest.location.clone()).await?;
        }
        Ok(found)
    }

    /// The files that a later state has replaced, oldest first. The others may belong to a commit that is on its way.
    pub fn superseded(&self) -> impl Iterator<Item = &str> {
        let locations = self.versions.iter().map(|version| version.location.as_str());
        locations.filter(|file| self.followed.contains(&FileName::of(file))).sorted_by_key(|file| version_of(file))
    }

    pub fn contains(&self, location: &str) -> bool {
        self.versions.iter().any(|version| version.location == location)
    }

    /// The files that may be another table's current one. `registered` are those that the catalog says are.
    pub fn of_other_tables(&self, table: &Table, own_entry: &str, registered: &[String]) -> Vec<String> {
        let registered: HashSet<_> = registered.iter().map(|location| FileName::of(location)).collect();
        let current = FileName::of(table.metadata_file());
        let is_in_use = |version: &&Version| {
            let name = FileName::of(&version.location);
            let is_foreign = version.entry.as_deref() != Some(own_entry);
            registered.contains(&name) || (is_foreign && name != current && self.is_newest(version))
        };
        self.versions.iter().filter(is_in_use).map(|version| version.location.clone()).sorted().collect()
    }

    /// The files that are ahead of the table: a commit is on its way, or the catalog has been set back.
    pub fn ahead_of(&self, table: &Table) -> Vec<String> {
        let current = version_of(table.metadata_file());
        let is_ahead = |version: &&Version| version_of(&version.location) > current && self.is_newest(version);
        self.versions.iter().filter(is_ahead).map(|version| version.location.clone()).collect()
    }

    /// Whether no file of the same entry follows it. A file with no entry may be followed by any.
    fn is_newest(&self, version: &Version) -> bool {
        let name = FileName::of(&version.location);
        match &version.entry {
            Some(_) => !self.followed_in.contains(&(name, version.entry.clone())),
            None => !self.followed.contains(&name),
        }
    }
}

/// `None` for a file that is being written, or whose writer was killed.
async fn read_if_whole<T: DeserializeOwned>(table: Table, location: String) -> Result<Option<(String, T)>> {
    let error = match read_metadata_as(&table.storage, &location).await {
        Ok(fields) => return Ok(Some((location, fields))),
        Err(error) if ErrorKind::of(&error) == Some(ErrorKind::Corrupt) => error,
        Err(error) => return Err(error),
    };
    // A whole file of this table in a form that we do not know may be another table's current one.
    let content = table.storage.read(&location, None).await.unwrap_or_default();
    let fields: Value = serde_json::from_slice(&content).unwrap_or_default();
    if fields["table-uuid"] == table.metadata().uuid().to_string() {
        return Err(error.context("no file is deleted while it is unknown what another state of the table needs"));
    }
    Ok(None)
}
