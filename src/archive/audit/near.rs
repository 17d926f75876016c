//! Which pages are near an archive. A link alone is not enough: navigation boxes lead to news and anniversaries, which
//! are sentences with links too.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;

use super::shape::{skeleton, stem};
use crate::archive::summary::IndexLink;
use crate::archive::{Listed, Prefix};
use crate::title;

/// A shorter start of a title would list much of its namespace.
const SHORTEST_START: usize = 3;
/// Each costs a request in every run.
const MOST_AREAS: usize = 6;
const SHORTEST_SERIES: usize = 3;

/// How a page came to the audit's notice.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Nearness {
    UnderPrefix,
    /// Below a title of the archive, or in the same numbered series.
    Beside,
    InCategory(String),
    InIndex,
    OtherSpelling,
    LanguageLink,
    MainPage,
}

impl Nearness {
    pub fn describe(&self) -> String {
        match self {
            Self::UnderPrefix => "under the entry's prefix".into(),
            Self::Beside => "below or beside the archive's titles".into(),
            Self::InCategory(category) => format!("in {category}"),
            Self::InIndex => "in a series that the archive's index links to".into(),
            Self::OtherSpelling => "under another spelling of the entry's title".into(),
            Self::LanguageLink => "where English Wikipedia's language links lead".into(),
            Self::MainPage => "where the box on the main page leads".into(),
        }
    }
}

/// What an archive is called: the letters of the longest part of a title. Titles that hold them belong to its project.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArchiveName(String);

impl ArchiveName {
    pub fn of(title: &str) -> Self {
        Self::longest(title::name(title).split('/'))
    }

    fn longest<'a>(parts: impl Iterator<Item = &'a str>) -> Self {
        Self(parts.map(lower_letters).min_by_key(|letters| Reverse(letters.chars().count())).unwrap_or_default())
    }

    pub fn is_in(&self, title: &str) -> bool {
        !self.0.is_empty() && lower_letters(title::name(title)).contains(&self.0)
    }

    /// Whether a part of the title starts with nearly this name, as another tense or a typing error would.
    pub fn is_nearly_in(&self, title: &str) -> bool {
        let start = |part| lower_letters(part).chars().take(self.0.chars().count()).collect::<String>();
        let is_close = |part| strsim::normalized_damerau_levenshtein(&self.0, &start(part)) >= 0.7;
        self.is_in(title) || title::name(title).split('/').any(is_close)
    }

    /// The start of `title`, without its namespace, that other spellings of this name are likely to share.
    pub fn shared_start(title: &str) -> String {
        let name = Self::of(title);
        let folders = title::name(title).split_inclusive('/').take_while(|part| lower_letters(part) != name.0).join("");
        title::name(title).chars().take(folders.chars().count() + SHORTEST_START).collect()
    }
}

/// Whether the two differ in little more than case, punctuation or an ending.
pub fn is_other_spelling(title: &str, other: &str) -> bool {
    let letters = |title| lower_letters(title::name(title));
    title::numbers(title) == title::numbers(other)
        && strsim::normalized_damerau_levenshtein(&letters(title), &letters(other)) >= 0.8
}

fn lower_letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
}

/// The titles that share a start, of which those are near that lie below it or have a number after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Area {
    pub namespace: i64,
    pub start: String,
    pub name: ArchiveName,
}

impl Area {
    pub fn of_prefix(prefix: &Prefix) -> Self {
        Self { namespace: prefix.namespace, start: prefix.listed_start().into(), name: ArchiveName::of(&prefix.text) }
    }

    /// Around these pages: below each fixed title, and where a series or a folder of them would go on.
    pub fn around(pages: &[&Listed]) -> Vec<Self> {
        let group = |page: &&&Listed| {
            let title = page.title();
            let start = stem(&skeleton(&title)).to_owned();
            let folder = title.rsplit_once('/').map_or(title.as_str(), |(folder, _)| folder);
            if start.len() < title.len() { start } else { folder.to_owned() }
        };
        let groups = pages
            .iter()
            .into_group_map_by(group)
            .into_iter()
            .sorted_by_key(|(key, group)| (Reverse(group.len()), key.clone()));
        let series = groups.filter_map(|(_, group)| Self::shared_by(&group.into_iter().copied().collect_vec()));
        let fixed =
            pages.iter().filter(|page| page.is_fixed).map(|page| Self::new(page.namespace, &page.title(), None));
        let mut areas: Vec<Self> = vec![];
        for area in series.chain(fixed.flatten()) {
            if !areas.iter().any(|known| known.name == area.name && area.start.starts_with(&known.start)) {
                areas.push(area);
            }
        }
        areas.truncate(MOST_AREAS);
        areas
    }

    /// One page with no number in its title is no series.
    fn shared_by(pages: &[&Listed]) -> Option<Self> {
        let titles = pages.iter().map(|page| page.title()).collect_vec();
        let first = titles.first().filter(|first| titles.len() > 1 || first.contains(title::is_digit))?;
        let skeleton = skeleton(first);
        let start = titles.iter().fold(stem(&skeleton), |start, title| {
            let shared = start.chars().zip(title.chars()).take_while(|(ours, theirs)| ours == theirs);
            &start[..shared.map(|(c, _)| c.len_utf8()).sum()]
        });
        // In `Main page/2020/Did you know`, the part that names the project comes after the number.
        let is_shared = |part: &&str| titles.iter().all(|title| title.contains(part));
        let name = (titles.len() > 1).then(|| ArchiveName::longest(title::name(first).split('/').filter(is_shared)));
        Self::new(pages[0].namespace, start, name.filter(|name| !name.0.is_empty()))
    }

