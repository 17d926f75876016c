//! A command's result, in its three forms: text for people, JSON for programs, and totals for Airflow.

use std::fmt::Display;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use crate::commands::exit::Exit;
use crate::error::{ErrorKind, describe};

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
        match result {
            Ok(_) => Self::default(),
            Err(error) => Self { exit_code: Exit::of(error), error: Some(describe(error)), kind: ErrorKind::of(error) },
        }
    }

    /// The worst of several wikis' endings, with a line for each cause.
    pub fn worst<'a>(endings: impl Iterator<Item = (&'a str, &'a Self)>) -> Result<()> {
        let failed = endings.filter(|(_, ending)| ending.error.is_some()).collect_vec();
        let Some((_, worst)) = failed.iter().max_by_key(|(_, ending)| ending.exit_code) else { return Ok(()) };
        let line = |cause: &String| {
            let wikis = failed.iter().filter(|(_, ending)| ending.error.as_ref() == Some(cause));
            format!("{}: {cause}", wikis.map(|(wiki_id, _)| wiki_id).join(", "))
        };
        let causes = failed.iter().filter_map(|(_, ending)| ending.error.as_ref()).unique();
        Err(worst.kind.unwrap_or(ErrorKind::Refused).because(causes.map(line).join("\n")))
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
