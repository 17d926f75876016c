//! The list of wikis, and where each keeps its archive.
//!
//! A [`Wiki`] is one entry. `file` reads entries from TOML, with `values` for what people type in them, and the
//! [`WikiList`] decides which of a wiki's entries is in use.

mod file;
mod list;
mod values;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::list::WikiList;
pub use self::values::Pattern;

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

/// Where the entry in use came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    BuiltIn,
    Table,
    WikisFile,
    WikiEntry,
}

/// One wiki's entry. Its titles are spelt with spaces.
#[derive(Clone, Debug, Serialize)]
pub struct Wiki {
    #[serde(rename = "wiki_id")]
    pub id: String,
    pub host: String,
    pub structure: Structure,
    pub prefix: Option<String>,
    pub pattern: Option<Pattern>,
    /// Further prefixes, each with its pattern.
    pub prefixes: IndexMap<String, Pattern>,
    pub category: Option<String>,
    /// Further categories.
    pub categories: Vec<String>,
    pub subcategories: bool,
    pub titles: Vec<String>,
    /// Whole titles that are neither fetched nor reported by the audit.
    pub exclude: Vec<Pattern>,
    /// Whole titles of stored pages that the audit takes as they are.
    pub accept: Vec<Pattern>,
    pub dated: bool,
    pub confirmed: bool,
    pub origin: Origin,
    #[serde(skip)]
    has_built_in_host: bool,
}

impl Wiki {
    /// Each prefix, and what the rest of a title must match; `None` matches anything.
    pub fn all_prefixes(&self) -> impl Iterator<Item = (&String, Option<&Pattern>)> {
        let first = self.prefix.iter().map(|prefix| (prefix, self.pattern.as_ref()));
        first.chain(self.prefixes.iter().map(|(prefix, pattern)| (prefix, Some(pattern))))
    }

    pub fn all_categories(&self) -> impl Iterator<Item = &String> {
        self.category.iter().chain(&self.categories)
    }

    pub fn has_source(&self, source: Source) -> bool {
        match source {
            Source::Prefix => self.all_prefixes().next().is_some(),
            Source::Category => self.all_categories().next().is_some(),
            Source::Titles => !self.titles.is_empty(),
        }
    }

    pub fn excludes(&self, title: &str) -> bool {
        Pattern::any_matches(&self.exclude, title)
    }

    pub fn accepts(&self, title: &str) -> bool {
        Pattern::any_matches(&self.accept, title)
    }

    /// As one line, for `--wiki-entry`.
    pub fn to_entry(&self) -> String {
        if self.has_built_in_host {
            return self.to_entry_without_host();
        }
        format!("{} = {{ host = {}, {} }}", self.id, quoted(&self.host), self.keys().join(", "))
    }

    /// As the table remembers it. Without the host, a table cannot steer requests or a token elsewhere.
    pub fn to_entry_without_host(&self) -> String {
        format!("{} = {{ {} }}", self.id, self.keys().join(", "))
    }

    /// As a section of a wikis file.
    pub fn to_section(&self) -> String {
        format!("[{}]\nhost = {}\n{}\n", self.id, quoted(&self.host), self.keys().join("\n"))
    }

    /// Every key but the host, unless it has its default.
    fn keys(&self) -> Vec<String> {
        let list = |texts: &[String]| (!texts.is_empty()).then(|| quoted_list(texts.iter().map(String::as_str)));
        let patterns = |patterns: &[Pattern]| list(&patterns.iter().map(|pattern| pattern.text.clone()).collect_vec());
        let prefixes = self
            .prefixes
            .iter()
            .map(|(prefix, pattern)| format!("{} = {}", quoted(prefix), quoted(&pattern.text)))
            .join(", ");
        let values = [
            ("structure", Some(quoted(&self.structure.name()))),
            ("prefix", self.prefix.as_deref().map(quoted)),
            ("pattern", self.pattern.as_ref().map(|pattern| quoted(&pattern.text))),
            ("prefixes", (!prefixes.is_empty()).then(|| format!("{{ {prefixes} }}"))),
            ("category", self.category.as_deref().map(quoted)),
            ("categories", list(&self.categories)),
            ("subcategories", self.subcategories.then(|| "true".into())),
            ("titles", list(&self.titles)),
            ("exclude", patterns(&self.exclude)),
            ("accept", patterns(&self.accept)),
            ("dated", (!self.dated).then(|| "false".into())),
            ("confirmed", (!self.confirmed).then(|| "false".into())),
        ];
        values.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}", value?))).collect()
    }
}

/// A JSON string is a TOML string too. It has double quotes, so a whole entry fits in the shell's single ones.
fn quoted(text: &str) -> String {
    serde_json::json!(text).to_string()
}

/// A TOML array of strings.
pub fn quoted_list<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", texts.into_iter().map(quoted).join(", "))
}
