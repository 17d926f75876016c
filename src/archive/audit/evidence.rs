//! From all that the audit saw to its findings, and to the one entry that settles them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::near::Nearness;
use super::shape::skeleton;
use super::shown::SENTENCES;
use super::{Audit, Finding, FindingKind, MissingPages, amend};
use crate::archive::facts::PageKind;
use crate::archive::{Listed, Listing, Summary};
use crate::title;
use crate::wikis::{Pattern, Source, Structure, Wiki, quoted_list};

/// A page that the entry takes.
#[derive(Clone)]
pub struct ArchivePage {
    pub listed: Arc<Listed>,
    /// `None` where it has not been read.
    pub summary: Option<Summary>,
}

impl ArchivePage {
    pub fn is_discussion(&self) -> bool {
        self.listed.is_talk() || self.summary.as_ref().is_some_and(|summary| summary.kind == PageKind::Discussion)
    }
}

/// How much the entry finds.
#[derive(Clone, Copy, PartialEq)]
pub enum Fullness {
    Facts,
    /// Only today's facts, on a page that borrows them. The archive may well be elsewhere.
    Window,
    NoFacts,
}

impl Fullness {
    pub fn of(archive: &[ArchivePage]) -> Self {
        let read =
            archive.iter().filter(|page| !page.is_discussion()).filter_map(|page| Some((page, page.summary.as_ref()?)));
        // The sentence or two with which a front page introduces its links are no archive.
        let is_introduction = |page: &ArchivePage, summary: &Summary| {
            summary.facts < 3 && !summary.index.is_empty() && !page.listed.key.contains(title::is_digit)
        };
        let with_facts =
            read.filter(|(page, summary)| summary.facts > 0 && !is_introduction(page, summary)).collect_vec();
        match &with_facts[..] {
            [] => Self::NoFacts,
            [(_, only)] if only.facts < 2 => Self::NoFacts,
            [(page, only)] if only.kind == PageKind::Window && !page.listed.key.contains(title::is_digit) => {
                Self::Window
            }
            _ => Self::Facts,
        }
    }
}

pub struct Evidence<'a> {
    pub wiki: &'a Wiki,
    pub listing: &'a Listing,
    pub archive: &'a [ArchivePage],
    pub missing: &'a [MissingPages],
    /// The title of every other page that was listed, and the categories that were listed whole.
    pub others: BTreeSet<String>,
    pub categories: &'a HashMap<String, Vec<String>>,
}

