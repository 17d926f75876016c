//! Runs the audit for `fetch` and `discover`: it lists what lies near a wiki's archive, and reads samples of it.
//! The judgements themselves are [`crate::archive::audit`]'s.
//!
//! `reading` gets pages, from the table or the wiki. `search` looks further afield where the entry finds no facts.

mod reading;
mod search;
mod text;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, stream};
use itertools::Itertools;

use self::reading::Reader;
pub use self::text::{finding_lines, verdict_word};
use crate::archive::audit::near::{self, ArchiveName, Area, Nearness, Trust};
use crate::archive::audit::{ArchivePage, Audit, AuditMemory, Evidence, Family, Fullness, MissingPages, NearPage};
use crate::archive::{IndexLink, Listed, Listing, Row, Summary};
use crate::mediawiki::Client;
use crate::table::Partition;
use crate::title;
use crate::wikis::{MOST_PAGES, Wiki};

/// Missing pages have neighbours of their own, which the offered entry must take too.
const ROUNDS: usize = 3;
const MOST_SUBCATEGORIES: usize = 50;
const READING_AT_ONCE: usize = 3;
/// Shorter wikitext, in bytes, is one set of facts and no archive.
const ONE_SET: u64 = 2500;

/// The pages with their summaries, where these rows have one.
pub fn archive_pages(pages: &[Arc<Listed>], rows: &[&Row<Summary>]) -> Vec<ArchivePage> {
    let summaries: HashMap<_, _> = rows.iter().filter_map(|row| Some((&row.archive_path, row.html()?))).collect();
    let summary = |page: &Listed| page.keys().find_map(|key| summaries.get(key)).map(|&summary| summary.clone());
    pages.iter().map(|page| ArchivePage { listed: page.clone(), summary: summary(page) }).collect()
}

pub struct Auditor<'a> {
    client: &'a Client,
    wiki: &'a Wiki,
    listing: &'a Listing,
    reader: Reader<'a>,
    /// Every listed page that is not the archive's, by title, and the starts that have been listed.
    others: BTreeMap<String, Listed>,
    listed_starts: Vec<String>,
    /// The titles of the subcategories' members.
    categories: HashMap<String, Vec<String>>,
    /// The keys of the archive's pages, and of the near ones that have been judged.
    settled: HashSet<String>,
    names: Vec<ArchiveName>,
    missing: Vec<MissingPages>,
    remembered: AuditMemory,
    learnt: AuditMemory,
}

impl<'a> Auditor<'a> {
    /// For an archive that `partition` holds. A page without a summary is one that failed.
    pub fn of_table(
        client: &'a Client,
        wiki: &'a Wiki,
        listing: &'a Listing,
        archive: Vec<ArchivePage>,
        partition: &'a Partition,
    ) -> Self {
        Self::new(client, wiki, listing, Reader::new(client, wiki, archive, Some(partition)))
    }

    /// For an archive of which `partition` holds only the pages with a summary. The others are judged by a sample.
    pub async fn of_sample(
        client: &'a Client,
        wiki: &'a Wiki,
        listing: &'a Listing,
        archive: Vec<ArchivePage>,
        partition: Option<&'a Partition>,
    ) -> Result<Self> {
        let mut reader = Reader::new(client, wiki, archive, partition);
        reader.sample_archive().await?;
        Ok(Self::new(client, wiki, listing, reader))
    }

    fn new(client: &'a Client, wiki: &'a Wiki, listing: &'a Listing, reader: Reader<'a>) -> Self {
        let sources = wiki.all_prefixes().map(|(prefix, _)| prefix).chain(&wiki.titles).chain(wiki.all_categories());
        Self {
            client,
            wiki,
            listing,
            others: listing.others.iter().map(|page| (page.title(), page.clone())).collect(),
            listed_starts: listing.prefixes.iter().map(|prefix| prefix.listed_start().to_owned()).collect(),
            categories: HashMap::new(),
            settled: reader.archive.iter().flat_map(|page| page.listed.keys()).cloned().collect(),
            names: sources.map(|title| ArchiveName::of(title)).unique().collect(),
            reader,
            missing: vec![],
            remembered: AuditMemory::default(),
            learnt: AuditMemory::default(),
        }
    }

