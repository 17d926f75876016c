//! The table's entry in the metastore, laid out as Java's Iceberg lays it out.

use anyhow::Result;
use iceberg::spec::{NestedField, PrimitiveType, TableMetadata};
use serde_json::json;

use crate::error::ErrorKind;
use crate::hadoop::metastore::{Column, Format, NewTable, Parameters, TableEntry};
use crate::lake::TableName;

pub const METADATA_LOCATION: &str = "metadata_location";
pub const PREVIOUS_METADATA_LOCATION: &str = "previous_metadata_location";

/// The widths of the metastore's own columns, in its older schemas.
const MAX_PARAMETER: usize = 4000;
const MAX_COMMENT: usize = 256;

/// What Java's Iceberg names for a table that Hive itself does not query.
const PLACEHOLDER_FORMAT: Format = Format {
    input: "org.apache.hadoop.mapred.FileInputFormat",
    output: "org.apache.hadoop.mapred.FileOutputFormat",
    serde: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
};
const ICEBERG_FORMAT: Format = Format {
    input: "org.apache.iceberg.mr.hive.HiveIcebergInputFormat",
    output: "org.apache.iceberg.mr.hive.HiveIcebergOutputFormat",
    serde: "org.apache.iceberg.mr.hive.HiveIcebergSerDe",
};

/// The metadata file that an entry points at.
pub fn pointer(entry: &TableEntry, table: &TableName) -> Result<String> {
    let mut parameters = entry.parameters();
    let is_iceberg = parameters.get("table_type").is_some_and(|kind| kind.eq_ignore_ascii_case("iceberg"));
    parameters.remove(METADATA_LOCATION).filter(|_| is_iceberg).ok_or_else(|| {
        ErrorKind::Refused
            .because(format!("{table} is in the metastore, but is not an Iceberg table; choose another name"))
    })
}

/// With `hive_engine`, Hive itself can query the table, but then all who open it through Hive need Iceberg's jar.
pub fn new(
    table: &TableName,
    owner: &str,
    hive_engine: bool,
    file: &str,
    metadata: &TableMetadata,
) -> Result<TableEntry> {
    let mut parameters = Parameters::new();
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

    let fields = metadata.current_schema().as_struct().fields();
    let entry = TableEntry::external(NewTable {
        name: table,
        owner,
        created: (metadata.last_updated_ms() / 1000) as i32,
        location: metadata.location(),
        columns: fields.iter().map(|field| column(field)).collect::<Result<_>>()?,
        format: if hive_engine { &ICEBERG_FORMAT } else { &PLACEHOLDER_FORMAT },
        parameters,
    });
    Ok(pointed_at(entry, file, metadata))
}

/// Moves the pointer and the figures that go with it, and keeps all else.
pub fn pointed_at(entry: TableEntry, file: &str, metadata: &TableMetadata) -> TableEntry {
    let mut parameters = entry.parameters();
    if let Some(previous) = parameters.insert(METADATA_LOCATION.into(), file.into()) {
        parameters.insert(PREVIOUS_METADATA_LOCATION.into(), previous);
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
    entry.with_parameters(parameters)
}

/// These parameters are only for show, so one that might not fit a Latin-1 database is left out.
fn set(parameters: &mut Parameters, key: &str, value: Option<String>) {
    match value.filter(|value| value.len() <= MAX_PARAMETER && value.is_ascii()) {
        Some(value) => parameters.insert(key.to_owned(), value),
        None => parameters.remove(key),
    };
}

fn column(field: &NestedField) -> Result<Column> {
    let hive_type = match field.field_type.as_primitive_type() {
        Some(PrimitiveType::String) => "string",
        Some(PrimitiveType::Long) => "bigint",
        Some(PrimitiveType::Int) => "int",
        Some(PrimitiveType::Boolean) => "boolean",
        // Hive 2 has no type with a zone.
        Some(PrimitiveType::Timestamptz) => "timestamp",
        _ => return Err(ErrorKind::Refused.because(format!("no Hive type is known for {}", field.field_type))),
    };
    let comment = field.doc.iter().flat_map(|doc| doc.chars()).take(MAX_COMMENT).collect();
    Ok(Column { name: field.name.clone(), hive_type, comment })
}
