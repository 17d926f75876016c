//! What is known of each attempt to commit, and so which of their files nothing can ever need.

use iceberg::spec::{SnapshotRef, TableMetadata};
use itertools::Itertools;
use uuid::Uuid;

use super::FileName;
use crate::lake::Table;
use crate::lake::catalog::Next;

/// What the catalog said to an attempt.
#[derive(Clone, Copy)]
pub enum Delivery {
    Accepted,
    Declined,
    Unanswered,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// It was never sent, or another commit has taken its place in the table's history.
    Lost,
    /// It was declined, and the table has not been loaded since.
    Declined,
    /// It was declined, and the table does not show it. But nothing would stop a copy that is still on its way.
    NotShown,
    /// It was applied, or may be. A metastore can apply a late request even on top of other commits.
    Possible,
}

struct Attempt {
    changes: Vec<i64>,
    files: Vec<String>,
    table_uuid: Uuid,
    base_file: FileName,
    metadata_file: Option<FileName>,
    first_snapshot: Option<SnapshotRef>,
    fate: Fate,
}

/// The attempts of one group of changes, in order.
#[derive(Default)]
pub struct Attempts {
    attempts: Vec<Attempt>,
    /// The changes that failed, each with its own files.
    given_up: Vec<(i64, Vec<String>)>,
}

impl Attempts {
    /// Notes an attempt before any of its files is written.
    pub fn begin(&mut self, base: &Table, next: &Next, files: Vec<String>, changes: Vec<i64>) {
        self.attempts.push(Attempt {
            changes,
            files,
            table_uuid: base.metadata().uuid(),
            base_file: FileName::of(base.metadata_file()),
            metadata_file: next.file.as_deref().map(FileName::of),
            first_snapshot: numbered(&next.metadata, base.metadata().next_sequence_number()).cloned(),
            fate: Fate::Lost,
        });
    }

    /// Notes that the last attempt was sent.
    pub fn end(&mut self, delivery: Delivery) {
        self.attempts.last_mut().expect("an attempt has begun").fate = match delivery {
            Delivery::Declined => Fate::Declined,
            Delivery::Accepted | Delivery::Unanswered => Fate::Possible,
        };
    }

    /// Learns from a state that is newer than every answer so far.
    pub fn observe(&mut self, table: &Table) {
        for attempt in &mut self.attempts {
            if matches!(attempt.fate, Fate::Declined | Fate::NotShown) {
                attempt.fate = attempt.fate_in(table);
            }
        }
    }

    pub fn may_have_committed(&self, change: i64) -> bool {
        self.fates(change).any(|fate| matches!(fate, Fate::Declined | Fate::Possible))
    }

    pub fn give_up(&mut self, change: i64, files: Vec<String>) {
        self.given_up.push((change, files));
    }

    /// The files of lost attempts, and of failed changes whose attempts were all lost.
    pub fn unneeded_files(&self) -> Vec<String> {
        let lost = self.attempts.iter().filter(|attempt| attempt.fate == Fate::Lost);
        let failed = self.given_up.iter().filter(|(change, _)| self.fates(*change).all(|fate| fate == Fate::Lost));
        lost.flat_map(|attempt| &attempt.files).chain(failed.flat_map(|(_, files)| files)).cloned().collect()
    }

    fn fates(&self, change: i64) -> impl Iterator<Item = Fate> {
        self.attempts.iter().filter(move |attempt| attempt.changes.contains(&change)).map(|attempt| attempt.fate)
    }
}

impl Attempt {
    fn fate_in(&self, table: &Table) -> Fate {
        let metadata = table.metadata();
        // The table that the attempt was for may live on under another name.
        if metadata.uuid() != self.table_uuid {
            return Fate::Possible;
        }
        let lost_unless = |is_ours| if is_ours { Fate::Possible } else { Fate::Lost };

        // Only one file follows the one that the attempt was based on.
        let log = metadata.metadata_log().iter().map(|entry| entry.metadata_file.as_str());
        let mut steps = log.chain([table.metadata_file()]).map(FileName::of).tuple_windows();
        if let Some((own, (_, after))) =
            self.metadata_file.as_ref().zip(steps.find(|(file, _)| *file == self.base_file))
        {
            return lost_unless(after == *own);
        }

        // Only one snapshot has each sequence number.
        let Some(own) = &self.first_snapshot else { return Fate::NotShown };
        match numbered(metadata, own.sequence_number()) {
            Some(found) => lost_unless(FileName::of(found.manifest_list()) == FileName::of(own.manifest_list())),
            None if metadata.last_sequence_number() < own.sequence_number() => Fate::NotShown,
            None => Fate::Possible,
        }
    }
}

fn numbered(metadata: &TableMetadata, sequence_number: i64) -> Option<&SnapshotRef> {
    metadata.snapshots().find(|snapshot| snapshot.sequence_number() == sequence_number)
}

/// Whether the first metadata file of a new table can go, given the table that is in the catalog afterwards.
pub fn lost_race_to_create(own: &TableMetadata, found: &TableMetadata) -> bool {
    own.uuid() != found.uuid()
}
