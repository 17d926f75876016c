//! `completeness`: the share of the wikis' current revisions that the table holds.

mod pushgateway;

use anyhow::Result;
use chrono::Utc;
use clap::Args;
use futures::{StreamExt, stream};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use self::pushgateway::Pushgateway;
use super::audit;
use super::choice::Choice;
use super::flags::{self, Shared};
use super::report::{self, Ending, Report};
use super::requests::Requests;
use crate::archive::audit::{Audit, Verdict};
use crate::archive::completeness::{Completeness, DayCounter};
use crate::archive::validation::{percent, share};
use crate::archive::{StoredRows, WikiRecord};
use crate::error::ErrorKind;
use crate::lake::{Lake, Properties};
use crate::mediawiki::Client;
use crate::table::{Partition, Partitions};
use crate::wikis::Wiki;

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    choice: Choice,
    /// Fail when the table holds less than this share
    #[arg(long, env = "DYK_MIN", value_name = "SHARE", default_value = "0.995", value_parser = flags::share)]
    min: f64,
    /// Push the figures to this Prometheus Pushgateway, and count the day in the table's properties
    #[arg(long, env = "DYK_PUSHGATEWAY", value_name = "URL")]
    pushgateway: Option<String>,
    #[command(flatten)]
    requests: Requests,
}

#[derive(Serialize)]
pub struct Compared {
    table: String,
    snapshot: Option<i64>,
    passed: bool,
    listed: usize,
    held: usize,
    ratio: f64,
    min: f64,
    wikis: Vec<ComparedWiki>,
    /// Why the figures were not pushed.
    push_error: Option<String>,
    #[serde(skip)]
    push: Ending,
}

#[derive(Serialize)]
struct ComparedWiki {
    wiki_id: String,
    #[serde(flatten)]
    completeness: Completeness,
    /// As the table remembers it.
    audit: Option<Audit>,
    #[serde(flatten)]
    ending: Ending,
}

/// Another engine's files must be read whole to be measured.
const READING_AT_ONCE: usize = 8;

impl Compare {
    pub async fn run(&self, shared: &Shared) -> Result<Compared> {
        let chosen = self.choice.read(shared)?;
        let client = self.requests.client()?;
        let gateway = self.pushgateway.as_deref().map(Pushgateway::new).transpose()?;
        let lake = shared.lake().await?;
        let table = lake.load().await?;
        let wikis = chosen.wikis(Some(&table))?;
        let partitions = Partitions::read(&table, table.snapshot_id()).await?;
        let compare = |wiki| ComparedWiki::of(wiki, &client, &partitions, table.properties());
        let wikis: Vec<_> = stream::iter(&wikis).map(compare).buffered(READING_AT_ONCE).collect().await;

        let held = wikis.iter().map(|wiki| wiki.completeness.held).sum();
        let listed = wikis.iter().map(|wiki| wiki.completeness.listed).sum();
        let mut compared = Compared {
            table: lake.name.to_string(),
            snapshot: table.snapshot_id(),
            passed: false,
            listed,
            held,
            ratio: share(held, listed),
            min: self.min,
            wikis,
            push_error: None,
            push: Ending::default(),
        };
        compared.passed = compared.verdict().is_ok();
        if let Some(gateway) = gateway {
            compared.push = Ending::of(&self.publish(&gateway, &lake, &compared).await);
            compared.push_error = compared.push.error.clone();
        }
        Ok(compared)
    }

    /// A day counts only when the whole is known: every wiki was asked for, and could be compared.
    async fn publish(&self, gateway: &Pushgateway, lake: &Lake, compared: &Compared) -> Result<()> {
        let mut counters = None;
        if self.choice.is_all() && compared.wikis.iter().all(|wiki| wiki.ending.error.is_none()) {
            let today = Utc::now().date_naive();
            let steps = [DayCounter::CHECKED].into_iter().chain((!compared.passed).then_some(DayCounter::UNDER));
            let step = move |properties: &Properties| {
                steps.clone().flat_map(|counter| counter.step(properties, today)).collect()
            };
            counters = Some(lake.update_properties(step).await?);
        }
        gateway.push(compared, counters.as_ref()).await
    }
}

