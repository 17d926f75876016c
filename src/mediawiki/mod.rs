//! Talking to the wikis, politely.
//!
//! One [`Client`] serves the whole process. Each request takes a [`Slot`], then its turn from the `pace`r.
//! `action` speaks the Action API, on which `listing` discovers an archive and `candidates` helps to mend an
//! entry. `page` fetches one page's HTML.

mod action;
mod candidates;
mod client;
mod listing;
mod pace;
mod page;
mod retry;

pub use candidates::Candidates;
pub use client::{Client, Settings};
use listing::Listing;
pub use pace::{Limits, Pacer, Slot};
