//! The flags that several commands share, and what they open.

use std::env;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::choice::Entries;
use super::{place, properties};
use crate::lake::{Lake, TableName};

// Whatever may hold a secret is a plain string here, since clap quotes a value that it rejects.
#[derive(Args)]
#[command(next_help_heading = "Table and wikis")]
pub struct Shared {
    /// Where a new table's files go, or a REST catalog's name for that place [default: ./warehouse; with Hive or REST, the catalog's own]
    #[arg(long, env = "DYK_WAREHOUSE", global = true, value_name = "PATH_OR_URI")]
    warehouse: Option<String>,
    /// sqlite:FILE, postgres://, thrift:// (several, with commas) or http(s):// [default: <warehouse>/catalog.db]
    #[arg(long, env = "DYK_CATALOG", global = true, value_name = "URI")]
    catalog: Option<String>,
    /// The name under which a SQL catalog lists the table
    #[arg(long, env = "DYK_CATALOG_NAME", global = true, value_name = "NAME", default_value = place::DEFAULT_CATALOG_NAME)]
    catalog_name: String,
    /// An Iceberg catalog or storage property, such as s3.endpoint; repeatable, and one a line in the variable
    #[arg(long, env = "DYK_PROPERTY", global = true, value_name = "KEY=VALUE")]
    property: Vec<String>,
    /// The table; send trials to a personal database
    #[arg(
        long,
        env = "DYK_TABLE",
        global = true,
        value_name = "DATABASE.TABLE",
        default_value = "wmf_content.dyk_archive_pages_html_content"
    )]
    table: TableName,
    #[command(flatten)]
    pub entries: Entries,
}

impl Shared {
    pub async fn lake(&self) -> Result<Lake> {
        let settings = place::lake_settings(
            self.table.clone(),
            given(&self.catalog),
            &self.catalog_name,
            given(&self.warehouse),
            properties::parse(&after_variable("DYK_PROPERTY", &self.property))?,
        )?;
        Lake::open(settings).await
    }
}

/// Flags add to such a variable rather than replace it, so that a secret can stay out of the command line.
pub fn after_variable(name: &str, flags: &[String]) -> Vec<String> {
    env::var(name).into_iter().chain(flags.iter().cloned()).filter(|text| !text.trim().is_empty()).dedup().collect()
}

pub fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// A file or a folder. It expands `~`, which a shell leaves alone after `=` and in a variable.
pub fn path(text: &str) -> Result<PathBuf, String> {
    let text = text.trim();
    match text.strip_prefix('~') {
        None if text.is_empty() => Err("expected a path".into()),
        None => Ok(text.into()),
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            let home = env::home_dir().ok_or("~ has no meaning here, since HOME is not set")?;
            Ok(home.join(rest.trim_start_matches('/')))
        }
        Some(_) => Err(format!("only your own ~ is expanded; give the full path, or ./{text} for that very name")),
    }
}

pub fn number(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let upto = if range.end().is_finite() { format!("to {}", range.end()) } else { "up".into() };
    text.trim()
        .parse()
        .ok()
        .filter(|number| range.contains(number))
        .ok_or_else(|| format!("expected a number from {} {upto}", range.start()))
}

/// Such as 0.05, or 5%.
pub fn share(text: &str) -> Result<f64, String> {
    match text.trim().strip_suffix('%') {
        // Moving the point in the text gives exactly the number that the fraction would.
        Some(percent) => number(&format!("{}e-2", percent.trim()), 0.0..=1.0),
        None => number(text, 0.0..=1.0),
    }
}
