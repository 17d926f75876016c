//! The commit protocol, for every change and every catalog.
//!
//! The changes that are waiting in this process commit as one `group`. Each attempt loads the table, has every
//! [`Change`] stage itself on that state, joins the edits in a `batch`, stores the new files, and asks the catalog to
//! swap. Whatever the catalog says but "done", the next state that is loaded decides what happened.

mod batch;
mod change;
mod group;

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use iceberg::spec::TableProperties;
use tokio::sync::oneshot;

use self::batch::Batch;
pub use self::change::{Change, Committed, ConcurrentWrite, Draft, Edit, NewSnapshot};
use self::change::{RollBack, SetProperties};
use self::group::{Group, Member};
use super::deletion::CATALOG_ENTRY;
use super::{Lake, Properties, Table, unique_number};

/// Each metadata file lists every snapshot, so Iceberg's default of 100 would soon outweigh the data.
const METADATA_FILES_KEPT: usize = 10;

/// The changes that wait for the group before them.
#[derive(Default)]
pub(super) struct Queue {
    waiting: Mutex<Vec<Member>>,
    pub(super) turn: tokio::sync::Mutex<()>,
}

impl Lake {
    #[tracing::instrument(name = "commit", skip_all, fields(attempts))]
    pub async fn commit(&self, change: impl Change) -> Result<Committed> {
        let (reply, mut outcome) = oneshot::channel();
        // The id has 53 bits, since jq and Airflow's pages round a longer number.
        let member = Member::new(Arc::new(change), unique_number() >> 10, reply);
        self.queue.waiting.lock().expect("no panic under the lock").push(member);
        let outcome = tokio::select! {
            biased;
            outcome = &mut outcome => outcome,
            // Whoever gets the turn commits for all who are waiting.
            _turn = self.queue.turn.lock() => {
                let members = std::mem::take(&mut *self.queue.waiting.lock().expect("no panic under the lock"));
                Group::new(self, members).commit().await;
                outcome.await
            }
        };
        outcome.context("the commit was abandoned, and its outcome is unknown")?
    }

    /// Sets the properties that `update` makes of the current ones, and returns them all. It makes no snapshot.
    pub async fn update_properties(
        &self,
        update: impl Fn(&Properties) -> Vec<(String, String)> + Send + Sync + 'static,
    ) -> Result<Properties> {
        Ok(self.commit(SetProperties(update)).await?.properties)
    }

    /// Makes an earlier snapshot the current one.
    pub async fn roll_back(&self, snapshot_id: i64) -> Result<Committed> {
        self.commit(RollBack { from: self.load().await?, to: snapshot_id }).await
    }

    /// The table as it would be after the change. Nothing is written.
    pub(super) async fn preview(&self, table: Table, change: &impl Change) -> Result<Table> {
        let draft = Draft::new(table, unique_number());
        let mut batch = self.batch(&draft.table);
        if let Some(edit) = change.stage(&draft).await? {
            batch.add(&draft, edit).await?;
        }
        draft.table.at(draft.table.metadata_file().to_owned(), batch.next.metadata.into())
    }

    fn batch<'a>(&self, table: &'a Table) -> Batch<'a> {
        let mut upkeep = vec![(CATALOG_ENTRY.to_owned(), self.entry.clone())];
        let limit = TableProperties::PROPERTY_METADATA_PREVIOUS_VERSIONS_MAX;
        if !table.properties().contains_key(limit) {
            upkeep.push((limit.to_owned(), METADATA_FILES_KEPT.to_string()));
        }
        Batch::new(table, upkeep)
    }
}
