//! Asks a wiki about titles, prefixes and categories.

use std::collections::HashMap;
use std::ops::ControlFlow;

use anyhow::Result;
use chrono::{DateTime, Utc};
use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::Client;
use super::action::{PageInfo, Params, QueryBatch, TitleStep};
use crate::archive::{Latest, Listed, PageStatus};
use crate::title;

/// The most titles that the API resolves at once.
const TITLES_A_REQUEST: usize = 50;
/// Ends a prefix so that it is a title, which the wiki then spells its own way. Digits have no case or script.
const PROBE: &str = "00000";
const ARTICLES: i64 = 0;
const CATEGORIES: i64 = 14;

const ENWIKI: &str = "en.wikipedia.org";
const ENWIKI_PAGES: &str = "Wikipedia:Did you know archive|Wikipedia:Recent additions|Wikipedia:Did you know";

/// What the wiki made of the titles that it was asked about.
#[derive(Default)]
pub(super) struct Resolved {
    spellings: HashMap<String, String>,
    redirects: HashMap<String, String>,
    pages: HashMap<String, PageInfo>,
    pub asked_at: Option<DateTime<Utc>>,
}

impl Resolved {
    fn add(&mut self, batch: QueryBatch) {
        let pair = |step: TitleStep| match step.fromencoded {
            true => (percent_decode_str(&step.from).decode_utf8_lossy().into_owned(), step.to),
            false => (step.from, step.to),
        };
        self.spellings.extend(batch.normalized.into_iter().chain(batch.converted).map(pair));
        self.redirects.extend(batch.redirects.into_iter().filter(|step| step.tointerwiki.is_none()).map(pair));
        self.pages.extend(batch.pages.into_iter().map(|page| (page.title.clone(), page)));
        self.asked_at.get_or_insert(batch.asked_at);
    }

    /// The wiki's own spelling: Unicode's normal form, then the local namespace, then the page's script.
    fn spelling<'a>(&'a self, typed: &'a str) -> &'a str {
        (0..3).fold(typed, |title, _| self.spellings.get(title).map_or(title, String::as_str))
    }

    /// The page that a title stands for. A redirect stands for its target, unless that is an article, a special page
    /// or itself.
    pub fn page(&self, typed: &str) -> Listed {
        let first = self.spelling(typed);
        let mut title = first;
        let mut via = vec![];
        while let Some(next) = self.redirects.get(title).filter(|_| !via.contains(&title)) {
            via.push(title);
            title = self.spelling(next);
        }
        let unusable = |cause| Listed {
            status: PageStatus::Unusable(cause),
            ..listed(PageInfo { title: first.into(), ..PageInfo::default() })
        };
        match self.pages.get(title).filter(|page| !page.redirect) {
            None => unusable("it redirects in a loop, or out of the wiki"),
            Some(page) if via.is_empty() => listed(page.clone()),
            Some(page) if page.ns.is_some_and(|namespace| namespace < ARTICLES) => {
                unusable("it redirects to a special page")
            }
            Some(page) if page.ns == Some(ARTICLES) && first.contains(':') => unusable("it redirects to an article"),
            Some(page) => Listed { former_keys: via.into_iter().map(title::key).collect(), ..listed(page.clone()) },
        }
    }

    /// The namespace of a prefix whose [`probe`] was resolved, and the prefix as the wiki spells it.
    pub fn prefix(&self, typed: &str) -> Option<(i64, String)> {
        let probe = probe(typed);
        let title = self.spelling(&probe);
        let namespace = self.pages.get(title)?.ns.filter(|&namespace| namespace >= ARTICLES)?;
        Some((namespace, title.strip_suffix(PROBE)?.to_owned()))
    }
}

pub(super) fn probe(prefix: &str) -> String {
    format!("{prefix}{PROBE}")
}

fn listed(page: PageInfo) -> Listed {
    let status = match (page.pageid, page.lastrevid, page.touched) {
        _ if page.missing => PageStatus::Missing,
        (Some(page_id), Some(rev_id), Some(touched)) => {
            PageStatus::Exists(Latest { page_id, rev_id, touched, length: page.length })
        }
        _ => PageStatus::Unusable("it is not a page's title"),
    };
    Listed {
        key: title::key(&page.title),
        namespace: page.ns.unwrap_or(ARTICLES),
        status,
        former_keys: vec![],
        is_fixed: false,
    }
}

/// What lies under a prefix or in a category.
#[derive(Default)]
pub struct Members {
    pub pages: Vec<Listed>,
    /// Their titles. A generator cannot follow them.
    pub redirects: Vec<String>,
    pub subcategories: Vec<String>,
    pub(super) asked_at: Option<DateTime<Utc>>,
}

