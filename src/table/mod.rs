//! Our table: its schema, and how one wiki's rows are read, written and replaced.
//!
//! [`Partitions`] are the wikis of one snapshot, and each [`Partition`] gives its rows. A [`PartitionWriter`] makes
//! the files of a wiki's next state, and a [`Replacement`] commits them.

mod columns;
mod partition;
mod reader;
mod replace;
mod schema;
mod writer;

pub use self::partition::{Partition, Partitions};
pub use self::replace::Replacement;
pub use self::schema::blueprint;
pub use self::writer::PartitionWriter;
