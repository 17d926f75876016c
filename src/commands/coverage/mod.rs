//! `coverage`: pages by wiki and year, so that a half-discovered archive is seen at a glance.

mod page;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::choice::Choice;
use super::flags::Shared;
use super::report::{self, Report};
use crate::archive::coverage::Coverage;
use crate::error::ErrorKind;
use crate::table::Partitions;
use crate::wikis::Wiki;

#[derive(Args)]
pub struct Grid {
    #[command(flatten)]
    choice: Choice,
    /// Also write a heat map, as one self-contained page
    #[arg(long, env = "DYK_HTML", value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Covered {
    table: String,
    snapshot: Option<i64>,
    wikis: Vec<Coverage>,
}

impl Grid {
    pub async fn run(&self, shared: &Shared) -> Result<Covered> {
        let chosen = self.choice.read(shared)?;
        let lake = shared.lake().await?;
        let table = lake.load().await?;
        let wikis = chosen.wikis(Some(&table))?;
        let partitions = Partitions::read(&table, table.snapshot_id()).await?;
        let cover = async |wiki: &Wiki| {
            anyhow::Ok(Coverage::of(
                wiki,
                &partitions
                    .of(&wiki.id)
                    .summaries()
                    .await?
                    .into_iter()
                    .map(|row| row.map(|summary| summary.bytes))
                    .collect::<Vec<_>>(),
            ))
        };
        let wikis = stream::iter(&wikis).map(cover).buffered(2).try_collect().await?;
        let covered = Covered { table: lake.name.to_string(), snapshot: table.snapshot_id(), wikis };
        if let Some(path) = &self.html {
            let refuse = |error| ErrorKind::Refused.because(format!("cannot write {}: {error}", path.display()));
            std::fs::write(path, page::render(&covered)).map_err(refuse)?;
        }
        Ok(covered)
    }
}

impl Covered {
    /// From the first year of any wiki to the last.
    fn years(&self) -> Vec<u32> {
        let years = self.wikis.iter().flat_map(|wiki| wiki.years.keys().copied());
        years.minmax().into_option().into_iter().flat_map(|(first, last)| RangeInclusive::new(first, last)).collect()
    }
}

/// What a cell shows, in the terminal and on the page alike.
fn label(wiki: &Coverage, year: u32) -> String {
    let cell = wiki.years.get(&year).copied().unwrap_or_default();
    let pages = match cell.pages {
        _ if wiki.holes.contains(&year) => "×".into(),
        0 => "·".into(),
        pages => pages.to_string(),
    };
    let marks = [(wiki.short.contains(&year), "~"), (cell.errors > 0, "!")];
    pages + &marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).join("")
}

const LEGEND: &str = "× a hole: no good page for a year within the archive's span; ~ a monthly archive with under 12 pages; ! error rows";

impl Report for Covered {
    fn lines(&self) -> Vec<String> {
        let years = self.years();
        let header = years.iter().map(|year| format!("{:02}", year % 100));
        let header =
            ["wiki".into()].into_iter().chain(header).chain(["no year", "pages", "errors", "bytes"].map(String::from));
        let rows = self.wikis.iter().map(|wiki| {
            let totals = [wiki.undated, wiki.total.pages, wiki.total.errors].map(|count| count.to_string());
            let cells = years.iter().map(|&year| label(wiki, year));
            [wiki.wiki_id.clone()].into_iter().chain(cells).chain(totals).chain([report::size(wiki.total.bytes as u64)])
        });
        let span =
            years.first().zip(years.last()).map(|(first, last)| format!(", {first} to {last}")).unwrap_or_default();
        let mut lines = vec![format!("Good pages by year{span}: {}\n", report::subject(&self.table, self.snapshot))];
        lines.extend([report::grid(1, header, rows), format!("\n{LEGEND}")]);
        let holed = self.wikis.iter().filter(|wiki| !wiki.holes.is_empty());
        lines.extend(holed.map(|wiki| format!("{}: holes in {}", wiki.wiki_id, wiki.holes.iter().join(", "))));
        lines
    }

    fn totals(&self) -> Value {
        let sum = |count: fn(&Coverage) -> usize| self.wikis.iter().map(count).sum::<usize>();
        json!({"snapshot": self.snapshot, "pages": sum(|wiki| wiki.total.pages), "holes": sum(|wiki| wiki.holes.len())})
    }
}
