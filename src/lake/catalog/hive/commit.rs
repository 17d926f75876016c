//! Moves the table's pointer, and finds out what became of a request that failed.
//!
//! Every alter carries the condition that the pointer has not moved. Older metastores ignore it, and there only the
//! lock keeps a late alter from undoing another writer's commit. So the lock is kept while an alter may still arrive.

use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use iceberg::spec::TableMetadata;

use super::lock::TableLock;
use super::{Hive, LOCK_PROPERTY, entry};
use crate::error::{ErrorKind, describe};
use crate::hadoop::metastore::{ChangeError, Condition, TableEntry};
use crate::lake::catalog::Swap;

/// How often the pointer is read while a change may still arrive.
const WATCH_PAUSE: Duration = Duration::from_millis(500);

pub struct PointerMove {
    /// `None` creates the table.
    pub from: Option<String>,
    pub to: String,
    pub metadata: TableMetadata,
}

impl Hive {
    /// Disconnecting `interrupt` ends the wait for the lock.
    pub(super) fn commit(&self, change: &PointerMove, interrupt: &Receiver<()>) -> Result<Swap> {
        if !self.uses_lock(change.metadata.properties().get(LOCK_PROPERTY)) {
            return self.commit_without_lock(change);
        }
        // A writer whose change is out of date leaves the queue, so as not to hold up the others.
        let is_current = || Ok(self.pointer()? == change.from);
        match TableLock::acquire(&self.metastore, &self.table, self.timing, interrupt, is_current)? {
            Some(lock) => self.commit_under(&lock, change),
            None => Ok(Swap::Conflict),
        }
    }

    fn commit_without_lock(&self, change: &PointerMove) -> Result<Swap> {
        let Some(next) = self.next_entry(change)? else { return Ok(Swap::Conflict) };
        if change.from.is_some() {
            self.check_safe_without_lock(&next)?;
        }
        match self.send(change, &next, None) {
            Ok(()) => Ok(Swap::Done),
            Err(ChangeError::NotSent(error)) => Err(error),
            Err(ChangeError::Rejected(error)) => Ok(self.after_rejection(change, error)),
            Err(ChangeError::Disconnected(error) | ChangeError::TimedOut(error)) => Ok(Swap::Unknown(error)),
        }
    }

    fn commit_under(&self, lock: &TableLock, change: &PointerMove) -> Result<Swap> {
        let Some(next) = self.next_entry(change)? else { return Ok(Swap::Conflict) };
        // Had this process stalled, another may have taken it for dead, and committed since the entry was read.
        let Some(send_by) = lock.send_by()? else { return Ok(Swap::Conflict) };
        let swap = match self.send(change, &next, Some(send_by)) {
            Ok(()) => Swap::Done,
            Err(ChangeError::NotSent(error)) => return Err(error),
            Err(ChangeError::Rejected(error)) => return Ok(self.after_rejection(change, error)),
            // A table is created only once, so a late request to create it can undo nothing.
            Err(error) if change.from.is_none() => return Ok(Swap::Unknown(error.into_source())),
            Err(ChangeError::Disconnected(error)) => self.after_disconnection(lock, change, &next, error),
            Err(ChangeError::TimedOut(error)) => self.after_timeout(change, &next, error),
        };
        let was_guarded = || change.from.is_none() || lock.has_held() || self.is_conditional(&next).unwrap_or(false);
        Ok(match swap {
            Swap::Done | Swap::Unknown(_) if !was_guarded() => self.unguarded("the lock was lost during the commit"),
            swap => swap,
        })
    }

    /// The entry to send. `None` if another writer has moved the pointer.
    fn next_entry(&self, change: &PointerMove) -> Result<Option<TableEntry>> {
        let PointerMove { from, to, metadata } = change;
        match (self.entry()?, from) {
            (Some(found), Some(from)) if entry::pointer(&found, &self.table)? == *from => {
                Ok(Some(entry::pointed_at(found, to, metadata)))
            }
            (None, None) => {
                self.ensure_database(metadata.location())?;
                entry::new(&self.table, self.metastore.user(), self.hive_engine, to, metadata).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn ensure_database(&self, table_location: &str) -> Result<()> {
        let name = &self.table.namespace;
        if self.metastore.database_location(name)?.is_some() {
            return Ok(());
        }
        let folder = table_location.rsplit_once('/').map(|(folder, _)| folder);
        self.metastore.create_database(name, folder.filter(|folder| folder.ends_with(".db")))
    }

    fn send(&self, change: &PointerMove, next: &TableEntry, send_by: Option<Instant>) -> Result<(), ChangeError> {
        let Some(from) = &change.from else { return self.metastore.create_table(next.clone(), send_by) };
        let condition = Condition { key: entry::METADATA_LOCATION, value: from };
        self.metastore.alter_table(&self.table, next.clone(), condition, send_by)
    }

    /// A metastore may apply a change and then fail, as when it retries the call within itself.
    fn after_rejection(&self, change: &PointerMove, error: anyhow::Error) -> Swap {
        let Ok(found) = self.entry() else { return Swap::Unknown(error) };
        let mut parameters = found.as_ref().map(TableEntry::parameters).unwrap_or_default();
        let current = parameters.remove(entry::METADATA_LOCATION);
        let previous = parameters.remove(entry::PREVIOUS_METADATA_LOCATION);
        if current.as_ref() == Some(&change.to) {
            Swap::Done
        } else if current == change.from {
            Swap::Refused(error)
        } else if previous == change.from {
            Swap::Conflict
        } else {
            Swap::Unknown(error)
        }
    }

    /// Watches for the change, and sends it again if it does not show. The second request queues behind the first in a
    /// metastore that has stalled, so the lock outlasts both.
    fn after_disconnection(
        &self,
        lock: &TableLock,
        change: &PointerMove,
        next: &TableEntry,
        error: anyhow::Error,
    ) -> Swap {
        let limit = self.timing.late_change();
        tracing::warn!("{}; watching up to {} s for the change to {}", describe(&error), limit.as_secs(), self.table);
        let started = Instant::now();
        while started.elapsed() < limit {
            match self.pointer() {
                Ok(Some(current)) if current == change.to => return Swap::Done,
                Ok(current) if current != change.from => return Swap::Unknown(error),
                _ => thread::sleep(WATCH_PAUSE),
            }
        }
        let Ok(Some(send_by)) = lock.send_by() else { return Swap::Unknown(error) };
        match self.send(change, next, Some(send_by)) {
            Ok(()) => Swap::Done,
            Err(ChangeError::TimedOut(error)) => self.after_timeout(change, next, error),
            Err(other) => Swap::Unknown(other.into_source()),
        }
    }

    fn after_timeout(&self, change: &PointerMove, next: &TableEntry, error: anyhow::Error) -> Swap {
        match self.pointer() {
            Ok(Some(current)) if current == change.to => Swap::Done,
            _ if self.is_conditional(next).unwrap_or(false) => Swap::Unknown(error),
            _ => self.unguarded(&format!("{}, and it may apply the change after the lock is gone", describe(&error))),
        }
    }

    fn unguarded(&self, cause: &str) -> Swap {
        Swap::Unguarded(ErrorKind::Refused.because(format!(
            "{cause}. The outcome of the commit is unknown, and it may undo another writer's commit to {}; \
             when the metastore is well, run the other writers' work again",
            self.table
        )))
    }
}
