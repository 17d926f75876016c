//! Each wiki in full: its entry, and its pages by year.

use itertools::Itertools;

use super::text::{count, escaped, link};
use super::{NO_YEAR, anchor, badge};
use crate::archive::coverage::Cell;
use crate::archive::{Row, Summary};
use crate::commands::coverage::{CoverageReport, WikiReport};
use crate::commands::report;
use crate::wikis::Origin;

pub fn render(report: &CoverageReport) -> String {
    format!("<h2>Entries and pages</h2>\n<div class='card wikis'>\n{}\n</div>", report.each_wiki().map(wiki).join("\n"))
}

fn wiki(wiki: WikiReport) -> String {
    let coverage = wiki.coverage;
    let id = escaped(&coverage.wiki_id);
    let badge = badge(wiki);
    let total = format!("{}, {}", amounts(&coverage.total), report::size(coverage.total.bytes as u64));
    let source = match wiki.entry.origin {
        Origin::BuiltIn => "built in",
        Origin::Table => "remembered by the table",
        Origin::WikisFile => "from --wikis-file",
        Origin::WikiEntry => "from --wiki-entry",
    };
    let entry = wiki.entry.to_section();
    let entry = escaped(entry.trim());
    let years = coverage.years.iter().map(|(year, found)| (year.to_string(), &found.cell));
    let cells = years.chain([(NO_YEAR.into(), &coverage.no_year)]).filter(|(_, cell)| !cell.rows.is_empty());
    let rows = cells.map(|(label, cell)| row(wiki, &label, cell)).join("\n");
    format!(
        "<details><summary><b>{id}</b> {badge} <span class=quiet>{total}</span></summary>\n\
         <h4 id='{id}'>Entry <span class=quiet>({source})</span></h4><pre>{entry}</pre>\n\
         <table class=pages>\n{rows}\n</table></details>"
    )
}

fn amounts(cell: &Cell) -> String {
    let errors = if cell.errors > 0 { format!(", {}", count(cell.errors, "error")) } else { String::new() };
    format!("about {} on {}{errors}", count(cell.facts, "fact"), count(cell.pages, "page"))
}

fn row(wiki: WikiReport, label: &str, cell: &Cell) -> String {
    let anchor = anchor(&wiki.coverage.wiki_id, label);
    let amounts = amounts(cell);
    let hidden = shared_start(&cell.rows);
    let pages = cell.rows.iter().map(|row| page(&wiki.entry.host, row, hidden)).join("");
    format!("<tr id='{anchor}'><th scope=row>{label}<td class=quiet>{amounts}<td><ul class=links>{pages}</ul>")
}

/// The start that most of these titles share, and that need not be shown: their parent page, or their first words.
fn shared_start(rows: &[Row<Summary>]) -> &str {
    let Some(middle) = rows.get(rows.len() / 2).map(|row| &row.archive_path) else { return "" };
    let separators = if rows.len() > 1 { &['/', '_'][..] } else { &['/'] };
    let is_shared =
        |start: &&str| rows.iter().filter(|row| row.archive_path.starts_with(start)).count() > rows.len() * 3 / 4;
    middle.rmatch_indices(separators).map(|(at, _)| &middle[..=at]).find(is_shared).unwrap_or("")
}

fn page(host: &str, row: &Row<Summary>, hidden: &str) -> String {
    let title = &row.archive_path;
    let link = link(host, title, title.strip_prefix(hidden).filter(|rest| !rest.is_empty()).unwrap_or(title));
    match row.error() {
        Some(error) => format!("<li>{link} <span class=bad>{}</span>", escaped(error)),
        None => format!("<li>{link}"),
    }
}