impl ComparedWiki {
    async fn of(wiki: &Wiki, client: &Client, partitions: &Partitions, properties: &Properties) -> Self {
        let mut compared = Self {
            wiki_id: wiki.id.clone(),
            completeness: Completeness::default(),
            audit: None,
            ending: Ending::default(),
        };
        let record = WikiRecord::read(properties, &wiki.id);
        compared.ending = Ending::of(&compared.compare(wiki, client, &partitions.of(&wiki.id), &record).await);
        compared
    }

    async fn compare(
        &mut self,
        wiki: &Wiki,
        client: &Client,
        partition: &Partition,
        record: &WikiRecord,
    ) -> Result<()> {
        let (listing, rows) = tokio::try_join!(client.list(wiki), partition.summaries())?;
        self.audit = record.audit(wiki, &rows).cloned();
        self.completeness = Completeness::of(&listing.pages, &StoredRows::new(rows));
        match listing.unmatched.iter().find(|source| !wiki.accepts(source)) {
            Some(source) => {
                Err(ErrorKind::Refused.because(format!("{source:?} matches no page; see `dyk-archive discover`")))
            }
            None => Ok(()),
        }
    }

    fn problem(&self) -> Option<String> {
        match &self.audit {
            Some(audit) if audit.verdict == Verdict::Suspect => {
                Some(format!("{} is suspect ({})", self.wiki_id, audit.kinds()))
            }
            _ => (self.completeness.held == 0).then(|| format!("it holds nothing current of {}", self.wiki_id)),
        }
    }
}

impl Report for Compared {
    fn lines(&self) -> Vec<String> {
        let rows = self.wikis.iter().map(|ComparedWiki { wiki_id, completeness: found, audit, ending }| {
            let counts =
                [found.listed, found.held, found.missing.len(), found.stale.len()].map(|count| count.to_string());
            let cells = counts.into_iter().chain([percent(found.ratio), report::size(found.bytes as u64)]);
            let cells = cells.map(|cell| report::or_dash(ending.error.is_none().then_some(cell)));
            [wiki_id.clone()].into_iter().chain(cells).chain([audit::verdict_word(audit.as_ref())])
        });
        let header = ["wiki", "listed", "held", "missing", "stale", "share", "bytes", "verdict"];
        let mut lines = vec![report::grid(1, header, rows), String::new()];
        for ComparedWiki { wiki_id, completeness, .. } in &self.wikis {
            lines.extend(report::some(&format!("{wiki_id}: missing:"), &completeness.missing));
            lines.extend(report::some(&format!("{wiki_id}: stale:"), &completeness.stale));
        }
        lines.push(format!(
            "Completeness {}: {} holds {} of {} pages ({})",
            if self.passed { "passed" } else { "FAILED" },
            report::subject(&self.table, self.snapshot),
            self.held,
            self.listed,
            percent(self.ratio)
        ));
        lines
    }

    fn totals(&self) -> Value {
        json!({"snapshot": self.snapshot, "passed": self.passed, "listed": self.listed, "held": self.held, "ratio": self.ratio})
    }

    fn verdict(&self) -> Result<()> {
        let endings = self.wikis.iter().map(|wiki| (wiki.wiki_id.as_str(), &wiki.ending));
        Ending::worst(endings.chain([("--pushgateway", &self.push)]))?;
        let under =
            (self.ratio < self.min).then(|| format!("it holds {}, under {}", percent(self.ratio), percent(self.min)));
        match under.into_iter().chain(self.wikis.iter().filter_map(ComparedWiki::problem)).join("; ") {
            causes if causes.is_empty() => Ok(()),
            causes => Err(ErrorKind::Refused.because(format!("the table is incomplete: {causes}; run fetch"))),
        }
    }
}