    /// Gives the audit, and what the next one need not look at again.
    #[tracing::instrument(name = "audit", skip_all, fields(wiki_id = self.wiki.id))]
    pub async fn run(mut self, memory: AuditMemory) -> Result<(Audit, AuditMemory)> {
        self.remembered = memory;
        self.look_around_archive().await?;
        let lacks_facts = Fullness::of(&self.reader.archive) != Fullness::Facts || !self.listing.unmatched.is_empty();
        if lacks_facts && self.missing.is_empty() {
            self.search().await?;
        }
        self.reader.expects_questions = false;
        self.respell_missing_titles().await?;
        self.look_around_missing().await?;

        let evidence = Evidence {
            wiki: self.wiki,
            listing: self.listing,
            archive: &self.reader.archive,
            missing: &self.missing,
            others: self.others.into_keys().collect(),
            categories: &self.categories,
        };
        let quotes = self.reader.quote(evidence.pages_to_quote()).await?;
        Ok((evidence.conclude(&quotes), self.learnt))
    }

    async fn look_around_archive(&mut self) -> Result<()> {
        let mut near = self.in_subcategories(self.listing.subcategories.clone()).await?;
        let is_under_prefix = |title: &str| self.listing.prefixes.iter().any(|prefix| title.starts_with(&prefix.text));
        near.extend(self.others_where(is_under_prefix, &Nearness::UnderPrefix));
        let existing = self.listing.pages.iter().map(Arc::as_ref).filter(|page| page.latest().is_some()).collect_vec();
        let areas = self.listing.prefixes.iter().map(Area::of_prefix).chain(Area::around(&existing)).collect_vec();
        near.extend(self.in_areas(areas, &Nearness::Beside).await?);
        self.judge(near).await?;
        self.follow_indexes(self.reader.stored_indexes(), Trust::Wary).await
    }

    async fn look_around_missing(&mut self) -> Result<()> {
        let mut done = 0;
        for _ in 0..ROUNDS {
            let found = self.missing[done..].iter().flat_map(|missing| &missing.pages);
            // A lone page goes into the entry as a fixed title.
            let found = found
                .map(|page| Listed { is_fixed: !page.key.contains(title::is_digit), ..page.clone() })
                .collect_vec();
            done = self.missing.len();
            let near = self.in_areas(Area::around(&found.iter().collect_vec()), &Nearness::Beside).await?;
            self.judge(near).await?;
        }
        Ok(())
    }

    fn others_where(&self, is_near: impl Fn(&str) -> bool, nearness: &Nearness) -> Vec<NearPage> {
        let near = self.others.iter().filter(|(title, _)| is_near(title));
        near.map(|(_, page)| NearPage { page: page.clone(), nearness: nearness.clone() }).collect()
    }

    fn add_others(&mut self, pages: impl IntoIterator<Item = Listed>) {
        let new = pages.into_iter().filter(|page| page.latest().is_some() && !self.settled.contains(&page.key));
        self.others.extend(new.map(|page| (page.title(), page)));
    }

    fn is_listed(&self, title: &str) -> bool {
        self.listed_starts.iter().any(|start| title.starts_with(start))
    }

    async fn in_areas(&mut self, areas: Vec<Area>, nearness: &Nearness) -> Result<Vec<NearPage>> {
        for area in areas.iter().sorted_by_key(|area| &area.start) {
            if !self.is_listed(&area.start) {
                let members = self
                    .client
                    .under(&self.wiki.host, area.namespace, title::name(&area.start), up_to(MOST_PAGES))
                    .await?;
                self.add_others(members.pages);
                self.listed_starts.push(area.start.clone());
            }
        }
        Ok(self.others_where(|title| areas.iter().any(|area| area.holds(title)), nearness))
    }

