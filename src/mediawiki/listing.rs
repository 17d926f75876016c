//! Discovery: from a wiki's entry to the pages of its archive, whole or not at all.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::Client;
use super::action::{Batch, PageInfo, Params, Step};
use crate::archive::{Listed, PageStatus};
use crate::error::ErrorKind;
use crate::telemetry::progress;
use crate::title;
use crate::wikis::{MOST_PAGES, Source, Wiki};

/// The most titles that the API resolves at once.
const TITLES_A_REQUEST: usize = 50;
/// Ends a prefix so that it is a title, which the wiki then spells its own way. Digits have no case or script.
const PROBE: &str = "00000";

pub struct Listing {
    /// By key, each page once.
    pub pages: Vec<Listed>,
    /// The titles under the prefix that the pattern rejected.
    pub rejected: Vec<String>,
    /// The structure's own prefix or category, described, if it matched nothing.
    unmatched: Option<String>,
}

impl Listing {
    /// Refuses a listing whose entry must be wrong.
    pub fn check(&self) -> Result<()> {
        let refuse =
            |source| Err(ErrorKind::Refused.because(format!("{source} matches no page; mend the wiki's entry")));
        self.unmatched.as_ref().map_or(Ok(()), refuse)
    }

    pub(super) fn finds_nothing(&self) -> bool {
        self.unmatched.is_some() || self.pages.iter().all(|page| page.standing == PageStatus::Missing)
    }
}

/// What the wiki made of the titles that it was asked about.
#[derive(Default)]
struct Resolved {
    spellings: HashMap<String, String>,
    redirects: HashMap<String, String>,
    pages: HashMap<String, PageInfo>,
}

impl Resolved {
    fn add(&mut self, batch: Batch) {
        let pair = |step: Step| match step.fromencoded {
            true => (percent_decode_str(&step.from).decode_utf8_lossy().into_owned(), step.to),
            false => (step.from, step.to),
        };
        self.spellings.extend(batch.normalized.into_iter().chain(batch.converted).map(pair));
        self.redirects.extend(batch.redirects.into_iter().filter(|step| step.tointerwiki.is_none()).map(pair));
        self.pages.extend(batch.pages.into_iter().map(|page| (page.title.clone(), page)));
    }

    /// The wiki's own spelling: Unicode's normal form, then the local namespace, then the page's script.
    fn spelling<'a>(&'a self, typed: &'a str) -> &'a str {
        (0..3).fold(typed, |title, _| self.spellings.get(title).map_or(title, String::as_str))
    }

    /// The page that a title stands for, and the redirects on the way to it.
    fn page(&self, typed: &str) -> (PageInfo, Vec<String>) {
        let first = self.spelling(typed);
        let (mut title, mut via) = (first, vec![]);
        while let Some(next) = self.redirects.get(title).filter(|_| !via.contains(&title)) {
            via.push(title);
            title = self.spelling(next);
        }
        match self.pages.get(title).filter(|page| !page.redirect) {
            Some(page) => (page.clone(), via.into_iter().map(title::key).collect()),
            None => (PageInfo { title: first.into(), ..PageInfo::default() }, vec![]),
        }
    }

    /// The namespace of a prefix whose probe was resolved, and the prefix as the wiki spells it.
    fn prefix(&self, typed: &str) -> Option<(i64, String)> {
        let probe = format!("{typed}{PROBE}");
        let title = self.spelling(&probe);
        let namespace = self.pages.get(title)?.ns.filter(|&namespace| namespace >= 0)?;
        Some((namespace, title.strip_suffix(PROBE)?.to_owned()))
    }
}

/// The pages found so far. One that was moved during the listing is seen under two titles, and the later counts.
#[derive(Default)]
struct Found {
    pages: BTreeMap<String, Listed>,
    key_by_id: HashMap<u64, String>,
}

impl Found {
    fn add(&mut self, (page, mut former_keys): (PageInfo, Vec<String>)) {
        let key = title::key(&page.title);
        let moved_from = page.pageid.and_then(|id| self.key_by_id.insert(id, key.clone()));
        for earlier in moved_from.iter().chain([&key]).filter_map(|key| self.pages.remove(key)) {
            former_keys.extend(earlier.former_keys.into_iter().chain([earlier.key]).filter(|former| *former != key));
        }
        let standing = match (page.lastrevid, page.touched) {
            _ if page.missing => PageStatus::Missing,
            (Some(rev_id), Some(touched)) => PageStatus::Exists { rev_id, touched },
            _ => PageStatus::Unresolved,
        };
        self.pages.insert(key.clone(), Listed { key, standing, former_keys });
    }
}

