//! Turns the outcomes of a run's pages into the partition's next state, which is never worse than its last.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::{
    Content, Counts, FailedPages, FailureKind, Intent, Listed, Page, PageFailure, PageStatus, Plan, Row, Settlement,
    StoredRows, Summarized, Summary, Watermarks,
};
use crate::title;
use crate::wikis::Wiki;

/// So many pages in a row that use up their attempts, or are blocked, mean that the whole wiki is.
const LONGEST_STREAK: usize = 5;

enum PageOutcome {
    Reused,
    Fetched { at: DateTime<Utc> },
    Failed(PageFailure),
}

pub struct Ledger<'a> {
    wiki: &'a Wiki,
    stored: &'a StoredRows<Summary>,
    intent: Intent,
    /// By listed key. A page that is still to be fetched counts as untried.
    pages: BTreeMap<String, (Arc<Listed>, PageOutcome)>,
    /// The new rows, by the key that each page had when it was fetched.
    written: HashMap<String, Row<Summary>>,
    /// The keys of stored rows that were found up to date, by fetching or not.
    confirmed: Vec<String>,
    bytes: u64,
    streak: Vec<FailureKind>,
}

impl<'a> Ledger<'a> {
    pub fn new(wiki: &'a Wiki, stored: &'a StoredRows<Summary>, intent: Intent) -> Self {
        Self {
            wiki,
            stored,
            intent,
            pages: BTreeMap::new(),
            written: HashMap::new(),
            confirmed: vec![],
            bytes: 0,
            streak: vec![],
        }
    }

    pub fn add(&mut self, plan: &Plan) {
        for page in &plan.reuse {
            self.confirmed.push(page.key.clone());
            self.set(page, PageOutcome::Reused);
        }
        for page in &plan.fetch {
            self.set(page, PageOutcome::Failed(PageFailure::untried()));
        }
        for page in &plan.missing {
            let failure = match page.status {
                PageStatus::Unusable(cause) => PageFailure::new(self.kind_of_unusable(page), cause),
                _ => PageFailure::gone(),
            };
            self.set(page, PageOutcome::Failed(failure));
        }
    }

    /// A page that was turned into a redirect to an article has lost its facts, as a blanked one has.
    fn kind_of_unusable(&self, page: &Listed) -> FailureKind {
        match self.stored_row(page).and_then(Row::html) {
            Some(_) if self.intent.allow_shrink => FailureKind::Gone,
            Some(summary) if summary.facts > 0 => FailureKind::HeldBack,
            _ => FailureKind::Permanent,
        }
    }

    fn set(&mut self, page: &Arc<Listed>, outcome: PageOutcome) {
        self.pages.insert(page.key.clone(), (page.clone(), outcome));
    }

