//! The rules that keep a run from losing pages or facts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use twox_hash::XxHash3_64;

use super::{Listed, Listing, PageStatus, StoredRows, Summary, html};
use crate::error::ErrorKind;
use crate::title;
use crate::wikis::Wiki;

/// A page that lost over half of its links is held back when this many of them are on no other page.
const FEWEST_LOST_LINKS: usize = 20;

/// Why a page leaves the table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Gone,
    Moved,
    Excluded,
    NotInEntry,
    NoLongerOmitted,
}

impl Reason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Gone => "it no longer exists",
            Self::Moved => "it redirects to another page of the archive",
            Self::Excluded => "the entry excludes it",
            Self::NotInEntry => "the entry no longer takes it",
            Self::NoLongerOmitted => "no stored page omits it any more",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Removal {
    pub archive_path: String,
    pub reason: Reason,
}

/// What becomes of the stored pages that a listing does not show.
#[derive(Default)]
pub struct Unlisted {
    reasons: HashMap<String, Reason>,
    /// Those about which the wiki must be asked.
    in_question: Vec<String>,
}

impl Unlisted {
    pub fn find(wiki: &Wiki, listing: &Listing, stored: &StoredRows<Summary>) -> Self {
        let listed: HashSet<_> = listing.pages.iter().flat_map(|page| page.keys()).collect();
        let summaries = stored.good_rows().filter_map(|row| row.html());
        let omitted: HashSet<_> = summaries.flat_map(|summary| &summary.omitted).map(|page| title::key(page)).collect();
        let mut unlisted = Self::default();
        for key in stored.good_rows().map(|row| &row.archive_path).filter(|key| !listed.contains(key)).sorted() {
            if wiki.excludes(key) {
                unlisted.reasons.insert(key.clone(), Reason::Excluded);
            } else if omitted.contains(key) {
                // It stays for as long as a page omits it.
                unlisted.reasons.insert(key.clone(), Reason::NoLongerOmitted);
            } else {
                unlisted.in_question.push(key.clone());
            }
        }
        unlisted
    }

    pub fn in_question(&self) -> &[String] {
        &self.in_question
    }

    /// Takes the wiki's answer for each page in question. One that still exists joins the listing, since a listing can
    /// be short. Only where the entry has changed, and does not match it, would it be dropped.
    pub fn settle(&mut self, answers: Vec<Listed>, wiki: &Wiki, listing: &mut Listing, has_new_entry: bool) {
        let mut places: HashMap<_, _> = listing.pages.iter().map(|page| page.key.clone()).zip(0..).collect();
        for (key, page) in std::mem::take(&mut self.in_question).into_iter().zip(answers) {
            let is_matched = listing.prefixes.iter().any(|prefix| prefix.matches(&title::spaced(&key)));
            if page.status == PageStatus::Missing {
                self.reasons.insert(key, Reason::Gone);
            } else if let Some(&place) = places.get(&page.key) {
                Arc::make_mut(&mut listing.pages[place]).former_keys.push(key);
            } else if wiki.excludes(&page.key) {
                self.reasons.insert(key, Reason::Excluded);
            } else if is_matched || !has_new_entry {
                places.insert(page.key.clone(), listing.pages.len());
                listing.pages.push(page.into());
            } else {
                self.reasons.insert(key, Reason::NotInEntry);
            }
        }
    }

    pub fn reason(&self, key: &str) -> Option<Reason> {
        self.reasons.get(key).copied()
    }

    pub fn leaving_for(&self, reason: Reason) -> Vec<&String> {
        self.reasons.iter().filter(|(_, theirs)| **theirs == reason).map(|(key, _)| key).sorted().collect()
    }

    /// Refuses to drop pages that still exist.
    pub fn check_none_is_dropped(&self) -> Result<()> {
        let dropped = self.leaving_for(Reason::NotInEntry);
        if dropped.is_empty() {
            return Ok(());
        }
        Err(ErrorKind::Refused.because(format!(
            "the entry no longer takes {} stored pages that still exist ({}), so nothing is committed; \
             put them back in the entry, or name them in its `exclude`",
            dropped.len(),
            first_few(dropped)
        )))
    }
}

pub fn first_few(titles: Vec<&String>) -> String {
    const SHOWN: usize = 3;
    titles.iter().take(SHOWN).map(|title| title.as_str()).chain((titles.len() > SHOWN).then_some("…")).join(", ")
}

/// Refuses a next state with no good page, or with over 10% and over 2 fewer than the `most` so far.
pub fn check_shrink(most: usize, after: usize) -> Result<()> {
    let lost = most.saturating_sub(after);
    if (lost > 2 && lost * 10 > most) || (after == 0 && most > 0) {
        return Err(ErrorKind::Refused.because(format!(
            "its good pages would shrink to {after}, from {most} at their most, so nothing is committed"
        )));
    }
    Ok(())
}

/// The articles that a page links to, as hashes.
#[derive(Default)]
pub struct Links(HashSet<u32>);

impl Links {
    pub fn of(html: &str) -> Self {
        let targets = html::values_after(html, r#" href="./"#).map(html::title_in);
        Self(
            targets
                .filter(|target| html::is_article(target))
                .map(|target| XxHash3_64::oneshot(target.as_bytes()) as u32)
                .collect(),
        )
    }

    pub fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn remove(&mut self, other: &Self) {
        self.0.retain(|link| !other.0.contains(link));
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn is_many(&self) -> bool {
        self.count() >= FEWEST_LOST_LINKS
    }

    /// The links that the page's next version lacks, if they are many and over half of all.
    pub fn lost_in(mut self, next: &Self) -> Option<Self> {
        let before = self.count();
        self.remove(next);
        (self.is_many() && self.count() * 2 > before).then_some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::facts::samples::list;

    #[test]
    fn shrinking_is_refused_over_ten_percent_and_over_two_pages_or_to_nothing() {
        let is_refused = |(most, after)| check_shrink(most, after).is_err();
        assert_eq!([(100, 90), (100, 89), (3, 1), (1, 0), (0, 0)].map(is_refused), [false, true, false, true, false]);
    }

    #[test]
    fn a_loss_is_over_half_of_the_links_and_at_least_twenty() {
        let links = |count: usize| Links::of(&list((0..count).map(|n| format!("Bridge {n}"))));
        let is_loss = |(before, after)| links(before).lost_in(&links(after)).is_some();
        assert_eq!([(40, 20), (41, 20), (19, 0), (20, 0)].map(is_loss), [false, true, false, true]);
    }
}
