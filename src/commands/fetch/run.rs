//! One run of `fetch`. Every wiki goes the same way, on its own: listing, plan, pages, rows, files, commit.
//!
//! All wikis start at once, and wait their turn for the steps that are costly. So one wiki's pages fill the
//! rate while the next is listed and the last is committed, and only a few writers are open at any time.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use chrono::Utc;
use opentelemetry::KeyValue;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::{FailedPage, Fetch, FetchedWiki};
use crate::archive::{Counts, Ledger, Listed, Plan, Settlement, StoredRows, Summarized, Troubled};
use crate::commands::interrupt;
use crate::commands::report::Ending;
use crate::lake::{Lake, Properties, Table};
use crate::mediawiki::Client;
use crate::table::{Partition, PartitionWriter, Partitions, Replacement};
use crate::telemetry::{metrics, progress};
use crate::wikis::Wiki;

/// Only one listing request is in flight anyway. A few keep that lane full, and the first wikis first.
const LISTING_AT_ONCE: usize = 3;
/// Two writers keep two cores busy.
const WRITING_AT_ONCE: usize = 2;
/// A wiki with so few pages to fetch goes at once. At the end of the run, its one slow page would be waited for alone.
const FEW_PAGES: usize = 5;

pub struct Run<'a> {
    flags: &'a Fetch,
    client: Arc<Client>,
    pub lake: Lake,
    table: Table,
    partitions: Partitions,
    listing: Semaphore,
    fetching: Semaphore,
    carrying: Semaphore,
}

impl<'a> Run<'a> {
    pub async fn prepare(flags: &'a Fetch, client: Client, lake: Lake) -> Result<Self> {
        let table = lake.prepare().await?;
        let partitions = Partitions::read(&table, table.snapshot_id()).await?;
        let [listing, fetching, carrying] = [LISTING_AT_ONCE, WRITING_AT_ONCE, WRITING_AT_ONCE].map(Semaphore::new);
        Ok(Self { flags, client: Arc::new(client), lake, table, partitions, listing, fetching, carrying })
    }

    #[tracing::instrument(name = "wiki", skip_all, fields(wiki_id = wiki.id, otel.status_description))]
    pub(super) async fn wiki(&self, wiki: &Wiki) -> FetchedWiki {
        let (start, mut report) = (Instant::now(), FetchedWiki { wiki_id: wiki.id.clone(), ..FetchedWiki::default() });
        report.ending = Ending::of(&self.replace(wiki, &mut report).await);
        report.seconds = start.elapsed().as_millis() as f64 / 1000.0;
        tracing::Span::current().record("otel.status_description", &report.ending.error);
        let wiki_id = KeyValue::new("wiki_id", wiki.id.clone());
        for (outcome, pages) in report.counts.by_outcome() {
            metrics().rows.add(pages as u64, &[wiki_id.clone(), KeyValue::new("outcome", outcome)]);
        }
        metrics().bytes.add(report.counts.bytes, &[wiki_id]);
        report
    }

    async fn replace(&self, wiki: &Wiki, report: &mut FetchedWiki) -> Result<()> {
        let partition = self.partitions.of(&wiki.id);
        let mut writer = PartitionWriter::new(&partition);
        let written = interrupt::unless(async {
            let settlement = self.write(wiki, &partition, &mut writer, report).await?;
            let keep = if settlement.changed { settlement.kept_rows(wiki) } else { vec![] };
            let _turn = self.carrying.acquire().await?;
            Ok((settlement, writer.finish(keep).await?))
        });
        let (settlement, files) = match written.await {
            Ok(written) => written,
            Err(error) => {
                writer.abandon().await;
                return Err(error);
            }
        };
        let properties = vec![(troubled_property(wiki), settlement.troubled.to_string())];
        if settlement.changed {
            let summary = self.summary(wiki, settlement.counts);
            report.snapshot =
                Some(Replacement { read: &partition, files, summary, properties }.commit(&self.lake).await?);
            tracing::info!("{}: committed; good pages: {}", wiki.id, settlement.good);
        } else if settlement.troubled != self.troubled(wiki) {
            self.lake.update_properties(move |_| properties.clone()).await?;
        }
        if !settlement.failures.is_empty() {
            self.client.check_not_halted()?;
        }
        settlement.verdict()
    }

