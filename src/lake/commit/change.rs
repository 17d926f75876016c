//! What a caller hands to the commit loop, and what it gets back.

use std::sync::Mutex;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use iceberg::io::{FileIO, OutputFile};
use iceberg::spec::ManifestFile;
use itertools::Itertools;

use crate::error::ErrorKind;
use crate::lake::{Properties, Table};

/// Something to do to the table, which can be worked out anew for any state of it.
#[async_trait]
pub trait Change: Send + Sync + 'static {
    /// What to do to `draft.table`, or `None` if it already shows the change.
    async fn stage(&self, draft: &Draft) -> Result<Option<Edit>>;

    /// New files that only this change refers to. They are deleted if it is certain that it was not committed.
    fn files(&self) -> Vec<String> {
        vec![]
    }
}

/// One change, on one state of the table.
pub struct Draft {
    pub table: Table,
    /// The id of the change's snapshot. It is the same in every attempt.
    pub snapshot_id: i64,
    /// New files stay in memory, so that all those of an attempt can be stored at once.
    memory: FileIO,
    locations: Mutex<Vec<String>>,
}

impl Draft {
    pub(super) fn new(table: Table, snapshot_id: i64) -> Self {
        Self { table, snapshot_id, memory: FileIO::new_with_memory(), locations: Mutex::default() }
    }

    pub fn new_manifest(&self) -> Result<OutputFile> {
        self.new_file(self.table.new_manifest_location()?)
    }

    pub(super) fn new_file(&self, location: String) -> Result<OutputFile> {
        let file = self.memory.new_output(&location)?;
        self.locations.lock().expect("no panic under the lock").push(location);
        Ok(file)
    }

    /// Each new file's location and content.
    pub(super) async fn files(&self) -> Result<Vec<(String, Bytes)>> {
        let locations = self.locations.lock().expect("no panic under the lock").clone();
        let mut files = vec![];
        for location in locations {
            let content = self.memory.new_input(&location)?.read().await?;
            files.push((location, content));
        }
        Ok(files)
    }
}

#[derive(Default)]
pub struct Edit {
    pub snapshot: Option<NewSnapshot>,
    /// An empty value removes its property.
    pub properties: Vec<(String, String)>,
    /// Snapshots to drop.
    pub expired: Vec<i64>,
    /// An earlier snapshot to make the current one.
    pub roll_back_to: Option<i64>,
}

/// A snapshot, as its difference from the current one.
#[derive(Default)]
pub struct NewSnapshot {
    /// The paths of the manifests that it leaves out.
    pub removed: Vec<String>,
    pub added: Vec<ManifestFile>,
    /// Its summary, without the totals.
    pub summary: Properties,
}

pub struct Committed {
    /// `None` if the change needed no snapshot.
    pub snapshot_id: Option<i64>,
    /// The table's properties, once it showed the change.
    pub properties: Properties,
}

/// Another writer changed what the change was made from, so no further attempt can be right.
#[derive(Debug, thiserror::Error)]
#[error("{0} since this run read it; run it again")]
pub struct ConcurrentWrite(pub &'static str);

/// Sets the properties that a function makes of the current ones.
pub(super) struct SetProperties<F>(pub F);

#[async_trait]
impl<F: Fn(&Properties) -> Vec<(String, String)> + Send + Sync + 'static> Change for SetProperties<F> {
    async fn stage(&self, draft: &Draft) -> Result<Option<Edit>> {
        Ok(Some(Edit { properties: self.0(draft.table.properties()), ..Edit::default() }))
    }
}

/// Makes an earlier snapshot the current one. It reads nothing of the present one, which may be damaged.
pub(super) struct RollBack {
    pub from: Table,
    pub to: i64,
}

#[async_trait]
impl Change for RollBack {
    async fn stage(&self, draft: &Draft) -> Result<Option<Edit>> {
        let table = &draft.table;
        if table.snapshot_id() == self.from.snapshot_id() {
            table.snapshot_by_id(self.to)?;
            let roll_back_to = Some(self.to).filter(|&to| Some(to) != table.snapshot_id());
            return Ok(Some(Edit { roll_back_to, ..Edit::default() }));
        }
        // An earlier attempt may have been applied, and other commits may have followed it.
        let start = self.from.metadata().history().last();
        let mut steps = table.metadata().history().iter().tuple_windows();
        if table.snapshot_id() == Some(self.to)
            || steps.any(|(from, to)| Some(from) == start && to.snapshot_id == self.to)
        {
            return Ok(None);
        }
        Err(ErrorKind::Conflict.wrap(ConcurrentWrite("another writer changed the table")))
    }
}
