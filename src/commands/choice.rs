//! The flags that say which wikis a command is about, and where their entries come from.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::flags::{Shared, after_variable};
use crate::wikis::{Wiki, Wikis};

#[derive(Args)]
pub struct Entries {
    /// A TOML list of wikis, in place of the built-in one
    #[arg(long, env = "DYK_WIKIS_FILE", global = true, value_name = "FILE")]
    wikis_file: Option<PathBuf>,
    /// Replaces or adds the wikis that it names; repeatable
    #[arg(long, env = "DYK_WIKI_ENTRY", global = true, value_name = "TOML")]
    wiki_entry: Vec<String>,
}

impl Entries {
    pub fn wikis(&self) -> Result<Wikis> {
        Wikis::load(self.wikis_file.as_deref(), &after_variable("DYK_WIKI_ENTRY", &self.wiki_entry))
    }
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
        let wikis = shared.entries.wikis()?;
        let named = wikis.named(&self.wiki)?;
        Ok(if self.is_all() { wikis.all() } else { named })
    }

    /// For commands that pass the table's rows on: "all" is all that it holds, listed or not.
    pub fn ids<'a>(&self, shared: &Shared, stored: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
        let listed = self.wikis(shared)?.into_iter().map(|wiki| wiki.id);
        Ok(listed.chain(stored.filter(|_| self.is_all()).map(str::to_owned)).unique().collect())
    }
}
