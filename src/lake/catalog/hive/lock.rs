//! The table's exclusive lock, which Java's Iceberg takes for each commit too.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};

use super::dead_locks::{MISSED_BEATS, SURVEY_EVERY, Survey, agent_name};
use crate::error::{ErrorKind, describe};
use crate::hadoop::HadoopConfig;
use crate::hadoop::metastore::Metastore;
use crate::lake::TableName;

const DEFAULT_WAIT: Duration = Duration::from_secs(180);
/// Some databases keep heartbeats in whole seconds, so ten beats must span several.
const FASTEST_BEAT: Duration = Duration::from_millis(300);
const SLOWEST_BEAT: Duration = Duration::from_secs(2);
const LATE_CHANGE_BEATS: u32 = 30;

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const REPORT_EVERY: Duration = Duration::from_secs(5);

/// Set by the same keys as in Java's Iceberg.
#[derive(Clone, Copy)]
pub struct Timing {
    wait: Duration,
    beat: Duration,
}

impl Timing {
    pub fn of(config: &HadoopConfig) -> Result<Self> {
        let wait = config.number("iceberg.hive.lock-timeout-ms")?;
        let beat = config.number("iceberg.hive.lock-heartbeat-interval-ms")?;
        Ok(Self {
            wait: wait.map_or(DEFAULT_WAIT, Duration::from_millis),
            beat: beat.map_or(SLOWEST_BEAT, Duration::from_millis).clamp(FASTEST_BEAT, SLOWEST_BEAT),
        })
    }

    /// How long the lock is kept for a change whose connection broke, and which has not shown.
    pub fn late_change(self) -> Duration {
        self.beat * LATE_CHANGE_BEATS
    }

    /// Half of the time after a heartbeat for which nobody can take us for dead.
    fn safe_time(self) -> Duration {
        self.beat * MISSED_BEATS / 2
    }
}

/// Our place in the queue. It heartbeats for as long as it lives, and is given up when dropped.
pub struct TableLock {
    metastore: Arc<Metastore>,
    id: i64,
    timing: Timing,
    /// When it was asked for, which counts as its first heartbeat.
    requested: Instant,
    _stops_heartbeats: Sender<()>,
}

impl TableLock {
    /// Waits for the lock while `is_wanted` says so; `None` once it does not. Disconnecting `interrupt` ends the wait.
    pub fn acquire(
        metastore: &Arc<Metastore>,
        table: &TableName,
        timing: Timing,
        interrupt: &Receiver<()>,
        is_wanted: impl Fn() -> Result<bool>,
    ) -> Result<Option<Self>> {
        let agent = agent_name(timing.beat);
        let requested = Instant::now();
        let granted = metastore.lock(table, &agent)?;
        let _stops_heartbeats = start_heartbeats(metastore.clone(), granted.id, timing.beat);
        let lock = Self { metastore: metastore.clone(), id: granted.id, timing, requested, _stops_heartbeats };
        let is_held = granted.held || lock.wait(table, Survey::new(lock.id, agent), interrupt, is_wanted)?;
        Ok(is_held.then_some(lock))
    }

    /// Whether the wait has ended with the lock held.
    fn wait(
        &self,
        table: &TableName,
        mut survey: Survey,
        interrupt: &Receiver<()>,
        is_wanted: impl Fn() -> Result<bool>,
    ) -> Result<bool> {
        let backoff = ExponentialBuilder::new().with_min_delay(SHORTEST_PAUSE).with_max_delay(LONGEST_PAUSE);
        let mut pauses = backoff.with_factor(1.5).with_jitter().without_max_times().build();
        let mut surveyed = Instant::now();
        let mut reported = Instant::now();
        loop {
            let pause = pauses.next().unwrap_or(LONGEST_PAUSE);
            if interrupt.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                return Err(
                    ErrorKind::Interrupted.because(format!("interrupted while waiting for the lock on {table}"))
                );
            }
            let Some(checked) = self.metastore.check_lock(self.id)? else { return Ok(false) };
            if checked.held {
                return Ok(true);
            }
            if !is_wanted()? {
                return Ok(false);
            }
            let gap = surveyed.elapsed();
            if gap < SURVEY_EVERY {
                continue;
            }
            surveyed = Instant::now();
            for dead in survey.update(self.metastore.locks(table)?, gap) {
                tracing::warn!("releasing lock {} on {table}: {} left it behind", dead.id, dead.owner);
                self.metastore.unlock(dead.id)?;
            }
            if self.requested.elapsed() > self.timing.wait {
                let seconds = self.timing.wait.as_secs();
                return Err(ErrorKind::Transient
                    .because(format!("{table} is still locked after {seconds} s, by {}", survey.holder())));
            }
            if reported.elapsed() >= REPORT_EVERY {
                reported = Instant::now();
                tracing::info!("waiting for {table}, which is locked by {}", survey.holder());
            }
        }
    }

    /// If the lock is still ours, until when a change may be sent.
    pub fn send_by(&self) -> Result<Option<Instant>> {
        if self.requested.elapsed() < self.timing.beat {
            return Ok(Some(self.requested + self.timing.safe_time()));
        }
        // The time counts from the question, since the answer may be held up.
        let asked = Instant::now();
        Ok(self.metastore.heartbeat(self.id)?.then(|| asked + self.timing.safe_time()))
    }

    /// Whether the lock is known to have been ours until now.
    pub fn has_held(&self) -> bool {
        self.requested.elapsed() < self.timing.safe_time() || self.metastore.heartbeat(self.id).unwrap_or(false)
    }
}

impl Drop for TableLock {
    fn drop(&mut self) {
        if let Err(error) = self.metastore.unlock(self.id) {
            tracing::warn!("cannot release lock {}, so the next run will: {}", self.id, describe(&error));
        }
    }
}

/// They stop when the sender is dropped.
fn start_heartbeats(metastore: Arc<Metastore>, id: i64, beat: Duration) -> Sender<()> {
    let (stop, stopped) = mpsc::channel();
    thread::spawn(move || {
        while stopped.recv_timeout(beat) == Err(RecvTimeoutError::Timeout) {
            if let Err(error) = metastore.heartbeat(id) {
                tracing::debug!("no heartbeat for lock {id}: {}", describe(&error));
            }
        }
    });
    stop
}