    async fn in_subcategories(&mut self, mut waiting: Vec<String>) -> Result<Vec<NearPage>> {
        let mut near = vec![];
        while let Some(category) = waiting.pop().filter(|_| self.categories.len() < MOST_SUBCATEGORIES) {
            let is_the_entrys = self.wiki.all_categories().any(|own| title::name(own) == title::name(&category));
            if is_the_entrys || self.categories.contains_key(&category) || self.wiki.excludes(&category) {
                continue;
            }
            let members = self.client.in_category(&self.wiki.host, &category, up_to(MOST_PAGES / 10)).await?;
            waiting.extend(members.subcategories);
            self.categories.insert(category.clone(), members.pages.iter().map(Listed::title).collect());
            self.add_others(members.pages.clone());
            near.extend(
                members
                    .pages
                    .into_iter()
                    .map(|page| NearPage { page, nearness: Nearness::InCategory(category.clone()) }),
            );
        }
        Ok(near)
    }

    async fn follow_indexes(&mut self, indexes: Vec<Vec<IndexLink>>, trust: Trust) -> Result<()> {
        let stored: HashSet<_> =
            self.reader.archive.iter().flat_map(|page| page.listed.keys()).map(|key| title::spaced(key)).collect();
        let is_own = |title: &str| stored.contains(title) || self.names.iter().any(|name| name.is_in(title));
        let linked = indexes.iter().flat_map(|index| near::series_in(index, is_own, trust)).flatten().sorted().dedup();
        let linked = linked
            .filter(|title| !self.settled.contains(&title::key(title)) && !self.wiki.excludes(title))
            .collect_vec();
        let all = linked.join("|");
        if linked.is_empty() {
            return Ok(());
        }
        let found_before = self.missing.len();
        if !self.remembered.knows(&all) {
            let unknown = linked.iter().filter(|title| !self.others.contains_key(*title)).cloned().collect_vec();
            let mut pages = self.client.look_up(&self.wiki.host, &unknown).await?;
            self.add_others(pages.clone());
            pages.extend(linked.iter().filter_map(|title| self.others.get(title).cloned()));
            self.judge(pages.into_iter().map(|page| NearPage { page, nearness: Nearness::InIndex }).collect()).await?;
        }
        if self.missing.len() == found_before {
            self.learnt.learn(&all);
        }
        Ok(())
    }

    /// Judges those that have not been yet, a family at a time.
    async fn judge(&mut self, mut near: Vec<NearPage>) -> Result<()> {
        near.retain(|NearPage { page, .. }| {
            let can_be_archive =
                page.latest().is_some_and(|latest| latest.length > 0) && !page.is_article() && !page.is_talk();
            can_be_archive && !self.wiki.excludes(&page.key) && self.settled.insert(page.key.clone())
        });
        for mut family in Family::group(near, &self.reader.archive) {
            self.judge_family(&mut family).await?;
            match family.missing() {
                Some(missing) => {
                    self.reader.expect(&missing.pages);
                    self.missing.push(missing);
                }
                None => self.learnt.learn_family(&family),
            }
        }
        Ok(())
    }

    async fn judge_family(&mut self, family: &mut Family) -> Result<()> {
        loop {
            let sample = family.next_sample(&self.remembered);
            if sample.is_empty() {
                return Ok(());
            }
            let pages = sample.iter().map(|&place| (place, family.page(place).clone())).collect_vec();
            let fetch =
                async |(place, page): (usize, Listed)| (place, reading::fetch(self.client, self.wiki, &page).await);
            let mut fetched = stream::iter(pages).map(fetch).buffered(READING_AT_ONCE);
            while let Some((place, page)) = fetched.next().await {
                let judgement = self.reader.judge(page?, family.is_series()).await?;
                family.record(place, judgement);
            }
        }
    }
}

/// For a listing that may stop short, since only a sample of it is read.
fn up_to(pages: usize) -> impl FnMut(&Listed) -> bool {
    let mut counted = 0..pages;
    move |_| counted.next().is_none()
}
