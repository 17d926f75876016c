//! What is worth knowing of a page's HTML without reading it again.

use itertools::Itertools;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::facts::{Census, PageKind};
use super::html::{self, Block};
use crate::title;

/// Of a longer page, a piece of this size from its middle is read first. Where that is plainly facts, it stands for all.
const SAMPLE_BYTES: usize = 12 << 10;
const FEWEST_SAMPLED_FACTS: usize = 4;
/// These bound a summary's size. An index of every week since 2001 fits.
const MOST_INDEX_LINKS: usize = 2000;
const MOST_TRANSCLUSIONS: usize = 400;
/// What MediaWiki leaves in a comment where it stopped expanding templates.
const WARNING: &str = "<!-- WARNING: ";

/// It follows from the HTML alone, so it can be kept beside the rows and worked out again where it is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub bytes: usize,
    pub hash: u64,
    /// Of a long page, an estimate. Of a discussion, an index or rules, none.
    pub facts: usize,
    pub kind: PageKind,
    /// If it is mostly links to other pages: those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub index: Vec<IndexLink>,
    /// A [`title_hash`] of each page with a number in its title that it transcludes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transcluded: Vec<u32>,
    /// The pages that MediaWiki did not transclude, since the page had grown too large.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<String>,
    /// Whether MediaWiki left out text that is on no page of its own, such as a template's arguments.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_text: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexLink {
    pub title: String,
    /// The same for the links of one list or paragraph.
    pub list: usize,
    /// It comes from a template, so it may be part of a navigation box that is not marked as one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub borrowed: bool,
}

impl Summary {
    pub fn of(html: &str) -> Self {
        let mut summary = Self { bytes: html.len(), hash: XxHash3_64::oneshot(html.as_bytes()), ..Self::default() };
        match estimate_facts(html) {
            Some(facts) => summary.facts = facts,
            None => summary.read(&html::blocks(html)),
        }
        let numbered = html::transcluded_titles(html).filter(|title| title.contains(title::is_digit));
        summary.transcluded = numbered.map(|title| title_hash(&title)).unique().take(MOST_TRANSCLUSIONS).collect();
        summary.find_omissions(html);
        summary
    }

    pub fn is_truncated(&self) -> bool {
        self.lacks_text || !self.omitted.is_empty()
    }

    fn read(&mut self, blocks: &[Block]) {
        let census = Census::of(blocks);
        self.kind = census.kind();
        if matches!(self.kind, PageKind::Facts | PageKind::Window) {
            self.facts = census.facts;
        }
        if self.kind != PageKind::Discussion
            && (self.kind != PageKind::Facts || census.project_links > census.facts * 2)
        {
            self.index = index_links(blocks);
        }
    }

    /// In place of a page that it omits, MediaWiki leaves a link to it and then a comment.
    fn find_omissions(&mut self, html: &str) {
        let mut start = 0;
        for end in memmem::find_iter(html.as_bytes(), WARNING) {
            let before = &html[start..end];
            start = end;
            let warning = &html[end + WARNING.len()..];
            if !warning.starts_with("template omitted") {
                self.lacks_text |= warning.starts_with("argument omitted");
                continue;
            }
            let link = before.rfind("<a ").map_or("", |at| &before[at..]);
            let page = html::values_after(link, r#"href="./"#).next().filter(|href| !href.contains('#'));
            // Parsoid keeps the call's wikitext on the link. A wikilink in there was an argument.
            match page.filter(|_| !link.contains("[[")) {
                Some(href) => self.omitted.push(html::title_in(href)),
                None => self.lacks_text = true,
            }
        }
        self.omitted = std::mem::take(&mut self.omitted).into_iter().unique().collect();
    }
}

fn index_links(blocks: &[Block]) -> Vec<IndexLink> {
    let mut links = vec![];
    for (list, blocks) in blocks.chunk_by(|a, b| a.place.is_in_item && b.place.is_in_item).enumerate() {
        for block in blocks.iter().filter(|block| !block.place.is_navigation) {
            let borrowed = block.place.transclusion.is_some();
            let existing = block.project_pages.iter().filter(|link| link.exists);
            links.extend(existing.map(|link| IndexLink { title: link.title.clone(), list, borrowed }));
        }
    }
    links.into_iter().unique_by(|link| link.title.clone()).take(MOST_INDEX_LINKS).collect()
}

/// `None` unless the page is long, and its middle plainly holds facts.
fn estimate_facts(html: &str) -> Option<usize> {
    let middle = html.ceil_char_boundary(html.len().checked_sub(2 * SAMPLE_BYTES)? / 2 + SAMPLE_BYTES / 2);
    let start = middle + html[middle..].find('<')?;
    let blocks = html::blocks(&html[start..html.floor_char_boundary(start + SAMPLE_BYTES)]);
    // The first block and the last are cut.
    let [first, whole @ .., _] = &blocks[..] else { return None };
    let census = Census::of(whole);
    let is_plain = census.facts >= FEWEST_SAMPLED_FACTS
        && census.signatures * 2 < census.facts
        && matches!(census.kind(), PageKind::Facts | PageKind::Window);
    let sampled_bytes = whole.last()?.end - first.end;
    is_plain.then(|| census.facts * html.len() / sampled_bytes)
}

/// The same for a title with spaces and with underscores.
pub fn title_hash(title: &str) -> u32 {
    XxHash3_64::oneshot(title::key(title).as_bytes()) as u32
}

/// A page's HTML together with its summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Summarized {
    pub html: String,
    pub summary: Summary,
}

impl Summarized {
    pub fn new(html: String) -> Self {
        Self { summary: Summary::of(&html), html }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::facts::samples::{link, list};

    #[test]
    fn a_long_pages_facts_are_estimated_within_a_tenth() {
        let summary = Summary::of(&list((0..2000).map(|n| format!("Bridge {n}"))));
        assert!((1800..2200).contains(&summary.facts), "{}", summary.facts);
    }

    #[test]
    fn an_index_keeps_its_links_but_not_those_of_a_navigation_box() {
        let html = format!(r#"<p>{}</p><div role="navigation">{}</div>"#, link("W:A/2020"), link("W:News"));
        assert_eq!(Summary::of(&html).index, [IndexLink { title: "W:A/2020".into(), list: 0, borrowed: false }]);
    }

    #[test]
    fn an_omitted_page_is_named_and_omitted_arguments_are_lost_text() {
        let comment = "<!-- WARNING: template omitted, post-expand include size too large -->";
        let page = Summary::of(&format!("{}{comment}", link("W:A/Week 2")));
        let call = Summary::of(&format!(r#"<a href="./T:Fact" data-mw='{{"wt":"[[B]] is old"}}'>T:Fact</a>{comment}"#));
        assert_eq!(page.omitted, ["W:A/Week 2"]);
        assert!(!page.lacks_text);
        assert!(call.lacks_text);
    }

    #[test]
    fn facts_that_are_a_templates_arguments_are_the_pages_own() {
        let call =
            |wikitext| format!(r##"<ul about="#mwt1" data-mw='{{"wt":"{wikitext}"}}'>{}</ul>"##, list(["A", "B", "C"]));
        assert_eq!(Summary::of(&call("that [[A]] was built")).kind, PageKind::Facts);
        assert_eq!(Summary::of(&call("Today")).kind, PageKind::Window);
    }

    #[test]
    fn a_summary_reads_back_from_its_json() {
        let summary = Summary::of(&link("W:A/2020"));
        assert_eq!(serde_json::from_str::<Summary>(&serde_json::to_string(&summary).unwrap()).unwrap(), summary);
    }
}
