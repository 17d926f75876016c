//! The order in which the wikis of one run take its costly steps.
//!
//! All wikis start at once, and wait here. So one wiki's pages fill the rate while the next is listed and the last is
//! committed, and memory holds only a few wikis' listings and writers at any time.

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit};

/// Only one listing request is in flight anyway. A few keep that lane full, and the first wikis first.
const LISTING_AT_ONCE: usize = 3;
/// Listing stops once it is so many pages ahead of fetching. The real archive is listed whole, so that no slow
/// listing ever leaves the rate idle.
const MOST_PAGES_AHEAD: usize = 5000;
/// Two writers keep two cores busy.
const FETCHING_AT_ONCE: usize = 2;
const FINISHING_AT_ONCE: usize = 6;
/// A wiki with so few pages to fetch goes at once. At the end of the run, its one slow page would be waited for alone.
const FEW_PAGES: usize = 5;

pub struct Turns {
    listing: Semaphore,
    pages_ahead: Semaphore,
    fetching: Semaphore,
    finishing: Semaphore,
}

impl Turns {
    pub fn new() -> Self {
        Self {
            listing: Semaphore::new(LISTING_AT_ONCE),
            pages_ahead: Semaphore::new(MOST_PAGES_AHEAD),
            fetching: Semaphore::new(FETCHING_AT_ONCE),
            finishing: Semaphore::new(FINISHING_AT_ONCE),
        }
    }

    pub async fn list(&self) -> Result<SemaphorePermit<'_>> {
        Ok(self.listing.acquire().await?)
    }

    /// Passes the turn to list on, and waits for the turn to fetch. `None` if so few pages need none.
    pub async fn fetch(&self, listing: SemaphorePermit<'_>, pages: usize) -> Result<Option<SemaphorePermit<'_>>> {
        if pages <= FEW_PAGES {
            return Ok(None);
        }
        let _ahead = self.pages_ahead.acquire_many(pages.min(MOST_PAGES_AHEAD) as u32).await?;
        drop(listing);
        Ok(Some(self.fetching.acquire().await?))
    }

    /// For copying the rows that stay.
    pub async fn finish(&self) -> Result<SemaphorePermit<'_>> {
        Ok(self.finishing.acquire().await?)
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, poll};

    use super::*;

    /// How many of ten wikis of this size are listed while none ends its fetching.
    async fn listed(pages: usize) -> usize {
        let turns = Turns::new();
        let mut waiting = vec![];
        let mut fetching = vec![];
        while let Some(turn) = turns.list().now_or_never().filter(|_| waiting.len() < 10) {
            let mut fetch = turns.fetch(turn.unwrap(), pages).boxed();
            fetching.push(poll!(&mut fetch));
            waiting.push(fetch);
        }
        waiting.len()
    }

    #[tokio::test]
    async fn listing_runs_ahead_of_fetching_by_a_bounded_number_of_pages() {
        assert_eq!(listed(500).await, 10);
        assert_eq!(listed(20_000).await, FETCHING_AT_ONCE + 1 + LISTING_AT_ONCE);
    }
}
