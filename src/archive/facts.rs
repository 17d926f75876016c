//! Whether a page holds facts: sentences that link to articles. It is worked out the same way for every language.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::html::{Block, letters};

/// The fewest letters of a fact, and the fewest of those that are outside its links.
const SHORTEST_FACT: usize = 12;
const FEWEST_PLAIN_LETTERS: usize = 8;
/// Shorter text with no link to an article is a label, such as a date or a credit.
const SHORTEST_PROSE: usize = 30;
/// A signature's time and year, in either order, and then its zone in brackets.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\d[:.h]\d\d.{0,40}\d{4}|\d{4}.{0,40}\d[:.h]\d\d).{0,6}[(（][^()]{1,16}[)）]").expect("it is valid")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Fact,
    /// A fact with a signature after it, as a nomination has.
    SignedFact,
    /// A signature, with or without a comment before it.
    Signature,
    /// A sentence that links to no article, as rules and introductions are.
    Prose,
    /// A heading, a date, a row of links.
    Other,
}

impl Block {
    pub fn role(&self) -> Role {
        if self.place.is_heading || self.place.is_navigation {
            return Role::Other;
        }
        // A link to a user's page comes before every signature's time.
        let is_signed =
            !self.project_pages.is_empty() && self.text.contains([')', '）']) && TIMESTAMP.is_match(&self.text);
        if is_signed {
            let is_nomination = !self.place.is_indented && !self.articles.is_empty() && self.is_sentence();
            return if is_nomination { Role::SignedFact } else { Role::Signature };
        }
        if self.articles.len() >= self.project_pages.len().max(1) && self.is_sentence() {
            return Role::Fact;
        }
        if self.plain_letters >= SHORTEST_PROSE { Role::Prose } else { Role::Other }
    }

    /// A row of links has next to no text between them. A short sentence may be all links too, but it has a full stop.
    fn is_sentence(&self) -> bool {
        let has_stop = self.text.trim_end().ends_with(['.', '!', '?', '。', '？', '؟']);
        let has_words = self.plain_letters >= FEWEST_PLAIN_LETTERS.max(self.articles.len());
        (has_words || (has_stop && (2..=4).contains(&(self.articles.len() + self.plain_letters.min(1)))))
            && (self.plain_letters >= SHORTEST_FACT || letters(&self.text) >= SHORTEST_FACT)
    }

    /// Whether it has the form of most wikis' facts: a question, or the end of one. Greek asks with `;`.
    pub fn asks(&self) -> bool {
        let text = self.text.trim();
        text.starts_with(['…', '.']) || text.ends_with(['?', '？', '؟', ';', '\u{37e}'])
    }

