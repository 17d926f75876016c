//! `fetch`: its flags and its report. `run` tells one wiki's way, `turns` when it may take each step.
//! `download` gets its pages, and `loss_watch` holds back those that have lost their facts.

mod download;
mod loss_watch;
mod run;
mod turns;

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use futures::FutureExt;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use self::run::Run;
use super::audit;
use super::choice::Choice;
use super::flags::Shared;
use super::report::{self, Ending, Report};
use super::requests::Requests;
use crate::archive::Counts;
use crate::archive::audit::Audit;
use crate::archive::losses::Removal;
use crate::commands::interrupt;
use crate::error::ErrorKind;

#[derive(Args)]
pub struct Fetch {
    #[command(flatten)]
    choice: Choice,
    /// Fetch every page, even one that has not changed
    #[arg(long, env = "DYK_REFETCH", value_parser = BoolishValueParser::new())]
    refetch: bool,
    /// Commit even where that loses pages or facts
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
        let chosen = self.choice.read(shared)?;
        let client = self.requests.client()?;
        let run = interrupt::unless(async { Run::prepare(self, client, shared.lake().await?).await }).await?;
        let wikis = chosen.wikis(Some(&run.table))?;
        let wikis = futures::future::join_all(wikis.iter().map(|wiki| run.wiki(wiki)));
        let ((), wikis) = tokio::try_join!(run.check_write(), wikis.map(Ok))?;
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
    #[serde(skip)]
    is_unchanged: bool,
    #[serde(flatten)]
    ending: Ending,
    /// Stored pages from which MediaWiki left out templates. Those are fetched as rows of their own.
    incomplete: Vec<String>,
    failures: Vec<FailedPage>,
    /// The pages that left the table.
    removed: Vec<Removal>,
    /// `None` if the run did not get that far.
    audit: Option<Audit>,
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

    fn removed(&self) -> usize {
        self.wikis.iter().map(|wiki| wiki.removed.len()).sum()
    }

    fn seconds(&self) -> f64 {
        self.wikis.iter().map(|wiki| wiki.seconds).fold(0.0, f64::max)
    }
}

impl FetchedWiki {
    fn snapshot_word(&self) -> String {
        match self.snapshot {
            Some(id) => id.to_string(),
            None if self.is_unchanged => "unchanged".into(),
            None => "none".into(),
        }
    }

    fn notes(&self) -> Vec<String> {
        let wiki_id = &self.wiki_id;
        let failures = self.failures.iter().map(|page| format!("{}: {}", page.archive_path, page.error)).collect_vec();
        let removed =
            self.removed.iter().map(|page| format!("{}: {}", page.archive_path, page.reason.describe())).collect_vec();
        let untried = self.counts.untried;
        let stopped =
            (untried > 0).then(|| format!("{wiki_id}: stopped with {untried} pages not tried, and nothing committed"));
        [
            Vec::from_iter(stopped),
            report::some(&format!("{wiki_id}: failed:"), &failures),
            report::some(&format!("{wiki_id}: removed:"), &removed),
            report::some(&format!("{wiki_id}: incomplete, since MediaWiki omitted templates:"), &self.incomplete),
            audit::finding_lines(wiki_id, self.audit.as_ref()),
        ]
        .concat()
    }
}

impl Report for Fetched {
    fn lines(&self) -> Vec<String> {
        let figures = |name: &str, counts: Counts, removed: usize, seconds: f64| {
            let pages = [counts.found, counts.fetched, counts.reused, counts.kept, counts.failed, removed]
                .map(|count| count.to_string());
            [&[name.to_owned()], &pages[..], &[report::size(counts.bytes), format!("{seconds:.1}")]].concat()
        };
        let rows = self.wikis.iter().map(|wiki| {
            let words = vec![audit::verdict_word(wiki.audit.as_ref()), wiki.snapshot_word()];
            [figures(&wiki.wiki_id, wiki.counts, wiki.removed.len(), wiki.seconds), words].concat()
        });
        let total = (self.wikis.len() > 1).then(|| figures("total", self.total(), self.removed(), self.seconds()));
        let header = [
            "wiki", "found", "fetched", "reused", "kept", "failed", "removed", "bytes", "seconds", "verdict",
            "snapshot",
        ];
        let grid = report::grid(1, header, rows.chain(total));
        [grid].into_iter().chain(self.wikis.iter().flat_map(FetchedWiki::notes)).collect()
    }

    fn totals(&self) -> Value {
        let mut totals = json!(self.total());
        totals["seconds"] = self.seconds().into();
        totals["removed"] = self.removed().into();
        totals["incomplete"] = self.wikis.iter().map(|wiki| wiki.incomplete.len()).sum::<usize>().into();
        if let [wiki] = &self.wikis[..] {
            totals["wiki_id"] = json!(wiki.wiki_id);
            totals["snapshot"] = json!(wiki.snapshot);
            totals["verdict"] = json!(wiki.audit.as_ref().map(|audit| audit.verdict));
            totals["wiki_entry"] = json!(wiki.audit.as_ref().and_then(|audit| audit.wiki_entry.as_ref()));
        }
        totals
    }

    fn verdict(&self) -> Result<()> {
        Ending::worst(self.wikis.iter().map(|wiki| (wiki.wiki_id.as_str(), &wiki.ending)))
    }
}
