//! Judges the near pages of one shape by a sample, and remembers the families that were found harmless.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::near::Nearness;
use super::shape::{ANYTHING, NUMBER, shapes};
use super::shown::SENTENCES;
use super::{ArchivePage, Judgement};
use crate::archive::summary::title_hash;
use crate::archive::{Latest, Listed};
use crate::title;

/// Once a family has a missing page, the offered entry must be exact. So up to this size, every page of it is read.
const READ_WHOLE: usize = 40;
/// Of a larger one, this many evenly spread pages are, and then those between neighbours that were judged apart.
const SPREAD: usize = 12;
const MOST_READ: usize = 150;

pub struct NearPage {
    pub page: Listed,
    pub nearness: Nearness,
}

/// What earlier audits of the same entry found harmless.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditMemory {
    /// Hashes of families, and of the series of indexes.
    harmless: BTreeSet<u32>,
    /// The latest revision and `touched` among their pages. A page beyond either has changed since.
    rev_id: i64,
    touched: i64,
}

impl AuditMemory {
    const MOST: usize = 300;

    pub fn knows(&self, what: &str) -> bool {
        self.harmless.contains(&title_hash(what))
    }

    pub fn learn(&mut self, what: &str) {
        if self.harmless.len() < Self::MOST {
            self.harmless.insert(title_hash(what));
        }
    }

    pub fn learn_family(&mut self, family: &Family) {
        if family.judgements.values().contains(&Judgement::Unknown) {
            return;
        }
        self.learn(&family.id);
        for latest in family.pages.iter().filter_map(Listed::latest) {
            self.rev_id = self.rev_id.max(latest.rev_id);
            self.touched = self.touched.max(latest.touched.timestamp());
        }
    }

    fn has_seen(&self, latest: Latest) -> bool {
        latest.rev_id <= self.rev_id && latest.touched.timestamp() <= self.touched
    }
}

/// Pages that hold facts, or are empty ones among them.
pub struct MissingPages {
    pub nearness: Nearness,
    pub pages: Vec<Listed>,
    pub sentences: Vec<String>,
}

pub struct Family {
    id: String,
    shape: String,
    nearness: Nearness,
    /// In the order of their numbers.
    pages: Vec<Listed>,
    judgements: BTreeMap<usize, Judgement>,
}

impl Family {
    /// Those with the most wikitext come first, so that an original is met before a page that only transcludes it.
    ///
    /// Twins differ from pages that only look like them: a stored page has their numbers, or transcludes them.
    pub fn group(near: Vec<NearPage>, archive: &[ArchivePage]) -> Vec<Self> {
        let stored_numbers: HashSet<_> = archive.iter().map(|page| title::numbers(&page.listed.key)).collect();
        let summaries = archive.iter().filter_map(|page| page.summary.as_ref());
        let transcluded: HashSet<_> = summaries.flat_map(|summary| summary.transcluded.iter().copied()).collect();
        let likeness = |page: &Listed, shape: &str| {
            let numbers = title::numbers(&page.key);
            if transcluded.contains(&title_hash(&page.key)) {
                return "transcluded";
            }
            let has_counterpart = (1..=numbers.len()).any(|count| stored_numbers.contains(&numbers[..count]));
            if has_counterpart && shape.contains(NUMBER) { "paired" } else { "alone" }
        };
        let shapes = shapes(&near.iter().map(|near| near.page.title()).collect_vec());
        let keyed = near
            .into_iter()
            .zip(shapes)
            .map(|(near, shape)| ((likeness(&near.page, &shape), shape, near.nearness), near.page));
        let families = keyed.into_group_map().into_iter().map(|((likeness, shape, nearness), mut pages)| {
            pages.sort_by_cached_key(|page| (title::numbers(&page.key), page.key.clone()));
            Self { id: format!("{shape} {likeness}"), shape, nearness, pages, judgements: BTreeMap::new() }
        });
        families
            .sorted_by_cached_key(|family| (Reverse(family.pages.iter().map(length).sum::<u64>()), family.id.clone()))
            .collect()
    }

    pub fn page(&self, place: usize) -> &Listed {
        &self.pages[place]
    }

    pub fn is_numbered(&self) -> bool {
        self.shape.contains(NUMBER)
    }

    pub fn is_series(&self) -> bool {
        self.is_numbered() || matches!(self.nearness, Nearness::InIndex | Nearness::InCategory(_))
    }

    pub fn record(&mut self, place: usize, judgement: Judgement) {
        self.judgements.insert(place, judgement);
    }