    /// The good row that the table has for this page, perhaps under a former title.
    pub fn stored_row(&self, page: &Listed) -> Option<&'a Row<Summary>> {
        page.keys().find_map(|key| self.stored.good(key))
    }

    /// Takes a fetched page, and gives the row to write now, if it is a new one.
    pub fn record(&mut self, listed: &Arc<Listed>, page: Page) -> Option<Row<Summarized>> {
        self.end_streak();
        let stored = self.stored.good(&page.key).filter(|_| !self.intent.refetch);
        if stored.is_some_and(|row| row.rev_id() > Some(page.rev_id)) {
            let cause = "the wiki gave an older revision than the stored one";
            self.set(listed, PageOutcome::Failed(PageFailure::new(FailureKind::Permanent, cause)));
            return None;
        }
        self.set(listed, PageOutcome::Fetched { at: page.fetched_at });
        // After a move, two listed titles can lead to one page.
        if self.written.contains_key(&page.key) {
            return None;
        }
        self.bytes += page.body.html.len() as u64;
        let stored_version = stored.and_then(|row| Some((row.rev_id()?, row.html()?.hash)));
        if stored_version == Some((page.rev_id, page.body.summary.hash)) {
            self.confirmed.push(page.key);
            return None;
        }
        let Summarized { html, summary } = page.body;
        let content = Content::Good { html: summary, rev_id: page.rev_id, rev_dt: Some(page.rev_dt) };
        let row = self.new_row(&page.key, Some(200), page.fetched_at, content);
        self.written.insert(page.key, row.clone());
        Some(row.map(|summary| Summarized { html, summary }))
    }

    pub fn record_failure(&mut self, listed: &Arc<Listed>, failure: PageFailure) {
        match failure.kind {
            FailureKind::Transient | FailureKind::Blocked => self.streak.push(failure.kind),
            _ => self.end_streak(),
        }
        self.set(listed, PageOutcome::Failed(failure));
    }

    fn end_streak(&mut self) {
        if !self.has_given_up() {
            self.streak.clear();
        }
    }

    pub fn has_given_up(&self) -> bool {
        self.streak.len() >= LONGEST_STREAK
    }

    /// Whether a gateway refuses the wiki and not single pages: it refused some, and let none through or none of the last.
    pub fn is_blocked(&self) -> bool {
        let has_blocked_page = self.failures().any(|(_, failure)| failure.kind == FailureKind::Blocked);
        let has_fetched_page = self.pages.values().any(|(_, outcome)| matches!(outcome, PageOutcome::Fetched { .. }));
        let is_streak_blocked = self.has_given_up() && !self.streak.contains(&FailureKind::Transient);
        has_blocked_page && (!has_fetched_page || is_streak_blocked)
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Arc<Listed>, &PageFailure)> {
        self.pages.values().filter_map(|(page, outcome)| match outcome {
            PageOutcome::Failed(failure) => Some((page, failure)),
            _ => None,
        })
    }

    /// The stored good rows that stay.
    pub fn kept_rows(&self) -> Vec<&'a Row<Summary>> {
        let confirmed = self.confirmed.iter().filter_map(|key| self.stored.good(key));
        let failed = self.failures().filter(|(_, failure)| failure.kind != FailureKind::Gone);
        let kept = confirmed.chain(failed.filter_map(|(page, _)| self.stored_row(page)));
        kept.filter(|row| !self.written.contains_key(&row.archive_path)).unique_by(|row| &row.archive_path).collect()
    }

    /// The titles that MediaWiki omitted from the pages so far, and that are not among those.
    pub fn omitted_titles(&self) -> Vec<String> {
        let rows = self.kept_rows().into_iter().chain(self.written.values());
        let omitted = rows.filter_map(Row::html).flat_map(|summary| &summary.omitted);
        let is_wanted = |title: &&String| !self.has(&title::key(title)) && !self.wiki.excludes(title);
        omitted.filter(is_wanted).sorted().dedup().cloned().collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.pages.contains_key(key)
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts { found: self.pages.len(), bytes: self.bytes, ..Counts::default() };
        for (page, outcome) in self.pages.values() {
            match outcome {
                PageOutcome::Reused => counts.reused += 1,
                PageOutcome::Fetched { .. } => counts.fetched += 1,
                PageOutcome::Failed(failure)
                    if failure.kind != FailureKind::Gone && self.stored_row(page).is_some() =>
                {
                    counts.kept += 1
                }
                PageOutcome::Failed(_) => counts.failed += 1,
            }
        }
        counts
    }

    /// For a run that stops without a commit, where a page that it never came to gets no error row.
    pub fn counts_so_far(&self) -> Counts {
        let untried = self.failures().filter(|(_, failure)| failure.kind == FailureKind::Untried);
        let (with_row, without): (Vec<_>, Vec<_>) = untried.partition(|(page, _)| self.stored_row(page).is_some());
        let counts = self.counts();
        Counts {
            kept: counts.kept - with_row.len(),
            failed: counts.failed - without.len(),
            untried: with_row.len() + without.len(),
            ..counts
        }
    }

    fn new_row(
        &self,
        key: &str,
        http_status: Option<i32>,
        at: DateTime<Utc>,
        content: Content<Summary>,
    ) -> Row<Summary> {
        let host = self.wiki.host.clone();
        Row { archive_path: key.into(), host, dated: Some(self.wiki.dated), http_status, fetched_at: Some(at), content }
    }

    /// An earlier error row stays as it is, unless this run learnt something else.
    fn stored_error(&self, key: &str, failure: &PageFailure) -> Option<&'a Row<Summary>> {
        self.stored.get(key).filter(|row| {
            let is_same = row.error() == Some(&failure.cause) && row.http_status == failure.http_status;
            is_same || (!row.is_good() && failure.kind == FailureKind::Untried)
        })
    }

    pub fn close(self, failed_before: &FailedPages, listed_at: DateTime<Utc>) -> Settlement {
        let mut kept = self.kept_rows();
        let mut new_errors = vec![];
        let mut failed = vec![];
        for (page, failure) in self.failures().filter(|(page, _)| !self.written.contains_key(&page.key)) {
            if failure.kind != FailureKind::Gone && self.stored_row(page).is_some() {
                if failure.kind != FailureKind::Untried || failed_before.contains(&page.key) {
                    failed.push(page.key.as_str());
                }
            } else if let Some(row) = self.stored_error(&page.key, failure) {
                kept.push(row);
            } else {
                let content = Content::Error(failure.cause.clone());
                new_errors.push(self.new_row(&page.key, failure.http_status, Utc::now(), content));
            }
        }
        let failed = FailedPages::of(failed.into_iter());
        let is_labelled = |row: &&Row<Summary>| row.host == self.wiki.host && row.dated == Some(self.wiki.dated);
        let is_unchanged = self.written.is_empty()
            && new_errors.is_empty()
            && self.stored.duplicates == 0
            && self.stored.rows().len() == kept.len()
            && kept.iter().all(is_labelled);
        let label =
            |row: &Row<Summary>| Row { host: self.wiki.host.clone(), dated: Some(self.wiki.dated), ..row.clone() };
        Settlement {
            counts: self.counts(),
            changed: !is_unchanged,
            kept: kept.into_iter().map(label).collect(),
            new_errors,
            failures: self.failures().map(|(page, failure)| (page.key.clone(), failure.clone())).collect(),
            is_blocked: self.is_blocked(),
            watermarks: self.watermarks(listed_at, &failed),
            failed,
            pages: self.pages.into_values().map(|(page, _)| page).collect(),
            written: self.written.into_values().collect(),
        }
    }

    /// A row of another revision, or one in `failed`, is fetched next time anyway, and so need not hold the mark back.
    fn watermarks(&self, listed_at: DateTime<Utc>, failed: &FailedPages) -> Watermarks {
        let touched = |page: &Listed| page.latest().map(|latest| latest.touched.timestamp());
        let is_unverified = |(page, outcome): &&(Arc<Listed>, PageOutcome)| match outcome {
            PageOutcome::Reused => false,
            PageOutcome::Fetched { at } => touched(page) >= Some(at.timestamp()),
            PageOutcome::Failed(_) => {
                !failed.contains(&page.key) && self.stored.good(&page.key).and_then(Row::rev_id) == page.rev_id()
            }
        };
        let all = self.pages.values().filter_map(|(page, _)| touched(page));
        Watermarks::after(
            listed_at,
            all,
            self.pages.values().filter(is_unverified).filter_map(|(page, _)| touched(page)),
        )
    }
}

#[cfg(test)]
mod tests;
