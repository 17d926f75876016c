//! `wikis`: each wiki's entry in use, and where it came from.

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::choice::Choice;
use super::flags::Shared;
use super::report::{self, Report};
use crate::wikis::{Origin, Wiki};

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    choice: Choice,
    /// Print the entries as a file for --wikis-file
    #[arg(long, env = "DYK_TOML", value_parser = BoolishValueParser::new())]
    toml: bool,
}

#[derive(Serialize)]
pub struct InUse {
    wikis: Vec<Wiki>,
    #[serde(skip)]
    as_toml: bool,
}

impl List {
    pub async fn run(&self, shared: &Shared) -> Result<InUse> {
        let chosen = self.choice.read(shared)?;
        let table = shared.lake().await?.find().await?;
        Ok(InUse { wikis: chosen.wikis(table.as_ref())?, as_toml: self.toml })
    }
}

impl Report for InUse {
    fn lines(&self) -> Vec<String> {
        if self.as_toml {
            return self.wikis.iter().map(Wiki::to_section).collect();
        }
        let row = |wiki: &Wiki| {
            let prefixes = wiki
                .all_prefixes()
                .map(|(prefix, pattern)| format!("{prefix}<{}>", pattern.map_or(".*", |pattern| &pattern.text)));
            let excluded = wiki.exclude.iter().map(|pattern| format!("but not <{}>", pattern.text));
            let pages = prefixes.chain(wiki.all_categories().chain(&wiki.titles).cloned()).chain(excluded).join("\n");
            let notes =
                [(!wiki.confirmed, "unconfirmed"), (!wiki.dated, "undated"), (wiki.subcategories, "subcategories")];
            let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).join(", ");
            let origin = match wiki.origin {
                Origin::BuiltIn => "built-in",
                Origin::Table => "the table",
                Origin::WikisFile => "--wikis-file",
                Origin::WikiEntry => "--wiki-entry",
            };
            [wiki.id.clone(), wiki.host.clone(), origin.into(), wiki.structure.name(), notes, pages]
        };
        vec![report::grid(6, ["wiki", "host", "entry from", "structure", "notes", "pages"], self.wikis.iter().map(row))]
    }

    fn totals(&self) -> Value {
        json!({"wikis": self.wikis.len()})
    }
}
