//! What a person has to look at before signing off: the audit's findings, then gaps and warnings.

use itertools::Itertools;

use super::badge;
use super::text::{count, escaped, link};
use crate::archive::audit::{Audit, Finding, Verdict};
use crate::commands::coverage::{CoverageReport, WikiReport, grid};

pub fn render(report: &CoverageReport) -> String {
    let cards = report.each_wiki().filter_map(suspect).chain(notes(report)).join("\n");
    if cards.is_empty() { cards } else { format!("<h2>To look at</h2>\n<div class=attention>\n{cards}\n</div>") }
}

fn suspect(wiki: WikiReport) -> Option<String> {
    let audit = wiki.tally.audit.as_ref().filter(|audit| audit.verdict == Verdict::Suspect)?;
    let id = escaped(&wiki.entry.id);
    let badge = badge(wiki);
    let findings = audit.findings.iter().map(|found| finding(&wiki.entry.host, found)).join("\n");
    let fix = fix(audit);
    Some(format!(
        "<section class=card><h3><a href='#{id}'>{id}</a> {badge}</h3>\n\
         <div class=columns><div>{findings}</div>\n<div>{fix}</div></div></section>"
    ))
}

fn finding(host: &str, finding: &Finding) -> String {
    let kind = finding.kind.name();
    let evidence = escaped(&finding.evidence);
    let mut titles = finding.titles.iter().map(|title| format!("<li>{}", link(host, title, title))).join("");
    if finding.pages > finding.titles.len() {
        titles += &format!("<li class=quiet>and {}", count(finding.pages - finding.titles.len(), "more page"));
    }
    let quote = |sentence: &String| format!("<blockquote><bdi>{}</bdi></blockquote>", escaped(sentence));
    let sentences = finding.sentences.iter().map(quote).join("");
    let dismiss = escaped(&finding.dismiss);
    format!(
        "<div class=finding><p><b class=kind>{kind}:</b> {evidence}</p><ul class=links>{titles}</ul>{sentences}\
         <details><summary class=quiet>If this is a false alarm, use this entry</summary><pre>{dismiss}</pre></details>\
         </div>"
    )
}

fn fix(audit: &Audit) -> String {
    match &audit.wiki_entry {
        Some(entry) => format!(
            "<p><b>To fix it,</b> fetch once with this as <code>--wiki-entry</code>. The table remembers it.</p>\
             <pre>{}</pre>",
            escaped(entry)
        ),
        None => {
            "<p>The audit knows no better entry. Look at the wiki, and give one with <code>--wiki-entry</code>.</p>"
                .into()
        }
    }
}

fn notes(report: &CoverageReport) -> Option<String> {
    let of_wiki = |wiki: WikiReport| {
        let id = escaped(&wiki.entry.id);
        let notes = grid::gaps(wiki.coverage).into_iter().chain(wiki.tally.damage.clone()).join("; ");
        (!notes.is_empty()).then(|| format!("<li><a href='#{id}'>{id}</a>: {}", escaped(&notes)))
    };
    let warnings = report.validation.warnings.iter().map(|warning| format!("<li>{}", escaped(warning)));
    let items = report.each_wiki().filter_map(of_wiki).chain(warnings).join("\n");
    (!items.is_empty()).then(|| {
        format!(
            "<section class=card><h3>Gaps and notes</h3>\
             <p class=quiet>A gap fails no criterion, since a wiki can pause its Did You Know. Check each on the wiki.</p>\
             <ul>\n{items}\n</ul></section>"
        )
    })
}
