//! `validate`: judges one snapshot, without reading its HTML.

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use futures::future::try_join_all;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::audit;
use super::choice::Choice;
use super::flags::{self, Shared};
use super::report::{self, Report};
use crate::archive::WikiRecord;
use crate::archive::validation::{StoredWiki, Validation, percent, share};
use crate::error::{ErrorKind, describe};
use crate::lake::Table;
use crate::table::Partitions;
use crate::wikis::Wiki;

#[derive(Args)]
pub struct Validate {
    #[command(flatten)]
    choice: Choice,
    /// Fail when this share of all rows, or more, are errors
    #[arg(long, env = "DYK_MAX_ERROR_RATE", value_name = "SHARE", default_value = "0.05", value_parser = flags::share)]
    max_error_rate: f64,
    /// Also read all HTML, and check every file's checksum
    #[arg(long, env = "DYK_READ_ALL", value_parser = BoolishValueParser::new())]
    read_all: bool,
}

#[derive(Serialize)]
pub struct Validated {
    table: String,
    snapshot: Option<i64>,
    /// Other engines can open the table by this alone.
    metadata_file: String,
    #[serde(flatten)]
    validation: Validation,
}

impl Validate {
    pub async fn run(&self, shared: &Shared) -> Result<Validated> {
        let chosen = self.choice.read(shared)?;
        let lake = shared.lake().await?;
        let table = lake.load().await?;
        let wikis = chosen.wikis(Some(&table))?;
        let partitions = Partitions::read(&table, table.snapshot_id()).await?;
        let mut stored = try_join_all(wikis.iter().map(|wiki| stored_wiki(wiki, &table, &partitions))).await?;
        for StoredWiki { wiki, rows, .. } in stored.iter_mut().filter(|_| self.read_all) {
            if let Err(error) = partitions.of(&wiki.id).verify().await {
                *rows = Err(describe_damage(error)?);
            }
        }
        let mut validation = Validation::of(stored, self.max_error_rate);
        let unlisted = partitions.wiki_ids().filter(|&id| wikis.iter().all(|wiki| wiki.id != id)).collect_vec();
        if self.choice.is_all() && !unlisted.is_empty() {
            let warning = format!("the table also holds {unlisted:?}, which the list lacks, and which were not judged");
            validation.warnings.push(warning);
        }
        let metadata_file = table.metadata_file().into();
        Ok(Validated { table: lake.name.to_string(), snapshot: table.snapshot_id(), metadata_file, validation })
    }
}

/// Damage is a result here, so that one wiki's stops no other from being judged.
pub async fn stored_wiki<'a>(wiki: &'a Wiki, table: &Table, partitions: &Partitions) -> Result<StoredWiki<'a>> {
    let rows = match partitions.of(&wiki.id).heads().await {
        Ok(rows) => Ok(rows),
        Err(error) => Err(describe_damage(error)?),
    };
    let record = WikiRecord::read(table.properties(), &wiki.id);
    let audit = record.audit(wiki, rows.as_deref().unwrap_or_default()).cloned();
    Ok(StoredWiki { wiki, rows, audit })
}

/// Any other error is passed on.
fn describe_damage(error: anyhow::Error) -> Result<String> {
    if ErrorKind::of(&error) == Some(ErrorKind::Corrupt) { Ok(describe(&error)) } else { Err(error) }
}

impl Report for Validated {
    fn lines(&self) -> Vec<String> {
        let Validation { passed, rows, errors, problems, warnings, wikis, commonest_errors, .. } = &self.validation;
        let tallies = wikis.iter().map(|wiki| {
            let counts = [wiki.good, wiki.errors, wiki.duplicates].map(|count| count.to_string());
            [wiki.wiki_id.clone()].into_iter().chain(counts).chain([audit::verdict_word(wiki.audit.as_ref())])
        });
        let mut lines = vec![report::grid(1, ["wiki", "good", "errors", "duplicates", "verdict"], tallies)];
        lines.extend(wikis.iter().flat_map(|wiki| audit::finding_lines(&wiki.wiki_id, wiki.audit.as_ref())));
        lines.push(String::new());
        lines.extend(commonest_errors.iter().map(|common| format!("{} × {}", common.rows, common.error)));
        lines.extend(warnings.iter().map(|warning| format!("note: {warning}")));
        lines.extend(problems.iter().map(|problem| format!("problem: {problem}")));
        lines.push(format!("Metadata file: {}", self.metadata_file));
        lines.push(format!(
            "Validation {}: {}: {rows} rows, {errors} errors ({})",
            if *passed { "passed" } else { "FAILED" },
            report::subject(&self.table, self.snapshot),
            percent(share(*errors, *rows))
        ));
        lines
    }

    fn totals(&self) -> Value {
        let Validation { passed, rows, errors, wikis, .. } = &self.validation;
        json!({
            "table": self.table,
            "snapshot": self.snapshot,
            "metadata_file": self.metadata_file,
            "passed": passed,
            "wikis": wikis.len(),
            "rows": rows,
            "errors": errors,
        })
    }

    fn verdict(&self) -> Result<()> {
        if self.validation.passed {
            return Ok(());
        }
        Err(ErrorKind::Refused.because(format!("the validation failed: {}", self.validation.problems.join("; "))))
    }
}
