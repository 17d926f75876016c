//! Which entry each wiki has: the one given to this run, else the one that the table remembers, else the built-in one.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;

use super::file::{self, Amendment, Mistake};
use super::{Origin, Wiki};
use crate::error::ErrorKind;

const BUILT_IN: &str = include_str!("wikis.toml");
const LARGEST_FILE: u64 = 4 << 20;

/// An entry that was given to this run.
struct Given {
    amendment: Amendment,
    origin: Origin,
    /// What to blame for a mistake.
    source: String,
}

pub struct WikiList {
    built_in: IndexMap<String, Amendment>,
    /// The wikis of the list, in order, and what this run was given for each.
    given: IndexMap<String, Vec<Given>>,
}

impl WikiList {
    /// The built-in wikis or a file's, and those of `entries`. It finds every mistake that the table plays no part in.
    pub fn read(path: Option<&Path>, entries: &[String]) -> Result<Self> {
        let built_in: IndexMap<_, _> =
            file::parse(BUILT_IN)?.into_iter().map(|amendment| (amendment.id.clone(), amendment)).collect();
        let given = built_in.keys().filter(|_| path.is_none()).map(|id| (id.clone(), vec![])).collect();
        let mut list = Self { built_in, given };
        if let Some(path) = path {
            list.add(&read_file(path)?, Origin::WikisFile, &path.display().to_string())?;
        }
        for entry in entries {
            list.add(entry, Origin::WikiEntry, "--wiki-entry")?;
        }
        for (id, given) in &list.given {
            if given.first().is_some_and(|first| first.amendment.is_whole()) {
                list.entry(id, None)?;
            }
        }
        Ok(list)
    }

    fn add(&mut self, text: &str, origin: Origin, source: &str) -> Result<()> {
        for amendment in file::parse(text).map_err(|mistake| blame(source, mistake))? {
            self.given.entry(amendment.id.clone()).or_default().push(Given {
                amendment,
                origin,
                source: source.into(),
            });
        }
        Ok(())
    }

    pub fn ids(&self) -> Vec<String> {
        self.given.keys().cloned().collect()
    }

    /// The id of a wiki that is named by its id, its language code or its host.
    pub fn id_of(&self, typed: &str) -> Result<String> {
        let typed = typed.trim().to_lowercase();
        let name = typed.trim_start_matches("https://").trim_end_matches('/');
        if self.given.contains_key(name) {
            return Ok(name.into());
        }
        let distance = |id: &&String| {
            let host = self.host(id).unwrap_or_default();
            let names = [id.as_str(), id.trim_end_matches("wiki"), host.as_str()];
            names.map(|known| strsim::damerau_levenshtein(name, known)).into_iter().min()
        };
        match &self.given.keys().min_set_by_key(distance)[..] {
            [only] if distance(only) == Some(0) => Ok(only.to_string()),
            nearest => Err(ErrorKind::Configuration.because(format!(
                "unknown wiki {typed:?}; did you mean {}? `dyk-archive wikis` lists them",
                nearest.iter().take(3).join(" or ")
            ))),
        }
    }

    fn host(&self, id: &str) -> Option<String> {
        let given = self.given.get(id).into_iter().flatten().map(|given| &given.amendment);
        self.built_in.get(id).into_iter().chain(given).filter_map(Amendment::host).next_back()
    }

    /// The entry in use. `remembered` is the table's, as TOML.
    pub fn entry(&self, id: &str, remembered: Option<&str>) -> Result<Wiki> {
        let host = self.host(id);
        let built_in = self.built_in_entry(id)?;
        let given = self.given.get(id).map_or(&[][..], Vec::as_slice);
        // A whole entry needs nothing of the table's, so it also gets a run past one that cannot be read.
        let remembered = remembered.filter(|_| given.iter().all(|given| !given.amendment.is_whole()));
        let mut wiki = match remembered {
            Some(text) => Some(read_remembered(id, text, host.as_deref())?),
            None => built_in.clone(),
        };
        for Given { amendment, origin, source } in given {
            let before = if amendment.asks_for_built_in() { &built_in } else { &wiki };
            let applied = amendment.apply(before.as_ref(), host.as_deref(), *origin);
            wiki = Some(applied.map_err(|mistake| blame(source, mistake))?);
        }
        let wiki = wiki.ok_or_else(|| ErrorKind::Configuration.because(format!("{id} has no entry")))?;
        Ok(Wiki { has_built_in_host: built_in.is_some_and(|built_in| built_in.host == wiki.host), ..wiki })
    }

