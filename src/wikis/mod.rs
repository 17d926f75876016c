//! The list of wikis, and where each keeps its archive.

mod file;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::error::ErrorKind;

const BUILT_IN: &str = include_str!("wikis.toml");
const LARGEST_FILE: u64 = 4 << 20;

/// The most pages that one wiki's archive may have.
pub const MOST_PAGES: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Structure {
    MonthlySubpages,
    YearlySubpages,
    DateSubpages,
    CategoryMembers,
    NumberedArchives,
    MultiPage,
    SinglePage,
}

/// The three ways to name pages. A structure needs one of them, and may add the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Prefix,
    Category,
    Titles,
}

impl Structure {
    pub fn source(self) -> Source {
        match self {
            Self::MonthlySubpages | Self::YearlySubpages | Self::DateSubpages => Source::Prefix,
            Self::CategoryMembers => Source::Category,
            Self::NumberedArchives | Self::MultiPage | Self::SinglePage => Source::Titles,
        }
    }

    /// As the wikis file spells it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// What the rest of a title, after the prefix, must match whole.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Pattern {
    pub text: String,
    #[serde(skip)]
    whole: Regex,
}

/// One wiki. Its titles are spelt with spaces.
#[derive(Clone, Debug, Serialize)]
pub struct Wiki {
    #[serde(rename = "wiki_id")]
    pub id: String,
    pub host: String,
    pub structure: Structure,
    pub prefix: Option<String>,
    pub pattern: Option<Pattern>,
    pub category: Option<String>,
    pub titles: Vec<String>,
    pub dated: bool,
    pub confirmed: bool,
}

impl Wiki {
    /// Whether a title that goes on with `rest` after the prefix belongs to the archive.
    pub fn accepts(&self, rest: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.whole.is_match(rest))
    }
}

pub struct Wikis(IndexMap<String, Wiki>);

impl Wikis {
    /// The built-in list or a file's, amended by `entries` in turn.
    pub fn load(path: Option<&Path>, entries: &[String]) -> Result<Self> {
        let mut wikis = Self(IndexMap::new());
        match path {
            Some(path) => wikis.amend(&path.display().to_string(), &read(path)?)?,
            None => wikis.amend("the built-in list", BUILT_IN)?,
        }
        for entry in entries {
            wikis.amend("--wiki-entry", entry)?;
        }
        Ok(wikis)
    }

    fn amend(&mut self, origin: &str, text: &str) -> Result<()> {
        let wikis = file::parse(text, &self.0)
            .map_err(|mistake| ErrorKind::Configuration.because(format!("{origin}, {mistake}")))?;
        self.0.extend(wikis.into_iter().map(|wiki| (wiki.id.clone(), wiki)));
        Ok(())
    }

    pub fn all(&self) -> Vec<Wiki> {
        self.0.values().cloned().collect()
    }

    /// The wikis with these ids, each once.
    pub fn named(&self, ids: &[String]) -> Result<Vec<Wiki>> {
        let ids = ids.iter().map(|id| id.trim().to_lowercase()).unique();
        ids.map(|id| self.0.get(&id).cloned().ok_or_else(|| self.unknown(&id))).collect()
    }

    fn unknown(&self, id: &str) -> anyhow::Error {
        let distance = |wiki: &&Wiki| {
            let names = [wiki.id.as_str(), wiki.id.trim_end_matches("wiki"), wiki.host.as_str()];
            names.map(|name| strsim::damerau_levenshtein(id, name)).into_iter().min()
        };
        let nearest = self.0.values().min_by_key(distance).map_or("", |wiki| &wiki.id);
        ErrorKind::Configuration
            .because(format!("unknown wiki {id:?}; did you mean {nearest}? `dyk-archive wikis` lists them"))
    }
}

fn read(path: &Path) -> Result<String> {
    let refuse = |cause: String| {
        ErrorKind::Configuration.because(format!("cannot read the wikis file {}: {cause}", path.display()))
    };
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(LARGEST_FILE + 1)));
    match text.map_err(|error| refuse(error.to_string()))? {
        text if text.len() as u64 > LARGEST_FILE => Err(refuse(format!("it is over {} MiB", LARGEST_FILE >> 20))),
        text => Ok(text),
    }
}

#[cfg(test)]
impl Wiki {
    pub fn built_in(id: &str) -> Self {
        Wikis::load(None, &[]).unwrap().0[id].clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_list_has_25_wikis_of_which_12_are_unconfirmed() {
        let wikis = Wikis::load(None, &[]).unwrap().all();
        assert_eq!((wikis.len(), wikis.iter().filter(|wiki| !wiki.confirmed).count()), (25, 12));
    }

    #[test]
    fn a_pattern_must_match_the_whole_rest() {
        let wiki = Wiki::built_in("ptwiki");
        assert_eq!(
            ["2020", "Recentes", "2020/x", "x Recentes"].map(|rest| wiki.accepts(rest)),
            [true, true, false, false]
        );
    }

    #[test]
    fn an_unknown_id_suggests_the_nearest() {
        let wikis = Wikis::load(None, &[]).unwrap();
        for typed in ["de", "dewik", "de.wikipedia.org"] {
            assert!(wikis.named(&[typed.into()]).unwrap_err().to_string().contains("mean dewiki?"));
        }
    }
}
