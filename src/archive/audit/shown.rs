//! Whether a page holds facts that no stored page shows.

use std::collections::HashSet;

use itertools::Itertools;
use twox_hash::XxHash3_64;

use crate::archive::facts::{Census, PageKind, Role};
use crate::archive::html::Block;
use crate::title;

/// How many sentences a finding shows.
pub const SENTENCES: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Judgement {
    /// An index, rules, or an empty page.
    NoFacts,
    /// A discussion, another project's page, or a twin or a copy of what is stored.
    Unwanted,
    /// It cannot be read, or its likely twin cannot. The next audit tries again.
    Unknown,
    /// With a few of the facts that are not stored.
    Missing(Vec<String>),
}

/// What the stored pages that have been read say, as hashes.
#[derive(Default)]
pub struct ShownFacts {
    wordings: HashSet<u64>,
    link_sets: HashSet<u64>,
}

impl ShownFacts {
    pub fn add(&mut self, blocks: &[Block]) {
        self.wordings.extend(blocks.iter().map(wording));
        self.link_sets.extend(blocks.iter().filter(|block| is_fact(block)).map(link_set));
    }

    /// What can be said without reading any stored page.
    pub fn judge_alone(blocks: &[Block]) -> Option<Judgement> {
        let census = Census::of(blocks);
        match census.kind() {
            PageKind::Discussion => Some(Judgement::Unwanted),
            _ => (census.facts == 0).then_some(Judgement::NoFacts),
        }
    }

    /// What it shares with stored pages, be it facts or a header, does not count.
    pub fn judge(&self, blocks: &[Block], is_of_a_series: bool) -> Judgement {
        let (shown, mut own): (Vec<_>, Vec<_>) =
            blocks.iter().partition(|block| self.wordings.contains(&wording(block)));
        let shown_facts = shown.into_iter().filter(|block| is_fact(block)).count();
        // In a page that is mostly a copy, a fact with the same links as a stored one is that fact, reworded.
        if shown_facts >= own.iter().filter(|block| is_fact(block)).count() {
            own.retain(|block| !is_fact(block) || !self.link_sets.contains(&link_set(block)));
        }
        let census = Census::of(own.iter().copied());
        // A copy may introduce itself in a sentence of its own. Rules and headers have an example or two.
        let is_copy = shown_facts >= SENTENCES;
        let fewest = if is_copy {
            2
        } else if is_of_a_series {
            1
        } else {
            3
        };
        let holds_facts = census.kind() == PageKind::Facts || (census.kind() == PageKind::Window && is_of_a_series);
        if holds_facts && census.facts >= fewest {
            Judgement::Missing(
                own.into_iter().filter(|block| is_fact(block)).take(SENTENCES).map(Block::excerpt).collect(),
            )
        } else if is_copy {
            Judgement::Unwanted
        } else {
            Judgement::NoFacts
        }
    }
}

/// A few of a page's sentences, to judge it by.
pub fn sentences(blocks: &[Block]) -> Vec<String> {
    blocks.iter().filter(|block| block.role() != Role::Other).take(SENTENCES).map(Block::excerpt).collect()
}

fn is_fact(block: &Block) -> bool {
    matches!(block.role(), Role::Fact | Role::SignedFact)
}

/// Copies differ in how they start ("Did you know that", "… that"), so letters count from the first link on.
fn wording(block: &Block) -> u64 {
    let (start, rest) = block.text.split_at(block.first_article_at);
    let kept = start.chars().filter(|&c| title::is_digit(c)).chain(rest.chars().filter(|c| c.is_alphanumeric()));
    XxHash3_64::oneshot(kept.collect::<String>().as_bytes())
}

fn link_set(block: &Block) -> u64 {
    XxHash3_64::oneshot(block.articles.iter().sorted().dedup().join("|").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::facts::samples::list;
    use crate::archive::html::blocks;

    fn judge(html: &str) -> Judgement {
        let mut shown = ShownFacts::default();
        shown.add(&blocks(&list(["A", "B", "C", "D", "E", "F"])));
        shown.judge(&blocks(html), true)
    }

    #[test]
    fn a_copy_is_known_in_other_markup_and_with_edits() {
        let copy = list(["A", "B", "C"]).replace("li>", "p>").replace("… that", "Did you know that");
        assert_eq!(judge(&(copy + &list(["D", "E"]).replace("twice", "three times"))), Judgement::Unwanted);
    }

    #[test]
    fn a_copy_with_further_facts_is_missing_and_shows_those() {
        let Judgement::Missing(sentences) = judge(&list(["A", "B", "C", "X", "Y"])) else {
            panic!("it is not missing")
        };
        assert_eq!(sentences, ["… that X was built twice in one year?", "… that Y was built twice in one year?"]);
    }

    #[test]
    fn other_facts_about_the_same_articles_are_missing() {
        assert!(matches!(judge(&list(["A", "B", "C"]).replace("built", "sold")), Judgement::Missing(_)));
    }
}
