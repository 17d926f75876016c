//! Which rows share a file, so that a run writes little more than what changed.
//!
//! Files are small, and one whose rows all stay is carried over by reference. The rows that a run fetched never share
//! a file with the rows that it copies. So a page that changes often soon has a file to itself, with no guess at
//! which pages those are.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::archive::Head;

/// A file is full at this much HTML, which is about 1 MB stored. The first edit of a page rewrites one such file.
/// Smaller files would compress worse, since zstd finds its repeats anywhere in the file.
pub const FULL_FILE_HTML: usize = 4 << 20;
/// Each edit of another page leaves a small file. So many leave room for five pages that take turns to change.
const MOST_SMALL_FILES: usize = 7;
/// When there are more, all but the newest few are merged. Those are the likeliest to change again.
const SMALL_FILES_SPARED: usize = 3;

/// A stored file that could be carried over.
pub struct Candidate {
    pub location: String,
    pub heads: Vec<Head>,
    pub html_bytes: usize,
    /// Higher is newer.
    pub sequence_number: i64,
}

/// The files to carry over as they are. `keep` has the rows that stay, by title.
pub fn carry(mut files: Vec<Candidate>, keep: &HashMap<String, Head>) -> Vec<Candidate> {
    let mut taken = HashSet::new();
    files.retain(|file| {
        let stays = |head: &Head| keep.get(&head.archive_path) == Some(head) && taken.insert(head.archive_path.clone());
        file.heads.iter().all(stays)
    });
    let (mut small, full): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.html_bytes < FULL_FILE_HTML / 2);
    if small.len() > MOST_SMALL_FILES {
        small.sort_by_key(|file| Reverse(file.sequence_number));
        small.truncate(SMALL_FILES_SPARED);
    }
    full.into_iter().chain(small).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::Row;

    fn head(title: char) -> Head {
        Row::good_sample(&title.to_string(), 1, ())
    }

    /// A file is written as the letters of its pages, oldest file first. A capital stands for a full file.
    fn carried(files: &[&str], keep: &str) -> Vec<String> {
        let candidates = files.iter().zip(0..).map(|(&titles, sequence_number)| Candidate {
            location: titles.into(),
            heads: titles.chars().map(head).collect(),
            html_bytes: if titles.contains(char::is_uppercase) { FULL_FILE_HTML } else { 1000 },
            sequence_number,
        });
        let keep = keep.chars().map(|title| (title.to_string(), head(title))).collect();
        carry(candidates.collect(), &keep).into_iter().map(|file| file.location).collect()
    }

    #[test]
    fn a_file_is_carried_only_if_all_its_rows_stay() {
        assert_eq!(carried(&["AB", "CD", "e"], "ABCe"), ["AB", "e"]);
    }

    #[test]
    fn a_page_is_never_carried_twice() {
        assert_eq!(carried(&["AB", "BC", "DD"], "ABCD"), ["AB"]);
    }

    #[test]
    fn many_small_files_are_merged_but_for_the_newest() {
        let files = ["A", "b", "c", "d", "e", "f", "g", "h", "i"];
        assert_eq!(carried(&files[..8], "Abcdefgh"), files[..8]);
        assert_eq!(carried(&files, "Abcdefghi"), ["A", "i", "h", "g"]);
    }
}
