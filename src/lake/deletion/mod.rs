//! Decides whether a file may be deleted, for commits and for `expire` alike. In doubt, a file stays.
//!
//! A file goes only when a state of the table, loaded after the last request that could have committed it, does not
//! need it. No answer of a catalog proves that: a gateway may have sent the request twice, or may yet deliver it.
//!
//! - `attempts` judges the files of a commit.
//! - `needed` judges the files that `expire` finds.
//! - `versions` finds the other tables that share the files.

mod attempts;
mod needed;
mod versions;

use percent_encoding::percent_decode_str;

pub use self::attempts::{Attempts, Delivery, lost_race_to_create};
pub use self::needed::{Inventory, Needed};
pub use self::versions::{CATALOG_ENTRY, Versions};

/// What makes two locations the same file: the name alone.
///
/// A symbolic link, a mount, `/./`, a name service or `s3a` can each respell a folder, and no rule knows them all.
/// Writers put a random number in every name, and where two files do share a name, both stay.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileName(String);

impl FileName {
    pub fn of(location: &str) -> Self {
        let decoded = percent_decode_str(location).decode_utf8_lossy();
        Self(decoded.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned())
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.contains(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_the_same_however_its_location_is_spelled() {
        for location in ["/link/./a b.avro", "file:/x/../a%20b.avro", "s3a://bucket//a b.avro", "a b.avro"] {
            assert_eq!(FileName::of(location), FileName::of("hdfs://name-node/table/a b.avro"), "{location}");
        }
    }
}
