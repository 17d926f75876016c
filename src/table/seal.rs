//! The checksums of a data file, which are part of its name.
//!
//! Iceberg has no field for a checksum, and the parquet crate writes none. A name survives whatever another engine
//! does to the manifests, and a file that another engine writes gets a name without checksums.

use std::fmt;

use anyhow::{Result, ensure};
use itertools::Itertools;
use twox_hash::XxHash3_64;

const MARK: &str = "-xxh3-";
const ENDING: &str = ".parquet";

/// A file is its HTML and then its tail: the other columns and the footer. The tail can be checked by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seal {
    pub tail_start: u64,
    html: u64,
    tail: u64,
}

impl Seal {
    pub fn of(file: &[u8], tail_start: usize) -> Self {
        let (html, tail) = file.split_at(tail_start);
        Self { tail_start: tail_start as u64, html: XxHash3_64::oneshot(html), tail: XxHash3_64::oneshot(tail) }
    }

    pub fn in_name(location: &str) -> Option<Self> {
        let (_, numbers) = location.strip_suffix(ENDING)?.rsplit_once(MARK)?;
        let (tail_start, html, tail) = numbers.split('-').map(|hex| u64::from_str_radix(hex, 16)).collect_tuple()?;
        Some(Self { tail_start: tail_start.ok()?, html: html.ok()?, tail: tail.ok()? })
    }

    pub fn check_tail(self, tail: &[u8]) -> Result<()> {
        ensure!(XxHash3_64::oneshot(tail) == self.tail, "the checksum of its footer and small columns is wrong");
        Ok(())
    }

    pub fn check_file(self, file: &[u8]) -> Result<()> {
        let (html, tail) = file.split_at(file.len().min(self.tail_start as usize));
        ensure!(XxHash3_64::oneshot(html) == self.html, "the checksum of its HTML is wrong");
        self.check_tail(tail)
    }
}

/// The end of the file's name.
impl fmt::Display for Seal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{MARK}{:x}-{:016x}-{:016x}{ENDING}", self.tail_start, self.html, self.tail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seal_is_read_back_from_a_name() {
        let seal = Seal::of(b"htmltail", 4);
        assert_eq!(Seal::in_name(&format!("s3://lake/a-xxh3-b/data/file{seal}")), Some(seal));
        assert_eq!(Seal::in_name("s3://lake/a-xxh3-1-2-3/data/00000-0-file.parquet"), None);
    }

    #[test]
    fn every_flipped_bit_and_every_cut_is_seen() {
        let file = *b"some html, then a tail";
        let seal = Seal::of(&file, 10);
        assert!(seal.check_file(&file).is_ok());
        for bit in 0..file.len() * 8 {
            let mut damaged = file;
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(seal.check_file(&damaged).is_err() && seal.check_file(&file[..bit / 8]).is_err(), "{bit}");
        }
    }
}
