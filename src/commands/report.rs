//! A command's result, in its three forms: text for people, JSON for programs, and totals for Airflow.

use std::fmt::Display;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use crate::commands::exit::Exit;
use crate::error::{ErrorKind, describe};
use crate::mediawiki::Candidates;

pub trait Report: Serialize {
    fn lines(&self) -> Vec<String>;

    /// Small enough for the termination log.
    fn totals(&self) -> Value;

    fn verdict(&self) -> Result<()> {
        Ok(())
    }
}

pub struct Outcome {
    pub output: String,
    pub totals: Value,
    pub verdict: Result<()>,
}

impl Outcome {
    pub(super) fn of(report: impl Report, json: bool) -> Result<Self> {
        let lines = if json { vec![serde_json::to_string_pretty(&report)?] } else { report.lines() };
        // Titles and causes come from outside, and must not drive the terminal.
        let output =
            lines.iter().map(|line| line.replace(|c: char| c.is_control() && c != '\n' && !json, " ") + "\n").collect();
        Ok(Self { output, totals: report.totals(), verdict: report.verdict() })
    }
}

/// How one wiki's part of a command ended. It stops no other wiki.
#[derive(Default, Serialize)]
pub struct Ending {
    pub exit_code: Exit,
    pub error: Option<String>,
    #[serde(skip)]
    kind: Option<ErrorKind>,
}

impl Ending {
    pub fn of<T>(result: &Result<T>) -> Self {
        result.as_ref().err().map_or_else(Self::default, |error| Self {
            exit_code: Exit::of(error),
            error: Some(describe(error)),
            kind: ErrorKind::of(error),
        })
    }

    /// The worst of several wikis' endings, with a line for each cause.
    pub fn worst<'a>(endings: impl Iterator<Item = (&'a str, &'a Self)>) -> Result<()> {
        let failed = endings.filter_map(|(id, ending)| Some((id, ending, ending.error.as_ref()?))).collect_vec();
        let Some(worst) = failed.iter().map(|&(_, ending, _)| ending).max_by_key(|ending| ending.exit_code) else {
            return Ok(());
        };
        let wikis_with = |cause| failed.iter().filter(|failure| failure.2 == cause).map(|failure| failure.0).join(", ");
        let causes = failed.iter().map(|&(.., cause)| cause).unique();
        Err(worst
            .kind
            .unwrap_or(ErrorKind::Refused)
            .because(causes.map(|cause| format!("{}: {cause}", wikis_with(cause))).join("\n")))
    }
}

/// Columns of text. The first `left` of them are set flush left, and the rest, being numbers, flush right.
pub fn grid<R: IntoIterator<Item = String>>(
    left: usize,
    header: impl IntoIterator<Item = impl Display>,
    rows: impl IntoIterator<Item = R>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header.into_iter().collect_vec());
    table.add_rows(rows.into_iter().map(|row| row.into_iter().collect_vec()));
    for (n, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2)).set_cell_alignment(if n < left {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}

pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Names the table and the snapshot that a report is about.
pub fn subject(table: &str, snapshot: Option<i64>) -> String {
    snapshot.map_or_else(|| format!("{table}, which has no snapshot yet"), |id| format!("{table} at snapshot {id}"))
}

/// The first few of a list, a line each.
pub fn some(lead: &str, items: &[impl Display]) -> Vec<String> {
    const SHOWN: usize = 10;
    let more =
        items.len().checked_sub(SHOWN + 1).map(|more| format!("{lead} and {} more; --json has them all", more + 1));
    items.iter().take(SHOWN).map(|item| format!("{lead} {item}")).chain(more).collect()
}

pub fn candidates(wiki_id: &str, candidates: Option<&Candidates>) -> Vec<String> {
    let Some(Candidates { titles, wiki_entry }) = candidates else { return vec![] };
    let Some(entry) = wiki_entry else {
        return vec![format!("\n{wiki_id}: its entry finds nothing, and the wiki offers no candidate.")];
    };
    let mut lines =
        vec![format!("\n{wiki_id}: its entry finds nothing. The wiki offers these, which were not fetched:")];
    lines.extend(titles.iter().map(|candidate| format!("  {}  ({})", candidate.title, candidate.source)));
    lines.push(format!("If they are the archive, add:\n  --wiki-entry '{}'", entry.replace('\'', r"'\''")));
    lines
}
