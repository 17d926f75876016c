//! Fetches one wiki's pages, and hands each new row to the writer as it comes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;
use itertools::Itertools;
use tokio::sync::SemaphorePermit;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::archive::losses::Links;
use crate::archive::{FailureKind, Ledger, Listed, Page, PageFailure, PageStatus, Plan};
use crate::commands::planning::Situation;
use crate::error::ErrorKind;
use crate::mediawiki::{Client, FetchError};
use crate::table::{Partition, PartitionWriter};
use crate::telemetry::progress;
use crate::wikis::Wiki;

/// A page that was omitted may omit others in turn.
const OMISSION_ROUNDS: usize = 3;

pub struct Download<'a, 'run> {
    pub client: &'a Arc<Client>,
    pub wiki: &'a Wiki,
    pub situation: &'a Situation,
    pub partition: &'a Partition,
    pub ledger: &'a mut Ledger<'run>,
    pub writer: &'a mut PartitionWriter,
    /// `None` where no loss is looked for.
    pub losses: Option<LossWatch>,
}

/// Looks out for pages that lose most of their links.
#[derive(Default)]
pub struct LossWatch {
    /// The stored pages that this run fetches. Their links are read only once one of them turns out changed.
    watched: HashSet<String>,
    before: HashMap<String, Links>,
    /// The stored pages that changed, and the links of all pages that are new or changed.
    changed: HashSet<String>,
    after: Links,
    /// Pages that are not written until it is known whether their lost links are elsewhere.
    doubtful: Vec<(Listed, Links)>,
}

impl Download<'_, '_> {
    /// `turn` is given up as soon as the last planned page is on its way.
    pub async fn run(mut self, plan: &Plan, turn: Option<SemaphorePermit<'_>>) -> Result<()> {
        self.fetch(&plan.fetch, turn).await?;
        // Only a neighbour can show whether a gateway refuses one page or the whole wiki.
        if self.ledger.is_blocked() && !self.ledger.has_given_up() {
            self.fetch(plan.reuse.get(..1).unwrap_or_default(), None).await?;
        }
        self.ask_which_are_gone().await?;
        self.fetch_omitted().await?;
        self.settle_doubtful().await
    }

    /// A page keeps its slot until the writer has room for it, which is what bounds memory.
    async fn fetch(&mut self, pages: &[Listed], mut turn: Option<SemaphorePermit<'_>>) -> Result<()> {
        if let Some(watch) = &mut self.losses {
            watch.watched.extend(
                pages.iter().filter_map(|page| self.ledger.stored_row(page)).map(|row| row.archive_path.clone()),
            );
        }
        let mut progress = progress::Pages::expect(pages.len());
        let mut waiting = pages.iter().cloned();
        let mut in_flight = JoinSet::new();
        loop {
            let goes_on = waiting.len() > 0 && !self.ledger.has_given_up() && self.client.check_not_halted().is_ok();
            if !goes_on {
                drop(turn.take());
            }
            tokio::select! {
                biased;
                Some(done) = in_flight.join_next() => {
                    let (listed, outcome, _slot) = done?;
                    progress.one_done();
                    match outcome {
                        Ok(page) => self.take(&listed, page).await?,
                        Err(FetchError::Page(failure)) => self.ledger.record_failure(&listed, failure),
                        Err(FetchError::Wiki(error)) => return Err(error),
                    }
                }
                slot = self.client.slot(), if goes_on => {
                    let client = self.client.clone();
                    let host = self.wiki.host.clone();
                    let listed = waiting.next().expect("a page is waiting");
                    let request = async move {
                        let outcome = client.page(&slot, &host, &listed).await;
                        (listed, outcome, slot)
                    };
                    in_flight.spawn(request.in_current_span());
                }
                else => return Ok(()),
            }
        }
    }

    async fn take(&mut self, listed: &Listed, page: Page) -> Result<()> {
        if let Some(watch) = &mut self.losses {
            let stored = self.ledger.stored_row(listed);
            if stored.and_then(|row| row.html()).is_none_or(|summary| summary.hash != page.body.summary.hash) {
                let stored_key = stored.map(|row| row.archive_path.as_str());
                if let Some(lost) = watch.see(self.partition, stored_key, &page).await? {
                    watch.doubtful.push((listed.clone(), lost));
                    let cause = "it lost most of its links to articles, and no other page has them";
                    self.ledger.record_failure(listed, PageFailure::new(FailureKind::HeldBack, cause));
                    return Ok(());
                }
            }
        }
        match self.ledger.record(listed, page) {
            Some(row) => self.writer.write(row).await,
            None => Ok(()),
        }
    }

