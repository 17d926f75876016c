//! Fetches one wiki's pages, and hands each new row to the writer as it comes.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use tokio::sync::SemaphorePermit;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::loss_watch::LossWatch;
use crate::archive::{FailureKind, Ledger, Listed, Page, PageFailure, PageStatus, Plan};
use crate::commands::planning::Situation;
use crate::error::ErrorKind;
use crate::mediawiki::{Client, FetchError};
use crate::table::PartitionWriter;
use crate::telemetry::progress;
use crate::wikis::Wiki;

/// A page that was omitted may omit others in turn.
const OMISSION_ROUNDS: usize = 3;

pub struct Download<'a, 'run> {
    pub client: &'a Arc<Client>,
    pub wiki: &'a Wiki,
    pub situation: &'a Situation,
    pub ledger: &'a mut Ledger<'run>,
    pub writer: &'a mut PartitionWriter,
    /// `None` where no loss is looked for.
    pub losses: Option<LossWatch<'a>>,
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
    async fn fetch(&mut self, pages: &[Arc<Listed>], mut turn: Option<SemaphorePermit<'_>>) -> Result<()> {
        if let Some(watch) = &mut self.losses {
            watch.expect(pages.iter().filter_map(|page| self.ledger.stored_row(page)));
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

    async fn take(&mut self, listed: &Arc<Listed>, page: Page) -> Result<()> {
        if let Some(watch) = &mut self.losses
            && watch.doubts(listed, self.ledger.stored_row(listed), &page.body).await?
        {
            let cause = "it lost most of its links to articles, and no other page has them";
            self.ledger.record_failure(listed, PageFailure::new(FailureKind::HeldBack, cause));
            return Ok(());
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
            let mut plan = Plan::new(pages, |page| self.situation.is_current(page));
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
        let Some(watch) = self.losses.take() else { return Ok(()) };
        let staying = self.situation.listing.pages.iter().filter_map(|page| self.ledger.stored_row(page));
        let cleared = watch.cleared(staying.map(|row| row.archive_path.clone())).await?;
        let plan = Plan { fetch: cleared, ..Plan::default() };
        self.ledger.add(&plan);
        self.fetch(&plan.fetch, None).await
    }
}
