//! Time limits on the way to a remote store, which tell a slow link from a dead one.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep, timeout};

use crate::error::ErrorKind;

/// For one answer, or for the next piece of a download.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// Bytes a second, for all uploads together: 1 Mbit/s.
const SLOWEST_LINK: usize = 125_000;

/// Waits for one answer.
pub async fn answer<T>(request: impl Future<Output = T>) -> Result<T> {
    timeout(ANSWER_LIMIT, request).await.map_err(|_| silence(ANSWER_LIMIT))
}

/// The uploads to one store, which share its link.
#[derive(Default)]
pub struct Uploads {
    /// Each running upload holds a clone, so the count of references counts them.
    running: Arc<()>,
}

impl Uploads {
    /// The libraries show no progress, so an upload gets the time that its share of the slowest link would need.
    pub async fn run<T>(&self, size: usize, upload: impl Future<Output = T>) -> Result<T> {
        let running = self.running.clone();
        let started = Instant::now();
        let overdue = async {
            let mut left = size;
            while left > 0 {
                sleep(Duration::from_secs(1)).await;
                let uploads = Arc::strong_count(&running) - 1;
                left = left.saturating_sub(SLOWEST_LINK / uploads);
            }
            sleep(ANSWER_LIMIT).await;
        };
        tokio::select! {
            outcome = upload => Ok(outcome),
            () = overdue => Err(silence(started.elapsed())),
        }
    }
}

fn silence(time: Duration) -> anyhow::Error {
    ErrorKind::Transient.because(format!("the storage gave no answer in {} s", time.as_secs()))
}

#[cfg(test)]
mod tests {
    use futures::future::{pending, try_join_all};

    use super::*;
    use crate::error::is_transient;

    #[tokio::test(start_paused = true)]
    async fn uploads_that_share_three_megabits_a_second_all_get_through() {
        let uploads = Uploads::default();
        let size = 4_000_000;
        let time_for_all = Duration::from_secs(16 * size as u64 * 8 / 3_000_000);
        try_join_all((0..16).map(|_| uploads.run(size, sleep(time_for_all)))).await.unwrap();
    }

    #[tokio::test(start_paused = true)]
    async fn an_upload_that_is_never_answered_ends() {
        let error = Uploads::default().run(1_000_000, pending::<()>()).await.unwrap_err();
        assert!(is_transient(&error));
        assert_eq!(error.to_string(), "the storage gave no answer in 38 s");
    }
}
