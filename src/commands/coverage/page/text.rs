//! Titles and numbers as HTML.

use std::borrow::Cow;

use indicatif::HumanCount;

use crate::title;

/// Outside text, safe in an element and in a quoted attribute.
pub fn escaped(text: &str) -> Cow<'_, str> {
    html_escape::encode_quoted_attribute(text)
}

/// A link to a page on its wiki. `<bdi>` keeps a right-to-left label from reordering its neighbours.
pub fn link(host: &str, page: &str, label: &str) -> String {
    let url = format!("https://{}/w/index.php?title={}", escaped(host), title::segment(&title::key(page)));
    format!("<a href='{url}'><bdi>{}</bdi></a>", escaped(&title::spaced(label)))
}

/// Such as "1 page" or "4,500 pages".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// An estimate in at most four characters.
pub fn rounded(number: usize) -> String {
    match number {
        0..1_000 => number.to_string(),
        1_000..9_950 => format!("{:.1}k", number as f64 / 1e3),
        9_950..999_500 => format!("{:.0}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_fits_its_cell() {
        assert_eq!([999, 1_040, 9_949, 9_999, 999_999].map(rounded), ["999", "1.0k", "9.9k", "10k", "1.0M"]);
    }
}
