//! The flags that say which wikis a command is about, and where their entries come from.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::flags::{self, Shared, after_variable};
use crate::archive::WikiRecord;
use crate::lake::Table;
use crate::wikis::{Wiki, WikiList};

#[derive(Args)]
pub struct Entries {
    /// A TOML list of wikis, in place of the built-in one
    #[arg(long, env = "DYK_WIKIS_FILE", global = true, value_name = "FILE", value_parser = flags::path)]
    wikis_file: Option<PathBuf>,
    /// Changes or adds the wikis that it names, and fetch has the table remember it; repeatable
    #[arg(long, env = "DYK_WIKI_ENTRY", global = true, value_name = "TOML")]
    wiki_entry: Vec<String>,
}

#[derive(Args)]
pub struct Choice {
    /// A wiki, such as enwiki or en; repeatable, or several with commas
    #[arg(long, env = "DYK_WIKI", value_name = "ID", value_delimiter = ',')]
    wiki: Vec<String>,
    /// Every wiki in the list
    #[arg(long)]
    all: bool,
}

impl Choice {
    fn named(&self) -> impl Iterator<Item = &String> {
        self.wiki.iter().filter(|name| !name.trim().is_empty())
    }

    pub fn is_made(&self) -> bool {
        self.all || self.named().next().is_some()
    }

    pub fn is_all(&self) -> bool {
        self.all || self.named().next().is_none()
    }

    /// Call it before the table is opened, so that a mistake costs nothing.
    pub fn read(&self, shared: &Shared) -> Result<Chosen> {
        let Entries { wikis_file, wiki_entry } = &shared.entries;
        let list = WikiList::read(wikis_file.as_deref(), &after_variable("DYK_WIKI_ENTRY", wiki_entry))?;
        let named: Vec<_> = self.named().map(|name| list.id_of(name)).try_collect()?;
        let ids = if self.is_all() { list.ids() } else { named.into_iter().unique().collect() };
        Ok(Chosen { list, ids })
    }

    /// For commands that pass the table's rows on: "all" is all that it holds, listed or not.
    pub fn ids<'a>(&self, shared: &Shared, stored: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
        let listed = self.read(shared)?.ids.into_iter();
        Ok(listed.chain(stored.filter(|_| self.is_all()).map(str::to_owned)).unique().collect())
    }
}

/// The wikis that a command is about. Their entries are known only with the table.
pub struct Chosen {
    list: WikiList,
    ids: Vec<String>,
}

impl Chosen {
    pub fn wikis(&self, table: Option<&Table>) -> Result<Vec<Wiki>> {
        let remembered = |id| table.and_then(|table| WikiRecord::read(table.properties(), id).entry);
        self.ids.iter().map(|id| self.list.entry(id, remembered(id).as_deref())).collect()
    }
}
