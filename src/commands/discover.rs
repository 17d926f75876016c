//! `discover`: a dry run of `fetch`. It audits each wiki's entry, and shows what would be added and removed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use indicatif::HumanDuration;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::audit::{self, Auditor};
use super::choice::Choice;
use super::flags::Shared;
use super::planning::Situation;
use super::report::{self, Ending, Report};
use super::requests::Requests;
use crate::archive::audit::{Audit, Verdict};
use crate::archive::losses::{Reason, Removal};
use crate::archive::{Intent, Listed, PageStatus, Plan, WikiRecord};
use crate::lake::Table;
use crate::mediawiki::Client;
use crate::table::Partitions;
use crate::wikis::Wiki;

/// What it takes to list and audit a usual archive.
const OTHER_REQUESTS: usize = 4;

#[derive(Args)]
pub struct Discover {
    #[command(flatten)]
    choice: Choice,
    /// Plan as fetch --refetch would
    #[arg(long, env = "DYK_REFETCH", value_parser = BoolishValueParser::new())]
    refetch: bool,
    /// Also check the right to write, with a small file that is removed at once
    #[arg(long, env = "DYK_CHECK_WRITE", value_parser = BoolishValueParser::new())]
    check_write: bool,
    /// End with every page, and what fetch would do to it
    #[arg(long, env = "DYK_TITLES", value_parser = BoolishValueParser::new())]
    titles: bool,
    #[command(flatten)]
    requests: Requests,
}

#[derive(Serialize)]
pub struct Discovery {
    wikis: Vec<Discovered>,
    /// The pages to fetch, and an estimate for the listings and the audit.
    requests: usize,
    /// At the rate given, if the wikis keep up with it.
    seconds: f64,
    #[serde(skip)]
    shows_titles: bool,
}

#[derive(Default, Serialize)]
struct Discovered {
    wiki_id: String,
    confirmed: bool,
    audit: Option<Audit>,
    /// The pages that have no good row yet.
    added: Vec<String>,
    removed: Vec<Removal>,
    pages: Vec<Planned>,
    #[serde(flatten)]
    ending: Ending,
}

#[derive(Serialize)]
struct Planned {
    archive_path: String,
    rev_id: Option<i64>,
    action: &'static str,
}

impl Discover {
    pub async fn run(&self, shared: &Shared) -> Result<Discovery> {
        let chosen = self.choice.read(shared)?;
        let client = self.requests.client()?;
        let lake = shared.lake().await?;
        let table = lake.find().await?;
        let wikis = chosen.wikis(table.as_ref())?;
        if self.check_write {
            lake.check_write(table.as_ref()).await?;
        }
        let stored = match &table {
            Some(table) => Some((table, Partitions::read(table, table.snapshot_id()).await?)),
            None => None,
        };
        let discover = async |wiki: &Wiki| {
            let mut report =
                Discovered { wiki_id: wiki.id.clone(), confirmed: wiki.confirmed, ..Discovered::default() };
            report.ending = Ending::of(&self.wiki(&client, wiki, stored.as_ref(), &mut report).await);
            report
        };
        let wikis = futures::future::join_all(wikis.iter().map(discover)).await;
        let requests = wikis.iter().map(|wiki| wiki.count("fetch") + OTHER_REQUESTS).sum();
        let seconds = (requests as f64 / self.requests.rate * 10.0).ceil() / 10.0;
        Ok(Discovery { wikis, requests, seconds, shows_titles: self.titles })
    }

    async fn wiki(
        &self,
        client: &Client,
        wiki: &Wiki,
        stored: Option<&(&Table, Partitions)>,
        report: &mut Discovered,
    ) -> Result<()> {
        let partition = stored.map(|(_, partitions)| partitions.of(&wiki.id));
        let record = stored.map(|(table, _)| WikiRecord::read(table.properties(), &wiki.id)).unwrap_or_default();
        let intent = Intent { refetch: self.refetch, allow_shrink: false };
        let situation = Situation::read(client, wiki, partition.as_ref(), record, intent).await?;
        let plan = situation.plan();
        report.note_plan(&situation, &plan);

        let omitted = situation.unlisted.leaving_for(Reason::NoLongerOmitted).into_iter().cloned().collect_vec();
        let mut pages = situation.listing.pages.clone();
        pages.extend(client.look_up(&wiki.host, &omitted).await?.into_iter().map(Arc::new));
        let current = pages.iter().filter(|page| situation.is_current(page) || omitted.contains(&page.key));
        let rows = current.filter_map(|page| situation.stored.good(&page.key)).collect_vec();
        let archive = audit::archive_pages(&pages, &rows);
        let auditor = Auditor::of_sample(client, wiki, &situation.listing, archive, partition.as_ref()).await?;
        let (audit, _) = auditor.run(situation.audit_memory.clone()).await?;
        report.audit.insert(audit).check()?;
        situation.check(&plan)
    }
}