impl Client {
    #[tracing::instrument(name = "discovery", skip_all, fields(wiki_id = wiki.id))]
    pub async fn list(&self, wiki: &Wiki) -> Result<Listing> {
        let (host, _shown) = (&wiki.host, progress::Listing::start());
        let probe = wiki.prefix.iter().map(|prefix| format!("{prefix}{PROBE}"));
        let fixed = self.resolve(host, wiki.titles.iter().cloned().chain(probe).collect()).await?;
        let mut found = Found::default();
        wiki.titles.iter().for_each(|title| found.add(fixed.page(title)));

        let (mut rejected, mut unmatched) = (vec![], None);
        if let Some(typed) = &wiki.prefix {
            let mut members = vec![];
            if let Some((namespace, prefix)) = fixed.prefix(typed) {
                let accepts = |title: &str| title.strip_prefix(&prefix).is_some_and(|rest| wiki.accepts(rest));
                (members, rejected) = self.under(host, namespace, &prefix, accepts).await?;
            }
            if !self.add_members(host, members, &mut found).await? && wiki.structure.source() == Source::Prefix {
                let pattern = wiki.pattern.as_ref().map(|pattern| format!(" with the pattern '{}'", pattern.text));
                unmatched = Some(format!("the prefix \"{typed}\"{}", pattern.unwrap_or_default()));
            }
        }
        if let Some(category) = &wiki.category {
            let params =
                [("generator", "categorymembers"), ("gcmtitle", category), ("gcmtype", "page"), ("gcmlimit", "max")];
            let (members, _) = self.generate(host, &params, |_| true).await?;
            if !self.add_members(host, members, &mut found).await? && wiki.structure.source() == Source::Category {
                unmatched = Some(format!("the category \"{category}\""));
            }
        }
        check_size(found.pages.len())?;
        Ok(Listing { pages: found.pages.into_values().collect(), rejected, unmatched })
    }

    /// How many pages lie under the wiki's prefix or its fixed titles, and are not in its archive.
    pub async fn count_subpages_left_out(&self, wiki: &Wiki, listing: &Listing) -> Result<usize> {
        let mut left_out: HashSet<String> = listing.rejected.iter().map(|title| title::key(title)).collect();
        let folders = wiki.titles.iter().map(|title| format!("{title}/")).collect_vec();
        let resolved =
            self.resolve(&wiki.host, folders.iter().map(|folder| format!("{folder}{PROBE}")).collect()).await?;
        for (namespace, prefix) in folders.iter().filter_map(|folder| resolved.prefix(folder)) {
            let (_, subpages) = self.under(&wiki.host, namespace, &prefix, |_| false).await?;
            left_out.extend(subpages.iter().map(|title| title::key(title)));
        }
        for key in listing.pages.iter().flat_map(|page| page.former_keys.iter().chain([&page.key])) {
            left_out.remove(key);
        }
        Ok(left_out.len())
    }

    async fn resolve(&self, host: &str, titles: Vec<String>) -> Result<Resolved> {
        let mut resolved = Resolved::default();
        for titles in titles.chunks(TITLES_A_REQUEST) {
            let titles = titles.join("|");
            let params = [("titles", titles.as_str()), ("prop", "info"), ("redirects", "1"), ("converttitles", "1")];
            let take = |batch| {
                resolved.add(batch);
                Ok(())
            };
            self.query_all(host, &params, take).await?;
        }
        Ok(resolved)
    }

    /// Lists a prefix, which is given with its namespace, though the API wants it without.
    async fn under(
        &self,
        host: &str,
        namespace: i64,
        prefix: &str,
        accepts: impl Fn(&str) -> bool,
    ) -> Result<(Vec<PageInfo>, Vec<String>)> {
        let name = prefix.split_once(':').filter(|_| namespace != 0).map_or(prefix, |(_, name)| name);
        let namespace = namespace.to_string();
        let params =
            [("generator", "allpages"), ("gapnamespace", &namespace), ("gapprefix", name), ("gaplimit", "max")];
        self.generate(host, &params, accepts).await
    }

    /// The generated pages whose titles are accepted, and the other titles.
    async fn generate(
        &self,
        host: &str,
        generator: Params<'_>,
        accepts: impl Fn(&str) -> bool,
    ) -> Result<(Vec<PageInfo>, Vec<String>)> {
        let (mut accepted, mut rejected) = (vec![], vec![]);
        let take = |batch: Batch| {
            for page in batch.pages {
                if accepts(&page.title) { accepted.push(page) } else { rejected.push(page.title) }
            }
            check_size(accepted.len())
        };
        self.query_all(host, &[generator, &[("prop", "info")]].concat(), take).await?;
        rejected.sort();
        Ok((accepted, rejected))
    }

    /// Adds listed pages, a redirect as its target, and says whether there were any.
    async fn add_members(&self, host: &str, members: Vec<PageInfo>, found: &mut Found) -> Result<bool> {
        let (redirects, pages): (Vec<_>, Vec<_>) = members.into_iter().partition(|page| page.redirect);
        let titles = redirects.into_iter().map(|page| page.title).collect_vec();
        let resolved = self.resolve(host, titles.clone()).await?;
        let targets = titles.iter().map(|title| resolved.page(title));
        // A redirect to a deleted page stands for nothing.
        let pages = pages.into_iter().map(|page| (page, vec![])).chain(targets).filter(|(page, _)| !page.missing);
        Ok(pages.map(|page| found.add(page)).count() > 0)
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
            found.add((PageInfo { pageid: Some(1), title: title.into(), ..PageInfo::default() }, vec![]));
        }
        let page = found.pages.into_values().exactly_one().unwrap();
        assert_eq!((page.key.as_str(), page.former_keys), ("New_name", vec!["Old_name".to_owned()]));
    }

    #[test]
    fn a_redirect_loop_leaves_its_title_unresolved() {
        let mut resolved = Resolved::default();
        resolved.add(
            serde_json::from_str(r#"{"redirects": [{"from": "A", "to": "B"}, {"from": "B", "to": "A"}]}"#).unwrap(),
        );
        let (page, _) = resolved.page("A");
        assert_eq!((page.title.as_str(), page.lastrevid, page.missing), ("A", None, false));
    }
}