    /// The places of the pages to read next; none once the family is judged.
    pub fn next_sample(&self, memory: &AuditMemory) -> Vec<usize> {
        let wanted = if self.judgements.is_empty() {
            self.first_sample(memory)
        } else if !self.judgements.values().any(is_missing) {
            vec![]
        } else if self.pages.len() <= READ_WHOLE {
            (0..self.pages.len()).collect()
        } else {
            let spread = (0..SPREAD).map(|step| step * (self.pages.len() - 1) / (SPREAD - 1));
            let neighbours = self.judgements.iter().tuple_windows();
            let apart = neighbours.filter(|((_, left), (_, right))| is_missing(left) != is_missing(right));
            spread.chain(apart.map(|((left, _), (right, _))| left.midpoint(*right))).collect()
        };
        let unread = wanted.into_iter().filter(|place| !self.judgements.contains_key(place)).unique();
        unread.take(MOST_READ.saturating_sub(self.judgements.len())).collect()
    }

    /// The longest, the last and the first. Where the titles say nothing of the pages, the longest three and the newest.
    fn first_sample(&self, memory: &AuditMemory) -> Vec<usize> {
        let is_known = memory.knows(&self.id);
        let is_new =
            |&place: &usize| !is_known || self.pages[place].latest().is_some_and(|latest| !memory.has_seen(latest));
        let places = (0..self.pages.len()).filter(is_new).collect_vec();
        let by_length = places.iter().sorted_by_key(|&&place| Reverse(length(&self.pages[place])));
        if self.shape.contains(ANYTHING) {
            let newest = places.iter().max_by_key(|&&place| self.pages[place].rev_id());
            return by_length.take(if is_known { 1 } else { 3 }).chain(newest).copied().collect();
        }
        let every = places.iter().filter(|_| places.len() <= 3);
        by_length.take(1).chain(places.last()).chain(places.first()).chain(every).copied().collect()
    }

    /// A page that was not read is like the read ones on both sides. An empty page in a series of missing ones, such as
    /// a week that was made ahead of time, goes with them.
    pub fn missing(&self) -> Option<MissingPages> {
        let facts = self.judgements.values().filter_map(|judgement| match judgement {
            Judgement::Missing(sentences) => sentences.first(),
            _ => None,
        });
        let first = self.judgements.values().find(|judgement| is_missing(judgement))?;
        let more = if let Judgement::Missing(sentences) = first { &sentences[..] } else { &[] };
        let sentences = facts.chain(more).unique().take(SENTENCES).cloned().collect();
        let is_all_wanted = self.shape.rsplit('/').next().is_some_and(|last| last.contains(NUMBER))
            && self.judgements.values().all(|judgement| is_missing(judgement) || *judgement == Judgement::NoFacts);
        let is_wanted = |place: usize| {
            let before = self.judgements.range(..=place).next_back();
            let after = self.judgements.range(place..).next();
            is_all_wanted || before.into_iter().chain(after).all(|(_, judgement)| is_missing(judgement))
        };
        let pages =
            (0..self.pages.len()).filter(|&place| is_wanted(place)).map(|place| self.pages[place].clone()).collect();
        Some(MissingPages { nearness: self.nearness.clone(), pages, sentences })
    }
}

fn is_missing(judgement: &Judgement) -> bool {
    matches!(judgement, Judgement::Missing(_))
}

fn length(page: &Listed) -> u64 {
    page.latest().map_or(0, |latest| latest.length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Judges pages 0 to 999, of which those from `first_missing` on are missing.
    fn judged(first_missing: usize, memory: &AuditMemory) -> Family {
        let near =
            (0..1000).map(|n| NearPage { page: Listed::sample(&format!("W:A/{n}"), 1, 0), nearness: Nearness::Beside });
        let mut family = Family::group(near.collect(), &[]).remove(0);
        while let Some(&place) = family.next_sample(memory).first() {
            family.record(place, if place < first_missing { Judgement::Unwanted } else { Judgement::Missing(vec![]) });
            for place in family.first_sample(memory) {
                family.record(
                    place,
                    if place < first_missing { Judgement::Unwanted } else { Judgement::Missing(vec![]) },
                );
            }
        }
        family
    }

    #[test]
    fn a_harmless_family_costs_a_few_pages_and_then_none() {
        let mut memory = AuditMemory::default();
        let family = judged(1000, &memory);
        assert!((1..=3).contains(&family.judgements.len()));
        memory.learn_family(&family);
        assert!(judged(1000, &memory).judgements.is_empty());
    }

    #[test]
    fn the_border_between_twins_and_missing_pages_is_found_exactly() {
        for first_missing in [0, 1, 617, 999] {
            let family = judged(first_missing, &AuditMemory::default());
            assert_eq!(family.missing().unwrap().pages.len(), 1000 - first_missing);
            assert!(family.judgements.len() < 25);
        }
    }
}