    async fn ask_which_are_gone(&mut self) -> Result<()> {
        let doubted = self
            .ledger
            .failures()
            .filter(|(_, failure)| failure.may_be_gone())
            .map(|(page, _)| page.clone())
            .collect_vec();
        let keys = doubted.iter().map(|page| page.key.clone()).collect_vec();
        for (page, answer) in doubted.iter().zip(self.look_up(&keys).await?) {
            if answer.status == PageStatus::Missing {
                self.ledger.record_failure(page, PageFailure::gone());
            }
        }
        Ok(())
    }

    /// Where MediaWiki stopped expanding a page's templates, the pages that it left out become rows of their own.
    async fn fetch_omitted(&mut self) -> Result<()> {
        let mut asked = HashSet::new();
        for _ in 0..OMISSION_ROUNDS {
            let titles =
                self.ledger.omitted_titles().into_iter().filter(|title| asked.insert(title.clone())).collect_vec();
            let pages =
                self.client.look_up(&self.wiki.host, &titles).await?.into_iter().unique_by(|page| page.key.clone());
            let pages = pages.filter(|page| !self.ledger.has(&page.key) && !self.wiki.excludes(&page.key));
            let mut plan = Plan::new(pages.collect(), |page| self.situation.is_current(page));
            // A call of a template that does not exist leaves nothing out.
            plan.missing.clear();
            self.ledger.add(&plan);
            self.fetch(&plan.fetch, None).await?;
        }
        Ok(())
    }

    /// Without an answer, the pages stay transient failures, and what was fetched is still committed.
    async fn look_up(&self, keys: &[String]) -> Result<Vec<Listed>> {
        match self.client.look_up(&self.wiki.host, keys).await {
            Err(error) if ErrorKind::of(&error) == Some(ErrorKind::Transient) => Ok(vec![]),
            answers => answers,
        }
    }

    /// An archive's front page hands its facts on to a dated page every month. Such a page is fetched again and taken,
    /// which costs a request and keeps no page waiting in memory.
    async fn settle_doubtful(&mut self) -> Result<()> {
        let Some(LossWatch { mut doubtful, changed, after, .. }) = self.losses.take() else { return Ok(()) };
        doubtful.iter_mut().for_each(|(_, lost)| lost.remove(&after));
        if doubtful.iter().any(|(_, lost)| lost.is_many()) {
            let staying = self.situation.listing.pages.iter().filter_map(|page| self.ledger.stored_row(page));
            let unchanged = staying.map(|row| row.archive_path.clone()).filter(|key| !changed.contains(key));
            let mut rows = self.partition.rows_of(unchanged.collect())?;
            while let Some(row) = rows.try_next().await? {
                let links = Links::of(row.html().map_or("", String::as_str));
                doubtful.iter_mut().for_each(|(_, lost)| lost.remove(&links));
            }
        }
        let cleared = doubtful.into_iter().filter(|(_, lost)| !lost.is_many()).map(|(page, _)| page).collect();
        let plan = Plan { fetch: cleared, ..Plan::default() };
        self.ledger.add(&plan);
        self.fetch(&plan.fetch, None).await
    }
}

impl LossWatch {
    /// Takes a page that is new or changed, and gives the links that it lost, if those are most of them.
    async fn see(&mut self, partition: &Partition, stored_key: Option<&str>, page: &Page) -> Result<Option<Links>> {
        let links = Links::of(&page.body.html);
        let mut lost = None;
        if let Some(key) = stored_key {
            self.read_watched(partition).await?;
            self.changed.insert(key.into());
            lost = self.before.remove(key).and_then(|before| before.lost_in(&links));
        }
        self.after.add(links);
        Ok(lost)
    }

    /// A damaged row has nothing to lose, and must not stand in the way of its repair.
    async fn read_watched(&mut self, partition: &Partition) -> Result<()> {
        if self.watched.is_empty() {
            return Ok(());
        }
        let read = partition.rows_of(std::mem::take(&mut self.watched))?.try_for_each(|row| {
            self.before.insert(row.archive_path.clone(), Links::of(row.html().map_or("", String::as_str)));
            std::future::ready(Ok(()))
        });
        read.await.or_else(|error| if ErrorKind::of(&error) == Some(ErrorKind::Corrupt) { Ok(()) } else { Err(error) })
    }
}
