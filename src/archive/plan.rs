//! Which pages a run fetches, and in what order.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use itertools::Itertools;
use twox_hash::XxHash3_128;

use super::{Failure, Head, Listed, PageStatus, StoredRows};

/// Every listed page, in exactly one of three lists.
#[derive(Debug, Default)]
pub struct Plan {
    pub reuse: Vec<Listed>,
    pub fetch: Vec<Listed>,
    pub missing: Vec<Listed>,
}

impl Plan {
    pub fn new(listing: Vec<Listed>, held: &StoredRows, refetch: bool) -> Self {
        let mut plan = Self::default();
        for page in listing {
            match held.good(&page.key) {
                _ if page.standing == PageStatus::Missing => plan.missing.push(page),
                Some(row) if !refetch && is_current(row, page.standing) => plan.reuse.push(page),
                _ => plan.fetch.push(page),
            }
        }
        plan
    }

    /// Moves the pages that failed last time to the end. They are shuffled, so that five that always fail
    /// cannot make every run give up before the same sixth.
    pub fn postpone_failed(&mut self, held: &StoredRows, troubled: &Troubled, random: &mut fastrand::Rng) {
        let failed = |page: &mut Listed| {
            let error = held.get(&page.key).and_then(Head::error);
            error.is_some_and(|cause| cause != Failure::UNTRIED) || troubled.contains(&page.key)
        };
        let mut last = self.fetch.extract_if(.., failed).collect_vec();
        random.shuffle(&mut last);
        self.fetch.append(&mut last);
    }

    pub fn len(&self) -> usize {
        self.reuse.len() + self.fetch.len() + self.missing.len()
    }
}

/// `touched` has whole seconds, so a change within the second of the fetch may have come after it.
fn is_current(row: &Head, standing: PageStatus) -> bool {
    let PageStatus::Exists { rev_id, touched } = standing else { return false };
    row.rev_id() == Some(rev_id) && row.fetched_at.is_some_and(|fetched| touched.timestamp() < fetched.timestamp())
}

/// The pages that failed but kept their good row, and so show no error in the table.
/// They are kept as short hashes, and few, to fit a table property in a Hive Metastore.
#[derive(Debug, Default, PartialEq)]
pub struct Troubled(BTreeSet<String>);

impl Troubled {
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

impl Display for Troubled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.iter().format(" "))
    }
}

#[cfg(test)]
impl Listed {
    pub fn sample(key: &str, rev_id: i64, touched: i64) -> Self {
        let touched = chrono::DateTime::from_timestamp(touched, 0).unwrap();
        Self { key: key.into(), standing: PageStatus::Exists { rev_id, touched }, former_keys: vec![] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::{Content, Row};

    fn is_reused(rev_id: i64, touched: i64, refetch: bool) -> bool {
        let held = StoredRows::new(vec![Row::good_sample("A", 1, ())]);
        Plan::new(vec![Listed::sample("A", rev_id, touched)], &held, refetch).reuse.len() == 1
    }

    #[test]
    fn a_row_is_reused_only_if_touched_in_an_earlier_second() {
        assert_eq!([99, 100, 101].map(|touched| is_reused(1, touched, false)), [true, false, false]);
    }

    #[test]
    fn another_revision_or_refetch_reuses_nothing() {
        assert_eq!([is_reused(2, 99, false), is_reused(1, 99, true)], [false, false]);
    }

    #[test]
    fn pages_that_failed_go_after_those_that_were_not_tried() {
        let untried = Row::sample("C", Content::Error(Failure::UNTRIED.into()));
        let held = StoredRows::new(vec![Row::error_sample("A"), Row::good_sample("B", 1, ()), untried]);
        let troubled = Troubled::parse(&Troubled::of(["B"].into_iter()).to_string());
        let mut plan = Plan::new(["A", "B", "C", "D"].map(|key| Listed::sample(key, 2, 0)).into(), &held, false);
        plan.postpone_failed(&held, &troubled, &mut fastrand::Rng::with_seed(1));
        assert_eq!([&plan.fetch[0].key, &plan.fetch[1].key], ["C", "D"]);
    }
}
