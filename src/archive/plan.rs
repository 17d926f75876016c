//! Which pages a run fetches, and in what order.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::{Latest, Listed, PageFailure, Row, StoredRows, Summary};
use crate::title;

/// What the user asked of a run.
#[derive(Clone, Copy, Default)]
pub struct Intent {
    /// Every page is fetched, and replaces its row even where that is as good.
    pub refetch: bool,
    /// Pages and facts may be lost.
    pub allow_shrink: bool,
}

/// Every listed page, in exactly one of three lists.
#[derive(Debug, Default)]
pub struct Plan {
    pub reuse: Vec<Arc<Listed>>,
    pub fetch: Vec<Arc<Listed>>,
    /// Titles that stand for no page.
    pub missing: Vec<Arc<Listed>>,
}

impl Plan {
    /// `is_current` says whether a page's stored row may be reused.
    pub fn new(pages: impl IntoIterator<Item = impl Into<Arc<Listed>>>, is_current: impl Fn(&Listed) -> bool) -> Self {
        let mut plan = Self::default();
        for page in pages.into_iter().map(Into::into) {
            match page.latest() {
                None => plan.missing.push(page),
                Some(_) if is_current(&page) => plan.reuse.push(page),
                Some(_) => plan.fetch.push(page),
            }
        }
        plan
    }

    /// Also fetches the pages that can change with the date alone, which no listing shows: the fixed titles, and the
    /// newest page.
    pub fn fetch_volatile(&mut self) {
        let series = self.reuse.iter().chain(&self.fetch).filter(|page| !page.is_fixed);
        let newest =
            series.max_by_key(|page| (title::years(&page.key).max(), page.latest().map(|latest| latest.page_id)));
        let newest = newest.map(|page| page.key.clone());
        self.fetch.extend(self.reuse.extract_if(.., |page| page.is_fixed || Some(&page.key) == newest.as_ref()));
    }

    /// Moves the pages that failed last time to the end. They are shuffled, so that five that always fail
    /// cannot make every run give up before the same sixth.
    pub fn postpone_failed(&mut self, stored: &StoredRows<Summary>, failed: &FailedPages, random: &mut fastrand::Rng) {
        let has_failed = |page: &mut Arc<Listed>| {
            let error = stored.get(&page.key).and_then(Row::error);
            error.is_some_and(|cause| cause != PageFailure::UNTRIED) || failed.contains(&page.key)
        };
        let mut last = self.fetch.extract_if(.., has_failed).collect_vec();
        random.shuffle(&mut last);
        self.fetch.append(&mut last);
    }
}

/// How far the last run got with the pages' `touched`, in seconds.
///
/// A row's `fetched_at` is not enough. It does not move when a page is fetched and found the same, and it is wrong if
/// the wiki's `Date` was.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watermarks {
    /// The rows of all pages that were last touched by then are up to date.
    pub verified: i64,
    /// The run saw no later `touched`, so a page that has one was touched after it.
    pub seen: i64,
}

/// Without a record, only each row's `fetched_at` counts.
impl Default for Watermarks {
    fn default() -> Self {
        Self { verified: i64::MIN, seen: i64::MAX }
    }
}

impl Watermarks {
    /// `unverified` are the `touched` of pages whose rows may be older. More may be touched in the listing's own second.
    pub fn after(
        listed_at: DateTime<Utc>,
        touched: impl Iterator<Item = i64>,
        unverified: impl Iterator<Item = i64>,
    ) -> Self {
        let seen = touched.max().unwrap_or(0).min(listed_at.timestamp() - 1);
        Self { verified: unverified.map(|touched| touched - 1).fold(seen, i64::min), seen }
    }

    /// `touched` has whole seconds, so a change within the second of the fetch may have come after it.
    pub fn is_current<Html>(self, row: &Row<Html>, latest: Latest) -> bool {
        let touched = latest.touched.timestamp();
        let was_fetched_since = touched <= self.seen && row.fetched_at.is_some_and(|at| touched < at.timestamp());
        row.rev_id() == Some(latest.rev_id) && (touched <= self.verified || was_fetched_since)
    }
}

/// The pages that failed but kept their good row, and so show no error in the table.
/// They are kept as short hashes, and few, to fit a table property in a Hive Metastore.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FailedPages(BTreeSet<String>);

impl FailedPages {
    const MOST: usize = 200;

    pub fn of<'a>(keys: impl Iterator<Item = &'a str>) -> Self {
        Self(keys.take(Self::MOST).map(Self::hash).collect())
    }

    pub fn parse(text: &str) -> Self {
        Self(text.split_whitespace().map(str::to_owned).collect())
    }

    pub fn contains(&self, key: &str) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::hash(key))
    }

    fn hash(key: &str) -> String {
        format!("{:08x}", XxHash3_128::oneshot(key.as_bytes()) as u32)
    }
}

impl Display for FailedPages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.iter().format(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::Content;

    /// For a row of revision 1 that was fetched at second 100.
    fn is_current(watermarks: Watermarks, rev_id: i64, touched: i64) -> bool {
        watermarks.is_current(&Row::good_sample("A", 1, ()), Listed::sample("A", rev_id, touched).latest().unwrap())
    }

    #[test]
    fn without_a_record_a_row_is_current_if_touched_in_an_earlier_second() {
        assert_eq!([99, 100, 101].map(|touched| is_current(Watermarks::default(), 1, touched)), [true, false, false]);
    }

    #[test]
    fn another_revision_is_never_current() {
        assert!(!is_current(Watermarks { verified: 200, seen: 200 }, 2, 99));
    }

    #[test]
    fn a_page_that_was_found_the_same_is_current() {
        assert!(is_current(Watermarks { verified: 150, seen: 150 }, 1, 150));
    }

    #[test]
    fn a_touch_after_the_last_listing_counts_whatever_the_rows_time_says() {
        assert!(!is_current(Watermarks { verified: 50, seen: 50 }, 1, 60));
    }

    #[test]
    fn the_fixed_titles_and_the_newest_page_are_always_fetched() {
        let fixed = Listed { is_fixed: true, ..Listed::sample("A", 1, 0) };
        let mut plan = Plan::new(vec![fixed, Listed::sample("A/2021", 1, 0), Listed::sample("A/2020", 1, 0)], |_| true);
        plan.fetch_volatile();
        assert_eq!(plan.fetch.iter().map(|page| &page.key).collect_vec(), ["A", "A/2021"]);
    }

    #[test]
    fn pages_that_failed_go_after_those_that_were_not_tried() {
        let untried = Row::sample("C", Content::Error(PageFailure::UNTRIED.into()));
        let stored =
            StoredRows::new(vec![Row::error_sample("A"), Row::good_sample("B", 1, Summary::default()), untried]);
        let failed = FailedPages::parse(&FailedPages::of(["B"].into_iter()).to_string());
        let mut plan = Plan::new(["A", "B", "C", "D"].map(|key| Listed::sample(key, 2, 0)), |_| false);
        plan.postpone_failed(&stored, &failed, &mut fastrand::Rng::with_seed(1));
        assert_eq!([&plan.fetch[0].key, &plan.fetch[1].key], ["C", "D"]);
    }
}
