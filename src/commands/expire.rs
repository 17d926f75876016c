//! `expire`: keeps the table from growing for ever.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use serde::Serialize;
use serde_json::{Value, json};

use super::flags::Shared;
use super::report::{self, Report};
use crate::error::ErrorKind;
use crate::lake::Expiry;

#[derive(Args)]
pub struct Expire {
    /// Drop snapshots that were superseded this long ago, in s, m, h or d [default: the table's setting, or 90d]
    #[arg(long, env = "DYK_OLDER_THAN", value_name = "AGE", value_parser = age)]
    older_than: Option<Duration>,
    /// Show what would go, and change nothing
    #[arg(long, env = "DYK_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
}

#[derive(Serialize)]
pub struct Expired {
    table: String,
    dry_run: bool,
    #[serde(flatten)]
    expiry: Expiry,
}

impl Expire {
    pub async fn run(&self, shared: &Shared) -> Result<Expired> {
        let lake = shared.lake().await?;
        let expiry = lake.expire(self.older_than, self.dry_run).await?;
        Ok(Expired { table: lake.name.to_string(), dry_run: self.dry_run, expiry })
    }
}

fn age(text: &str) -> Result<Duration, &'static str> {
    // Taking months for minutes would delete what was meant to stay.
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err("M could be minutes or months; write m for minutes, or give days");
    }
    humantime::parse_duration(text.trim().to_lowercase().as_str())
        .map_err(|_| "expected a number and a unit (s, m, h or d), such as 90d")
}

impl Report for Expired {
    fn lines(&self) -> Vec<String> {
        let Expiry { snapshots, files, orphans, references, shared_with, failures } = &self.expiry;
        let verb = if self.dry_run { "would remove" } else { "removed" };
        let summary = format!(
            "{}: {verb} {} snapshots, {} files and {} orphan files",
            self.table,
            snapshots.len(),
            files.len(),
            orphans.len()
        );
        [
            report::some("snapshot", snapshots),
            report::some("file", files),
            report::some("orphan file", orphans),
            report::some("kept the snapshot of the tag or branch", references),
            report::some("kept the files of another table, whose metadata file is", shared_with),
            // All are named, since no later run can find another engine's file again.
            failures.iter().map(|failure| failure.error.clone()).collect(),
            vec![summary],
        ]
        .concat()
    }

    fn totals(&self) -> Value {
        let Expiry { snapshots, files, orphans, failures, .. } = &self.expiry;
        json!({
            "dry_run": self.dry_run,
            "snapshots": snapshots.len(),
            "files": files.len(),
            "leftovers": orphans.len(),
            "failures": failures.len(),
        })
    }

    fn verdict(&self) -> Result<()> {
        let failures = &self.expiry.failures;
        let Some(first) = failures.first() else { return Ok(()) };
        let kind = first.kind.unwrap_or(ErrorKind::Refused);
        Err(kind.because(format!(
            "{} files could not be deleted, and the report names them: {}",
            failures.len(),
            first.error
        )))
    }
}
