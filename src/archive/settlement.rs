//! A partition's next state, and how the run that made it ends.

use std::collections::{HashMap, HashSet};
use std::ops::Add;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::losses::{Reason, Removal, Unlisted, first_few};
use super::{FailedPages, FailureKind, Listed, PageFailure, Row, StoredRows, Summary, Watermarks};
use crate::error::ErrorKind;

/// Every page that was found is one of fetched, reused, kept, failed and untried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub found: usize,
    pub fetched: usize,
    pub reused: usize,
    /// It failed, and keeps the good row that it had.
    pub kept: usize,
    /// It failed, and has an error row.
    pub failed: usize,
    /// The run stopped before its turn, and committed nothing.
    pub untried: usize,
    /// Of the HTML fetched.
    pub bytes: u64,
}

impl Counts {
    pub fn by_outcome(self) -> [(&'static str, usize); 4] {
        [("fetched", self.fetched), ("reused", self.reused), ("kept", self.kept), ("failed", self.failed)]
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            found: self.found + other.found,
            fetched: self.fetched + other.fetched,
            reused: self.reused + other.reused,
            kept: self.kept + other.kept,
            failed: self.failed + other.failed,
            untried: self.untried + other.untried,
            bytes: self.bytes + other.bytes,
        }
    }
}

/// The next state's rows are those `kept`, those `written`, and the `new_errors`.
pub struct Settlement {
    pub counts: Counts,
    /// Whether any row differs from what the table holds.
    pub changed: bool,
    pub pages: Vec<Arc<Listed>>,
    /// Stored rows, good or not, labelled as the entry says.
    pub kept: Vec<Row<Summary>>,
    pub written: Vec<Row<Summary>>,
    pub new_errors: Vec<Row<Summary>>,
    pub failures: Vec<(String, PageFailure)>,
    /// Whether a gateway refused the wiki as a whole.
    pub is_blocked: bool,
    pub watermarks: Watermarks,
    pub failed: FailedPages,
}

impl Settlement {
    pub fn good_rows(&self) -> Vec<&Row<Summary>> {
        self.kept.iter().chain(&self.written).filter(|row| row.is_good()).collect()
    }

    /// The pages that had a good row, and have none now.
    pub fn removals(&self, stored: &StoredRows<Summary>, unlisted: &Unlisted) -> Vec<Removal> {
        let staying: HashSet<_> = self.kept.iter().chain(&self.written).map(|row| &row.archive_path).collect();
        let gone: HashSet<_> = self.failures_of(FailureKind::Gone).into_iter().collect();
        let leaving = stored.good_rows().map(|row| &row.archive_path).filter(|key| !staying.contains(key));
        let removal = |key: &String| {
            let otherwise = if gone.contains(key) { Reason::Gone } else { Reason::Moved };
            Removal { archive_path: key.clone(), reason: unlisted.reason(key).unwrap_or(otherwise) }
        };
        leaving.sorted().map(removal).collect()
    }

    /// Whether a page left, or has under half of the facts that it had.
    pub fn has_lost_facts(&self, stored: &StoredRows<Summary>) -> bool {
        let facts = |row: &Row<Summary>| row.html().map_or(0, |summary| summary.facts);
        let now: HashMap<_, _> =
            self.kept.iter().chain(&self.written).map(|row| (&row.archive_path, facts(row))).collect();
        stored.good_rows().any(|row| now.get(&row.archive_path).is_none_or(|left| left * 2 < facts(row)))
    }

    fn failures_of(&self, kind: FailureKind) -> Vec<&String> {
        self.failures.iter().filter(|(_, failure)| failure.kind == kind).map(|(key, _)| key).collect()
    }

    /// Fails if the wiki could not really be read.
    pub fn check_reached(&self) -> Result<()> {
        let blocked = self.failures.iter().find(|(_, failure)| failure.kind == FailureKind::Blocked);
        if let Some((key, failure)) = blocked.filter(|_| self.is_blocked) {
            return Err(ErrorKind::Refused.because(format!(
                "a gateway refuses its pages, such as {key}, with {}; check --endpoint, the wiki's host, --contact, \
                 the proxy and whether this client is blocked",
                failure.cause
            )));
        }
        let transient =
            self.failures.iter().map(|(_, failure)| failure).filter(|failure| failure.is_worth_a_rerun()).collect_vec();
        let to_fetch = self.pages.iter().filter(|page| page.latest().is_some()).count() - self.counts.reused;
        match transient.iter().min_by_key(|failure| failure.kind == FailureKind::Untried) {
            Some(first) if transient.len() * 20 >= to_fetch => Err(ErrorKind::Transient.because(format!(
                "{} of {to_fetch} pages failed for now ({}); what was fetched is kept, so run it again",
                transient.len(),
                first.cause
            ))),
            _ => Ok(()),
        }
    }

    pub fn check_none_is_held_back(&self) -> Result<()> {
        let held_back = self.failures_of(FailureKind::HeldBack);
        if !held_back.is_empty() {
            return Err(ErrorKind::Refused.because(format!(
                "the old row is kept of {}, whose new version lost most of its facts; look at the page's history",
                first_few(held_back)
            )));
        }
        Ok(())
    }

    pub fn check_some_row_is_good(&self) -> Result<()> {
        match self.failures.first() {
            Some((key, failure)) if self.good_rows().is_empty() => Err(ErrorKind::Refused
                .because(format!("no good row is left ({key}: {}); check the wiki's entry", failure.cause))),
            _ => Ok(()),
        }
    }
}
