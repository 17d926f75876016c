//! Discovery: from a wiki's entry to the pages of its archive, whole or not at all.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;

use super::Client;
use super::lookup::{Members, probe};
use crate::archive::{Listed, Listing, PageStatus, Prefix};
use crate::error::ErrorKind;
use crate::telemetry::progress;
use crate::title;
use crate::wikis::{MOST_PAGES, Source, Wiki};

/// With `subcategories`, a tree of more than this is surely the wrong one.
const MOST_CATEGORIES: usize = 200;

/// The pages found so far. One that was moved during the listing is seen under two titles, and the later counts.
#[derive(Default)]
struct Found {
    pages: BTreeMap<String, Listed>,
    key_by_id: HashMap<u64, String>,
}

impl Found {
    fn add(&mut self, mut page: Listed) {
        let moved_from = page.latest().and_then(|latest| self.key_by_id.insert(latest.page_id, page.key.clone()));
        for key in moved_from.into_iter().chain([page.key.clone()]) {
            let Some(earlier) = self.pages.remove(&key) else { continue };
            page.former_keys.extend(earlier.keys().filter(|&former| *former != page.key).cloned());
            page.is_fixed |= earlier.is_fixed;
        }
        self.pages.insert(page.key.clone(), page);
    }
}

struct Lister<'a> {
    client: &'a Client,
    wiki: &'a Wiki,
    found: Found,
    listing: Listing,
}

impl Client {
    #[tracing::instrument(name = "discovery", skip_all, fields(wiki_id = wiki.id))]
    pub async fn list(&self, wiki: &Wiki) -> Result<Listing> {
        let _shown = progress::ListingNote::start();
        let probes = wiki.all_prefixes().map(|(prefix, _)| probe(prefix));
        let resolved = self.resolve(&wiki.host, &wiki.titles.iter().cloned().chain(probes).collect_vec()).await?;
        let prefixes = wiki.all_prefixes().filter_map(|(typed, pattern)| {
            let (namespace, text) = resolved.prefix(typed)?;
            Some(Prefix { namespace, text, pattern: pattern.cloned() })
        });
        let started_at = resolved.asked_at.unwrap_or(chrono::DateTime::<Utc>::MAX_UTC);
        let listing = Listing { prefixes: prefixes.collect(), started_at, ..Listing::default() };
        let mut lister = Lister { client: self, wiki, found: Found::default(), listing };

        for title in &wiki.titles {
            lister.take(Listed { is_fixed: true, ..resolved.page(title) });
        }
        let prefixes_match = lister.list_prefixes().await?;
        let categories_match = lister.list_categories().await?;

        let Lister { found, mut listing, .. } = lister;
        listing.unmatched = match wiki.structure.source() {
            Source::Prefix if !prefixes_match => wiki.all_prefixes().map(|(prefix, _)| prefix.clone()).collect(),
            Source::Category if !categories_match => wiki.all_categories().cloned().collect(),
            _ => vec![],
        };
        listing.others.retain(|page| !found.pages.contains_key(&page.key));
        listing.pages = found.pages.into_values().map(Into::into).collect();
        Ok(listing)
    }
}

impl Lister<'_> {
    fn take(&mut self, page: Listed) {
        if self.wiki.excludes(&page.key) { self.listing.others.push(page) } else { self.found.add(page) }
    }

    /// Says whether they matched any page. A prefix that lies under another is not listed again.
    async fn list_prefixes(&mut self) -> Result<bool> {
        let starts = self.listing.prefixes.iter().map(|prefix| (prefix.listed_start().to_owned(), prefix.namespace));
        let starts = starts
            .sorted()
            .coalesce(|wider, next| if next.0.starts_with(&wider.0) { Ok(wider) } else { Err((wider, next)) });
        let mut any_matched = false;
        for (start, namespace) in starts {
            let prefixes = &self.listing.prefixes;
            let is_matched = |title: &str| prefixes.iter().any(|prefix| prefix.matches(title));
            let mut matched = 0;
            let is_too_many = |page: &Listed| {
                matched += usize::from(is_matched(&page.title()));
                matched > MOST_PAGES
            };
            // The API wants the prefix without its namespace, and the articles' has no name.
            let name = if namespace == 0 { &start } else { title::name(&start) };
            let mut members = self.client.under(&self.wiki.host, namespace, name, is_too_many).await?;
            members.redirects.retain(|title| is_matched(title));
            self.listing.others.extend(members.pages.extract_if(.., |page| !is_matched(&page.title())));
            any_matched |= self.take_members(members).await?;
        }
        Ok(any_matched)
    }

    /// Says whether they had any page.
    async fn list_categories(&mut self) -> Result<bool> {
        let mut waiting: VecDeque<_> = self.wiki.all_categories().cloned().collect();
        let mut seen: HashSet<_> = waiting.iter().map(|category| title::name(category).to_owned()).collect();
        let mut any_matched = false;
        while let Some(category) = waiting.pop_front() {
            let mut counted = 0..MOST_PAGES;
            let mut members = self.client.in_category(&self.wiki.host, &category, |_| counted.next().is_none()).await?;
            let is_new = |category: &String| !self.wiki.excludes(category) && seen.insert(title::name(category).into());
            let subcategories = std::mem::take(&mut members.subcategories).into_iter().sorted().filter(is_new);
            if self.wiki.subcategories {
                waiting.extend(subcategories)
            } else {
                self.listing.subcategories.extend(subcategories)
            }
            if self.wiki.subcategories && seen.len() > MOST_CATEGORIES {
                return Err(ErrorKind::Refused.because(format!(
                    "the archive has over {MOST_CATEGORIES} subcategories, which is the limit; narrow the wiki's entry"
                )));
            }
            any_matched |= self.take_members(members).await?;
        }
        Ok(any_matched)
    }

    /// Takes listed pages, a redirect as its target, and says whether there were any.
    async fn take_members(&mut self, mut members: Members) -> Result<bool> {
        self.listing.started_at = members.asked_at.into_iter().fold(self.listing.started_at, Ord::min);
        members.redirects.retain(|title| !self.wiki.excludes(title));
        check_size(members.pages.len().max(members.redirects.len()))?;
        let targets = self.client.look_up(&self.wiki.host, &members.redirects).await?;
        // A redirect to a deleted page stands for nothing.
        let pages =
            members.pages.into_iter().chain(targets).filter(|page| page.status != PageStatus::Missing).collect_vec();
        let any = pages.iter().any(|page| !self.wiki.excludes(&page.key));
        pages.into_iter().for_each(|page| self.take(page));
        check_size(self.found.pages.len())?;
        Ok(any)
    }
}

fn check_size(pages: usize) -> Result<()> {
    if pages > MOST_PAGES {
        return Err(ErrorKind::Refused
            .because("the archive has over 20,000 pages, which is the limit; narrow the wiki's entry"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_moved_during_the_listing_is_found_once() {
        let mut found = Found::default();
        for title in ["Old name", "New name"] {
            found.add(Listed::sample(title, 1, 0));
        }
        let page = found.pages.into_values().exactly_one().unwrap();
        assert_eq!(page.keys().collect_vec(), ["New_name", "Old_name"]);
    }
}
