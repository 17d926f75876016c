//! The flags that several commands share, and what they open.

use std::env;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::place;
use crate::error::ErrorKind;
use crate::lake::{Lake, Properties, TableName};
use crate::mediawiki::{self, Client};
use crate::wikis::{Wiki, Wikis};
use crate::{http, secrets};

// Whatever may hold a secret is a plain string here, since clap quotes a value that it rejects.
#[derive(Args)]
#[command(next_help_heading = "Table and wikis")]
pub struct Shared {
    /// Where a new table's files go [default: ./warehouse; with Hive or REST, the catalog's own]
    #[arg(long, env = "DYK_WAREHOUSE", global = true, value_name = "PATH_OR_URI")]
    warehouse: Option<String>,
    /// sqlite:FILE, postgres://, thrift:// (several, with commas) or http(s):// [default: <warehouse>/catalog.db]
    #[arg(long, env = "DYK_CATALOG", global = true, value_name = "URI")]
    catalog: Option<String>,
    /// The name under which a SQL catalog lists the table
    #[arg(long, env = "DYK_CATALOG_NAME", global = true, value_name = "NAME", default_value = "default")]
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
    /// A TOML list of wikis, in place of the built-in one
    #[arg(long, env = "DYK_WIKIS_FILE", global = true, value_name = "FILE")]
    wikis_file: Option<PathBuf>,
    /// Replaces or adds the wikis that it names; repeatable
    #[arg(long, env = "DYK_WIKI_ENTRY", global = true, value_name = "TOML")]
    wiki_entry: Vec<String>,
}

impl Shared {
    pub async fn lake(&self) -> Result<Lake> {
        let (catalog, warehouse) = (given(&self.catalog), given(&self.warehouse));
        Lake::open(place::lake_settings(
            self.table.clone(),
            catalog,
            &self.catalog_name,
            warehouse,
            self.properties()?,
        )?)
        .await
    }

    pub fn wikis(&self) -> Result<Wikis> {
        Wikis::load(self.wikis_file.as_deref(), &after_variable("DYK_WIKI_ENTRY", &self.wiki_entry))
    }

    fn properties(&self) -> Result<Properties> {
        let property = |line: &str| {
            let (key, value) =
                line.split_once('=').ok_or_else(|| ErrorKind::Configuration.because("--property must be KEY=VALUE"))?;
            let (key, value) = (key.trim().to_lowercase(), value.trim());
            if ["secret", "token", "password", "credential", "authorization", "api-key"]
                .iter()
                .any(|word| key.contains(word))
            {
                secrets::hide(value);
            }
            Ok((key, value.to_owned()))
        };
        let all = after_variable("DYK_PROPERTY", &self.property);
        all.iter()
            .flat_map(|text| text.trim_start_matches('\u{feff}').lines())
            .filter(|line| !line.trim().is_empty())
            .map(property)
            .collect()
    }
}

/// Flags add to such a variable rather than replace it, so that a secret can stay out of the command line.
fn after_variable(name: &str, flags: &[String]) -> Vec<String> {
    env::var(name).into_iter().chain(flags.iter().cloned()).filter(|text| !text.trim().is_empty()).dedup().collect()
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

#[derive(Args)]
pub struct Choice {
    /// A wiki, such as enwiki; repeatable, or several with commas
    #[arg(long, env = "DYK_WIKI", value_name = "ID", value_delimiter = ',')]
    wiki: Vec<String>,
    /// Every wiki in the list
    #[arg(long)]
    all: bool,
}

impl Choice {
    pub fn is_made(&self) -> bool {
        self.all || !self.wiki.is_empty()
    }

    pub fn is_all(&self) -> bool {
        self.all || self.wiki.is_empty()
    }

    pub fn wikis(&self, shared: &Shared) -> Result<Vec<Wiki>> {
        let wikis = shared.wikis()?;
        let named = wikis.named(&self.wiki)?;
        Ok(if self.is_all() { wikis.all() } else { named })
    }

    /// For commands that pass the table's rows on: "all" is all that it holds, listed or not.
    pub fn ids<'a>(&self, shared: &Shared, stored: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
        let listed = self.wikis(shared)?.into_iter().map(|wiki| wiki.id);
        Ok(listed.chain(stored.filter(|_| self.is_all()).map(str::to_owned)).unique().collect())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Requests")]
pub struct Requests {
    /// How Wikimedia can reach you; it goes in the User-Agent (required). A bearer token goes in DYK_ACCESS_TOKEN
    #[arg(long, env = "DYK_CONTACT", value_name = "EMAIL_OR_URL")]
    contact: Option<String>,
    /// Send every request here, with the wiki's Host header [default: https://<host>]
    #[arg(long, env = "DYK_ENDPOINT", value_name = "URL")]
    endpoint: Option<String>,
    /// Requests a second, for the whole process; fractions work
    #[arg(long, env = "DYK_RATE", value_name = "N", default_value = "3", value_parser = |text: &str| number(text, 0.001..=f64::INFINITY))]
    pub rate: f64,
    /// Requests in flight, of which at most one on the Action API
    #[arg(long, env = "DYK_CONCURRENCY", value_name = "N", default_value = "3", value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: u16,
}

impl Requests {
    pub fn client(&self) -> Result<Client> {
        let is_reachable = |contact: &&str| contact.contains('@') || contact.contains("://");
        let contact = given(&self.contact).filter(is_reachable).ok_or_else(|| {
            ErrorKind::Configuration.because("--contact (or DYK_CONTACT) must give your e-mail address or a URL: Wikimedia requires one in the User-Agent")
        })?;
        Client::new(mediawiki::Settings {
            contact: contact.into(),
            endpoint: given(&self.endpoint).map(|url| http::address("--endpoint", url)).transpose()?,
            rate: self.rate,
            concurrency: self.concurrency.into(),
            token: given(&env::var("DYK_ACCESS_TOKEN").ok()).map(str::to_owned),
        })
    }
}

fn number(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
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
