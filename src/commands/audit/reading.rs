//! Reads as few of the archive's pages as it takes to tell whether they show a near page's facts.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;
use itertools::Itertools;

use crate::archive::audit::{ArchivePage, Fullness, Judgement, ShownFacts, main_page, sentences, shapes};
use crate::archive::facts::PageKind;
use crate::archive::{FailureKind, IndexLink, Listed, Page, Row, Summary, html, title_hash};
use crate::error::ErrorKind;
use crate::mediawiki::{Client, FetchError};
use crate::table::Partition;
use crate::title;
use crate::wikis::Wiki;

/// The stored pages that are read first, as the likeliest to be a near page's twin.
const LIKELIEST: usize = 2;
/// Of the pages that the table lacks, a dry run fetches this many more before it calls a page missing.
const SPARE_FETCHES: usize = 10;
const MOST_SAMPLED_SHAPES: usize = 12;

/// `None` for a page that no run could store either.
pub async fn fetch(client: &Client, wiki: &Wiki, listed: &Listed) -> Result<Option<Page>> {
    match client.page(&client.slot().await, &wiki.host, listed).await {
        Ok(page) => Ok(Some(page)),
        Err(FetchError::Wiki(error)) => Err(error),
        Err(FetchError::Page(failure)) if matches!(failure.kind, FailureKind::Permanent | FailureKind::Blocked) => {
            Ok(None)
        }
        Err(FetchError::Page(failure)) => {
            Err(ErrorKind::Transient.because(format!("cannot read {}: {}", listed.key, failure.cause)))
        }
    }
}

/// A page whose facts count as shown, and which has not been read yet.
struct Unread {
    listed: Arc<Listed>,
    is_in_table: bool,
    transcluded: Vec<u32>,
}

pub struct Reader<'a> {
    client: &'a Client,
    wiki: &'a Wiki,
    partition: Option<&'a Partition>,
    pub archive: Vec<ArchivePage>,
    unread: Vec<Unread>,
    shown: ShownFacts,
    /// A few sentences of each page that was fetched in place of a stored row, by key.
    quotes: HashMap<String, Vec<String>>,
    spare_fetches: usize,
    /// Title hashes of the pages that the table has, or will have, besides the listed ones: the omitted and the missing.
    expected: HashSet<u32>,
    /// The links of the near pages that turned out to be indexes.
    pub near_indexes: Vec<Vec<IndexLink>>,
    /// Whether only a page of questions can be the archive's.
    pub expects_questions: bool,
}

impl<'a> Reader<'a> {
    pub fn new(
        client: &'a Client,
        wiki: &'a Wiki,
        archive: Vec<ArchivePage>,
        partition: Option<&'a Partition>,
    ) -> Self {
        // A discussion is to leave the table, so what it quotes does not count as shown.
        let in_table =
            archive.iter().filter(|page| !page.is_discussion() || wiki.accepts(&page.listed.key)).filter_map(|page| {
                Some(Unread {
                    listed: page.listed.clone(),
                    is_in_table: true,
                    transcluded: page.summary.as_ref()?.transcluded.clone(),
                })
            });
        Self {
            client,
            wiki,
            partition,
            unread: in_table.collect(),
            archive,
            shown: ShownFacts::default(),
            quotes: HashMap::new(),
            spare_fetches: SPARE_FETCHES,
            expected: HashSet::new(),
            near_indexes: vec![],
            expects_questions: false,
        }
    }

    /// Reads some of the archive's pages that the table lacks: the longest of each shape, and more while none has facts.
    pub async fn sample_archive(&mut self) -> Result<()> {
        let lacking = self.archive.iter().filter(|page| page.summary.is_none() && page.listed.latest().is_some());
        let lacking = lacking
            .map(|page| page.listed.clone())
            .sorted_by_key(|page| Reverse(page.latest().map(|latest| latest.length)))
            .collect_vec();
        self.add_to_fetch(&lacking);
        let shapes = shapes(&lacking.iter().map(|page| page.title()).collect_vec());
        for shape in shapes.iter().unique().take(MOST_SAMPLED_SHAPES) {
            let family =
                lacking.iter().zip(&shapes).filter(|(_, theirs)| *theirs == shape).map(|(page, _)| page).collect_vec();
            for page in family.iter().take(SPARE_FETCHES) {
                self.read(&[page.key.clone()].into()).await?;
                let is_discussion = self.archive.iter().any(|read| read.listed.key == page.key && read.is_discussion());
                if !is_discussion && Fullness::of(&self.archive) == Fullness::Facts {
                    break;
                }
            }
        }
        Ok(())
    }

    fn add_to_fetch(&mut self, pages: &[Arc<Listed>]) {
        self.unread.extend(pages.iter().map(|page| Unread {
            listed: page.clone(),
            is_in_table: false,
            transcluded: vec![],
        }));
    }

    /// These pages go into the offered entry, so their twins must not.
    pub fn expect(&mut self, missing: &[Listed]) {
        let new = missing.iter().filter(|page| self.expected.insert(title_hash(&page.key)));
        let new = new.cloned().map(Arc::new).collect_vec();
        self.add_to_fetch(&new);
    }

    pub fn stored_indexes(&self) -> Vec<Vec<IndexLink>> {
        let summaries = self.archive.iter().filter_map(|page| page.summary.as_ref());
        summaries.filter(|summary| !summary.index.is_empty()).map(|summary| summary.index.clone()).collect()
    }

