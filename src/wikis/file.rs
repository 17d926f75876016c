//! Reads entries from TOML, and says where they are wrong.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, ValueDeserializer};

use super::values::{self, Pattern};
use super::{MOST_PAGES, Origin, Source, Wiki};

/// In place of a wiki's keys, this asks for the entry that the program was built with.
const BUILT_IN: &str = "built-in";

#[derive(Debug, thiserror::Error)]
#[error("line {line}{}: {cause}", .wiki.as_ref().map(|wiki| format!(", {wiki}")).unwrap_or_default())]
pub struct Mistake {
    line: usize,
    wiki: Option<String>,
    cause: String,
}

/// What is wrong, and at which offset of the text.
struct Fault {
    offset: usize,
    cause: String,
}

impl Fault {
    fn at(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, cause: cause.into() }
    }

    fn of(error: &toml::de::Error, otherwise: usize) -> Self {
        Self::at(error.span().map_or(otherwise, |span| span.start), error.message().trim().replace('\n', "; "))
    }

    fn in_text(self, text: &str, wiki: Option<&str>) -> Mistake {
        let line = text.bytes().take(self.offset).filter(|&byte| byte == b'\n').count() + 1;
        Mistake { line, wiki: wiki.map(str::to_owned).or_else(|| heading_above(text, line)), cause: self.cause }
    }
}

/// Broken TOML has no tables to ask, so the nearest `[heading]` names the wiki.
fn heading_above(text: &str, line: usize) -> Option<String> {
    let headings = text.lines().take(line).filter_map(|line| line.trim().strip_prefix('[')?.split_once(']'));
    headings.last().map(|(name, _)| name.trim_matches(['[', ' ']).to_owned())
}

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table of one wiki's settings under its id, such as [enwiki], or \"built-in\""
)]
struct Keys {
    host: Option<Text>,
    structure: Option<Text>,
    prefix: Option<Text>,
    pattern: Option<Text>,
    prefixes: Option<IndexMap<String, Text>>,
    category: Option<Text>,
    categories: Option<Vec<Text>>,
    subcategories: Option<bool>,
    titles: Option<Vec<Text>>,
    exclude: Option<Vec<Text>>,
    accept: Option<Vec<Text>>,
    dated: Option<bool>,
    confirmed: Option<bool>,
}

/// One wiki's part of a TOML text. What it means depends on the entry that it follows.
pub struct Amendment {
    pub id: String,
    /// `None` asks for the built-in entry.
    keys: Option<Keys>,
    text: Arc<str>,
    offset: usize,
}

pub fn parse(text: &str) -> Result<Vec<Amendment>, Mistake> {
    let table = DeTable::parse(text).map_err(|error| Fault::of(&error, 0).in_text(text, None))?.into_inner();
    let shared_text = Arc::<str>::from(text);
    let mut amendments = Vec::new();
    let mut ids = HashSet::new();
    for (name, value) in table {
        let id = name.get_ref().trim().to_lowercase();
        let offset = name.span().start;
        let mistake = |fault: Fault| fault.in_text(text, Some(&id));
        if id.is_empty() || id.len() > 64 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            let cause = "a wiki's id is its database name, such as enwiki: up to 64 letters, digits and _";
            return Err(mistake(Fault::at(offset, cause)));
        }
        if !ids.insert(id.clone()) {
            return Err(mistake(Fault::at(offset, "it is listed twice")));
        }
        let is_built_in = value
            .get_ref()
            .as_str()
            .is_some_and(|word| word.trim().to_lowercase().replace([' ', '_'], "-") == BUILT_IN);
        let keys = (!is_built_in).then(|| Keys::deserialize(ValueDeserializer::from(value))).transpose();
        let keys = keys.map_err(|error| mistake(Fault::of(&error, offset)))?;
        amendments.push(Amendment { id, keys, text: shared_text.clone(), offset });
    }
    if amendments.is_empty() {
        return Err(Fault::at(0, "no wiki is listed").in_text(text, None));
    }
    Ok(amendments)
}

impl Amendment {
    /// The host that it names, if it names a valid one.
    pub fn host(&self) -> Option<String> {
        values::host(self.keys.as_ref()?.host.as_ref()?.get_ref()).ok()
    }

