//! Sorts titles by their shape, so that `A/2020/May` and `A/2021/June` are known as two of one series.
//!
//! A shape is a title with placeholders, which are characters that no title can hold.

use std::collections::HashMap;

use itertools::Itertools;

use crate::title;

pub const NUMBER: char = '#';
/// A word that varies, such as a month's name.
pub const WORD: char = '|';
/// Anything at all, as the names of nominations are.
pub const ANYTHING: char = '{';

/// So many shapes that differ in only one word are one series.
const FEWEST_VARIANTS: usize = 5;
/// A shape with fewer titles than this is a stray, and no series.
const SHORTEST_SERIES: usize = 3;
/// A folder's strays stay apart while they are this few.
const MOST_STRAYS: usize = 8;

/// The shape of each title, in their order.
pub fn shapes(titles: &[impl AsRef<str>]) -> Vec<String> {
    let mut shapes = titles.iter().map(|title| skeleton(title.as_ref())).collect_vec();
    merge(&mut shapes, FEWEST_VARIANTS, |shape, count| {
        // A series must not vanish among strays that happen to look like it.
        with_one_word_open(shape).into_iter().map(|open| (open, count >= SHORTEST_SERIES)).collect()
    });
    merge(&mut shapes, MOST_STRAYS + 1, |shape, count| {
        let folder = shape.rfind('/').map(|slash| format!("{}{ANYTHING}", &shape[..=slash]));
        Vec::from_iter(folder.filter(|_| count < SHORTEST_SERIES).map(|folder| (folder, false)))
    });
    shapes
}

/// The title with a placeholder for each number.
pub fn skeleton(title: &str) -> String {
    title
        .chars()
        .map(|c| if title::is_digit(c) { NUMBER } else { c })
        .dedup_by(|a, b| (*a, *b) == (NUMBER, NUMBER))
        .collect()
}

/// The fixed start of a shape.
pub fn stem(shape: &str) -> &str {
    &shape[..shape.find([NUMBER, WORD, ANYTHING]).unwrap_or(shape.len())]
}

/// Replaces each shape by the widest of its `options` that at least `fewest` shapes share. An option is a wider shape,
/// and a class: only shapes of one class count together.
fn merge(shapes: &mut [String], fewest: usize, options: impl Fn(&str, usize) -> Vec<(String, bool)>) {
    let counts = shapes.iter().cloned().counts();
    let options: HashMap<_, _> = counts.iter().map(|(shape, &count)| (shape, options(shape, count))).collect();
    let sharers = options.values().flatten().counts();
    for shape in shapes {
        let widest = options[shape].iter().max_by_key(|option| sharers[option]);
        if let Some((wider, _)) = widest.filter(|option| sharers[option] >= fewest) {
            *shape = wider.clone();
        }
    }
}

/// Only in a numbered shape: without numbers, pages that differ in one word have nothing to do with each other.
fn with_one_word_open(shape: &str) -> Vec<String> {
    let is_separator = |c: char| " /:-.,()".contains(c) || c == NUMBER;
    let mut open = vec![];
    let mut start = 0;
    for piece in shape.split_inclusive(is_separator).filter(|_| shape.contains(NUMBER)) {
        let word = piece.trim_end_matches(is_separator);
        if !word.is_empty() {
            open.push(format!("{}{WORD}{}", &shape[..start], &shape[start + word.len()..]));
        }
        start += piece.len();
    }
    open
}

/// A regular expression for the titles, or the ends of titles, that have this shape.
pub fn to_pattern(shape: &str) -> String {
    let piece = |c: char| match c {
        NUMBER => r"\d+".into(),
        WORD => r"[^/\d]+".into(),
        ANYTHING => "[^/]+".into(),
        c => literal(c.encode_utf8(&mut [0; 4])),
    };
    shape.chars().map(piece).collect()
}

/// A hyphen is special only in a class, and reads better without its backslash.
pub fn literal(text: &str) -> String {
    regex::escape(text).replace(r"\-", "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distinct(titles: Vec<String>) -> Vec<String> {
        shapes(&titles).into_iter().sorted().dedup().collect()
    }

    #[test]
    fn months_by_name_are_one_series() {
        let titles = ["May", "June", "July", "April", "March"].map(|month| format!("W:A/۲۰۲۰/{month}"));
        assert_eq!(distinct(titles.into()), ["W:A/#/|"]);
    }

    #[test]
    fn a_series_stays_apart_from_the_nominations_beside_it() {
        let nominations = ('a'..='z').flat_map(|letter| [format!("W:A/{letter} bridge"), format!("W:A/{letter} 7")]);
        let titles = nominations.chain((1..4).map(|n| format!("W:A/Archive {n}"))).collect();
        assert_eq!(distinct(titles), ["W:A/Archive #", "W:A/{", "W:A/| #"]);
    }

    #[test]
    fn every_title_matches_the_pattern_of_its_shape() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = ["A", "b?", "(c)", "1", "20", "/", " ", "-", ".", "๒", "+"];
        let titles = (0..300)
            .map(|_| (0..5).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>() + "z")
            .collect_vec();
        for (title, shape) in titles.iter().zip(shapes(&titles)) {
            assert!(
                regex::Regex::new(&format!("^{}$", to_pattern(&shape))).unwrap().is_match(title),
                "{title} {shape}"
            );
        }
    }
}