    /// The text on one line, short enough for a report.
    pub fn excerpt(&self) -> String {
        const LONGEST: usize = 240;
        let text = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PageKind {
    /// Most of its sentences are facts.
    #[default]
    Facts,
    /// It has only a few facts, and borrows them all, as a project's front page shows today's.
    Window,
    Discussion,
    /// An index, rules, or an empty page.
    Other,
}

/// A page's blocks, counted by role.
#[derive(Debug, Default)]
pub struct Census {
    /// Signed or not.
    pub facts: usize,
    pub signatures: usize,
    /// Outside navigation boxes and signatures.
    pub project_links: usize,
    /// Those that are not from a template, which may be a navigation box that is not marked as one.
    own_project_links: usize,
    borrowed_facts: usize,
    prose: usize,
    /// Signatures that are indented, or that stand right after their fact.
    comments: usize,
    /// Signatures that follow another.
    replies: usize,
}

impl Census {
    /// A main page shows no more facts than this at once.
    const LARGEST_WINDOW: usize = 10;

    pub fn of<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Self {
        let mut census = Self::default();
        let mut follows_signature = false;
        for block in blocks {
            let role = block.role();
            let is_signed = matches!(role, Role::Signature | Role::SignedFact);
            if matches!(role, Role::Fact | Role::SignedFact) {
                census.facts += 1;
                census.borrowed_facts += usize::from(block.place.transclusion.is_some());
            } else if !is_signed && !block.place.is_navigation {
                census.project_links += block.project_pages.len();
                census.own_project_links += block.place.transclusion.map_or(block.project_pages.len(), |_| 0);
            }
            census.prose += usize::from(role == Role::Prose);
            census.signatures += usize::from(is_signed);
            census.comments += usize::from(role == Role::SignedFact || (is_signed && block.place.is_indented));
            census.replies += usize::from(role == Role::Signature && follows_signature);
            follows_signature = is_signed;
        }
        census
    }

    pub fn kind(&self) -> PageKind {
        // An index may introduce itself in a sentence or two that link to articles.
        let is_index = self.facts < 3 && self.own_project_links >= 3;
        if self.is_discussion() {
            PageKind::Discussion
        } else if self.facts == 0 || is_index || self.facts * 2 <= self.prose {
            PageKind::Other
        } else if self.borrowed_facts == self.facts && self.facts <= Self::LARGEST_WINDOW {
            PageKind::Window
        } else {
            PageKind::Facts
        }
    }

    /// Some archives have the signature of whoever archived each set of facts. A discussion has one for about every
    /// fact, or signatures that answer each other.
    fn is_discussion(&self) -> bool {
        let has_threads = self.replies > 0 && self.replies * 6 >= self.facts;
        let signs_each_fact = self.facts > 0 && self.comments * 4 >= self.facts * 3;
        has_threads || signs_each_fact || self.signatures > self.facts.max(1)
    }
}

#[cfg(test)]
pub mod samples {
    //! Pieces of Parsoid's HTML.

    pub fn link(title: &str) -> String {
        format!(r#"<a rel="mw:WikiLink" href="./{}">{title}</a>"#, title.replace(' ', "_"))
    }

    pub fn fact(subject: &str) -> String {
        format!("… that {} was built twice in one year?", link(subject))
    }

    pub fn list(subjects: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        subjects.into_iter().map(|subject| format!("<li>{}</li>", fact(subject.as_ref()))).collect()
    }

    pub fn signature() -> String {
        format!("{} 12:00, 1 May 2020 (UTC)", link("User:A"))
    }
}

#[cfg(test)]
mod tests {
    use super::samples::*;
    use super::*;
    use crate::archive::html::blocks;

    fn kind(html: &str) -> PageKind {
        Census::of(&blocks(html)).kind()
    }

    #[test]
    fn a_fact_is_one_in_any_markup() {
        for (open, close) in
            [("<li>", "</li>"), ("<tr><td>", "</td></tr>"), ("<p>", "</p>"), ("<div>", "</div>"), ("", "<br/>")]
        {
            let html = ["A", "B", "C: D"].map(|subject| format!("{open}{}{close}", fact(subject))).concat();
            assert_eq!(Census::of(&blocks(&html)).facts, 3, "{open}");
        }
    }

    #[test]
    fn a_short_chinese_question_is_a_fact() {
        assert_eq!(kind(&format!("<li>{}最長？</li>", link("哪條河"))), PageKind::Facts);
    }

    #[test]
    fn rows_of_links_and_rules_are_not_facts() {
        let row = format!("<p>{}</p>", ["Alpha", "Beta", "Gamma", "Delta", "Epsilon"].map(link).join(" · "));
        let rules = "<p>Every article must be new, long enough and well sourced.</p>".repeat(4) + &list(["Example"]);
        assert_eq!(kind(&row), PageKind::Other);
        assert_eq!(kind(&rules), PageKind::Other);
    }

    #[test]
    fn nominations_are_a_discussion() {
        let answered = format!("{}<dl><dd>Good to go. {}</dd></dl>", list(["A"]), signature());
        let unanswered = format!("<li>{} {}</li>", fact("A"), signature());
        assert_eq!(kind(&answered.repeat(3)), PageKind::Discussion);
        assert_eq!(kind(&unanswered), PageKind::Discussion);
    }

    #[test]
    fn a_signature_under_each_set_makes_no_discussion() {
        let set = format!("{}<dl><dd>{}</dd></dl>", list(["A", "B", "C"]), signature());
        assert_eq!(kind(&set.repeat(5)), PageKind::Facts);
    }

    #[test]
    fn a_signature_is_known_in_every_wikis_form() {
        for time in [
            "2020年5月1日 (五) 12:00 (UTC)",
            "1 mai 2020 à 12:00 (CEST)",
            "12h00min de 1 de maio de 2020 (UTC)",
            "1. toukokuuta 2020 kello 12.00 (EEST)",
            "۱ مهٔ ۲۰۲۰، ساعت ۱۲:۰۰ (UTC)",
            "12:00، 1 مايو 2020 (ت ع م)",
            "12:00, 1 พฤษภาคม 2563 (+07)",
            "12:00, ngày 1 tháng 5 năm 2020 (UTC)",
        ] {
            assert_eq!(blocks(&format!("<p>{} {time}</p>", link("U:A")))[0].role(), Role::Signature, "{time}");
        }
    }

    #[test]
    fn any_piece_of_a_page_can_be_read() {
        let html = format!("<body><ul>{}</ul>&amp;&x;<style>a{{}}</style></body>", list(["Ä", "B%FF"]));
        let cuts = (0..html.len()).filter(|&at| html.is_char_boundary(at));
        assert!(cuts.flat_map(|at| [&html[..at], &html[at..]]).all(|piece| Census::of(&blocks(piece)).facts <= 2));
    }
}
