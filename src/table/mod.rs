//! Our table: its schema, and how one wiki's rows are read, written and replaced.
//!
//! [`Partitions`] are the wikis of one snapshot, and each [`Partition`] gives its rows. A [`PartitionWriter`] makes
//! the files of a wiki's next state, and a [`Replacement`] commits them.
//!
//! Our data files are small (`layout`), have checksums (`seal`), and end in a tail that tells all about their rows
//! but the HTML (`encode`, `html_column`, `decode`). Any other file is read through the iceberg crate (`scan`).

mod decode;
mod encode;
mod file;
mod html_column;
mod layout;
mod partition;
mod replace;
mod scan;
mod schema;
mod seal;
mod summaries;
mod writer;

pub use self::partition::{Partition, Partitions};
pub use self::replace::Replacement;
pub use self::schema::blueprint;
pub use self::writer::{NextFiles, PartitionWriter};
