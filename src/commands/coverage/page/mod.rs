//! The sign-off page: one file that loads nothing and runs no script.

mod attention;
mod map;
mod text;
mod wikis;

use itertools::Itertools;

use self::text::{count, escaped, rounded};
use super::{CoverageReport, WikiReport};
use crate::archive::audit::Verdict;
use crate::archive::coverage::Coverage;
use crate::archive::validation::Criterion;
use crate::commands::report;

const STYLE: &str = include_str!("style.css");
/// The label of the pages that have no year in their title.
const NO_YEAR: &str = "no year";

pub fn render(report: &CoverageReport) -> String {
    let (tone, headline) = headline(report);
    let sum = |of: fn(&Coverage) -> usize| report.wikis.iter().map(of).sum::<usize>();
    let facts = rounded(sum(|wiki| wiki.total.facts));
    let pages = count(sum(|wiki| wiki.total.pages), "page");
    let subject = report::subject(&report.table, report.snapshot);
    let subject = escaped(&subject);
    let made_at = report.made_at.format("%Y-%m-%d %H:%M UTC");
    let criteria = report.validation.criteria.iter().map(criterion).join("\n");
    let sections = [map::render(report), attention::render(report), wikis::render(report)].join("\n");
    format!(
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport content='width=device-width'>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>Did You Know archive: {headline}</title>\n<style>\n{STYLE}</style>\n\
         <header><p class=quiet>Did You Know archive</p><h1 class={tone}>{headline}</h1>\n\
         <p class=quiet>About {facts} facts on {pages} · {subject} · {made_at}</p></header>\n\
         <ul class=criteria>\n{criteria}\n</ul>\n{sections}\n</html>\n"
    )
}

/// The page's verdict, after the CSS class that colours it.
fn headline(report: &CoverageReport) -> (&'static str, &'static str) {
    if !report.validation.passed {
        ("bad", "Not ready to sign off")
    } else if report.each_wiki().any(|wiki| wiki.tally.audit.is_none()) {
        ("warn", "Not ready to sign off until every wiki is audited")
    } else if !report.has_all_wikis {
        ("good", "The chosen wikis are ready to sign off")
    } else {
        ("good", "Ready to sign off")
    }
}

fn criterion(criterion: &Criterion) -> String {
    let (tone, mark, word) = if criterion.passed { ("good", '✓', "met") } else { ("bad", '×', "not met") };
    let name = escaped(&criterion.name);
    let detail = escaped(&criterion.detail);
    format!(
        "<li class='card {tone}'><span class=mark role=img aria-label='{word}'>{mark}</span><b>{name}</b>\
         <span class=quiet title='{detail}'>{detail}</span>"
    )
}

/// A wiki's verdict. What is wrong with its rows comes before what the audit said of them.
fn badge(wiki: WikiReport) -> &'static str {
    match wiki.tally.audit.as_ref().map(|audit| audit.verdict) {
        _ if wiki.tally.damage.is_some() => "<span class='badge bad'>damaged</span>",
        Some(Verdict::Suspect) => "<span class='badge bad'>suspect</span>",
        _ if wiki.tally.good == 0 => "<span class='badge bad'>no pages</span>",
        Some(Verdict::Complete) => "<span class='badge good'>complete</span>",
        None => "<span class='badge warn'>no verdict</span>",
    }
}

/// The id of the list of a wiki's pages of one year.
fn anchor(wiki_id: &str, year: &str) -> String {
    escaped(&format!("{wiki_id}-{}", year.replace(' ', "-"))).into_owned()
}
