//! Talking to the wikis, politely.
//!
//! One [`Client`] serves the whole process. Each request takes a [`Slot`], then its turn from the `pace`r.
//! `action` speaks the Action API. On it, `lookup` asks about titles, prefixes and categories, and `listing` joins
//! those into an archive. `page` fetches one page's HTML.

mod action;
mod client;
mod listing;
mod lookup;
mod pace;
mod page;
mod retry;

pub use client::{Client, ClientSettings};
pub use pace::{Limits, Pacer, Slot};
pub use page::FetchError;
