//! `completeness`: the share of the wikis' current revisions that the table holds.

mod pushgateway;

use anyhow::Result;
use chrono::Utc;
use clap::Args;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use self::pushgateway::Pushgateway;
use super::choice::Choice;
use super::flags::{self, Shared};
use super::report::{self, Ending, Report};
use super::requests::Requests;
use crate::archive::StoredRows;
use crate::archive::completeness::{Completeness, DayCounter};
use crate::archive::validation::{percent, share};
use crate::commands::exit::Exit;
use crate::error::ErrorKind;
use crate::lake::{Lake, Properties};
use crate::table::Partitions;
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
    #[serde(flatten)]
    ending: Ending,
}

impl Compare {
    pub async fn run(&self, shared: &Shared) -> Result<Compared> {
        let (wikis, client) = (self.choice.wikis(shared)?, self.requests.client()?);
        let gateway = self.pushgateway.as_deref().map(Pushgateway::new).transpose()?;
        let lake = shared.lake().await?;
        let table = lake.load().await?;
        let (partitions, reading) = (Partitions::read(&table, table.snapshot_id()).await?, Semaphore::new(2));
        let compare = async |wiki: &Wiki| {
            let rows = async {
                let _turn = reading.acquire().await?;
                partitions.of(&wiki.id).summaries().await
            };
            let compared = tokio::try_join!(client.list(wiki), rows).and_then(|(listing, rows)| {
                listing.check().map(|()| Completeness::of(&listing.pages, &StoredRows::new(rows)))
            });
            ComparedWiki {
                wiki_id: wiki.id.clone(),
                ending: Ending::of(&compared),
                completeness: compared.unwrap_or_default(),
            }
        };
        let wikis = futures::future::join_all(wikis.iter().map(compare)).await;

        let (held, listed) = wikis
            .iter()
            .fold((0, 0), |(held, listed), wiki| (held + wiki.completeness.held, listed + wiki.completeness.listed));
        let (name, snapshot, ratio) = (lake.name.to_string(), table.snapshot_id(), share(held, listed));
        let mut compared = Compared {
            table: name,
            snapshot,
            passed: false,
            listed,
            held,
            ratio,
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

    /// A day counts only when the whole is known: every wiki was asked for, and none was out of reach.
    async fn publish(&self, gateway: &Pushgateway, lake: &Lake, compared: &Compared) -> Result<()> {
        let mut counters = None;
        if self.choice.is_all() && compared.wikis.iter().all(|wiki| wiki.ending.exit_code != Exit::TryAgain) {
            let today = Utc::now().date_naive();
            let steps =
                [DayCounter::CHECKED].into_iter().chain((compared.ratio < self.min).then_some(DayCounter::UNDER));
            let step = move |properties: &Properties| {
                steps.clone().flat_map(|counter| counter.step(properties, today)).collect()
            };
            counters = Some(lake.update_properties(step).await?);
        }
        gateway.push(compared, counters.as_ref()).await
    }
}

impl Report for Compared {
    fn lines(&self) -> Vec<String> {
        let rows = self.wikis.iter().map(|ComparedWiki { wiki_id, completeness: found, ending }| {
            let counts =
                [found.listed, found.held, found.missing.len(), found.stale.len()].map(|count| count.to_string());
            let cells = counts.into_iter().chain([percent(found.ratio), report::size(found.bytes as u64)]);
            [wiki_id.clone()]
                .into_iter()
                .chain(cells.map(|cell| report::or_dash(ending.error.is_none().then_some(cell))))
        });
        let mut lines = vec![
            report::grid(1, ["wiki", "listed", "held", "missing", "stale", "share", "bytes"], rows),
            String::new(),
        ];
        for ComparedWiki { wiki_id, completeness, .. } in &self.wikis {
            lines.extend(report::some(&format!("{wiki_id}: missing:"), &completeness.missing));
            lines.extend(report::some(&format!("{wiki_id}: stale:"), &completeness.stale));
        }
        let (verdict, subject) =
            (if self.passed { "passed" } else { "FAILED" }, report::subject(&self.table, self.snapshot));
        lines.push(format!(
            "Completeness {verdict}: {subject} holds {} of {} pages ({})",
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
        Ending::worst(
            self.wikis.iter().map(|wiki| (wiki.wiki_id.as_str(), &wiki.ending)).chain([("--pushgateway", &self.push)]),
        )?;
        let empty = self
            .wikis
            .iter()
            .filter(|wiki| wiki.completeness.held == 0)
            .map(|wiki| format!("it holds nothing current of {}", wiki.wiki_id));
        let under =
            (self.ratio < self.min).then(|| format!("it holds {}, under {}", percent(self.ratio), percent(self.min)));
        match under.into_iter().chain(empty).join("; ") {
            causes if causes.is_empty() => Ok(()),
            causes => Err(ErrorKind::Refused.because(format!("the table is incomplete: {causes}; run fetch"))),
        }
    }
}
