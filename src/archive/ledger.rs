//! Turns the outcomes of a run's pages into the partition's next state, which is never worse than its last.

use std::collections::{HashMap, HashSet};
use std::ops::Add;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::Serialize;

use super::{Content, Failure, FailureKind, Head, Listed, Page, Plan, Row, StoredRows, Troubled};
use crate::error::ErrorKind;
use crate::wikis::Wiki;

/// So many pages in a row that use up their attempts mean that the wiki is down.
const LONGEST_STREAK: usize = 5;

/// Every discovered page is one of fetched, reused, kept and failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub found: usize,
    pub fetched: usize,
    pub reused: usize,
    /// It failed, and keeps the good row that it had.
    pub kept: usize,
    /// It failed, and has an error row.
    pub failed: usize,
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
            bytes: self.bytes + other.bytes,
        }
    }
}

pub struct Ledger<'a> {
    wiki: &'a Wiki,
    held: &'a StoredRows,
    plan: &'a Plan,
    counts: Counts,
    written: HashSet<String>,
    outcomes: HashMap<&'a str, Option<Failure>>,
    incomplete: Vec<String>,
    streak: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(wiki: &'a Wiki, held: &'a StoredRows, plan: &'a Plan) -> Self {
        let counts = Counts { found: plan.len(), reused: plan.reuse.len(), ..Counts::default() };
        Self {
            wiki,
            held,
            plan,
            counts,
            written: HashSet::new(),
            outcomes: HashMap::new(),
            incomplete: vec![],
            streak: 0,
        }
    }

    /// Takes a planned page's outcome, and gives the row to write now, if any.
    pub fn record(&mut self, listed: &'a Listed, outcome: Result<Page, Failure>) -> Option<Row> {
        if !self.has_given_up() {
            let passing = outcome.as_ref().is_err_and(|failure| failure.kind == FailureKind::Passing);
            self.streak = if passing { self.streak + 1 } else { 0 };
        }
        self.outcomes.insert(&listed.key, outcome.as_ref().err().cloned());
        let page = outcome.ok()?;
        self.counts.fetched += 1;
        // After a move, two listed titles can lead to one page.
        if !self.written.insert(page.key.clone()) {
            return None;
        }
        self.counts.bytes += page.html.len() as u64;
        if page.is_incomplete() {
            self.incomplete.push(page.key.clone());
        }
        let content = Content::Good { html: page.html, rev_id: page.rev_id, rev_dt: Some(page.rev_dt) };
        Some(self.row(page.key, Some(200), Some(page.fetched_at), content))
    }

    pub fn has_given_up(&self) -> bool {
        self.streak >= LONGEST_STREAK
    }

    fn row(
        &self,
        archive_path: String,
        http_status: Option<i32>,
        fetched_at: Option<DateTime<Utc>>,
        content: Content<String>,
    ) -> Row {
        let (host, dated) = (self.wiki.host.clone(), Some(self.wiki.dated));
        Row { archive_path, host, dated, http_status, fetched_at, content }
    }

    /// Each page that gave no HTML. One with no outcome was not tried.
    fn failures(&self) -> impl Iterator<Item = (&'a Listed, Failure)> {
        let outcome = |page: &'a Listed| self.outcomes.get(page.key.as_str()).cloned();
        let fetches = self
            .plan
            .fetch
            .iter()
            .filter_map(move |page| Some((page, outcome(page).unwrap_or(Some(Failure::untried()))?)));
        self.plan.missing.iter().map(|page| (page, Failure::gone())).chain(fetches)
    }

    /// An earlier error row stays as it is, unless this run learnt something else.
    fn error_row(&self, key: &str, failure: &Failure, now: DateTime<Utc>) -> Row {
        let stays = |row: &&Head| {
            let same = row.error() == Some(&failure.cause) && row.http_status == failure.http_status;
            same || (!row.is_good() && failure.kind == FailureKind::Untried)
        };
        match self.held.get(key).filter(stays) {
            Some(row) => {
                self.row(key.into(), row.http_status, row.fetched_at, row.clone().map(|()| String::new()).content)
            }
            None => self.row(key.into(), failure.http_status, Some(now), Content::Error(failure.cause.clone())),
        }
    }

    pub fn close(self, troubled_before: &Troubled, now: DateTime<Utc>) -> Settlement {
        let mut counts = self.counts;
        let mut carry = self.plan.reuse.iter().filter_map(|page| self.held.good(&page.key)).collect_vec();
        let (mut errors, mut troubled) = (vec![], vec![]);
        let failures = self.failures().collect_vec();
        for (page, failure) in &failures {
            let had = [&page.key].into_iter().chain(&page.former_keys).find_map(|key| self.held.good(key));
            if let Some(row) = had.filter(|_| failure.kind != FailureKind::Gone) {
                counts.kept += 1;
                carry.push(row);
                if failure.kind != FailureKind::Untried || troubled_before.contains(&page.key) {
                    troubled.push(page.key.as_str());
                }
            } else {
                counts.failed += 1;
                errors.push(self.error_row(&page.key, failure, now));
            }
        }
        carry.retain(|row| !self.written.contains(&row.archive_path));
        errors.retain(|row| !self.written.contains(&row.archive_path));

        let is_labelled = |row: &&Head| row.host == self.wiki.host && row.dated == Some(self.wiki.dated);
        let is_held = |row: &Row| self.held.get(&row.archive_path) == Some(&row.clone().map(drop));
        let unchanged = self.written.is_empty()
            && self.held.duplicates == 0
            && self.held.rows().len() == carry.len() + errors.len()
            && carry.iter().all(is_labelled)
            && errors.iter().all(is_held);
        let carry: HashMap<_, _> = carry.into_iter().map(|row| (row.archive_path.clone(), row.clone())).collect();
        Settlement {
            counts,
            changed: !unchanged,
            good: self.written.len() + carry.len(),
            carry,
            errors,
            troubled: Troubled::of(troubled.into_iter().sorted()),
            failures: failures.into_iter().map(|(page, failure)| (page.key.clone(), failure)).collect(),
            incomplete: self.incomplete.into_iter().sorted().collect(),
        }
    }
}

