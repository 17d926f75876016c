//! `discover`: the plan that `fetch` would follow.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use indicatif::HumanDuration;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::choice::Choice;
use super::flags::Shared;
use super::report::{self, Ending, Report};
use super::requests::Requests;
use crate::archive::{Listed, Plan, StoredRows};
use crate::error::ErrorKind;
use crate::mediawiki::{Candidates, Client};
use crate::table::Partitions;
use crate::wikis::Wiki;

/// What it takes to list a usual archive: one request to resolve its titles, and one for its pages.
const LISTING_REQUESTS: usize = 2;

#[derive(Args)]
pub struct Discover {
    #[command(flatten)]
    choice: Choice,
    /// Plan as fetch --refetch would
    #[arg(long, env = "DYK_REFETCH", value_parser = BoolishValueParser::new())]
    refetch: bool,
    /// Also check the right to write, with an empty file that is removed at once
    #[arg(long, env = "DYK_CHECK_WRITE", value_parser = BoolishValueParser::new())]
    check_write: bool,
    #[command(flatten)]
    requests: Requests,
}

#[derive(Serialize)]
pub struct Discovery {
    wikis: Vec<Discovered>,
    /// The pages to fetch, and an estimate for the listings.
    requests: usize,
    /// At the rate given, if the wikis keep up with it.
    seconds: f64,
}

#[derive(Default, Serialize)]
struct Discovered {
    wiki_id: String,
    confirmed: bool,
    pages: Vec<Planned>,
    /// Counted where the titles are unconfirmed, since the one page may be only an index.
    subpages_left_out: Option<usize>,
    #[serde(flatten)]
    ending: Ending,
    candidates: Option<Candidates>,
}

#[derive(Serialize)]
struct Planned {
    archive_path: String,
    rev_id: Option<i64>,
    action: &'static str,
}

impl Discover {
    pub async fn run(&self, shared: &Shared) -> Result<Discovery> {
        let (wikis, client, lake) = (self.choice.wikis(shared)?, self.requests.client()?, shared.lake().await?);
        let table = lake.find().await?;
        if self.check_write {
            lake.check_write(table.as_ref()).await?;
        }
        let partitions = match &table {
            Some(table) => Some(Partitions::read(table, table.snapshot_id()).await?),
            None => None,
        };
        let discover = async |wiki: &Wiki| {
            let mut report =
                Discovered { wiki_id: wiki.id.clone(), confirmed: wiki.confirmed, ..Discovered::default() };
            report.ending = Ending::of(&self.plan(&client, wiki, partitions.as_ref(), &mut report).await);
            report
        };
        let wikis = futures::future::join_all(wikis.iter().map(discover)).await;
        let requests = wikis.iter().map(|wiki| wiki.count("fetch") + LISTING_REQUESTS).sum();
        Ok(Discovery { wikis, requests, seconds: (requests as f64 / self.requests.rate * 10.0).ceil() / 10.0 })
    }

    async fn plan(
        &self,
        client: &Client,
        wiki: &Wiki,
        partitions: Option<&Partitions>,
        report: &mut Discovered,
    ) -> Result<()> {
        let listing = client.list(wiki).await?;
        report.candidates = client.candidates(wiki, &listing).await;
        if !wiki.confirmed {
            report.subpages_left_out = Some(client.count_subpages_left_out(wiki, &listing).await?);
        }
        listing.check()?;
        let heads = match partitions {
            Some(partitions) => partitions.of(&wiki.id).heads().await?,
            None => vec![],
        };
        let Plan { reuse, fetch, missing } = Plan::new(listing.pages, &StoredRows::new(heads), self.refetch);
        let planned = |(action, pages): (_, Vec<Listed>)| {
            pages.into_iter().map(move |page| Planned { rev_id: page.rev_id(), archive_path: page.key, action })
        };
        report.pages =
            [("fetch", fetch), ("reuse", reuse), ("missing", missing)].into_iter().flat_map(planned).collect();
        report.pages.sort_by(|a, b| a.archive_path.cmp(&b.archive_path));
        match report.candidates {
            Some(_) => Err(ErrorKind::Refused.because("none of its titles exists; mend the wiki's entry")),
            None => Ok(()),
        }
    }
}

impl Discovered {
    fn count(&self, action: &str) -> usize {
        self.pages.iter().filter(|page| page.action == action).count()
    }
}

impl Report for Discovery {
    fn lines(&self) -> Vec<String> {
        let pages = self.wikis.iter().flat_map(|wiki| {
            wiki.pages
                .iter()
                .map(|page| format!("{:<8}{:<8}{}", wiki.wiki_id.clone() + " ", page.action, page.archive_path))
        });
        let rows = self.wikis.iter().map(|wiki| {
            let counts = [wiki.pages.len(), wiki.count("fetch"), wiki.count("reuse"), wiki.count("missing")]
                .map(|count| count.to_string());
            let titles = if wiki.confirmed { "confirmed" } else { "unconfirmed" };
            [wiki.wiki_id.clone(), titles.into()]
                .into_iter()
                .chain(counts)
                .chain([report::or_dash(wiki.subpages_left_out)])
        });
        let header = ["wiki", "titles", "found", "to fetch", "to reuse", "missing", "subpages left out"];
        let time = HumanDuration(Duration::from_secs_f64(self.seconds));
        let summary = [
            String::new(),
            report::grid(2, header, rows),
            format!("\nfetch would send about {} requests: {time} at this rate.", self.requests),
        ];
        let candidates = self.wikis.iter().flat_map(|wiki| report::candidates(&wiki.wiki_id, wiki.candidates.as_ref()));
        pages.chain(summary).chain(candidates).collect()
    }

    fn totals(&self) -> Value {
        let sum = |count: fn(&Discovered) -> usize| self.wikis.iter().map(count).sum::<usize>();
        let entries = self.wikis.iter().filter_map(|wiki| wiki.candidates.as_ref()?.wiki_entry.as_ref()).join("\n");
        json!({
            "found": sum(|wiki| wiki.pages.len()),
            "to_fetch": sum(|wiki| wiki.count("fetch")),
            "subpages_left_out": sum(|wiki| wiki.subpages_left_out.unwrap_or(0)),
            "requests": self.requests,
            "seconds": self.seconds,
            "wiki_entry": Some(entries).filter(|entries| !entries.is_empty()),
        })
    }

    fn verdict(&self) -> Result<()> {
        Ending::worst(self.wikis.iter().map(|wiki| (wiki.wiki_id.as_str(), &wiki.ending)))
    }
}
