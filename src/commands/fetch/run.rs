//! One run of `fetch`. Every wiki goes the same way, on its own: listing, plan, pages, files, audit, commit.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use itertools::Itertools;
use opentelemetry::KeyValue;
use tokio::sync::{SemaphorePermit, SetOnce};

use super::download::Download;
use super::loss_watch::LossWatch;
use super::turns::Turns;
use super::{FailedPage, Fetch, FetchedWiki};
use crate::archive::audit::{Audit, AuditMemory};
use crate::archive::losses::check_shrink;
use crate::archive::{Audited, Counts, Intent, Ledger, Settlement, Summarized, SyncState, WikiRecord};
use crate::commands::audit::{self, Auditor};
use crate::commands::interrupt;
use crate::commands::planning::{Situation, unless_meant};
use crate::commands::report::Ending;
use crate::lake::{Lake, Properties, Table};
use crate::mediawiki::Client;
use crate::table::{NextFiles, Partition, PartitionWriter, Partitions, Replacement};
use crate::telemetry::metrics;
use crate::wikis::Wiki;

pub struct Run<'a> {
    flags: &'a Fetch,
    client: Arc<Client>,
    pub lake: Lake,
    pub table: Table,
    partitions: Partitions,
    /// Set when the table is known to take our writes.
    writable: SetOnce<()>,
    turns: Turns,
}

/// A wiki's next state, written but not yet committed.
struct NextState {
    settlement: Settlement,
    /// `None` if no row changes.
    files: Option<NextFiles>,
    record: WikiRecord,
    /// The audit, or why there is none. Either way, what was fetched is committed.
    audit: Result<Audit>,
}

impl<'a> Run<'a> {
    pub async fn prepare(flags: &'a Fetch, client: Client, lake: Lake) -> Result<Self> {
        let table = lake.find_or_create().await?;
        let partitions = Partitions::read(&table, table.snapshot_id()).await?;
        Ok(Self {
            flags,
            client: Arc::new(client),
            lake,
            table,
            partitions,
            writable: SetOnce::new(),
            turns: Turns::new(),
        })
    }

    /// Runs beside the first listings. No wiki fetches a page until it has passed.
    pub(super) async fn check_write(&self) -> Result<()> {
        interrupt::unless(self.lake.check_write(Some(&self.table))).await?;
        Ok(self.writable.set(())?)
    }

    #[tracing::instrument(name = "wiki", skip_all, fields(wiki_id = wiki.id, otel.status_description))]
    pub(super) async fn wiki(&self, wiki: &Wiki) -> FetchedWiki {
        let start = Instant::now();
        let mut report = FetchedWiki { wiki_id: wiki.id.clone(), ..FetchedWiki::default() };
        report.ending = Ending::of(&self.sync(wiki, &mut report).await);
        report.seconds = start.elapsed().as_millis() as f64 / 1000.0;
        tracing::Span::current().record("otel.status_description", &report.ending.error);
        count_in_metrics(wiki, report.counts);
        report
    }

    async fn sync(&self, wiki: &Wiki, report: &mut FetchedWiki) -> Result<()> {
        let partition = self.partitions.of(&wiki.id);
        let (situation, turn) = interrupt::unless(self.list(wiki, &partition)).await?;

        // A signal may drop everything up to the commit. The ledger and the writer outlive that.
        let mut ledger = Ledger::new(wiki, &situation.stored, self.intent());
        let mut writer = PartitionWriter::new(&partition);
        let fetched =
            interrupt::unless(self.fetch_pages(wiki, &situation, &partition, turn, &mut ledger, &mut writer)).await;
        let counts_so_far = ledger.counts_so_far();
        let prepared = async {
            fetched?;
            let settlement = self.settle(&situation, ledger, report)?;
            interrupt::unless(self.write_and_audit(wiki, &situation, &partition, settlement, &mut writer)).await
        };
        let NextState { settlement, files, record, audit } = match prepared.await {
            Ok(next) => next,
            Err(error) => {
                report.counts = counts_so_far;
                writer.abandon().await;
                return Err(error);
            }
        };

        report.audit = audit.as_ref().ok().cloned();
        report.snapshot = self.commit(wiki, &partition, files, &record, settlement.counts).await?;
        report.is_unchanged = report.snapshot.is_none();
        report.removed = settlement.removals(&situation.stored, &situation.unlisted);
        if !settlement.failures.is_empty() {
            self.client.check_not_halted()?;
        }
        let audit = audit?;
        settlement.check_none_is_held_back().map_err(unless_meant)?;
        audit.check()?;
        settlement.check_some_row_is_good()
    }

    async fn list(&self, wiki: &Wiki, partition: &Partition) -> Result<(Situation, SemaphorePermit<'_>)> {
        let turn = self.turns.list().await?;
        let record = WikiRecord::read(self.table.properties(), &wiki.id);
        Ok((Situation::read(&self.client, wiki, Some(partition), record, self.intent()).await?, turn))
    }

    fn intent(&self) -> Intent {
        Intent { refetch: self.flags.refetch, allow_shrink: self.flags.allow_shrink }
    }

