//! The coverage as text: good pages by wiki and year.

use itertools::Itertools;

use super::CoverageReport;
use crate::archive::coverage::Coverage;
use crate::commands::report;

const LEGEND: &str = "× a hole: no good page for a year within the archive's span; ~ too few pages for the archive's \
                      period; ? the archive stops early; ! error rows";

pub fn lines(report: &CoverageReport) -> Vec<String> {
    let years = report.years();
    let header = itertools::chain!(
        ["wiki".into()],
        years.iter().map(|year| format!("{:02}", year % 100)),
        ["no year", "pages", "errors", "bytes"].map(String::from)
    );
    let rows = report.wikis.iter().map(|wiki| {
        itertools::chain!(
            [wiki.wiki_id.clone()],
            years.iter().map(|&year| cell(wiki, year)),
            [wiki.undated, wiki.total.pages, wiki.total.errors].map(|count| count.to_string()),
            [report::size(wiki.total.bytes as u64)]
        )
    });
    let span = years.first().zip(years.last()).map(|(first, last)| format!(", {first} to {last}")).unwrap_or_default();
    let subject = report::subject(&report.table, report.snapshot);
    let mut lines = vec![format!("Good pages by year{span}: {subject}\n")];
    lines.push(report::grid(1, header, rows));
    lines.push(format!("\n{LEGEND}"));
    for wiki in &report.wikis {
        lines.extend(gaps(wiki).into_iter().map(|gap| format!("{}: {gap}", wiki.wiki_id)));
    }
    lines
}

fn cell(wiki: &Coverage, year: u32) -> String {
    let found = wiki.years.get(&year);
    let mut text = match found {
        _ if wiki.holes.contains(&year) => "×".into(),
        _ if wiki.overdue.contains(&year) => "?".into(),
        Some(found) if found.cell.pages > 0 => found.cell.pages.to_string(),
        _ => "·".into(),
    };
    if wiki.short.contains(&year) {
        text.push('~');
    }
    if found.is_some_and(|found| found.cell.errors > 0) {
        text.push('!');
    }
    text
}

/// A phrase for each kind of gap that a wiki has.
pub fn gaps(wiki: &Coverage) -> Vec<String> {
    let shortfall = |year: &u32| {
        let found = &wiki.years[year];
        format!("{year} ({} of {})", found.cell.pages_with_facts(), found.expected)
    };
    let mut gaps = vec![];
    if !wiki.holes.is_empty() {
        gaps.push(format!("holes in {}", wiki.holes.iter().join(", ")));
    }
    if !wiki.short.is_empty() {
        gaps.push(format!("too few pages with facts in {}", wiki.short.iter().map(shortfall).join(", ")));
    }
    if let Some(first) = wiki.overdue.first() {
        gaps.push(format!("no page after {}", first - 1));
    }
    gaps
}