impl Discovered {
    fn note_plan(&mut self, situation: &Situation, plan: &Plan) {
        let is_stored = |page: &&Arc<Listed>| situation.stored.good(&page.key).is_some();
        let planned = |action, page: &Listed| Planned { archive_path: page.key.clone(), rev_id: page.rev_id(), action };
        let actions = [("fetch", &plan.fetch), ("reuse", &plan.reuse), ("missing", &plan.missing)];
        let pages = actions.into_iter().flat_map(|(action, pages)| pages.iter().map(move |page| planned(action, page)));
        self.pages = pages.sorted_by(|a, b| a.archive_path.cmp(&b.archive_path)).collect();
        self.added = plan.fetch.iter().filter(|page| !is_stored(page)).map(|page| page.key.clone()).sorted().collect();

        let gone = plan
            .missing
            .iter()
            .filter(|page| page.status == PageStatus::Missing)
            .filter(is_stored)
            .map(|page| (&page.key, Reason::Gone));
        let former_keys = situation.listing.pages.iter().flat_map(|page| &page.former_keys).unique();
        let moved = former_keys.filter(|key| situation.stored.good(key).is_some()).map(|key| (key, Reason::Moved));
        let unlisted = [Reason::Gone, Reason::Excluded, Reason::NotInEntry].into_iter();
        let unlisted = unlisted
            .flat_map(|reason| situation.unlisted.leaving_for(reason).into_iter().map(move |key| (key, reason)));
        self.removed = gone
            .chain(moved)
            .chain(unlisted)
            .map(|(key, reason)| Removal { archive_path: key.clone(), reason })
            .collect();
    }

    fn count(&self, action: &str) -> usize {
        self.pages.iter().filter(|page| page.action == action).count()
    }

    fn is_suspect(&self) -> bool {
        self.audit.as_ref().is_some_and(|audit| audit.verdict == Verdict::Suspect)
    }

    fn next_step(&self) -> &'static str {
        match &self.audit {
            Some(Audit { wiki_entry: Some(_), .. }) => "use the entry below",
            _ if self.is_suspect() => "fix its entry",
            _ if self.ending.error.is_some() => "see the error",
            _ => "fetch it",
        }
    }

    /// For a wiki that is new to the table, the count says enough.
    fn change_lines(&self) -> Vec<String> {
        let added = if self.added.len() < self.pages.len() - self.count("missing") { &self.added[..] } else { &[] };
        let removed =
            self.removed.iter().map(|page| format!("{}: {}", page.archive_path, page.reason.describe())).collect_vec();
        let wiki_id = &self.wiki_id;
        [
            report::some(&format!("{wiki_id}: would add:"), added),
            report::some(&format!("{wiki_id}: would remove:"), &removed),
        ]
        .concat()
    }
}

impl Report for Discovery {
    fn lines(&self) -> Vec<String> {
        let rows = self.wikis.iter().map(|wiki| {
            let words = [wiki.wiki_id.clone(), audit::verdict_word(wiki.audit.as_ref()), wiki.next_step().into()];
            let counts = [
                wiki.pages.len(),
                wiki.count("fetch"),
                wiki.count("reuse"),
                wiki.count("missing"),
                wiki.added.len(),
                wiki.removed.len(),
            ];
            words.into_iter().chain(counts.map(|count| count.to_string()))
        });
        let header =
            ["wiki", "verdict", "what to do", "found", "to fetch", "to reuse", "missing", "to add", "to remove"];
        let mut lines = vec![report::grid(3, header, rows)];
        lines.extend(self.wikis.iter().flat_map(|wiki| audit::finding_lines(&wiki.wiki_id, wiki.audit.as_ref())));
        lines.push(String::new());
        lines.extend(self.wikis.iter().flat_map(Discovered::change_lines));
        let time = HumanDuration(Duration::from_secs_f64(self.seconds));
        lines.push(format!("fetch would send about {} requests: {time} at this rate.", self.requests));
        if !self.shows_titles {
            lines.push("--titles lists every page.".into());
            return lines;
        }
        lines.push(String::new());
        for Discovered { wiki_id, pages, .. } in &self.wikis {
            lines.extend(pages.iter().map(|page| format!("{wiki_id:<7} {:<8}{}", page.action, page.archive_path)));
        }
        lines
    }

    fn totals(&self) -> Value {
        let sum = |count: fn(&Discovered) -> usize| self.wikis.iter().map(count).sum::<usize>();
        let audits = self.wikis.iter().filter_map(|wiki| wiki.audit.as_ref());
        let entries = audits.clone().filter_map(|audit| audit.wiki_entry.as_ref()).join("\n");
        json!({
            "found": sum(|wiki| wiki.pages.len()),
            "to_fetch": sum(|wiki| wiki.count("fetch")),
            "to_add": sum(|wiki| wiki.added.len()),
            "to_remove": sum(|wiki| wiki.removed.len()),
            "requests": self.requests,
            "seconds": self.seconds,
            "verdict": audits.map(|audit| audit.verdict).max_by_key(|&verdict| verdict == Verdict::Suspect),
            "wiki_entry": Some(entries).filter(|entries| !entries.is_empty()),
        })
    }

    fn verdict(&self) -> Result<()> {
        Ending::worst(self.wikis.iter().map(|wiki| (wiki.wiki_id.as_str(), &wiki.ending)))
    }
}
