//! The values of an entry, read as people type or paste them.

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};
use url::Url;

use super::Structure;
use crate::title;

/// A regular expression that must match a title, or the rest of one, whole.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Pattern {
    pub text: String,
    #[serde(skip)]
    whole: Regex,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, String> {
        let compile = |regex: &str| {
            Regex::new(regex).map_err(|error| {
                format!("bad pattern '{text}': {}", error.to_string().lines().last().unwrap_or_default())
            })
        };
        let normalized = title::normalize(text);
        // Inside a group, a stray `)` could pair up and pass.
        if normalized.contains(')') {
            compile(&normalized)?;
        }
        Ok(Self { text: text.to_owned(), whole: compile(&format!("^(?:{normalized})$"))? })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.whole.is_match(text)
    }

    pub(super) fn any_matches(patterns: &[Self], title: &str) -> bool {
        patterns.iter().any(|pattern| pattern.matches(&title::spaced(title)))
    }
}

pub fn host(text: &str) -> Result<String, String> {
    let host = text.trim().trim_end_matches('/').to_lowercase();
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    if host.split('.').all(is_label) && url::Host::parse(&host).is_ok() {
        return Ok(host);
    }
    Err(format!("`host` must be a bare host name, such as en.wikipedia.org, not {text:?}"))
}

pub fn structure(text: &str) -> Result<Structure, String> {
    let name = text.trim().to_lowercase().replace([' ', '-'], "_");
    Structure::deserialize(StrDeserializer::<ValueError>::new(&name)).map_err(|error| format!("`structure`: {error}"))
}

/// A space at the end is kept, since it is part of a prefix, unless it follows a slash.
pub fn prefix(text: &str, host: &str) -> Result<String, String> {
    let prefix = whole_title(text, host)?;
    let ends_a_word = title::normalize(text).ends_with(' ') && !prefix.ends_with('/');
    Ok(if ends_a_word { prefix + " " } else { prefix })
}

/// A title, or the address of its page on the wiki at `host`.
pub fn whole_title(text: &str, host: &str) -> Result<String, String> {
    let typed = if text.contains("://") { title_in_address(text, host)? } else { text.to_owned() };
    // No title holds `%` and two hexadecimal digits, so those come from an address.
    let decoded =
        percent_decode_str(&typed).decode_utf8().map_err(|_| format!("{text:?} is not UTF-8 once decoded"))?;
    let title = title::normalize(&decoded).trim().to_owned();
    match title.chars().find(|&c| "#<>[]|{}".contains(c) || c.is_control()) {
        Some(c) => Err(format!("{text:?} is not a title, since no title holds {c:?}")),
        None if title.is_empty() => Err("a title cannot be empty".into()),
        None => Ok(title),
    }
}

fn title_in_address(text: &str, host: &str) -> Result<String, String> {
    let url = Url::parse(text.trim()).map_err(|error| format!("{text:?} is not a page's address: {error}"))?;
    if url.host_str().is_none_or(|named| named.replace(".m.", ".") != host) {
        return Err(format!("{text:?} is not an address on {host}"));
    }
    let in_query = url.query_pairs().find(|(name, _)| name == "title").map(|(_, title)| title.into_owned());
    // A `?` that starts no query belongs to the title, as in "Le saviez-vous ?/Archives".
    let question = url.query().filter(|rest| !rest.contains('=')).map(|rest| format!("?{rest}")).unwrap_or_default();
    let in_path = url.path().strip_prefix("/wiki/").map(|title| format!("{title}{question}"));
    in_path.or(in_query).ok_or_else(|| format!("{text:?} names no page"))
}

/// Every wiki knows the namespace by its English name.
pub fn category(text: &str, host: &str) -> Result<String, String> {
    whole_title(text, host).map(|title| if title.contains(':') { title } else { format!("Category:{title}") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_address_is_its_pages_title() {
        for pasted in [
            "https://fr.wikipedia.org/wiki/Wikip%C3%A9dia:Le_saviez-vous_%3F/A#2020",
            "https://fr.m.wikipedia.org/wiki/Wikipédia:Le_saviez-vous_?/A",
            "https://fr.wikipedia.org/wiki/Wikipédia:Le_saviez-vous_%3F/A?action=history",
            "https://fr.wikipedia.org/w/index.php?title=Wikip%C3%A9dia:Le_saviez-vous_%3F/A&oldid=1",
            "Wikip%C3%A9dia:Le_saviez-vous_%3F/A",
        ] {
            assert_eq!(whole_title(pasted, "fr.wikipedia.org").unwrap(), "Wikipédia:Le saviez-vous ?/A", "{pasted}");
        }
    }

    #[test]
    fn an_address_on_another_wiki_is_refused() {
        assert!(whole_title("https://de.wikipedia.org/wiki/A", "fr.wikipedia.org").is_err());
    }

    #[test]
    fn a_pattern_matches_however_it_was_saved() {
        for saved in ["Re\u{301}cent \\d", "Récent\u{a0}\\d", "\u{200f}Récent_\\d\u{200e}"] {
            assert!(Pattern::new(saved).unwrap().matches("Récent 1"), "{saved}");
        }
    }
}