    async fn fetch_pages(
        &self,
        wiki: &Wiki,
        situation: &Situation,
        partition: &Partition,
        listing_turn: SemaphorePermit<'_>,
        ledger: &mut Ledger<'_>,
        writer: &mut PartitionWriter,
    ) -> Result<()> {
        let plan = situation.plan();
        ledger.add(&plan);
        situation.check(&plan)?;
        let turn = self.turns.fetch(listing_turn, plan.fetch.len()).await?;
        self.writable.wait().await;
        let can_lose_facts = !self.flags.allow_shrink && situation.stored.good_rows().next().is_some();
        let losses = can_lose_facts.then(|| LossWatch::new(partition));
        Download { client: &self.client, wiki, situation, ledger, writer, losses }.run(&plan, turn).await
    }

    /// Refuses a next state that must not be committed.
    fn settle(&self, situation: &Situation, ledger: Ledger, report: &mut FetchedWiki) -> Result<Settlement> {
        let settlement = ledger.close(&situation.record.failed, situation.listing.started_at);
        let good_rows = settlement.good_rows();
        let truncated = good_rows.iter().filter(|row| row.html().is_some_and(|summary| summary.is_truncated()));
        report.counts = settlement.counts;
        report.incomplete = truncated.map(|row| row.archive_path.clone()).sorted().collect();
        let failures = settlement.failures.iter();
        report.failures = failures
            .map(|(key, failure)| FailedPage { archive_path: key.clone(), error: failure.cause.clone() })
            .collect();
        if settlement.is_blocked && settlement.counts.fetched == 0 {
            settlement.check_reached()?;
        }
        // Where the wiki failed, that is the news, and not that pages are lacking.
        check_shrink(situation.most_pages(), good_rows.len())
            .or_else(|error| settlement.check_reached().and(Err(unless_meant(error))))?;
        Ok(settlement)
    }

    async fn write_and_audit(
        &self,
        wiki: &Wiki,
        situation: &Situation,
        partition: &Partition,
        settlement: Settlement,
        writer: &mut PartitionWriter,
    ) -> Result<NextState> {
        let files = match settlement.changed || situation.is_repair {
            true => Some(self.finish_files(&settlement, writer).await?),
            false => None,
        };
        let next_partition = files.as_ref().map_or_else(|| partition.clone(), NextFiles::partition);
        let audited = self.audit(wiki, situation, &settlement, &next_partition).await;

        let rows = settlement.good_rows();
        let most_pages = situation.most_pages().max(rows.len());
        let record = WikiRecord {
            entry: WikiRecord::entry_to_remember(wiki),
            audited: match &audited {
                Ok((audit, memory)) => Some(Audited::new(audit, memory.clone(), wiki, &rows)),
                Err(_) => situation.record.audited.clone(),
            },
            sync: Some(SyncState::new(settlement.watermarks, most_pages, wiki, &rows)),
            failed: settlement.failed.clone(),
        };
        Ok(NextState { settlement, files, record, audit: audited.map(|(audit, _)| audit) })
    }

    async fn finish_files(&self, settlement: &Settlement, writer: &mut PartitionWriter) -> Result<NextFiles> {
        let _turn = self.turns.finish().await?;
        for row in settlement.new_errors.iter().cloned() {
            writer.write(row.map(|summary| Summarized { html: String::new(), summary })).await?;
        }
        writer.finish(settlement.kept.iter().map(|row| row.clone().map(drop)).collect()).await
    }

    /// A wiki that could not really be read is not judged.
    async fn audit(
        &self,
        wiki: &Wiki,
        situation: &Situation,
        settlement: &Settlement,
        next: &Partition,
    ) -> Result<(Audit, AuditMemory)> {
        settlement.check_reached()?;
        let archive = audit::archive_pages(&settlement.pages, &settlement.good_rows());
        // A page that was found to be a copy may be the only one left of its facts.
        let memory = if settlement.has_lost_facts(&situation.stored) {
            AuditMemory::default()
        } else {
            situation.audit_memory.clone()
        };
        let auditor = Auditor::of_table(&self.client, wiki, &situation.listing, archive, next);
        auditor.run(memory).await.context("the audit did not finish")
    }

    /// The rows, the entry and the verdict change together. Gives the new snapshot, if rows changed.
    async fn commit(
        &self,
        wiki: &Wiki,
        read: &Partition,
        files: Option<NextFiles>,
        record: &WikiRecord,
        counts: Counts,
    ) -> Result<Option<i64>> {
        let present = self.table.properties();
        let properties = record.properties(present, &wiki.id);
        let Some(files) = files else {
            if properties.iter().any(|(key, value)| present.get(key).map_or("", String::as_str) != value) {
                self.lake.update_properties(move |_| properties.clone()).await?;
            }
            return Ok(None);
        };
        let snapshot =
            Replacement { read, files, summary: self.summary(wiki, counts), properties }.commit(&self.lake).await?;
        tracing::info!("{}: committed; good pages: {}", wiki.id, counts.found - counts.failed);
        Ok(Some(snapshot))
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

fn count_in_metrics(wiki: &Wiki, counts: Counts) {
    let wiki_id = KeyValue::new("wiki_id", wiki.id.clone());
    for (outcome, pages) in counts.by_outcome() {
        metrics().rows.add(pages as u64, &[wiki_id.clone(), KeyValue::new("outcome", outcome)]);
    }
    metrics().bytes.add(counts.bytes, &[wiki_id]);
}
