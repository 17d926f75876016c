//! What `fetch` and `discover` both start from: a wiki's listing, set beside what the table has of it.

use anyhow::Result;

use crate::archive::audit::AuditMemory;
use crate::archive::losses::{self, Reason, Unlisted};
use crate::archive::{Intent, Listed, Listing, Plan, Row, StoredRows, Summary, Watermarks, WikiRecord};
use crate::error::{ErrorKind, describe};
use crate::mediawiki::Client;
use crate::table::Partition;
use crate::wikis::Wiki;

pub struct Situation {
    pub listing: Listing,
    pub stored: StoredRows<Summary>,
    pub unlisted: Unlisted,
    pub record: WikiRecord,
    pub audit_memory: AuditMemory,
    /// The stored rows cannot be read, and are to be replaced whatever they were.
    pub is_repair: bool,
    watermarks: Watermarks,
    intent: Intent,
}

impl Situation {
    pub async fn read(
        client: &Client,
        wiki: &Wiki,
        partition: Option<&Partition>,
        record: WikiRecord,
        intent: Intent,
    ) -> Result<Self> {
        let (mut listing, rows) = tokio::try_join!(client.list(wiki), read_rows(wiki, partition, intent))?;
        let is_repair = rows.is_none();
        let rows = rows.unwrap_or_default();
        let watermarks = record.watermarks(&rows);
        let audit_memory = if intent.refetch { AuditMemory::default() } else { record.audit_memory(wiki, &rows) };
        let stored = StoredRows::new(rows);

        let mut unlisted = Unlisted::find(wiki, &listing, &stored);
        let answers = client.look_up(&wiki.host, unlisted.in_question()).await?;
        unlisted.settle(answers, wiki, &mut listing, intent.allow_shrink || !record.was_filled_by(wiki));
        Ok(Self { listing, stored, unlisted, record, audit_memory, is_repair, watermarks, intent })
    }

    /// Whether the page's stored row is up to date, as far as a listing can tell.
    pub fn is_current(&self, page: &Listed) -> bool {
        let is_up_to_date = self
            .stored
            .good(&page.key)
            .zip(page.latest())
            .is_some_and(|(row, latest)| self.watermarks.is_current(row, latest));
        is_up_to_date && !self.intent.refetch && !self.record.failed.contains(&page.key)
    }

    pub fn plan(&self) -> Plan {
        let mut plan = Plan::new(self.listing.pages.clone(), |page| self.is_current(page));
        plan.fetch_volatile();
        plan.postpone_failed(&self.stored, &self.record.failed, &mut fastrand::Rng::new());
        plan
    }

    /// The number of good pages that the wiki must stay near. Pages that the entry excludes are no loss.
    pub fn most_pages(&self) -> usize {
        let most = self.record.most_pages().max(self.stored.good_rows().count());
        if self.intent.allow_shrink { 0 } else { most - self.unlisted.leaving_for(Reason::Excluded).len() }
    }

    /// Refuses a plan that must lose pages, before any is fetched.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        if !self.intent.allow_shrink {
            self.unlisted.check_none_is_dropped().map_err(unless_meant)?;
        }
        let omitted = self.unlisted.leaving_for(Reason::NoLongerOmitted).len();
        let kept =
            plan.missing.iter().filter(|page| page.is_unusable() && self.stored.good(&page.key).is_some()).count();
        losses::check_shrink(self.most_pages(), plan.reuse.len() + plan.fetch.len() + omitted + kept)
            .map_err(unless_meant)
    }
}

/// Adds to a refused loss how to allow it.
pub fn unless_meant(refusal: anyhow::Error) -> anyhow::Error {
    ErrorKind::Refused.because(format!("{}; if the loss is meant, pass --allow-shrink", describe(&refusal)))
}

/// `None` where the rows are damaged, and the run is to replace them all.
async fn read_rows(wiki: &Wiki, partition: Option<&Partition>, intent: Intent) -> Result<Option<Vec<Row<Summary>>>> {
    let Some(partition) = partition else { return Ok(Some(vec![])) };
    match partition.summaries().await {
        Err(error) if intent.refetch && ErrorKind::of(&error) == Some(ErrorKind::Corrupt) => {
            tracing::warn!("{}: every row is replaced, since {}", wiki.id, describe(&error));
            Ok(None)
        }
        rows => rows.map(Some),
    }
}
