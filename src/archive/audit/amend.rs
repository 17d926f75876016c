//! Turns lists of titles into the keys of an entry. No pattern made here matches a known title that it should not.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::near::is_listable;
use super::shape::{ANYTHING, NUMBER, literal, shapes, stem, to_pattern};
use crate::wikis::{Pattern, Wiki};

/// Fixed titles are fetched in every run, so more than these few go into a pattern.
const MOST_FIXED_TITLES: usize = 3;

/// Makes the entry take these titles, and later pages of their series, but none to `avoid`.
pub fn include(wiki: &mut Wiki, titles: &[String], avoid: &BTreeSet<String>) {
    for (shape, titles) in by_shape(titles) {
        let start = if stem(&shape) == shape { folder(&shape) } else { stem(&shape) };
        let rest = &shape[start.len()..];
        // The page after `2027/January` is `2027/February`.
        let open_ended = rest.split_once('/').filter(|(first, last)| first.contains(NUMBER) && !last.contains('/'));
        let open_ended = open_ended
            .filter(|(_, last)| last.contains(|c| c != NUMBER))
            .map(|(first, _)| format!("{first}/{ANYTHING}"));
        let series = (stem(&shape) != shape).then(|| rest.to_owned());
        let listed = (titles.len() > MOST_FIXED_TITLES)
            .then(|| titles.iter().map(|title| literal(&title[start.len()..])).join("|"));
        let patterns = open_ended.into_iter().chain(series).map(|rest| to_pattern(&rest)).chain(listed);
        match patterns.filter(|_| is_listable(start)).find(|pattern| matches_none(start, pattern, avoid)) {
            Some(pattern) => add_prefix(wiki, start, &pattern),
            None => wiki.titles.extend(titles.into_iter().cloned()),
        }
    }
}

/// Patterns for whole titles that match these, and later pages of their series, but none to `avoid`.
pub fn patterns(titles: &[String], avoid: &BTreeSet<String>) -> Vec<Pattern> {
    let of_shape = |(shape, titles): (String, Vec<&String>)| match to_pattern(&shape) {
        pattern if titles.len() > 1 && matches_none("", &pattern, avoid) => vec![pattern],
        _ => titles.into_iter().map(|title| literal(title)).collect(),
    };
    by_shape(titles).flat_map(of_shape).filter_map(|text| Pattern::new(&text).ok()).collect()
}

fn by_shape(titles: &[String]) -> impl Iterator<Item = (String, Vec<&String>)> {
    shapes(titles).into_iter().zip(titles).into_group_map().into_iter().sorted()
}

fn folder(title: &str) -> &str {
    title.rfind('/').map_or("", |slash| &title[..=slash])
}

fn matches_none(start: &str, pattern: &str, avoid: &BTreeSet<String>) -> bool {
    let mut rests = avoid.iter().filter_map(|title| title.strip_prefix(start));
    Pattern::new(pattern).is_ok_and(|pattern| !rests.any(|rest| pattern.matches(rest)))
}

/// Under a prefix that the entry has already, its pattern gains an alternative.
fn add_prefix(wiki: &mut Wiki, start: &str, pattern: &str) {
    let widen = |known: &mut Pattern, between: &str| {
        let alternative = match pattern {
            _ if between.is_empty() => pattern.to_owned(),
            _ if pattern.contains('|') => format!("{}(?:{pattern})", literal(between)),
            _ => literal(between) + pattern,
        };
        if !known.text.split('|').contains(&alternative.as_str())
            && let Ok(wider) = Pattern::new(&format!("{}|{alternative}", known.text))
        {
            *known = wider;
        }
    };
    let first = wiki.prefix.as_ref().zip(wiki.pattern.as_mut());
    let known = first.into_iter().chain(&mut wiki.prefixes).find(|(prefix, _)| start.starts_with(*prefix));
    match known {
        Some((prefix, known)) => widen(known, &start[prefix.len()..]),
        None if wiki.prefix.is_none() => {
            wiki.prefix = Some(start.into());
            wiki.pattern = Pattern::new(pattern).ok();
        }
        None => wiki.prefixes.extend(Pattern::new(pattern).map(|pattern| (start.into(), pattern))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amended(titles: &[&str], avoid: &[&str]) -> Wiki {
        let mut wiki = Wiki::from_entry(
            r#"dewiki = { structure = "monthly_subpages", prefix = "W:Facts/", pattern = '\d{4}/\d\d' }"#,
        );
        include(
            &mut wiki,
            &titles.iter().map(|&title| title.into()).collect_vec(),
            &avoid.iter().map(|&title| title.into()).collect(),
        );
        wiki
    }

    #[test]
    fn a_new_form_of_title_widens_the_pattern_for_its_whole_series() {
        assert_eq!(amended(&["W:Facts/2027/Januar"], &[]).pattern.unwrap().text, r"\d{4}/\d\d|\d+/[^/]+");
    }

    #[test]
    fn a_pattern_gives_way_where_it_would_take_another_page() {
        assert_eq!(
            amended(&["W:Facts/2027/Januar"], &["W:Facts/2027/Talk"]).pattern.unwrap().text,
            r"\d{4}/\d\d|\d+/Januar"
        );
        assert_eq!(amended(&["W:Facts/Old 1"], &["W:Facts/Old 2"]).titles, ["W:Facts/Old 1"]);
    }

    #[test]
    fn a_series_elsewhere_is_a_further_prefix() {
        assert_eq!(amended(&["T:Facts (a+b) 1", "T:Facts (a+b) 2"], &[]).prefixes["T:Facts (a+b) "].text, r"\d+");
    }
}