    pub async fn judge(&mut self, page: Option<Page>, is_of_a_series: bool) -> Result<Judgement> {
        let Some(Page { key, body, .. }) = page else { return Ok(Judgement::Unknown) };
        if !body.summary.index.is_empty() {
            self.near_indexes.push(body.summary.index.clone());
        }
        let blocks = html::blocks(&body.html);
        if let Some(judgement) = ShownFacts::judge_alone(&blocks) {
            return Ok(judgement);
        }
        let wraps_expected = body.summary.transcluded.iter().any(|hash| self.expected.contains(hash));
        if wraps_expected || (self.expects_questions && !main_page::mostly_asks(&blocks)) {
            return Ok(Judgement::Unwanted);
        }
        if self.is_twin_of_failed(&key) {
            return Ok(Judgement::Unknown);
        }
        let ranked = self.ranked_for(&key);
        self.read(&ranked.iter().take(LIKELIEST).map(|(key, _)| key.clone()).collect()).await?;
        if self.expected.contains(&title_hash(&key)) {
            return Ok(Judgement::Unwanted);
        }
        let mut judgement = self.shown.judge(&blocks, is_of_a_series);
        if matches!(judgement, Judgement::Missing(_)) {
            let (in_table, elsewhere): (Vec<_>, Vec<_>) =
                ranked.into_iter().skip(LIKELIEST).partition(|(_, is_in_table)| *is_in_table);
            let spent = elsewhere.len().min(self.spare_fetches);
            self.spare_fetches -= spent;
            self.read(&in_table.iter().chain(&elsewhere[..spent]).map(|(key, _)| key.clone()).collect()).await?;
            judgement = self.shown.judge(&blocks, is_of_a_series);
        }
        if matches!(judgement, Judgement::Missing(_)) {
            self.shown.add(&blocks);
            self.expected.insert(title_hash(&key));
        }
        Ok(judgement)
    }

    /// While a page fails, nobody can tell whether it shows the facts of one with the same numbers.
    fn is_twin_of_failed(&self, key: &str) -> bool {
        let numbers = title::numbers(key);
        let unread: HashSet<_> = self.unread.iter().map(|page| &page.listed.key).collect();
        let lacking = self.archive.iter().filter(|page| page.summary.is_none() && page.listed.latest().is_some());
        let mut failed = lacking.map(|page| &page.listed.key).filter(|key| !unread.contains(key));
        !numbers.is_empty() && failed.any(|key| title::numbers(key) == numbers)
    }

    /// The unread pages' keys, and whether the table has each. First is one that transcludes this page, then those that
    /// share its first numbers, then those with no other number, as an archive's root is, then the last edited.
    fn ranked_for(&self, key: &str) -> Vec<(String, bool)> {
        let numbers = title::numbers(key);
        let hash = title_hash(key);
        let likeness = |page: &&Unread| {
            let theirs = title::numbers(&page.listed.key);
            let shared = numbers.iter().zip(&theirs).take_while(|(ours, theirs)| ours == theirs).count();
            Reverse((page.transcluded.contains(&hash), shared, shared == theirs.len(), page.listed.rev_id()))
        };
        self.unread
            .iter()
            .sorted_by_cached_key(likeness)
            .map(|page| (page.listed.key.clone(), page.is_in_table))
            .collect()
    }

    async fn read(&mut self, keys: &HashSet<String>) -> Result<()> {
        let wanted = self.unread.extract_if(.., |page| keys.contains(&page.listed.key));
        let (in_table, elsewhere): (Vec<_>, Vec<_>) = wanted.partition(|page| page.is_in_table);
        if let Some(partition) = self.partition.filter(|_| !in_table.is_empty()) {
            let mut rows = partition.rows_of(in_table.iter().flat_map(|page| page.listed.keys()).cloned().collect())?;
            while let Some(row) = rows.try_next().await? {
                self.shown.add(&html::blocks(row.html().map_or("", String::as_str)));
            }
        }
        for Unread { listed, .. } in elsewhere {
            if let Some(page) = fetch(self.client, self.wiki, &listed).await? {
                self.take_fetched(&listed, &page.body.html, page.body.summary);
            }
        }
        Ok(())
    }

    fn take_fetched(&mut self, listed: &Listed, html: &str, mut summary: Summary) {
        let blocks = html::blocks(html);
        if summary.kind != PageKind::Discussion {
            self.shown.add(&blocks);
        }
        self.quotes.insert(listed.key.clone(), sentences(&blocks));
        // A real run would fetch the omitted pages, so they are neither missing nor a reason to call this truncated.
        self.expected.extend(summary.omitted.drain(..).map(|title| title_hash(&title)));
        if let Some(page) = self.archive.iter_mut().find(|page| page.listed.key == listed.key) {
            page.summary = Some(summary);
        }
    }

    /// A few sentences of each of these pages of the archive. It costs no request.
    pub async fn quote(&self, keys: HashSet<String>) -> Result<HashMap<String, Vec<String>>> {
        let mut quotes = HashMap::new();
        for ArchivePage { listed, .. } in
            self.archive.iter().filter(|page| page.summary.is_some() && keys.contains(&page.listed.key))
        {
            if let Some(fetched) = self.quotes.get(&listed.key) {
                quotes.insert(listed.key.clone(), fetched.clone());
            } else if let Some(partition) = self.partition {
                let rows: Vec<_> = partition.rows_of(listed.keys().cloned().collect())?.try_collect().await?;
                let html = rows.iter().find_map(Row::html);
                quotes.extend(html.map(|html| (listed.key.clone(), sentences(&html::blocks(html)))));
            }
        }
        Ok(quotes)
    }
}
