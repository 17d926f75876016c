//! The table's shape: how a new table is made, and which existing ones can be used.

use anyhow::Result;
use iceberg::spec::PrimitiveType::{self, Boolean, Int, Long, Timestamptz};
use iceberg::spec::{FormatVersion, NestedField, PartitionSpec, Schema, TableMetadata, Transform, Type};
use itertools::Itertools;

use crate::error::ErrorKind;
use crate::lake::{Blueprint, TableName};

pub const WIKI_ID: &str = "wiki_id";
pub const CONTENT_BODY: &str = "content_body";

const TEXT: PrimitiveType = PrimitiveType::String;
const COLUMNS: [(&str, PrimitiveType, &str); 11] = [
    (WIKI_ID, TEXT, "Database name of the wiki, such as enwiki"),
    ("host", TEXT, "Host name of the wiki, such as en.wikipedia.org"),
    ("archive_path", TEXT, "Title of the page fetched, with its local namespace name and underscores"),
    (CONTENT_BODY, TEXT, "Parsoid HTML of the page, byte for byte; null on an error"),
    ("rev_id", Long, "Latest revision of the page when fetched; null on an error"),
    ("rev_dt", Timestamptz, "Time of that revision"),
    ("dated", Boolean, "Whether the archive of this wiki has date headings"),
    ("error", TEXT, "Short cause of the failure; null on success"),
    ("http_status", Int, "Last HTTP status; null where none came"),
    ("source_url", TEXT, "Public URL of the page in the REST API"),
    ("fetched_at", Timestamptz, "When this row was fetched"),
];

/// The schema, partitioning and properties of a new table.
pub fn blueprint() -> Result<Blueprint> {
    let fields = COLUMNS
        .into_iter()
        .zip(1..)
        .map(|((name, kind, doc), id)| NestedField::optional(id, name, kind.into()).with_doc(doc).into());
    let schema = Schema::builder().with_fields(fields).build()?;
    let spec =
        PartitionSpec::builder(schema.clone()).add_partition_field(WIKI_ID, WIKI_ID, Transform::Identity)?.build()?;
    let properties = [
        ("comment", "Raw Parsoid HTML of the Did You Know archive pages of Wikipedias, one row a page"),
        ("write.parquet.compression-codec", "zstd"),
        // Spark reads 5,000 rows at a time by default, which for whole pages is gigabytes.
        ("read.parquet.vectorization.batch-size", "32"),
    ];
    let properties = properties.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    Ok(Blueprint { schema, spec, properties, check })
}

pub fn is_by_wiki(spec: &PartitionSpec, schema: &Schema) -> bool {
    matches!(spec.fields(), [field] if field.transform == Transform::Identity && schema.name_by_field_id(field.source_id) == Some(WIKI_ID))
}

/// A difference from our shape, and the `ALTER TABLE` clause that fixes it, if one does.
type Flaw = (String, Option<String>);

fn check(name: &TableName, metadata: &TableMetadata) -> Result<()> {
    // In this order the statements can be run: a partition field needs its column, and blocks dropping it.
    let flaws = [
        format_flaws(metadata),
        column_flaws(metadata.current_schema()),
        partition_flaws(metadata),
        extra_columns(metadata.current_schema()),
    ]
    .concat();
    if flaws.is_empty() {
        return Ok(());
    }
    let causes = flaws.iter().map(|(cause, _)| cause).dedup().join("; ");
    let advice = match flaws.iter().map(|(_, clause)| clause.as_ref()).collect::<Option<Vec<_>>>() {
        Some(clauses) => format!(
            "Give another --table, or fix it in Spark: {}",
            clauses.iter().map(|clause| format!("ALTER TABLE {name} {clause};")).join(" ")
        ),
        None => "It cannot be fixed in place: give another --table".into(),
    };
    Err(ErrorKind::Refused.because(format!("the table {name} has another shape: {causes}. {advice}")))
}

fn format_flaws(metadata: &TableMetadata) -> Vec<Flaw> {
    let version = metadata.format_version();
    let upgrade = (version == FormatVersion::V1).then(|| "SET TBLPROPERTIES ('format-version' = '2')".into());
    Vec::from_iter(
        (version != FormatVersion::V2).then(|| (format!("its format version is {}, not 2", version as u8), upgrade)),
    )
}

fn column_flaws(schema: &Schema) -> Vec<Flaw> {
    let mut flaws = vec![];
    for (name, kind, doc) in COLUMNS {
        let Some(field) = schema.field_by_name(name) else {
            let clauses = match schema.field_by_name_case_insensitive(name) {
                // Spark ignores case, and would say that the column is already there.
                Some(field) => vec![
                    format!("RENAME COLUMN `{}` TO {name}_renamed", field.name),
                    format!("RENAME COLUMN {name}_renamed TO {name}"),
                ],
                None => vec![format!("ADD COLUMN {name} {} COMMENT '{}'", spark_type(&kind), doc.replace(';', ","))],
            };
            flaws.extend(clauses.into_iter().map(|clause| (format!("the column {name} is missing"), Some(clause))));
            continue;
        };
        if *field.field_type != Type::Primitive(kind.clone()) {
            let widens = (&*field.field_type, &kind) == (&Int.into(), &Long);
            let cause = format!("the column {name} is {}, not {kind}", field.field_type);
            flaws.push((cause, widens.then(|| format!("ALTER COLUMN {name} TYPE bigint"))));
        }
        if field.required {
            flaws.push((format!("the column {name} is required"), Some(format!("ALTER COLUMN {name} DROP NOT NULL"))));
        }
    }
    flaws
}

fn extra_columns(schema: &Schema) -> Vec<Flaw> {
    let names = schema.as_struct().fields().iter().map(|field| &field.name);
    names
        .filter(|name| COLUMNS.iter().all(|(ours, ..)| !name.eq_ignore_ascii_case(ours)))
        .map(|name| {
            (
                format!("the column {name} is not ours, and its values would be lost"),
                Some(format!("DROP COLUMN `{name}`")),
            )
        })
        .collect()
}

fn partition_flaws(metadata: &TableMetadata) -> Vec<Flaw> {
    let schema = metadata.current_schema();
    let (ours, others): (Vec<_>, Vec<_>) = metadata.default_partition_spec().fields().iter().partition(|field| {
        field.transform == Transform::Identity
            && schema.name_by_field_id(field.source_id).is_some_and(|name| name.eq_ignore_ascii_case(WIKI_ID))
    });
    let missing = ours
        .is_empty()
        .then(|| (format!("it is not partitioned by {WIKI_ID}"), Some(format!("ADD PARTITION FIELD {WIKI_ID}"))));
    let extra = others.iter().map(|field| {
        (format!("it is partitioned by {}", field.name), Some(format!("DROP PARTITION FIELD `{}`", field.name)))
    });
    extra.chain(missing).collect()
}

fn spark_type(kind: &PrimitiveType) -> String {
    match kind {
        Long => "bigint".into(),
        Timestamptz => "timestamp".into(),
        same => same.to_string(),
    }
}
