//! The names of the exported files. A title is outside text, so it never becomes a path as it is.

use std::collections::HashSet;

use twox_hash::XxHash3_128;

/// With its hash and ending, a name fits even an encrypted file system's 143 bytes.
const LONGEST_STEM: usize = 110;

/// Names one wiki's files.
pub struct Names {
    folder: String,
    taken: HashSet<String>,
}

impl Names {
    pub fn new(wiki_id: &str) -> Self {
        let is_plain =
            (1..=64).contains(&wiki_id.len()) && wiki_id.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
        Self { folder: if is_plain { wiki_id.into() } else { safe_name(wiki_id, 0) }, taken: HashSet::new() }
    }

    /// A page's path in the export's folder. A page that is in the table twice gets two.
    pub fn next(&mut self, title: &str) -> String {
        let name = (0..).map(|copy| safe_name(title, copy)).find(|name| self.taken.insert(name.to_lowercase()));
        format!("{}/{}.html", self.folder, name.unwrap_or_default())
    }
}

/// Readable on any file system. The hash keeps apart titles that differ only in case, or in what is replaced or cut.
fn safe_name(title: &str, copy: u64) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || !(c.is_ascii() || c.is_control() || c.is_whitespace());
    let stem: String = title.chars().map(|c| if is_safe(c) { c } else { '_' }).collect();
    // An archive's titles differ at the end.
    let stem = &stem[stem.ceil_char_boundary(stem.len().saturating_sub(LONGEST_STEM))..];
    format!("{stem}-{:016x}", XxHash3_128::oneshot_with_seed(copy, title.as_bytes()) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_short_plain_and_distinct_even_without_case() {
        let mut random = fastrand::Rng::with_seed(3);
        let letters: Vec<char> = "aA./\\:\0 _яЯ新".chars().collect();
        let mut title = |length| (0..length).map(|_| letters[random.usize(..letters.len())]).collect::<String>();
        let titles: HashSet<_> = (0..5000).map(|n| title(if n % 10 == 0 { 255 } else { n % 4 })).collect();
        let names: HashSet<_> = titles.iter().map(|title| safe_name(title, 0).to_lowercase()).collect();
        assert_eq!(names.len(), titles.len());
        assert!(
            names.iter().all(|name| name.len() + ".html".len() <= 143 && !name.contains(['/', '\\', '.', ':', '\0']))
        );
    }
}
