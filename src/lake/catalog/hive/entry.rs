//! The table's entry in the metastore, laid out as Java's Iceberg lays it out.

use std::collections::BTreeMap;

use anyhow::Result;
use iceberg::spec::{NestedField, PrimitiveType, TableMetadata};
use serde_json::json;

use crate::error::ErrorKind;
use crate::hadoop::metastore::fields::Struct;
use crate::lake::TableName;

const PARAMETERS: i16 = 9;
/// The widths of the metastore's own columns, in its older schemas.
const MAX_PARAMETER: usize = 4000;
const MAX_COMMENT: usize = 256;

/// Input format, output format and SerDe.
const PLACEHOLDERS: [&str; 3] = [
    "org.apache.hadoop.mapred.FileInputFormat",
    "org.apache.hadoop.mapred.FileOutputFormat",
    "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
];
const HIVE_ENGINE: [&str; 3] = [
    "org.apache.iceberg.mr.hive.HiveIcebergInputFormat",
    "org.apache.iceberg.mr.hive.HiveIcebergOutputFormat",
    "org.apache.iceberg.mr.hive.HiveIcebergSerDe",
];

/// The metadata file that an entry points at.
pub fn pointer(entry: &Struct, table: &TableName) -> Result<String> {
    let mut parameters = entry.texts(PARAMETERS);
    let iceberg = parameters.get("table_type").is_some_and(|kind| kind.eq_ignore_ascii_case("iceberg"));
    parameters.remove("metadata_location").filter(|_| iceberg).ok_or_else(|| {
        ErrorKind::Refused
            .because(format!("{table} is in the metastore, but is not an Iceberg table; choose another --table"))
    })
}

/// With `hive_engine`, Hive itself can query the table, but then all who open it through Hive need Iceberg's jar.
pub fn new(table: &TableName, owner: &str, hive_engine: bool, file: &str, metadata: &TableMetadata) -> Result<Struct> {
    let mut parameters = BTreeMap::new();
    for (key, value) in metadata.properties() {
        set(&mut parameters, key, Some(value.clone()));
    }
    let spec = metadata.default_partition_spec();
    set(&mut parameters, "default-partition-spec", Some(serde_json::to_string(spec)?));
    set(&mut parameters, "current-schema", Some(serde_json::to_string(metadata.current_schema())?));
    set(&mut parameters, "uuid", Some(metadata.uuid().to_string()));
    set(&mut parameters, "table_type", Some("ICEBERG".into()));
    // Without this, the metastore takes the table for one of its own, whatever its type says.
    set(&mut parameters, "EXTERNAL", Some("TRUE".into()));
    let handler = "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler";
    set(&mut parameters, "storage_handler", hive_engine.then(|| handler.into()));

    let [input, output, serde] = if hive_engine { HIVE_ENGINE } else { PLACEHOLDERS };
    let columns = metadata.current_schema().as_struct().fields().iter().map(|field| column(field));
    let storage = Struct::of(1, columns.collect::<Result<Vec<_>>>()?)
        .with(2, metadata.location())
        .with(3, input)
        .with(4, output)
        .with(7, Struct::of(2, serde).with(3, BTreeMap::new()));
    let now = (metadata.last_updated_ms() / 1000) as i32;
    let entry = Struct::of(1, &*table.name)
        .with(2, &*table.namespace)
        .with(3, owner)
        .with(4, now)
        .with(5, now)
        .with(6, i32::MAX)
        .with(7, storage)
        .with(8, Vec::new())
        .with(PARAMETERS, parameters)
        .with(12, "EXTERNAL_TABLE");
    Ok(pointed_at(entry, file, metadata))
}

/// Moves the pointer and the figures that go with it, and keeps all else.
pub fn pointed_at(entry: Struct, file: &str, metadata: &TableMetadata) -> Struct {
    let mut parameters = entry.texts(PARAMETERS);
    if let Some(previous) = parameters.insert("metadata_location".into(), file.into()) {
        parameters.insert("previous_metadata_location".into(), previous);
    }
    let snapshot = metadata.current_snapshot();
    let summary = snapshot.map(|snapshot| &snapshot.summary().additional_properties);
    let total = |key| summary.and_then(|summary| summary.get(key)).cloned();
    for (key, value) in [
        ("numFiles", total("total-data-files")),
        ("numRows", total("total-records")),
        ("totalSize", total("total-files-size")),
        ("snapshot-count", Some(metadata.snapshots().len().to_string())),
        ("current-snapshot-id", snapshot.map(|snapshot| snapshot.snapshot_id().to_string())),
        ("current-snapshot-timestamp-ms", snapshot.map(|snapshot| snapshot.timestamp_ms().to_string())),
        ("current-snapshot-summary", summary.map(|summary| json!(summary).to_string())),
    ] {
        set(&mut parameters, key, value);
    }
    entry.with(PARAMETERS, parameters)
}

/// These parameters are only for show, so one that might not fit a Latin-1 database is left out.
fn set(parameters: &mut BTreeMap<String, String>, key: &str, value: Option<String>) {
    match value.filter(|value| value.len() <= MAX_PARAMETER && value.is_ascii()) {
        Some(value) => parameters.insert(key.to_owned(), value),
        None => parameters.remove(key),
    };
}

fn column(field: &NestedField) -> Result<Struct> {
    let kind = match field.field_type.as_primitive_type() {
        Some(PrimitiveType::String) => "string",
        Some(PrimitiveType::Long) => "bigint",
        Some(PrimitiveType::Int) => "int",
        Some(PrimitiveType::Boolean) => "boolean",
        // Hive 2 has no type with a zone.
        Some(PrimitiveType::Timestamptz) => "timestamp",
        _ => anyhow::bail!("no Hive type is set down for {}", field.field_type),
    };
    let comment: String = field.doc.iter().flat_map(|doc| doc.chars()).take(MAX_COMMENT).collect();
    Ok(Struct::of(1, &*field.name).with(2, kind).with(3, &*comment))
}