impl Evidence<'_> {
    /// The stored pages from which a finding shows sentences, by key.
    pub fn pages_to_quote(&self) -> HashSet<String> {
        [self.without_facts(), self.foreign(), self.truncated()]
            .iter()
            .filter_map(|titles| Some(title::key(titles.first()?)))
            .collect()
    }

    /// `quotes` are sentences of those pages.
    pub fn conclude(&self, quotes: &HashMap<String, Vec<String>>) -> Audit {
        let about_stored = |kind, titles: Vec<String>, evidence: &str| {
            let sentences = quotes.get(&title::key(titles.first()?)).cloned().unwrap_or_default();
            let dismiss = self.dismissal("accept", &self.wiki.accept, &titles);
            Some(Finding { kind, pages: titles.len(), titles, evidence: evidence.into(), sentences, dismiss })
        };
        let no_facts = match self.listing.unmatched.is_empty() {
            true => "no stored page has sentences that link to articles: they are an index, or do not exist",
            false => "the entry's prefix and pattern, or its category, match no page",
        };
        let by_nearness = self.missing.iter().into_group_map_by(|missing| &missing.nearness);
        let missing = by_nearness
            .into_iter()
            .sorted_by_key(|(nearness, _)| *nearness)
            .map(|(nearness, all)| self.missing_finding(nearness, &all));
        let findings = about_stored(FindingKind::NoFacts, self.without_facts(), no_facts)
            .into_iter()
            .chain(missing)
            .chain(about_stored(
                FindingKind::ForeignPages,
                self.foreign(),
                "they are stored, but are signed discussions",
            ))
            .chain(about_stored(
                FindingKind::Truncated,
                self.truncated(),
                "MediaWiki left out a part, since the templates grew too large, and no other row has that part",
            ));
        Audit::new(findings.collect(), self.offered_entry())
    }

    fn missing_finding(&self, nearness: &Nearness, all: &[&MissingPages]) -> Finding {
        let titles = all.iter().flat_map(|missing| &missing.pages).map(Listed::title).collect_vec();
        let firsts = all.iter().filter_map(|missing| missing.sentences.first());
        Finding {
            kind: FindingKind::MissingPages,
            pages: titles.len(),
            evidence: format!("they lie {}, and hold facts that no stored page shows", nearness.describe()),
            sentences: firsts.chain(&all[0].sentences).unique().take(SENTENCES).cloned().collect(),
            dismiss: self.dismissal("exclude", &self.wiki.exclude, &titles),
            titles,
        }
    }

    fn stored_titles(&self, is_wanted: impl Fn(&ArchivePage) -> bool) -> Vec<String> {
        let titles = self.archive.iter().filter(|page| is_wanted(page)).map(|page| page.listed.title());
        titles.filter(|title| !self.wiki.accepts(title)).collect()
    }

    /// The stored pages, if none has facts, and the entry's own prefix or category, if it matches nothing.
    fn without_facts(&self) -> Vec<String> {
        let has_none = Fullness::of(self.archive) == Fullness::NoFacts;
        let unmatched = self.listing.unmatched.iter().filter(|source| !self.wiki.accepts(source)).cloned();
        let is_accepted = self.archive.iter().any(|page| page.is_discussion() && self.wiki.accepts(&page.listed.key));
        self.stored_titles(|_| has_none && !is_accepted).into_iter().chain(unmatched).collect()
    }

    fn foreign(&self) -> Vec<String> {
        self.stored_titles(ArchivePage::is_discussion)
    }

    /// An omitted page without facts is a footer or the like, unless a whole series is so: that shows its facts only
    /// where it is transcluded.
    fn truncated(&self) -> Vec<String> {
        let by_key: HashMap<_, _> =
            self.archive.iter().flat_map(|page| page.listed.keys().map(move |key| (key, page))).collect();
        let stored = |title: &String| by_key.get(&title::key(title)).filter(|page| !page.listed.is_unusable());
        let is_empty = |title: &&String| {
            stored(title).and_then(|page| page.summary.as_ref()).is_some_and(|summary| summary.facts == 0)
        };
        let lacks_a_part = |summary: &Summary| {
            let wanted = summary.omitted.iter().filter(|title| !self.wiki.excludes(title)).collect_vec();
            let series = wanted.iter().copied().into_group_map_by(|title| skeleton(title));
            summary.lacks_text
                || wanted.iter().any(|title| stored(title).is_none())
                || series.values().any(|titles| titles.len() > 2 && titles.iter().all(is_empty))
        };
        self.stored_titles(|page| page.summary.as_ref().is_some_and(lacks_a_part))
    }

    /// An entry without `structure`, which changes only this key.
    fn dismissal(&self, key: &str, known: &[Pattern], titles: &[String]) -> String {
        let added = amend::patterns(titles, &self.known_titles_but(titles));
        let patterns = quoted_list(known.iter().chain(&added).map(|pattern| pattern.text.as_str()));
        format!("{} = {{ {key} = {patterns} }}", self.wiki.id)
    }

    fn known_titles_but(&self, titles: &[String]) -> BTreeSet<String> {
        let mut known = self.others.clone();
        known.extend(self.archive.iter().map(|page| page.listed.title()));
        for title in titles {
            known.remove(title);
        }
        known
    }

    /// `None` where the audit knows no better entry. It never offers one that only silences a finding.
    fn offered_entry(&self) -> Option<String> {
        let foreign = self.foreign();
        let has_no_facts = !self.without_facts().is_empty();
        if self.missing.is_empty() && (foreign.is_empty() || has_no_facts) {
            return None;
        }
        let mut wiki = self.wiki.clone();
        self.drop_what_finds_nothing(&mut wiki);
        wiki.exclude.extend(amend::patterns(&foreign, &self.known_titles_but(&foreign)));

        let mut titles = self.missing.iter().flat_map(|missing| &missing.pages).map(Listed::title).collect_vec();
        let mut avoid = self.others.clone();
        for title in &titles {
            avoid.remove(title);
        }
        for (category, members) in self.categories.iter().sorted() {
            let members: HashSet<_> = members.iter().collect();
            if titles.iter().any(|title| members.contains(title)) && !members.iter().any(|&title| avoid.contains(title))
            {
                titles.retain(|title| !members.contains(title));
                wiki.categories.push(category.clone());
            }
        }
        amend::include(&mut wiki, &titles, &avoid);

        let structures = [wiki.structure, Structure::DateSubpages, Structure::CategoryMembers, Structure::MultiPage];
        wiki.structure = structures.into_iter().find(|structure| wiki.has_source(structure.source()))?;
        Some(wiki.to_entry())
    }

    fn drop_what_finds_nothing(&self, wiki: &mut Wiki) {
        match wiki.structure.source() {
            _ if self.listing.unmatched.is_empty() => {}
            Source::Prefix => {
                wiki.prefix = None;
                wiki.pattern = None;
                wiki.prefixes.clear();
            }
            Source::Category => {
                wiki.category = None;
                wiki.categories.clear();
                wiki.subcategories = false;
            }
            Source::Titles => {}
        }
        let fixed = self.listing.pages.iter().filter(|page| page.is_fixed);
        if fixed.clone().any(|page| page.latest().is_none()) {
            wiki.titles = fixed.filter(|page| page.latest().is_some()).map(|page| page.title()).collect();
        }
    }
}
