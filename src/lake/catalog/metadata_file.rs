//! A table's metadata files: their names, and how they are read and written.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bytes::Bytes;
use flate2::read::GzDecoder;
use iceberg::spec::TableMetadata;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use uuid::Uuid;

use crate::error::ErrorKind;
use crate::lake::storage::Storage;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file that is lost or cannot be decoded is an [`ErrorKind::Corrupt`] that names it.
pub async fn read_metadata(storage: &Storage, location: &str) -> Result<TableMetadata> {
    read_metadata_as(storage, location).await
}

/// Only the fields that `T` has. Skipping the snapshots makes it many times faster.
pub async fn read_metadata_as<T: DeserializeOwned>(storage: &Storage, location: &str) -> Result<T> {
    let content = storage.read(location, None).await?;
    let decoded = match content.starts_with(&GZIP_MAGIC) {
        true => serde_json::from_reader(GzDecoder::new(&content[..])),
        false => serde_json::from_slice(&content),
    };
    decoded
        .map_err(|error| ErrorKind::Corrupt.wrap(error))
        .with_context(|| format!("the metadata file {location} is damaged"))
}

/// The location and content of the file after `previous`, or of a new table's first.
pub fn new_metadata_file(previous: Option<&str>, metadata: &TableMetadata) -> Result<(String, Bytes)> {
    let folder = metadata.metadata_location()?;
    let version = previous.and_then(version_of).map_or(0, |version| version + 1);
    // Java and PyIceberg both still find the version in a name with this last part, which makes it unique.
    let location = format!("{folder}/{version:05}-{}.{}.metadata.json", metadata.uuid(), Uuid::new_v4().simple());
    Ok((location, to_json(metadata)?.into()))
}

pub fn is_metadata_file(location: &str) -> bool {
    location.ends_with(".metadata.json")
}

/// The number that a metadata file's name starts with.
pub fn version_of(file: &str) -> Option<u64> {
    file.rsplit('/').next()?.split_once('-')?.0.parse().ok()
}

/// As the iceberg crate writes it, but with the snapshots in order, which `table.snapshots[-1]` and its like
/// rely on, and with the empty fields that Java's Iceberg requires before 1.5.
fn to_json(metadata: &TableMetadata) -> Result<Vec<u8>> {
    #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "kebab-case")]
    struct Place {
        sequence_number: i64,
        timestamp_ms: i64,
    }
    let json = serde_json::to_string(metadata)?;
    let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_str(&json)?;
    let mut snapshots: Vec<&RawValue> =
        fields.get("snapshots").map_or(Ok(vec![]), |all| serde_json::from_str(all.get()))?;
    snapshots.sort_by_cached_key(|snapshot| serde_json::from_str::<Place>(snapshot.get()).ok());
    let snapshots = to_raw_value(&snapshots)?;
    fields.insert("snapshots", &snapshots);
    for (field, empty) in [("current-snapshot-id", "-1"), ("properties", "{}")] {
        fields.entry(field).or_insert(serde_json::from_str(empty)?);
    }
    Ok(serde_json::to_vec(&fields)?)
}
