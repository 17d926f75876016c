//! The spellings of a page's title, and the numbers in it.

use std::ops::RangeInclusive;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use unicode_normalization::UnicodeNormalization;

/// Where the REST API keeps pages.
pub const PAGE_ROUTE: &str = "/w/rest.php/v1/page/";

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.').remove(b'~');

/// Wikipedia began in 2001, so any other number in a title is not its year.
const YEARS: RangeInclusive<u32> = 2001..=2099;
/// Thai years count from 543 BC.
const BUDDHIST_ERA: u32 = 543;
/// The zeros of Latin, Arabic, Persian, Devanagari, Bengali, Thai, Lao, Burmese, Khmer and full-width digits.
const ZEROS: [char; 10] = ['0', '٠', '۰', '०', '০', '๐', '໐', '၀', '០', '０'];

/// A title as the REST API and the table spell it.
pub fn key(title: &str) -> String {
    title.replace(' ', "_")
}

/// A title as the Action API and people spell it.
pub fn spaced(title: &str) -> String {
    title.replace('_', " ")
}

/// Does to typed text what MediaWiki does to a title: one normal form, one kind of space, and no direction marks.
pub fn normalize(text: &str) -> String {
    let is_invisible = |c: &char| matches!(c, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    let plain_space = |c: char| if c == '_' || (c.is_whitespace() && !c.is_control()) { ' ' } else { c };
    text.chars().filter(|c| !is_invisible(c)).nfc().map(plain_space).dedup_by(|a, b| (*a, *b) == (' ', ' ')).collect()
}

/// A title without its namespace.
pub fn name(title: &str) -> &str {
    title.split_once(':').map_or(title, |(_, name)| name)
}

/// The value of a decimal digit, in any of the wikis' scripts.
pub fn digit(c: char) -> Option<u32> {
    ZEROS.iter().map(|&zero| (c as u32).wrapping_sub(zero as u32)).find(|&value| value < 10)
}

pub fn is_digit(c: char) -> bool {
    digit(c).is_some()
}

pub fn numbers(title: &str) -> Vec<u32> {
    let value =
        |run: &str| run.chars().filter_map(digit).fold(0u32, |sum, next| sum.saturating_mul(10).saturating_add(next));
    title.split(|c| !is_digit(c)).filter(|run| !run.is_empty()).map(value).collect()
}

/// The years that a title names, in the common era.
pub fn years(title: &str) -> impl Iterator<Item = u32> + use<> {
    let year = |number: u32| [number, number.wrapping_sub(BUDDHIST_ERA)].into_iter().find(|year| YEARS.contains(year));
    numbers(title).into_iter().filter_map(year)
}

/// Text as one segment of a URL's path.
pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}

/// The address of a page's HTML.
pub fn source_url(host: &str, key: &str) -> String {
    format!("https://{host}{PAGE_ROUTE}{}/with_html", segment(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_the_same_however_it_was_copied() {
        assert_eq!(normalize("\u{200e}Wikipe\u{301}dia:A\u{a0} b_c\u{200c}"), "Wikipédia:A b c\u{200c}");
    }

    #[test]
    fn years_are_read_in_any_script_and_era() {
        assert_eq!(years("A/۲۰۲۰/12 ๒๕๖๔ 120200").collect_vec(), [2020, 2021]);
    }

    #[test]
    fn a_title_stays_one_segment_of_its_url() {
        assert_eq!(
            source_url("fr.wikipedia.org", &key("A b?/c&d+e%\u{200c}")),
            "https://fr.wikipedia.org/w/rest.php/v1/page/A_b%3F%2Fc%26d%2Be%25%E2%80%8C/with_html"
        );
    }
}
