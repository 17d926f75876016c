//! `validate`: judges one snapshot, without reading its HTML.

use anyhow::Result;
use clap::Args;
use futures::future::try_join_all;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::choice::Choice;
use super::flags::{self, Shared};
use super::report::{self, Report};
use crate::archive::validation::{Validation, percent, share};
use crate::error::ErrorKind;
use crate::table::Partitions;
use crate::wikis::Wiki;

#[derive(Args)]
pub struct Validate {
    #[command(flatten)]
    choice: Choice,
    /// Fail when this share of all rows, or more, are errors
    #[arg(long, env = "DYK_MAX_ERROR_RATE", value_name = "SHARE", default_value = "0.05", value_parser = flags::share)]
    max_error_rate: f64,
}

#[derive(Serialize)]
pub struct Validated {
    table: String,
    snapshot: Option<i64>,
    #[serde(flatten)]
    validation: Validation,
}

impl Validate {
    pub async fn run(&self, shared: &Shared) -> Result<Validated> {
        let (wikis, lake) = (self.choice.wikis(shared)?, shared.lake().await?);
        let table = lake.load().await?;
        let partitions = Partitions::read(&table, table.snapshot_id()).await?;
        let heads = try_join_all(wikis.iter().map(async |wiki: &Wiki| partitions.of(&wiki.id).heads().await)).await?;
        let mut validation = Validation::of(wikis.iter().zip(heads).collect(), self.max_error_rate);
        let unlisted = partitions.wiki_ids().filter(|&id| wikis.iter().all(|wiki| wiki.id != id)).collect_vec();
        if self.choice.is_all() && !unlisted.is_empty() {
            validation
                .warnings
                .push(format!("the table also holds {unlisted:?}, which the list lacks, and which were not judged"));
        }
        Ok(Validated { table: lake.name.to_string(), snapshot: table.snapshot_id(), validation })
    }
}

impl Report for Validated {
    fn lines(&self) -> Vec<String> {
        let Validation { passed, rows, errors, problems, warnings, wikis, commonest_errors } = &self.validation;
        let tallies = wikis.iter().map(|wiki| {
            [wiki.wiki_id.clone()]
                .into_iter()
                .chain([wiki.good, wiki.errors, wiki.duplicates].map(|count| count.to_string()))
        });
        let mut lines = vec![report::grid(1, ["wiki", "good", "errors", "duplicates"], tallies), String::new()];
        lines.extend(commonest_errors.iter().map(|common| format!("{} × {}", common.rows, common.error)));
        lines.extend(warnings.iter().map(|warning| format!("note: {warning}")));
        lines.extend(problems.iter().map(|problem| format!("problem: {problem}")));
        let (verdict, subject) =
            (if *passed { "passed" } else { "FAILED" }, report::subject(&self.table, self.snapshot));
        lines.push(format!(
            "Validation {verdict}: {subject}: {rows} rows, {errors} errors ({})",
            percent(share(*errors, *rows))
        ));
        lines
    }

    fn totals(&self) -> Value {
        let Validation { passed, rows, errors, wikis, .. } = &self.validation;
        json!({"table": self.table, "snapshot": self.snapshot, "passed": passed, "wikis": wikis.len(), "rows": rows, "errors": errors})
    }

    fn verdict(&self) -> Result<()> {
        if self.validation.passed {
            return Ok(());
        }
        Err(ErrorKind::Refused.because(format!("the validation failed: {}", self.validation.problems.join("; "))))
    }
}
