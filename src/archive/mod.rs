//! The rows of the table and the rules about them. Nothing here does I/O.
//!
//! A wiki's [`Listed`] pages and the rows [`StoredRows`] for it give a [`Plan`]. A [`Ledger`] takes each page's outcome
//! and closes into a [`Settlement`]: what the partition becomes. The other modules each judge a table.

pub mod changes;
pub mod completeness;
pub mod coverage;
mod ledger;
mod page;
mod plan;
mod row;
mod summary;
pub mod validation;

pub use ledger::{Counts, Ledger, Settlement};
pub use page::{Failure, FailureKind, Listed, Page, PageStatus};
pub use plan::{Plan, Troubled};
pub use row::{Content, Head, Row, StoredRows};
pub use summary::{Summarized, Summary};