    /// Writes the partition's next state, if it differs from the present one.
    async fn write(
        &self,
        wiki: &Wiki,
        partition: &Partition,
        writer: &mut PartitionWriter,
        report: &mut FetchedWiki,
    ) -> Result<Settlement> {
        let (listing, held) = self.discover(wiki, partition, report).await?;
        let (mut plan, troubled) = (Plan::new(listing, &held, self.flags.refetch), self.troubled(wiki));
        plan.postpone_failed(&held, &troubled, &mut fastrand::Rng::new());
        let check_shrink = |after| if self.flags.allow_shrink { Ok(()) } else { held.check_shrink(after) };

        // Until the pages are in, the report says what a run that stops here leaves behind.
        report.counts = Ledger::new(wiki, &held, &plan).close(&troubled, Utc::now()).counts;
        check_shrink(plan.reuse.len() + plan.fetch.len())?;
        let mut ledger = Ledger::new(wiki, &held, &plan);
        self.fetch(wiki, &plan.fetch, &mut ledger, writer).await?;
        let mut settlement = ledger.close(&troubled, Utc::now());
        report.counts = settlement.counts;
        report.incomplete = settlement.incomplete.clone();
        let failures = settlement.failures.iter();
        report.failures = failures
            .map(|(key, failure)| FailedPage { archive_path: key.clone(), error: failure.cause.clone() })
            .collect();
        check_shrink(settlement.good)?;

        if settlement.changed {
            for row in settlement.errors.drain(..) {
                writer.write(row.map(Summarized::new)).await?;
            }
        }
        Ok(settlement)
    }

    async fn discover(
        &self,
        wiki: &Wiki,
        partition: &Partition,
        report: &mut FetchedWiki,
    ) -> Result<(Vec<Listed>, StoredRows)> {
        let _turn = self.listing.acquire().await?;
        let (listing, heads) = tokio::try_join!(self.client.list(wiki), partition.heads())?;
        report.candidates = self.client.candidates(wiki, &listing).await;
        listing.check()?;
        Ok((listing.pages, StoredRows::new(heads)))
    }

    /// A page keeps its slot until the writer has room for it, which is what bounds memory.
    async fn fetch<'p>(
        &self,
        wiki: &Wiki,
        pages: &'p [Listed],
        ledger: &mut Ledger<'p>,
        writer: &mut PartitionWriter,
    ) -> Result<()> {
        let mut progress = progress::Pages::expect(pages.len());
        let mut turn = if pages.len() > FEW_PAGES { Some(self.fetching.acquire().await?) } else { None };
        let (mut started, mut in_flight) = (0, JoinSet::new());
        loop {
            let goes_on = started < pages.len() && !ledger.has_given_up() && self.client.check_not_halted().is_ok();
            if !goes_on {
                drop(turn.take());
            }
            tokio::select! {
                biased;
                Some(done) = in_flight.join_next() => {
                    let (n, outcome, _slot): (usize, Result<_>, _) = done?;
                    progress.one_done();
                    if let Some(row) = ledger.record(&pages[n], outcome?) {
                        writer.write(row.map(Summarized::new)).await?;
                    }
                }
                slot = self.client.slot(), if goes_on => {
                    let (client, host, key, n) = (self.client.clone(), wiki.host.clone(), pages[started].key.clone(), started);
                    in_flight.spawn(async move { (n, client.page(&slot, &host, &key).await, slot) }.in_current_span());
                    started += 1;
                }
                else => return Ok(()),
            }
        }
    }

    fn troubled(&self, wiki: &Wiki) -> Troubled {
        self.table.properties().get(&troubled_property(wiki)).map(|text| Troubled::parse(text)).unwrap_or_default()
    }

    fn summary(&self, wiki: &Wiki, counts: Counts) -> Properties {
        let counts = counts
            .by_outcome()
            .into_iter()
            .chain([("found", counts.found)])
            .map(|(name, pages)| (name, pages.to_string()));
        let about = [("wiki", wiki.id.clone()), ("version", env!("CARGO_PKG_VERSION").into())];
        let run_id = self.flags.run_id.clone().map(|id| ("run-id", id));
        counts.chain(about).chain(run_id).map(|(name, value)| (format!("dyk.{name}"), value)).collect()
    }
}

fn troubled_property(wiki: &Wiki) -> String {
    format!("dyk.failed.{}", wiki.id)
}
