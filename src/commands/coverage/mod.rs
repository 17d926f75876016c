//! `coverage`: pages and facts by wiki and year, and the page on which a backfill is signed off.

mod grid;
mod page;

use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::choice::Choice;
use super::flags::{self, Shared};
use super::report::Report;
use super::validate::stored_wiki;
use crate::archive::coverage::Coverage;
use crate::archive::validation::{Tally, Validation};
use crate::error::ErrorKind;
use crate::table::Partitions;
use crate::wikis::Wiki;

/// Where a table has no summaries yet, they are worked out from the HTML, which takes memory.
const WIKIS_AT_ONCE: usize = 2;

#[derive(Args)]
pub struct Cover {
    #[command(flatten)]
    choice: Choice,
    /// Also write the sign-off page, as one self-contained file
    #[arg(long, env = "DYK_HTML", value_name = "FILE", value_parser = flags::path)]
    html: Option<PathBuf>,
    /// On that page, the share of error rows that fails the table, as for validate
    #[arg(long, env = "DYK_MAX_ERROR_RATE", value_name = "SHARE", default_value = "0.05", value_parser = flags::share)]
    max_error_rate: f64,
}

#[derive(Serialize)]
pub struct CoverageReport {
    table: String,
    snapshot: Option<i64>,
    wikis: Vec<Coverage>,
    #[serde(skip)]
    entries: Vec<Wiki>,
    #[serde(skip)]
    validation: Validation,
    #[serde(skip)]
    has_all_wikis: bool,
    #[serde(skip)]
    made_at: DateTime<Utc>,
}

/// All that the report has on one wiki.
#[derive(Clone, Copy)]
struct WikiReport<'a> {
    entry: &'a Wiki,
    coverage: &'a Coverage,
    tally: &'a Tally,
}

impl Cover {
    pub async fn run(&self, shared: &Shared) -> Result<CoverageReport> {
        let chosen = self.choice.read(shared)?;
        let lake = shared.lake().await?;
        let table = lake.load().await?;
        let entries = chosen.wikis(Some(&table))?;
        let partitions = Partitions::read(&table, table.snapshot_id()).await?;
        let made_at = Utc::now();

        let read = async |wiki| {
            let stored = stored_wiki(wiki, &table, &partitions).await?;
            let rows = if stored.rows.is_ok() { partitions.of(&wiki.id).summaries().await? } else { vec![] };
            anyhow::Ok((stored, Coverage::of(&wiki.id, &rows, made_at.date_naive())))
        };
        let (stored, wikis) = stream::iter(&entries).map(read).buffered(WIKIS_AT_ONCE).try_collect().await?;
        let validation = Validation::of(stored, self.max_error_rate);

        let report = CoverageReport {
            table: lake.name.to_string(),
            snapshot: table.snapshot_id(),
            wikis,
            entries,
            validation,
            has_all_wikis: self.choice.is_all(),
            made_at,
        };
        if let Some(path) = &self.html {
            std::fs::write(path, page::render(&report))
                .map_err(|error| ErrorKind::Refused.wrap(error))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(report)
    }
}

impl CoverageReport {
    fn each_wiki(&self) -> impl Iterator<Item = WikiReport<'_>> {
        let parts = itertools::izip!(&self.entries, &self.wikis, &self.validation.wikis);
        parts.map(|(entry, coverage, tally)| WikiReport { entry, coverage, tally })
    }

    /// From the first year of any wiki to the last that has a page or should have one.
    fn years(&self) -> Vec<u32> {
        let years = self.wikis.iter().flat_map(|wiki| wiki.years.keys().chain(&wiki.overdue).copied());
        years.minmax().into_option().into_iter().flat_map(|(first, last)| first..=last).collect()
    }
}

impl Report for CoverageReport {
    fn lines(&self) -> Vec<String> {
        grid::lines(self)
    }

    fn totals(&self) -> Value {
        let sum = |count: fn(&Coverage) -> usize| self.wikis.iter().map(count).sum::<usize>();
        json!({"snapshot": self.snapshot, "pages": sum(|wiki| wiki.total.pages), "holes": sum(|wiki| wiki.holes.len())})
    }

    /// Gaps are for a person to judge, and `validate` judges the rest. Only counts that are unknown fail this command.
    fn verdict(&self) -> Result<()> {
        let damage = |tally: &Tally| Some(format!("{} cannot be read: {}", tally.wiki_id, tally.damage.as_ref()?));
        let causes = self.validation.wikis.iter().filter_map(damage).join("\n");
        if causes.is_empty() { Ok(()) } else { Err(ErrorKind::Corrupt.because(causes)) }
    }
}