    fn built_in_entry(&self, id: &str) -> Result<Option<Wiki>> {
        Ok(self.built_in.get(id).map(|amendment| amendment.apply(None, None, Origin::BuiltIn)).transpose()?)
    }
}

fn read_remembered(id: &str, text: &str, host: Option<&str>) -> Result<Wiki> {
    let source = format!("the entry that the table remembers for {id}");
    let amendments = file::parse(text).map_err(|mistake| blame(&source, mistake))?;
    match &amendments[..] {
        [only] if only.id == id && only.host().is_none() => {
            only.apply(None, host, Origin::Table).map_err(|mistake| blame(&source, mistake))
        }
        _ => Err(ErrorKind::Configuration
            .because(format!("{source} names a host or another wiki; replace it with --wiki-entry"))),
    }
}

fn blame(source: &str, mistake: Mistake) -> anyhow::Error {
    ErrorKind::Configuration.because(format!("{source}, {mistake}"))
}

fn read_file(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(LARGEST_FILE + 1)));
    let error = match text {
        Ok(text) if text.len() as u64 <= LARGEST_FILE => return Ok(text),
        Ok(_) => ErrorKind::Configuration.because(format!("it is over {} MiB", LARGEST_FILE >> 20)),
        Err(error) => ErrorKind::Configuration.wrap(error),
    };
    Err(error.context(format!("cannot read the wikis file {}", path.display())))
}

#[cfg(test)]
impl Wiki {
    pub fn built_in(id: &str) -> Self {
        WikiList::read(None, &[]).unwrap().entry(id, None).unwrap()
    }

    /// The entry that this TOML gives to its one wiki.
    pub fn from_entry(text: &str) -> Self {
        let id = text.split(' ').next().unwrap();
        WikiList::read(None, &[text.into()]).unwrap().entry(id, None).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REMEMBERED: &str = r#"bgwiki = { structure = "multi_page", titles = ["A", "B"] }"#;

    fn entry(given: &[&str], remembered: Option<&str>) -> Result<Wiki> {
        WikiList::read(None, &given.iter().map(|&text| text.into()).collect_vec())?.entry("bgwiki", remembered)
    }

    #[test]
    fn each_of_the_25_built_in_entries_reads_back_from_its_own_toml() {
        let ids = WikiList::read(None, &[]).unwrap().ids();
        assert_eq!(ids.len(), 25);
        for id in ids {
            let line = Wiki::built_in(&id).to_entry();
            assert_eq!(Wiki::from_entry(&line).to_entry(), line);
        }
    }

    #[test]
    fn an_entry_without_structure_changes_only_its_keys_of_the_tables_entry() {
        let wiki = entry(&["bgwiki.dated = false"], Some(REMEMBERED)).unwrap();
        assert_eq!(wiki.titles, ["A", "B"]);
        assert!(!wiki.dated);
    }

    #[test]
    fn there_is_a_way_back_to_the_built_in_entry() {
        assert_eq!(entry(&["bgwiki = 'Built in'"], Some(REMEMBERED)).unwrap().origin, Origin::BuiltIn);
    }

    #[test]
    fn a_host_never_comes_from_the_table() {
        assert!(entry(&[], Some(&REMEMBERED.replace("{ ", "{ host = 'elsewhere.example', "))).is_err());
    }

    #[test]
    fn a_wiki_is_named_by_its_id_language_or_host() {
        let list = WikiList::read(None, &[]).unwrap();
        for typed in ["DeWiki ", "de", "de.wikipedia.org", "https://de.wikipedia.org/"] {
            assert_eq!(list.id_of(typed).unwrap(), "dewiki");
        }
        assert!(list.id_of("dewik").unwrap_err().to_string().contains("mean dewiki?"));
    }
}
