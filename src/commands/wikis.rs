//! `wikis`: the list in use.

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::choice::Choice;
use super::flags::Shared;
use super::report::{self, Report};
use crate::wikis::Wiki;

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    choice: Choice,
}

#[derive(Serialize)]
pub struct InUse {
    wikis: Vec<Wiki>,
}

impl List {
    pub fn run(&self, shared: &Shared) -> Result<InUse> {
        Ok(InUse { wikis: self.choice.wikis(shared)? })
    }
}

impl Report for InUse {
    fn lines(&self) -> Vec<String> {
        let row = |wiki: &Wiki| {
            let pattern = wiki.pattern.as_ref().map_or(".*", |pattern| &pattern.text);
            let prefix = wiki.prefix.as_ref().map(|prefix| format!("{prefix}<{pattern}>"));
            let pages = prefix.iter().chain(&wiki.category).chain(&wiki.titles).join("\n");
            let notes = [(!wiki.confirmed, "unconfirmed"), (!wiki.dated, "undated")];
            let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).join(", ");
            [wiki.id.clone(), wiki.host.clone(), wiki.structure.name(), notes, pages]
        };
        vec![report::grid(5, ["wiki", "host", "structure", "notes", "pages"], self.wikis.iter().map(row))]
    }

    fn totals(&self) -> Value {
        json!({"wikis": self.wikis.len()})
    }
}
