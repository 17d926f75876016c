//! Finds the box of facts on a wiki's main page, among those of news, anniversaries and featured articles.

use super::near::ArchiveName;
use crate::archive::facts::Role;
use crate::archive::html::{self, Block};
use crate::title;

/// The titles that the box comes from and links to.
#[derive(Debug, PartialEq)]
pub struct Leads {
    /// It holds only today's facts, but the archive may lie beside it.
    pub template: Option<String>,
    pub links: Vec<String>,
    /// Whether the box was known by its questions, which the archive must then have too.
    pub asks: bool,
}

/// The box is the one whose facts are questions. Where none is, it is the one that has the archive's name.
pub fn leads(main_page: &str, names: &[ArchiveName]) -> Option<Leads> {
    let blocks = html::blocks(main_page);
    let runs: Vec<&[Block]> = blocks.chunk_by(|a, b| (a.role() == Role::Fact) == (b.role() == Role::Fact)).collect();
    let is_named = |title: &String| names.iter().any(|name| name.is_nearly_in(title));
    let mut named = None;
    for (place, facts) in runs.iter().enumerate().filter(|(_, run)| run[0].role() == Role::Fact) {
        let heading = place.checked_sub(1).and_then(|before| runs[before].last());
        let after = runs.get(place + 1).copied().unwrap_or_default();
        // The last block before the next box's facts is that box's title.
        let footer = if place + 2 < runs.len() && after.len() > 1 { &after[..after.len() - 1] } else { after };
        let around = heading.into_iter().chain(footer.iter().take_while(|block| !block.place.is_heading).take(3));
        let mut links: Vec<_> = around.flat_map(|block| &block.project_pages).map(|link| link.title.clone()).collect();
        let template =
            facts[0].place.transclusion.and_then(|start| html::transcluded_titles(&main_page[start..]).next());
        let template = template.map(|key| title::spaced(&key));
        if mostly_asks(facts) {
            return Some(Leads { template, links, asks: true });
        }
        links.retain(is_named);
        if named.is_none() && (!links.is_empty() || template.as_ref().is_some_and(is_named)) {
            named = Some(Leads { template: template.filter(is_named), links, asks: false });
        }
    }
    named
}

pub fn mostly_asks(blocks: &[Block]) -> bool {
    let facts = || blocks.iter().filter(|block| block.role() == Role::Fact);
    facts().filter(|fact| fact.asks()).count() * 2 > facts().count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::facts::samples::{link, list};

    #[test]
    fn the_box_of_questions_is_chosen_over_the_news() {
        let news = list(["A", "B"]).replace('?', ".").replace('…', "Today");
        let page = format!(
            "<h2>News</h2>{news}<p>{}</p><h2>Facts</h2>{}<p>{}</p>",
            link("W:Events"),
            list(["C", "D"]),
            link("W:Old")
        );
        assert_eq!(leads(&page, &[]).unwrap().links, ["W:Old"]);
    }
}
