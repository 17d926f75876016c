//! Commits one wiki's next state.

use anyhow::{Context, Result};

use super::Partition;
use super::writer::NextFiles;
use crate::lake::{Lake, Overwrite, Properties};

pub struct Replacement<'a> {
    /// The partition as the run read it. If it is no longer so, nothing is committed.
    pub read: &'a Partition,
    pub files: NextFiles,
    /// Added to the snapshot's summary.
    pub summary: Properties,
    /// Table properties to set in the same commit.
    pub properties: Vec<(String, String)>,
}

impl Replacement<'_> {
    /// Returns the new snapshot's id.
    pub async fn commit(self, lake: &Lake) -> Result<i64> {
        let Self { read, files: NextFiles { added, carried, .. }, summary, properties } = self;
        let overwrite = Overwrite { read: read.stored.clone(), added, carried, summary, properties };
        lake.commit(overwrite).await?.snapshot_id.context("the commit made no snapshot")
    }
}
