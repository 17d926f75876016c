//! Where an entry finds nothing: the titles that the wiki itself offers, and an entry made from them.

use itertools::Itertools;
use serde::Serialize;

use super::action::{Batch, Params, Titled};
use super::{Client, Listing};
use crate::error::describe;
use crate::wikis::{Source, Structure, Wiki};

const ENWIKI: &str = "en.wikipedia.org";
/// The likeliest to link to an archive comes first.
const ENWIKI_PAGES: [&str; 3] =
    ["Wikipedia:Did you know archive", "Wikipedia:Recent additions", "Wikipedia:Did you know"];
const CATEGORY_NAMESPACE: i64 = 14;
const SHOWN_OF_A_SOURCE: usize = 10;

#[derive(Serialize)]
pub struct Candidates {
    pub titles: Vec<Candidate>,
    /// TOML for `--wiki-entry`.
    pub wiki_entry: Option<String>,
}

#[derive(Serialize)]
pub struct Candidate {
    pub title: String,
    pub source: &'static str,
}

impl Client {
    /// `None` unless the listing finds nothing. A source that fails is left out: the wiki's own error matters more than this help.
    pub async fn candidates(&self, wiki: &Wiki, listing: &Listing) -> Option<Candidates> {
        if !listing.finds_nothing() {
            return None;
        }
        let (language, pages) = (wiki.host.split('.').next().unwrap_or_default(), ENWIKI_PAGES.join("|"));
        let params = [("titles", pages.as_str()), ("prop", "langlinks"), ("lllang", language), ("redirects", "1")];
        let pages = self.offer(ENWIKI, &params).await.pages.into_iter();
        let pages = pages.sorted_by_key(|page| ENWIKI_PAGES.iter().position(|&title| title == page.title));
        let linked = pages.flat_map(|page| page.langlinks).map(|link| link.title).collect_vec();

        let typed = wiki.prefix.iter().chain(&wiki.category).chain(wiki.titles.first());
        let mut found = vec![];
        for root in typed.chain(&linked).filter_map(|title| title.split('/').next()).unique().collect_vec() {
            let batch =
                self.offer(&wiki.host, &[("list", "prefixsearch"), ("pssearch", root), ("pslimit", "100")]).await;
            found.extend(batch.prefixsearch);
        }
        let searched = found.iter().map(|page| page.title.clone()).collect_vec();

        let sources =
            [("rejected by the pattern", &listing.rejected), ("language link", &linked), ("prefix search", &searched)];
        let shown = sources.into_iter().flat_map(|(source, titles)| {
            titles.iter().take(SHOWN_OF_A_SOURCE).map(move |title| Candidate { title: title.clone(), source })
        });
        let wiki_entry = category_entry(wiki, &found)
            .or_else(|| [&listing.rejected, &searched].into_iter().find_map(|titles| subpages_entry(wiki, titles)))
            .or_else(|| Some(page_entry(wiki, linked.iter().chain(&searched).chain(&listing.rejected).next()?)));
        Some(Candidates { titles: shown.unique_by(|candidate| candidate.title.clone()).collect(), wiki_entry })
    }

    async fn offer(&self, host: &str, params: Params<'_>) -> Batch {
        self.query(host, params).await.unwrap_or_else(|error| {
            tracing::warn!("some candidates are left out: {}", describe(&error));
            Batch::default()
        })
    }
}

/// An archive's pages have numbers in their titles, so the folder with the most such pages is the best guess.
fn subpages_entry(wiki: &Wiki, titles: &[String]) -> Option<String> {
    let folders = titles.iter().filter_map(|title| Some(&title[..=title[..title.find(char::is_numeric)?].rfind('/')?]));
    let folders = folders.collect_vec();
    let pages_below = |folder: &str| folders.iter().filter(|other| other.starts_with(folder)).count();
    let prefix = folders.iter().unique().max_by_key(|folder| (pages_below(folder), **folder))?;
    let structure = if wiki.structure.source() == Source::Prefix { wiki.structure } else { Structure::DateSubpages };
    Some(entry(wiki, structure, format!(r#"prefix = {}, pattern = ".*\\d.*""#, quoted(prefix))))
}

/// The page of a category is only its description, so a category can be offered only as a category.
fn category_entry(wiki: &Wiki, found: &[Titled]) -> Option<String> {
    let category = found.iter().find(|page| page.ns == CATEGORY_NAMESPACE)?;
    Some(entry(wiki, Structure::CategoryMembers, format!("category = {}", quoted(&category.title))))
}

fn page_entry(wiki: &Wiki, title: &str) -> String {
    entry(wiki, Structure::SinglePage, format!("titles = [{}]", quoted(title)))
}

fn entry(wiki: &Wiki, structure: Structure, pages: String) -> String {
    let (id, host, structure) = (&wiki.id, &wiki.host, structure.name());
    let undated = if wiki.dated { "" } else { ", dated = false" };
    format!(r#"{id} = {{ host = "{host}", structure = "{structure}", {pages}{undated} }}"#)
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wikis::Wikis;

    #[test]
    fn the_suggested_entry_reads_back_with_the_fullest_folder_as_its_prefix() {
        let titles = [r#"W:It's "x"/A/2020"#, r#"W:It's "x"/A/2021/1"#, "W:Other/1", "W:Rules"].map(String::from);
        let entry = subpages_entry(&Wiki::built_in("huwiki"), &titles).unwrap();
        let wiki = Wikis::load(None, &[entry]).unwrap().named(&["huwiki".into()]).unwrap().remove(0);
        assert_eq!((wiki.prefix.as_deref(), wiki.accepts("2021/1")), (Some(r#"W:It's "x"/A/"#), true));
    }
}
