//! Where an entry finds no facts: the other ways in, each tried only if those before it found none.

use anyhow::Result;
use itertools::Itertools;

use super::{Auditor, ONE_SET, reading, up_to};
use crate::archive::audit::near::{ArchiveName, Area, Nearness, Trust, is_other_spelling};
use crate::archive::audit::{NearPage, main_page};
use crate::archive::{Listed, PageStatus, html};
use crate::error::{describe, is_transient};
use crate::title;

/// Where archives live: the project's namespace, templates and portals.
const USUAL_NAMESPACES: [i64; 3] = [4, 10, 100];
const CATEGORIES: i64 = 14;
/// How many starts of titles are listed to find other spellings, and how many pages under each.
const MOST_STARTS: usize = 2;
const MOST_SPELLINGS: usize = 2000;

impl Auditor<'_> {
    pub(super) async fn search(&mut self) -> Result<()> {
        self.follow_near_indexes(Trust::Wary).await?;
        if self.missing.is_empty() {
            self.try_other_spellings().await?;
        }
        if self.missing.is_empty() {
            self.try_language_links().await?;
        }
        if self.missing.is_empty() {
            self.try_main_page().await?;
        }
        if self.missing.is_empty() {
            self.reader.expects_questions = true;
            self.follow_indexes(self.reader.stored_indexes(), Trust::LastResort).await?;
        }
        Ok(())
    }

    /// A fixed title that does not exist finds no facts either, whatever the rest of the entry finds.
    pub(super) async fn respell_missing_titles(&mut self) -> Result<()> {
        let listing = self.listing;
        let missing = listing.pages.iter().filter(|page| page.is_fixed && page.status == PageStatus::Missing);
        let missing = missing.map(|page| (page.namespace, page.title())).collect_vec();
        let starts = missing.iter().map(|(namespace, title)| (*namespace, ArchiveName::shared_start(title))).unique();
        for (namespace, start) in starts.take(MOST_STARTS) {
            let members = self.client.under(&self.wiki.host, namespace, &start, up_to(MOST_SPELLINGS)).await?;
            self.add_others(members.pages);
        }
        let is_respelt = |title: &str| missing.iter().any(|(_, missing)| is_other_spelling(missing, title));
        self.judge(self.others_where(is_respelt, &Nearness::OtherSpelling)).await
    }

    async fn follow_near_indexes(&mut self, trust: Trust) -> Result<()> {
        let indexes = std::mem::take(&mut self.reader.near_indexes);
        self.follow_indexes(indexes, trust).await
    }

    /// Titles that start as the entry's do and have nearly its name, in its own namespace and the usual ones.
    async fn try_other_spellings(&mut self) -> Result<()> {
        let wiki = self.wiki;
        let typed = wiki.all_prefixes().map(|(prefix, _)| prefix).chain(&wiki.titles).chain(wiki.all_categories());
        let starts = typed.map(|title| ArchiveName::shared_start(title)).unique().take(MOST_STARTS).collect_vec();
        let own = self
            .listing
            .prefixes
            .iter()
            .map(|prefix| prefix.namespace)
            .chain(self.listing.pages.iter().map(|page| page.namespace));
        let categories = wiki.all_categories().map(|_| CATEGORIES);
        let namespaces =
            own.chain(USUAL_NAMESPACES).chain(categories).filter(|&namespace| namespace > 0).unique().collect_vec();
        let names = self.names.clone();
        let is_alike = |title: &str| names.iter().any(|name| name.is_nearly_in(title));

        let mut near = vec![];
        for (start, namespace) in starts.iter().cartesian_product(namespaces) {
            let members = self.client.under(&wiki.host, namespace, start, up_to(MOST_SPELLINGS)).await.or_else(skip)?;
            self.add_others(members.pages);
            near.extend(
                self.in_subcategories(members.subcategories.into_iter().filter(|title| is_alike(title)).collect())
                    .await?,
            );
        }
        // The index's links count too, if they have the archive's name.
        let linked = self.reader.stored_indexes().into_iter().flatten().map(|link| link.title);
        let linked =
            linked.filter(|title| is_alike(title) && !self.others.contains_key(title)).unique().take(50).collect_vec();
        let linked = self.client.look_up(&wiki.host, &linked).await?;
        self.add_others(linked);
        near.extend(self.others_where(is_alike, &Nearness::OtherSpelling));
        self.judge_archive_first(near).await?;
        self.follow_near_indexes(Trust::Wary).await
    }

    async fn try_language_links(&mut self) -> Result<()> {
        let titles = self.client.language_links(&self.wiki.host).await.or_else(skip)?;
        self.try_leads(&titles, &[], &Nearness::LanguageLink).await
    }

    async fn try_main_page(&mut self) -> Result<()> {
        let titles = Vec::from_iter(self.client.main_page_title(&self.wiki.host).await.or_else(skip)?);
        let Some(html) = self.html_of(&titles).await? else { return Ok(()) };
        let Some(leads) = main_page::leads(&html, &self.names) else { return Ok(()) };
        // The box's template may only be a frame around today's page of a series.
        let mut todays = Vec::from_iter(leads.template);
        if let Some(html) = self.html_of(&todays).await? {
            let inner = html::transcluded_titles(&html).filter(|key| key.contains(title::is_digit));
            todays.extend(inner.map(|key| title::spaced(&key)).take(MOST_STARTS));
        }
        self.reader.expects_questions = leads.asks;
        self.try_leads(&leads.links, &todays, &Nearness::MainPage).await
    }

    /// Of the first of these pages that exists.
    async fn html_of(&self, titles: &[String]) -> Result<Option<String>> {
        let pages = self.client.look_up(&self.wiki.host, titles).await?;
        let Some(listed) = pages.iter().find(|page| page.latest().is_some()) else { return Ok(None) };
        Ok(reading::fetch(self.client, self.wiki, listed).await?.map(|page| page.body.html))
    }

    /// Looks at these pages, around them, and where they lead as indexes. Of `todays`, only the surroundings count.
    async fn try_leads(&mut self, titles: &[String], todays: &[String], nearness: &Nearness) -> Result<()> {
        let asked = [titles, todays].concat();
        let pages = self.client.look_up(&self.wiki.host, &asked).await?;
        let (categories, pages): (Vec<_>, Vec<_>) = pages.into_iter().partition(|page| page.namespace == CATEGORIES);
        let pages = pages
            .into_iter()
            .filter(|page| page.latest().is_some())
            .map(|page| Listed { is_fixed: true, ..page })
            .collect_vec();
        self.names.extend(pages.iter().map(|page| ArchiveName::of(&page.title())));
        self.add_others(pages.clone());

        let mut near = self.in_subcategories(categories.iter().map(Listed::title).collect()).await?;
        for page in &pages {
            near.extend(self.in_areas(Area::around(&[page]), nearness).await?);
        }
        let others = pages.into_iter().filter(|page| !todays.contains(&page.title()));
        near.extend(others.map(|page| NearPage { page, nearness: nearness.clone() }));
        self.judge_archive_first(near).await?;
        self.follow_near_indexes(Trust::Wary).await?;
        // A project's front page may lead to the archive only by way of an index.
        self.follow_near_indexes(Trust::Wary).await
    }

    /// A whole project is near here, with today's facts and tomorrow's. Where numbered pages hold facts, those are
    /// the archive, and a page with one set of facts is not.
    async fn judge_archive_first(&mut self, near: Vec<NearPage>) -> Result<()> {
        let (numbered, mut others): (Vec<_>, Vec<_>) =
            near.into_iter().partition(|near| near.page.key.contains(title::is_digit));
        self.judge(numbered).await?;
        if !self.missing.is_empty() {
            others.retain(|near| near.page.latest().is_some_and(|latest| latest.length > ONE_SET));
        }
        self.judge(others).await
    }
}

/// One way in may be closed, as a namespace that the wiki lacks is. The finding stands without it.
fn skip<T: Default>(error: anyhow::Error) -> Result<T> {
    tracing::debug!("the audit goes on without one of its leads: {}", describe(&error));
    if is_transient(&error) { Err(error) } else { Ok(T::default()) }
}
