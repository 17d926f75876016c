//! The rows of the table and the rules about them. Nothing here does I/O.
//!
//! - A wiki's [`Listed`] pages and its [`StoredRows`] give a [`Plan`]. A [`Ledger`] takes each page's outcome and
//!   closes into a [`Settlement`]: what the partition becomes. [`losses`] has the rules that keep it from getting worse.
//! - [`html`] cuts a page into blocks, [`facts`] says which are facts, and a [`Summary`] is what stays known of that.
//! - The [`audit`] judges a wiki's entry, and the [`WikiRecord`] is what the table remembers between runs.
//! - The other modules each judge a table.

pub mod audit;
pub mod changes;
pub mod completeness;
pub mod coverage;
pub mod facts;
pub mod html;
mod ledger;
pub mod losses;
mod page;
mod plan;
mod record;
mod row;
mod settlement;
mod summary;
pub mod validation;

pub use ledger::Ledger;
pub use page::{FailureKind, Latest, Listed, Listing, Page, PageFailure, PageStatus, Prefix};
pub use plan::{FailedPages, Intent, Plan, Watermarks};
pub use record::{Audited, SyncState, WikiRecord};
pub use row::{Content, Head, Row, StoredRows};
pub use settlement::{Counts, Settlement};
pub use summary::{IndexLink, Summarized, Summary, title_hash};