    /// Whether it stands by itself, and so means the same whichever entry it follows.
    pub fn is_whole(&self) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.structure.is_some())
    }

    pub fn asks_for_built_in(&self) -> bool {
        self.keys.is_none()
    }

    /// The entry that it makes of the one `before`. With a `structure` it replaces that one, and else it changes only
    /// the keys that it has.
    pub fn apply(&self, before: Option<&Wiki>, host: Option<&str>, origin: Origin) -> Result<Wiki, Mistake> {
        let wiki = match &self.keys {
            Some(keys) => self.with_keys(keys, before, host, origin),
            None => before.cloned().ok_or_else(|| Fault::at(self.offset, "it has no built-in entry")),
        };
        wiki.map_err(|fault| fault.in_text(&self.text, Some(&self.id)))
    }

    fn with_keys(&self, keys: &Keys, before: Option<&Wiki>, host: Option<&str>, origin: Origin) -> Result<Wiki, Fault> {
        let missing = |key| Fault::at(self.offset, format!("missing field `{key}`"));
        let named_host = keys.host.as_ref().map(|text| read(text, values::host)).transpose()?;
        let host = named_host.or(host.map(str::to_owned)).ok_or_else(|| missing("host"))?;
        let mut wiki = match &keys.structure {
            None => Wiki { host, origin, ..before.ok_or_else(|| missing("structure"))?.clone() },
            Some(structure) => Wiki {
                id: self.id.clone(),
                host,
                structure: read(structure, values::structure)?,
                prefix: None,
                pattern: None,
                prefixes: IndexMap::new(),
                category: None,
                categories: vec![],
                subcategories: false,
                titles: vec![],
                exclude: vec![],
                accept: vec![],
                dated: true,
                confirmed: true,
                origin,
                has_built_in_host: false,
            },
        };
        keys.set(&mut wiki)?;
        self.check(keys, &wiki)?;
        Ok(wiki)
    }

    fn check(&self, keys: &Keys, wiki: &Wiki) -> Result<(), Fault> {
        let offset_of = |key: &Option<Text>| key.as_ref().map_or(self.offset, |text| text.span().start);
        let source = wiki.structure.source();
        if !wiki.has_source(source) {
            let key = match source {
                Source::Prefix => "prefix",
                Source::Category => "category",
                Source::Titles => "titles",
            };
            return Err(Fault::at(offset_of(&keys.structure), format!("{} needs `{key}`", wiki.structure.name())));
        }
        if wiki.pattern.is_some() && wiki.prefix.is_none() {
            return Err(Fault::at(offset_of(&keys.pattern), "`pattern` needs `prefix`"));
        }
        if wiki.subcategories && !wiki.has_source(Source::Category) {
            return Err(Fault::at(self.offset, "`subcategories` needs `category`"));
        }
        if wiki.titles.len() > MOST_PAGES {
            return Err(Fault::at(self.offset, format!("`titles` has more than {MOST_PAGES} pages")));
        }
        Ok(())
    }
}

impl Keys {
    fn set(&self, wiki: &mut Wiki) -> Result<(), Fault> {
        let host = wiki.host.clone();
        let category = |text: &str| values::category(text, &host);
        if let Some(text) = &self.prefix {
            wiki.prefix = Some(read(text, |text| values::prefix(text, &host))?);
        }
        if let Some(text) = &self.pattern {
            wiki.pattern = Some(read(text, Pattern::new)?);
        }
        if let Some(prefixes) = &self.prefixes {
            let pair = |(prefix, pattern): (&String, &Text)| {
                read(pattern, |pattern| Ok((values::prefix(prefix, &host)?, Pattern::new(pattern)?)))
            };
            wiki.prefixes = prefixes.iter().map(pair).collect::<Result<_, _>>()?;
        }
        if let Some(text) = &self.category {
            wiki.category = Some(read(text, category)?);
        }
        replace_list(&mut wiki.categories, &self.categories, category)?;
        replace_list(&mut wiki.titles, &self.titles, |text| values::whole_title(text, &host))?;
        replace_list(&mut wiki.exclude, &self.exclude, Pattern::new)?;
        replace_list(&mut wiki.accept, &self.accept, Pattern::new)?;
        wiki.subcategories = self.subcategories.unwrap_or(wiki.subcategories);
        wiki.dated = self.dated.unwrap_or(wiki.dated);
        wiki.confirmed = self.confirmed.unwrap_or(wiki.confirmed);
        Ok(())
    }
}

fn read<T>(text: &Text, reader: impl Fn(&str) -> Result<T, String>) -> Result<T, Fault> {
    reader(text.get_ref()).map_err(|cause| Fault::at(text.span().start, cause))
}

fn replace_list<T>(
    list: &mut Vec<T>,
    texts: &Option<Vec<Text>>,
    reader: impl Fn(&str) -> Result<T, String>,
) -> Result<(), Fault> {
    if let Some(texts) = texts {
        *list = texts.iter().map(|text| read(text, &reader)).collect::<Result<_, _>>()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "[xxwiki]\nhost = \"xx.example.org\"\nstructure = \"single_page\"\ntitles = [\"A b\"]\n";

    fn entries(text: &str) -> Result<Vec<String>, Mistake> {
        parse(text)?.iter().map(|amendment| Ok(amendment.apply(None, None, Origin::WikisFile)?.to_entry())).collect()
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_typed_or_saved() {
        let typed = "\u{feff}[XxWiki]\r\nhost = 'XX.example.org/'\r\nstructure = 'Single page'\r\ntitles = [' A_b']";
        assert_eq!(entries(typed).unwrap(), entries(CLEAN).unwrap());
    }

    #[test]
    fn a_mistake_names_its_line_and_wiki() {
        for (good, bad, expected) in [
            ("titles", "title", "line 4, xxwiki: unknown field `title`"),
            ("xx.example.org", "https://xx.example.org", "line 2, xxwiki: `host` must be"),
            ("single_page", "yearly_subpages", "line 3, xxwiki: yearly_subpages needs `prefix`"),
            ("titles", "prefix = 'A'\npattern = 'a)(b'\ntitles", "line 5, xxwiki: bad pattern"),
            ("titles", "exclude = ['(']\ntitles", "line 4, xxwiki: bad pattern"),
            ("A b", "A|b", "line 4, xxwiki: \"A|b\" is not a title"),
            ("A b", r"\d", "line 4, xxwiki: "),
        ] {
            let mistake = entries(&CLEAN.replace(good, bad)).unwrap_err().to_string();
            assert!(mistake.starts_with(expected), "{mistake}");
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_blamed_on_one_of_its_lines() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<char> = "[]{}\"'=\\.,#%_ \n\r\u{feff}я".chars().collect();
        for _ in 0..5_000 {
            let mut text: Vec<char> = CLEAN.chars().collect();
            for _ in 0..random.usize(1..4) {
                text[random.usize(..CLEAN.len())] = noise[random.usize(..noise.len())];
            }
            let text = String::from_iter(text);
            if let Err(mistake) = entries(&text) {
                assert!(mistake.line <= text.split('\n').count(), "{text}");
            }
        }
    }
}