    fn new(namespace: i64, start: &str, name: Option<ArchiveName>) -> Option<Self> {
        let start = start.trim_end_matches(['/', ' ']);
        let area = Self { namespace, start: start.into(), name: name.unwrap_or_else(|| ArchiveName::of(start)) };
        is_listable(start).then_some(area)
    }

    pub fn holds(&self, title: &str) -> bool {
        let is_near = |rest: &str| rest.starts_with('/') || rest.contains(title::is_digit);
        title.strip_prefix(&self.start).is_some_and(is_near) && self.name.is_in(title)
    }
}

pub fn is_listable(start: &str) -> bool {
    start.contains(':') && crate::archive::html::letters(title::name(start)) >= SHORTEST_START
}

/// How far to trust an index's links.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// The archive has facts, so a series from a template is likely a navigation box's.
    Wary,
    /// Nothing else has led to any facts, and the pages must prove themselves by being questions.
    LastResort,
}

/// The series that an index links to, and that may be the archive's. `is_own` says whether a title is stored or has
/// the archive's name. A numbered series in the same list as such a one counts too. An index with no such series is
/// taken at its word for its longest numbered one.
pub fn series_in(index: &[IndexLink], is_own: impl Fn(&str) -> bool, trust: Trust) -> Vec<Vec<String>> {
    let series_of = |link: &&IndexLink| {
        let skeleton = skeleton(&link.title);
        let without_last_word = || skeleton.rsplit_once(['/', ' ']).map_or("", |(start, _)| start);
        if skeleton == link.title { without_last_word() } else { stem(&skeleton) }.to_owned()
    };
    let all =
        index.iter().into_group_map_by(series_of).into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(_, links)| links);
    let all = all.filter(|links| links.len() >= SHORTEST_SERIES);
    let (own, others): (Vec<_>, Vec<_>) =
        all.partition(|links| links.iter().filter(|link| is_own(&link.title)).count() * 2 >= links.len());
    let is_trusted = |links: &[&IndexLink]| trust == Trust::LastResort || links.iter().any(|link| !link.borrowed);
    // A project's navigation box numbers its queues, but only the archive has years.
    let is_dated = |links: &[&IndexLink]| title::years(&links[0].title).next().is_some();
    let is_numbered = |links: &[&IndexLink]| links[0].title.contains(title::is_digit);
    let chosen = if own.is_empty() {
        let numbered = others.into_iter().filter(|links| is_numbered(links) && is_trusted(links));
        Vec::from_iter(numbered.max_by_key(Vec::len))
    } else {
        let own_lists: HashSet<_> = own.iter().flatten().map(|link| link.list).collect();
        let is_among_own = |links: &[&IndexLink]| !links[0].borrowed && own_lists.contains(&links[0].list);
        let among_own = others.into_iter().filter(|links| is_numbered(links) && is_among_own(links));
        own.into_iter().filter(|links| is_trusted(links) || is_dated(links)).chain(among_own).collect()
    };
    chosen.into_iter().map(|links| links.into_iter().map(|link| link.title.clone()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_near(stored: &[&str], title: &str) -> bool {
        let pages = stored.iter().map(|title| Listed { is_fixed: true, ..Listed::sample(title, 1, 0) }).collect_vec();
        Area::around(&pages.iter().collect_vec()).iter().any(|area| area.holds(title))
    }

    #[test]
    fn a_subpage_and_the_next_of_a_series_are_near() {
        assert!(is_near(&["W:Did you know"], "W:Did you know/Archive 2021"));
        assert!(is_near(&["W:Facts/Archive13", "W:Facts/Archive14"], "W:Facts/Archive15"));
        assert!(is_near(&["W:Facts/January", "W:Facts/February"], "W:Facts/March"));
    }

    #[test]
    fn another_project_in_the_same_folder_is_not_near() {
        assert!(!is_near(&["W:Main/Did you know"], "W:Main/News/2020"));
        assert!(!is_near(&["W:Main/2019/Did you know", "W:Main/2020/Did you know"], "W:Main/2020/News"));
        assert!(!is_near(&["W:Main/Did you know", "W:Main/Did you know old"], "W:Main/News"));
    }

    fn links(start: &str, count: usize, borrowed: bool) -> Vec<IndexLink> {
        (1..=count).map(|n| IndexLink { title: format!("{start}{n}"), list: start.len(), borrowed }).collect()
    }

    fn series_lengths(index: &[IndexLink]) -> Vec<usize> {
        series_in(index, |title| ArchiveName::of("W:Facts").is_in(title), Trust::Wary).iter().map(Vec::len).collect()
    }

    #[test]
    fn an_index_is_followed_to_the_archives_own_series_only() {
        assert_eq!(series_lengths(&[links("T:Main - facts ", 5, false), links("W:News/", 9, false)].concat()), [5]);
    }

    #[test]
    fn a_series_in_a_template_is_not_followed() {
        assert!(series_lengths(&[links("T:Facts/Queue/", 7, true), links("W:News/", 9, true)].concat()).is_empty());
    }
}
