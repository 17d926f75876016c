//! Repeats a store's calls through an outage, so that the work which led up to them is not lost.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use tokio::time::Instant;

use super::{ListedFile, Store};
use crate::error::{ErrorKind, describe, is_transient};
use crate::lake::Properties;

/// Enough for a NameNode to fail over.
pub const REMOTE_OUTAGE: Duration = Duration::from_secs(120);
pub const LOCAL_OUTAGE: Duration = Duration::from_secs(10);
/// Until a store has answered once, no work is at stake, and a wrong address should be reported soon.
const FIRST_CONTACT: Duration = Duration::from_secs(15);
const LIMIT_PROPERTY: &str = "storage.retry-timeout-ms";

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Failures that are further apart than this belong to different outages.
const OUTAGE_GAP: Duration = Duration::from_secs(10);

pub struct Retrying<S> {
    store: S,
    limit: Duration,
    health: Mutex<Health>,
}

/// All calls share it, so that one outage is waited for once, and not once for each file.
#[derive(Default)]
struct Health {
    has_answered: bool,
    /// From the first failure to the latest, with no answer between.
    outage: Option<Range<Instant>>,
}

impl<S> Retrying<S> {
    pub fn new(store: S, default_limit: Duration, properties: &Properties) -> Result<Self> {
        let limit = match properties.get(LIMIT_PROPERTY) {
            Some(text) => Duration::from_millis(text.trim().parse().map_err(|_| {
                ErrorKind::Configuration.because(format!("{LIMIT_PROPERTY} must be a whole number, not {text:?}"))
            })?),
            None => default_limit,
        };
        Ok(Self { store, limit, health: Mutex::default() })
    }

    async fn retry<T, F: Future<Output = Result<T>>>(&self, verb: &str, path: &str, call: impl Fn() -> F) -> Result<T> {
        let backoff = ExponentialBuilder::new().with_min_delay(SHORTEST_PAUSE).with_max_delay(LONGEST_PAUSE);
        let mut pauses = backoff.with_jitter().without_max_times().build();
        let mut first_failure = None;
        loop {
            let began = Instant::now();
            let outcome = call().await;
            tracing::debug!("{verb} {path}: {} ms", began.elapsed().as_millis());
            let error = match outcome {
                Err(error) if is_transient(&error) => error,
                outcome => {
                    *self.health.lock().expect("no panic under the lock") = Health { has_answered: true, outage: None };
                    return outcome;
                }
            };
            // Other calls may succeed while this one keeps failing, so it has a clock of its own too.
            let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
            if !self.note_failure(began, path, &error) || failing_for >= self.limit {
                return Err(error);
            }
            tokio::time::sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
        }
    }

    /// Records that an attempt has failed, and says whether the outage is still worth waiting for.
    fn note_failure(&self, began: Instant, path: &str, error: &anyhow::Error) -> bool {
        let mut health = self.health.lock().expect("no panic under the lock");
        let now = Instant::now();
        let limit = if health.has_answered { self.limit } else { self.limit.min(FIRST_CONTACT) };
        let since = match &health.outage {
            Some(outage) if began < outage.end + OUTAGE_GAP => outage.start,
            _ => {
                tracing::warn!("retrying for up to {} s, since {path} failed: {}", limit.as_secs(), describe(error));
                if health.has_answered { now } else { began }
            }
        };
        health.outage = Some(since..now);
        now - since < limit
    }
}

#[async_trait]
impl<S: Store> Store for Retrying<S> {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        self.retry("size", path, || self.store.size(path)).await
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        self.retry("read", path, || self.store.read(path, range.clone())).await
    }

    /// Names are unique, so what a retry overwrites can only be an earlier attempt.
    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        self.retry("put", path, || self.store.put(path, bytes.clone())).await
    }

    async fn delete(&self, path: &str) -> Result<()> {
        self.retry("delete", path, || self.store.delete(path)).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        self.retry("list", folder, || self.store.list(folder)).await
    }
}
