//! The simplest table and change: each key has one data file, and a `Put` replaces it.

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use iceberg::spec::{
    DataContentType, DataFileBuilder, DataFileFormat, Literal, ManifestFile, ManifestWriterBuilder, NestedField,
    PartitionSpec, PrimitiveType, Schema, Struct, Transform,
};

use crate::error::ErrorKind;
use crate::lake::commit::{Change, ConcurrentWrite, Draft, Edit, NewSnapshot};
use crate::lake::{Blueprint, Properties, Table};

const CONTENT: &[u8] = b"rows";

pub fn blueprint() -> Result<Blueprint> {
    let key = NestedField::required(1, "key", PrimitiveType::Int.into());
    let schema = Schema::builder().with_fields([key.into()]).build()?;
    let spec =
        PartitionSpec::builder(schema.clone()).add_partition_field("key", "key", Transform::Identity)?.build()?;
    Ok(Blueprint { schema, spec, properties: Properties::new(), check: |_, _| Ok(()) })
}

#[derive(Clone)]
pub struct Put {
    key: i32,
    pub file: String,
    /// The key's file when this change was made.
    replaces: Option<String>,
}

impl Put {
    /// Stores the new data file.
    pub async fn prepare(table: &Table, key: i32) -> Result<Self> {
        let file = table.data_location(&table.data_name())?;
        table.storage.write(&file, Bytes::from_static(CONTENT)).await?;
        Ok(Self { key, file, replaces: find(table, key).await?.map(|(_, file)| file) })
    }
}

/// The key's manifest and data file.
pub async fn find(table: &Table, key: i32) -> Result<Option<(String, String)>> {
    let Some(snapshot) = table.snapshot() else { return Ok(None) };
    let bound = |manifest: &ManifestFile| Some(manifest.partitions.as_ref()?[0].lower_bound.as_ref()?.to_vec());
    let mut manifests = table.manifests(snapshot).await?;
    manifests.retain(|manifest| bound(manifest) == Some(key.to_le_bytes().into()));
    assert!(manifests.len() <= 1, "the key {key} is there twice");
    let Some((listed, manifest)) = table.read_each_manifest(manifests).await?.pop() else { return Ok(None) };
    Ok(Some((listed.manifest_path, manifest?.entries()[0].file_path().to_owned())))
}

#[async_trait]
impl Change for Put {
    async fn stage(&self, draft: &Draft) -> Result<Option<Edit>> {
        let (manifest, present) = find(&draft.table, self.key).await?.unzip();
        if present.as_ref() == Some(&self.file) {
            return Ok(None);
        }
        if present != self.replaces {
            return Err(ErrorKind::Conflict.wrap(ConcurrentWrite("another writer changed the key")));
        }
        let file = DataFileBuilder::default()
            .content(DataContentType::Data)
            .file_path(self.file.clone())
            .file_format(DataFileFormat::Parquet)
            .partition(Struct::from_iter([Some(Literal::int(self.key))]))
            .record_count(1)
            .file_size_in_bytes(CONTENT.len() as u64)
            .build()?;
        let Blueprint { schema, spec, .. } = blueprint()?;
        let builder = ManifestWriterBuilder::new(draft.new_manifest()?, Some(draft.snapshot_id), schema.into(), spec);
        let mut writer = builder.build_v2_data();
        writer.add_file(file, -1)?;
        let snapshot = NewSnapshot {
            removed: Vec::from_iter(manifest),
            added: vec![writer.write_manifest_file().await?],
            summary: [("key".into(), self.key.to_string()), ("file".into(), self.file.clone())].into(),
        };
        Ok(Some(Edit { snapshot: Some(snapshot), ..Edit::default() }))
    }

    fn files(&self) -> Vec<String> {
        vec![self.file.clone()]
    }
}
