//! An audit as people read it.

use crate::archive::audit::{Audit, Verdict};
use crate::commands::report;

const TITLES_SHOWN: usize = 5;

pub fn verdict_word(audit: Option<&Audit>) -> String {
    report::or_dash(audit.map(|audit| match audit.verdict {
        Verdict::Complete => "complete",
        Verdict::Suspect => "SUSPECT",
    }))
}

/// Each finding with its evidence, and then what to do. Nothing for a wiki that has no finding.
pub fn finding_lines(wiki_id: &str, audit: Option<&Audit>) -> Vec<String> {
    let Some(audit) = audit.filter(|audit| audit.verdict == Verdict::Suspect) else { return vec![] };
    let mut lines = vec![format!("\n{wiki_id} is suspect.")];
    for finding in &audit.findings {
        lines.push(format!("  {} ({}): {}", finding.kind.name(), finding.pages, finding.evidence));
        lines.extend(finding.titles.iter().take(TITLES_SHOWN).map(|title| format!("    {title}")));
        if finding.pages > TITLES_SHOWN {
            lines.push(format!("    and {} more", finding.pages - TITLES_SHOWN));
        }
        lines.extend(finding.sentences.iter().map(|sentence| format!("    > {sentence}")));
        lines.push(format!("    If this is a false alarm: {}", as_flag(&finding.dismiss)));
    }
    lines.push(match &audit.wiki_entry {
        Some(entry) => {
            format!("  To fix it, fetch once with this entry. The table remembers it.\n    {}", as_flag(entry))
        }
        None => "  The audit knows no better entry. Look at the wiki, and give one with --wiki-entry.".into(),
    });
    lines
}

/// Ready for a POSIX shell.
fn as_flag(entry: &str) -> String {
    format!("--wiki-entry '{}'", entry.replace('\'', r"'\''"))
}
