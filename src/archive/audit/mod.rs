//! The audit's judgement: whether a wiki's entry takes the whole archive, and nothing else.
//!
//! - [`near`] says which other pages are worth a look, and `shape` sorts their titles into families.
//! - A [`Family`] is judged by a sample, each page against the [`ShownFacts`] of the stored ones.
//! - [`Evidence`] is all that was found. It gives the [`Audit`], whose entry `amend` makes.
//! - [`main_page`] finds the box of facts, for a wiki whose entry finds none.

mod amend;
mod evidence;
mod family;
pub mod main_page;
pub mod near;
mod shape;
mod shown;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::evidence::{ArchivePage, Evidence, Fullness};
pub use self::family::{AuditMemory, Family, MissingPages, NearPage};
pub use self::shape::shapes;
pub use self::shown::{Judgement, ShownFacts, sentences};
use crate::error::ErrorKind;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Complete,
    Suspect,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// TOML for `--wiki-entry` that settles the findings. `None` if no entry can, or there are none.
    pub wiki_entry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    MissingPages,
    NoFacts,
    ForeignPages,
    Truncated,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// How many pages it is about. The table remembers only the first of their titles.
    pub pages: usize,
    pub titles: Vec<String>,
    pub evidence: String,
    /// From those pages, to judge by.
    pub sentences: Vec<String>,
    /// TOML for `--wiki-entry` that marks it as a false alarm.
    pub dismiss: String,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingPages => "missing pages",
            Self::NoFacts => "no facts",
            Self::ForeignPages => "foreign pages",
            Self::Truncated => "truncated",
        }
    }
}

impl Audit {
    pub fn new(findings: Vec<Finding>, wiki_entry: Option<String>) -> Self {
        let verdict = if findings.is_empty() { Verdict::Complete } else { Verdict::Suspect };
        Self { verdict, findings, wiki_entry }
    }

    /// Small enough for the table's properties.
    pub fn abridged(&self) -> Self {
        const MOST_TITLES: usize = 20;
        let mut audit = self.clone();
        audit.findings.iter_mut().for_each(|finding| finding.titles.truncate(MOST_TITLES));
        audit
    }

    /// Such as "no facts, missing pages".
    pub fn kinds(&self) -> String {
        self.findings.iter().map(|finding| finding.kind.name()).unique().join(", ")
    }

    /// Fails if the wiki is suspect.
    pub fn check(&self) -> Result<()> {
        let advice = match self.wiki_entry {
            Some(_) => "check the findings, then use the entry that comes with them",
            None => "check the findings, then fix the wiki's entry or dismiss them in it",
        };
        match self.verdict {
            Verdict::Complete => Ok(()),
            Verdict::Suspect => {
                Err(ErrorKind::Refused.because(format!("the audit finds it suspect ({}); {advice}", self.kinds())))
            }
        }
    }
}