impl Client {
    /// The page that each title stands for, in their order.
    pub async fn look_up(&self, host: &str, titles: &[String]) -> Result<Vec<Listed>> {
        let titles = titles.iter().map(|key| title::spaced(key)).collect_vec();
        let resolved = self.resolve(host, &titles).await?;
        Ok(titles.iter().map(|title| resolved.page(title)).collect())
    }

    pub(super) async fn resolve(&self, host: &str, titles: &[String]) -> Result<Resolved> {
        let mut resolved = Resolved::default();
        for titles in titles.chunks(TITLES_A_REQUEST) {
            let titles = titles.join("|");
            let params = [("titles", titles.as_str()), ("prop", "info"), ("redirects", "1"), ("converttitles", "1")];
            let take = |batch| {
                resolved.add(batch);
                ControlFlow::Continue(())
            };
            self.query_all(host, &params, take).await?;
        }
        Ok(resolved)
    }

    /// Lists the titles that start with `name` in a namespace. `has_enough` sees each page, and can end the listing.
    pub async fn under(
        &self,
        host: &str,
        namespace: i64,
        name: &str,
        has_enough: impl FnMut(&Listed) -> bool,
    ) -> Result<Members> {
        let namespace = namespace.to_string();
        let params =
            [("generator", "allpages"), ("gapnamespace", &namespace), ("gapprefix", name), ("gaplimit", "max")];
        self.generate(host, &params, has_enough).await
    }

    /// Lists a category, but not its files.
    pub async fn in_category(
        &self,
        host: &str,
        category: &str,
        has_enough: impl FnMut(&Listed) -> bool,
    ) -> Result<Members> {
        let params =
            [("generator", "categorymembers"), ("gcmtitle", category), ("gcmtype", "page|subcat"), ("gcmlimit", "max")];
        self.generate(host, &params, has_enough).await
    }

    async fn generate(
        &self,
        host: &str,
        generator: Params<'_>,
        mut has_enough: impl FnMut(&Listed) -> bool,
    ) -> Result<Members> {
        let mut members = Members::default();
        let take = |batch: QueryBatch| {
            members.asked_at.get_or_insert(batch.asked_at);
            let mut flow = ControlFlow::Continue(());
            for page in batch.pages {
                if page.redirect {
                    members.redirects.push(page.title);
                } else if page.ns == Some(CATEGORIES) {
                    members.subcategories.push(page.title);
                } else {
                    let page = listed(page);
                    if has_enough(&page) {
                        flow = ControlFlow::Break(());
                    }
                    members.pages.push(page);
                }
            }
            flow
        };
        self.query_all(host, &[generator, &[("prop", "info")]].concat(), take).await?;
        Ok(members)
    }

    /// The titles on this wiki to which English Wikipedia's Did You Know pages have language links.
    pub async fn language_links(&self, host: &str) -> Result<Vec<String>> {
        let language = host.split('.').next().unwrap_or_default();
        let params = [("titles", ENWIKI_PAGES), ("prop", "langlinks"), ("lllang", language), ("redirects", "1")];
        let pages = self.query(ENWIKI, &params).await?.pages;
        Ok(pages.into_iter().flat_map(|page| page.langlinks).map(|link| link.title).sorted().dedup().collect())
    }

    pub async fn main_page_title(&self, host: &str) -> Result<Option<String>> {
        Ok(self.query(host, &[("meta", "siteinfo"), ("siprop", "general")]).await?.general.map(|site| site.mainpage))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(answer: &str) -> PageStatus {
        let mut resolved = Resolved::default();
        resolved.add(serde_json::from_str(answer).unwrap());
        let page = resolved.page("W:A");
        assert_eq!(page.key, "W:A");
        page.status
    }

    #[test]
    fn a_redirect_to_itself_an_article_or_a_special_page_stands_for_nothing() {
        for answer in [
            r#"{"redirects": [{"from": "W:A", "to": "W:B"}, {"from": "W:B", "to": "W:A"}]}"#,
            r#"{"redirects": [{"from": "W:A", "to": "Dog"}], "pages": [{"ns": 0, "title": "Dog", "missing": true}]}"#,
            r#"{"redirects": [{"from": "W:A", "to": "Special:X"}], "pages": [{"ns": -1, "title": "Special:X"}]}"#,
        ] {
            assert!(matches!(status(answer), PageStatus::Unusable(_)), "{answer}");
        }
    }
}