/// The partition's next state: the rows already written, those to `carry` over, and the `errors`.
pub struct Settlement {
    pub counts: Counts,
    /// Whether any row differs from what the table holds.
    pub changed: bool,
    /// The good rows of the next state.
    pub good: usize,
    pub carry: HashMap<String, Head>,
    pub errors: Vec<Row>,
    pub troubled: Troubled,
    pub failures: Vec<(String, Failure)>,
    pub incomplete: Vec<String>,
}

impl Settlement {
    /// The stored rows that stay, labelled as configured.
    pub fn kept_rows(&self, wiki: &Wiki) -> Vec<Head> {
        self.carry.values().map(|row| Row { host: wiki.host.clone(), dated: Some(wiki.dated), ..row.clone() }).collect()
    }

    /// How the wiki's run ends, once this state is committed.
    pub fn verdict(&self) -> anyhow::Result<()> {
        let is_passing = |failure: &&Failure| matches!(failure.kind, FailureKind::Passing | FailureKind::Untried);
        let passing = self.failures.iter().map(|(_, failure)| failure).filter(is_passing).collect_vec();
        let found = self.counts.found;
        if let Some(first) = passing.first().filter(|_| passing.len() * 20 >= found) {
            let (failed, cause) = (passing.len(), &first.cause);
            return Err(ErrorKind::Transient.because(format!(
                "{failed} of {found} pages failed for now ({cause}); what was fetched is kept, so run it again"
            )));
        }
        match self.failures.first() {
            Some((key, failure)) if self.good == 0 => Err(ErrorKind::Refused
                .because(format!("no good row is left ({key}: {}); check the wiki's entry", failure.cause))),
            _ => Ok(()),
        }
    }
}

impl StoredRows {
    /// Refuses a next state with over 10% fewer good pages, and over 2 fewer.
    pub fn check_shrink(&self, after: usize) -> anyhow::Result<()> {
        let before = self.good_rows().count();
        let lost = before.saturating_sub(after);
        if lost > 2 && lost * 10 > before {
            return Err(ErrorKind::Refused.because(format!(
                "its good pages would shrink from {before} to {after}, so nothing is committed; \
                 if the archive really lost them, pass --allow-shrink"
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
