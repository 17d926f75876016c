//! The heat map: a row for each wiki, and a cell for each year.

use indicatif::HumanCount;
use itertools::Itertools;

use super::text::{count, escaped, rounded};
use super::{NO_YEAR, anchor, badge};
use crate::archive::coverage::{Cell, Coverage};
use crate::commands::coverage::{CoverageReport, WikiReport};

const LEGEND: &str = "<ul class=legend>\
    <li><span class=heat></span>Facts, estimated. A stronger colour means more than in the wiki’s other years.\
    <li><span class='heat flawed'></span>Too few pages, or errors\
    <li><span class=hole>×</span>No page\
    <li><span class=overdue>?</span>The archive stops early\
    <li><span class=heat>→</span>On an earlier year’s page</ul>";

pub fn render(report: &CoverageReport) -> String {
    let years = report.years();
    let header = years.iter().map(|year| format!("<th scope=col class=year>{year}")).join("");
    let dated_first = report.each_wiki().sorted_by_key(|wiki| wiki.coverage.years.is_empty());
    let rows = dated_first.map(|wiki| row(wiki, &years)).join("\n");
    format!(
        "<h2>Facts by year</h2>\n<div class='card map'><table>\n<thead><tr>\
         <th scope=col class=name>wiki<th scope=col class=name>audit<th scope=col class=name>period{header}\
         <th scope=col>no year<th scope=col class=total>pages\n<tbody>\n{rows}\n</table></div>\n{LEGEND}"
    )
}

fn row(wiki: WikiReport, years: &[u32]) -> String {
    let coverage = wiki.coverage;
    let id = escaped(&coverage.wiki_id);
    let badge = badge(wiki);
    let period = match coverage.periods()[..] {
        [] => "",
        [period] => period.name(),
        _ => "varies",
    };
    let most_facts = coverage.years.values().map(|year| year.cell.facts).max().unwrap_or(0);
    let cells = if coverage.years.is_empty() && coverage.undated > 0 && !years.is_empty() {
        format!("<td class='empty quiet' colspan={}>its titles have no year", years.len())
    } else {
        years.iter().map(|&year| year_cell(coverage, year, most_facts)).join("")
    };
    let no_year = if coverage.no_year.rows.is_empty() {
        "<td class=empty>".into()
    } else {
        filled_cell(coverage, NO_YEAR, &coverage.no_year, most_facts, false)
    };
    let pages = HumanCount(coverage.total.pages as u64);
    format!(
        "<tr><th scope=row class=name><a href='#{id}'>{id}</a><td class=name>{badge}<td class='name quiet'>{period}\
         {cells}{no_year}<td class=total>{pages}"
    )
}

fn year_cell(coverage: &Coverage, year: u32, most_facts: usize) -> String {
    match coverage.years.get(&year) {
        _ if coverage.holes.contains(&year) => format!("<td class=hole title='{year}: no good page'>×"),
        Some(found) => {
            filled_cell(coverage, &year.to_string(), &found.cell, most_facts, coverage.short.contains(&year))
        }
        None if coverage.overdue.contains(&year) => format!("<td class=overdue title='{year}: no page yet'>?"),
        None if coverage.covered.contains(&year) => "<td class='heat quiet'>→".into(),
        None => "<td class=empty>".into(),
    }
}

/// It leads to the list of its pages.
fn filled_cell(coverage: &Coverage, label: &str, cell: &Cell, most_facts: usize, is_short: bool) -> String {
    let class = if is_short || cell.errors > 0 { "heat flawed" } else { "heat" };
    let heat = 100 * cell.facts / most_facts.max(cell.facts).max(1);
    let tip = [count(cell.facts, "fact"), count(cell.pages, "page"), count(cell.errors, "error")].join(", ");
    let target = anchor(&coverage.wiki_id, label);
    let facts = rounded(cell.facts);
    format!("<td class='{class}' style='--heat:{heat}%' title='{label}: about {tip}'><a href='#{target}'>{facts}</a>")
}
