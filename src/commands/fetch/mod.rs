//! `fetch`: its flags and its report. The work is in `run`.

mod run;

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use self::run::Run;
use super::choice::Choice;
use super::flags::Shared;
use super::report::{self, Ending, Report};
use super::requests::Requests;
use crate::archive::Counts;
use crate::commands::exit::Exit;
use crate::commands::interrupt;
use crate::error::ErrorKind;
use crate::mediawiki::Candidates;

#[derive(Args)]
pub struct Fetch {
    #[command(flatten)]
    choice: Choice,
    /// Fetch every page, even one that has not changed
    #[arg(long, env = "DYK_REFETCH", value_parser = BoolishValueParser::new())]
    refetch: bool,
    /// Commit even if a wiki is left with over 10% fewer good pages
    #[arg(long, env = "DYK_ALLOW_SHRINK", value_parser = BoolishValueParser::new())]
    allow_shrink: bool,
    /// A name for this run, such as Airflow's, to record in each snapshot
    #[arg(long, env = "DYK_RUN_ID", value_name = "ID")]
    run_id: Option<String>,
    #[command(flatten)]
    requests: Requests,
}

impl Fetch {
    pub async fn run(&self, shared: &Shared) -> Result<Fetched> {
        if !self.choice.is_made() {
            return Err(ErrorKind::Configuration.because("fetch needs --wiki ID or --all"));
        }
        let (wikis, client) = (self.choice.wikis(shared)?, self.requests.client()?);
        let run = interrupt::unless(async { Run::prepare(self, client, shared.lake().await?).await }).await?;
        let wikis = futures::future::join_all(wikis.iter().map(|wiki| run.wiki(wiki))).await;
        Ok(Fetched { table: run.lake.name.to_string(), wikis })
    }
}

#[derive(Serialize)]
pub struct Fetched {
    table: String,
    wikis: Vec<FetchedWiki>,
}

#[derive(Default, Serialize)]
struct FetchedWiki {
    wiki_id: String,
    #[serde(flatten)]
    counts: Counts,
    seconds: f64,
    /// `None` if no row changed, or nothing was committed.
    snapshot: Option<i64>,
    #[serde(flatten)]
    ending: Ending,
    /// Stored pages from which MediaWiki left out templates.
    incomplete: Vec<String>,
    failures: Vec<FailedPage>,
    candidates: Option<Candidates>,
}

#[derive(Serialize)]
struct FailedPage {
    archive_path: String,
    error: String,
}

impl Fetched {
    fn total(&self) -> Counts {
        self.wikis.iter().fold(Counts::default(), |total, wiki| total + wiki.counts)
    }

    fn seconds(&self) -> f64 {
        self.wikis.iter().map(|wiki| wiki.seconds).fold(0.0, f64::max)
    }
}

impl Report for Fetched {
    fn lines(&self) -> Vec<String> {
        let row = |name: &str, counts: Counts, seconds: f64, snapshot: String| {
            let pages = [counts.found, counts.fetched, counts.reused, counts.kept, counts.failed]
                .map(|count| count.to_string());
            [name.to_owned()].into_iter().chain(pages).chain([
                report::size(counts.bytes),
                format!("{seconds:.1}"),
                snapshot,
            ])
        };
        let rows = self.wikis.iter().map(|wiki| {
            let otherwise = if wiki.ending.exit_code == Exit::Done { "unchanged" } else { "none" };
            row(&wiki.wiki_id, wiki.counts, wiki.seconds, wiki.snapshot.map_or(otherwise.into(), |id| id.to_string()))
        });
        let total = (self.wikis.len() > 1).then(|| row("total", self.total(), self.seconds(), String::new()));
        let header = ["wiki", "found", "fetched", "reused", "kept", "failed", "bytes", "seconds", "snapshot"];
        let mut lines = vec![report::grid(1, header, rows.chain(total))];
        for FetchedWiki { wiki_id, incomplete, failures, candidates, .. } in &self.wikis {
            let failures = failures.iter().map(|page| format!("{}: {}", page.archive_path, page.error)).collect_vec();
            lines.extend(report::some(&format!("{wiki_id}: failed:"), &failures));
            lines.extend(report::some(
                &format!("{wiki_id}: incomplete, since MediaWiki omitted templates:"),
                incomplete,
            ));
            lines.extend(report::candidates(wiki_id, candidates.as_ref()));
        }
        lines
    }

    fn totals(&self) -> Value {
        let mut totals = json!(self.total());
        totals["seconds"] = self.seconds().into();
        totals["incomplete"] = self.wikis.iter().map(|wiki| wiki.incomplete.len()).sum::<usize>().into();
        if let [wiki] = &self.wikis[..] {
            totals["wiki_id"] = json!(wiki.wiki_id);
            totals["snapshot"] = json!(wiki.snapshot);
            totals["wiki_entry"] =
                json!(wiki.candidates.as_ref().and_then(|candidates| candidates.wiki_entry.as_ref()));
        }
        totals
    }

    fn verdict(&self) -> Result<()> {
        Ending::worst(self.wikis.iter().map(|wiki| (wiki.wiki_id.as_str(), &wiki.ending)))
    }
}
