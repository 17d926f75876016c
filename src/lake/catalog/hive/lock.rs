//! The table's exclusive lock, which Java's Iceberg takes for each commit too.
//!
//! A metastore drops a dead writer's lock after five minutes at best, and never unless its housekeeping is on. So each
//! of our locks says in its agent's name how often it heartbeats, and another of our processes releases it once it has
//! missed [`MISSED_BEATS`]. A lock that made no such promise, such as Spark's, is only ever waited for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use backon::{BackoffBuilder, ExponentialBuilder};
use uuid::Uuid;

use crate::error::ErrorKind;
use crate::hadoop::HadoopConfig;
use crate::hadoop::metastore::{Lock, Metastore, Queued};
use crate::lake::TableName;

const AGENT: &str = "dyk-archive-every-";
const MISSED_BEATS: u32 = 10;
/// Some databases keep heartbeats in whole seconds, so ten beats must span several.
const FASTEST_BEAT: Duration = Duration::from_millis(300);
const SLOWEST_BEAT: Duration = Duration::from_secs(2);
const SURVEY_EVERY: Duration = Duration::from_secs(1);

/// Set by the same keys as in Java's Iceberg.
#[derive(Clone, Copy)]
pub struct Timing {
    wait: Duration,
    beat: Duration,
}

impl Timing {
    pub fn of(config: &HadoopConfig) -> Result<Self> {
        let duration = |key| Ok::<_, anyhow::Error>(config.number(key)?.map(Duration::from_millis));
        let beat = duration("iceberg.hive.lock-heartbeat-interval-ms")?.unwrap_or(SLOWEST_BEAT);
        let wait = duration("iceberg.hive.lock-timeout-ms")?.unwrap_or(Duration::from_secs(180));
        Ok(Self { wait, beat: beat.clamp(FASTEST_BEAT, SLOWEST_BEAT) })
    }
}

/// Our place in the queue. It heartbeats for as long as it lives, and is given up when dropped.
pub struct TableLock {
    metastore: Arc<Metastore>,
    id: i64,
    beat: Duration,
    _stops_heartbeats: Sender<()>,
}

impl TableLock {
    /// Waits for the lock while `wanted` says so; `None` once it does not. Hanging up `interrupt` ends the wait.
    pub fn acquire(
        metastore: &Arc<Metastore>,
        table: &TableName,
        timing: Timing,
        interrupt: &Receiver<()>,
        wanted: impl Fn() -> Result<bool>,
    ) -> Result<Option<Self>> {
        let agent = format!("{AGENT}{}ms-{}", timing.beat.as_millis(), Uuid::new_v4());
        let Lock { id, mut held } = metastore.lock(table, &agent)?;
        let lock = Self::keep_alive(metastore, id, timing.beat);
        let (started, mut watch) = (Instant::now(), Watch::new(id, agent));
        let mut surveyed = None::<Instant>;
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(20)).with_factor(1.5);
        let mut pauses = pauses.with_max_delay(SURVEY_EVERY / 2).with_jitter().without_max_times().build();
        while !held {
            if surveyed.is_none_or(|when| when.elapsed() >= SURVEY_EVERY) {
                let since = surveyed.replace(Instant::now()).map_or(Duration::ZERO, |when| when.elapsed());
                for dead in watch.survey(metastore.locks(table)?, since) {
                    tracing::warn!("releasing lock {} on {table}: {} left it behind", dead.id, dead.owner);
                    metastore.unlock(dead.id)?;
                }
                if started.elapsed() > timing.wait {
                    bail!("{table} is still locked after {} s, by {}", timing.wait.as_secs(), watch.first());
                }
                if watch.surveys % 5 == 3 {
                    tracing::info!("waiting for {table}, which is locked by {}", watch.first());
                }
            }
            if interrupt.recv_timeout(pauses.next().unwrap_or(SURVEY_EVERY)) != Err(RecvTimeoutError::Timeout) {
                return Err(
                    ErrorKind::Interrupted.because(format!("interrupted while waiting for the lock on {table}"))
                );
            }
            match metastore.check_lock(id)? {
                Some(checked) if checked.held || wanted()? => held = checked.held,
                _ => return Ok(None),
            }
        }
        Ok(Some(lock))
    }

    fn keep_alive(metastore: &Arc<Metastore>, id: i64, beat: Duration) -> Self {
        let (stop, stopped) = mpsc::channel();
        let beating = metastore.clone();
        thread::spawn(move || {
            while stopped.recv_timeout(beat) == Err(RecvTimeoutError::Timeout) {
                if let Err(error) = beating.heartbeat(id) {
                    tracing::debug!("no heartbeat for lock {id}: {error:#}");
                }
            }
        });
        Self { metastore: metastore.clone(), id, beat, _stops_heartbeats: stop }
    }

    /// If the lock is still ours, until when a change may be sent: that leaves it half of the time for which nobody
    /// can take us for dead. The time counts from the question, since the answer may have been held up.
    pub fn renew(&self) -> Result<Option<Instant>> {
        let asked = Instant::now();
        Ok(self.metastore.heartbeat(self.id)?.then(|| asked + self.beat * MISSED_BEATS / 2))
    }
}

impl Drop for TableLock {
    fn drop(&mut self) {
        if let Err(error) = self.metastore.unlock(self.id) {
            tracing::warn!("cannot release lock {}, so the next run will: {error:#}", self.id);
        }
    }
}

/// Tells dead locks from live ones by watching their heartbeats, which needs no two clocks to agree.
struct Watch {
    id: i64,
    agent: String,
    /// The locks ahead of ours, and for how long each has been seen with the same heartbeat.
    ahead: HashMap<i64, (Queued, Duration)>,
    surveys: u32,
}

impl Watch {
    fn new(id: i64, agent: String) -> Self {
        Self { id, agent, ahead: HashMap::new(), surveys: 0 }
    }

    /// Takes the queue as it is, `since` after the last survey, and gives the locks to release.
    fn survey(&mut self, queue: Vec<Queued>, since: Duration) -> Vec<Queued> {
        // A long gap means that the metastore stalled, and with it the heartbeats of the living.
        let since = since.min(2 * SURVEY_EVERY);
        let silence = |lock: &Queued| match self.ahead.get(&lock.id) {
            Some((seen, silence)) if seen.last_heartbeat == lock.last_heartbeat => *silence + since,
            _ => Duration::ZERO,
        };
        let ahead = queue.iter().filter(|lock| lock.id < self.id);
        self.ahead = ahead.map(|lock| (lock.id, (lock.clone(), silence(lock)))).collect();
        self.surveys += 1;
        let dead = self.ahead.values().filter(|(lock, silence)| {
            // Under our own name, it is from a request whose answer was lost.
            lock.agent == self.agent || promised_beat(&lock.agent).is_some_and(|beat| *silence >= beat * MISSED_BEATS)
        });
        dead.map(|(lock, _)| lock.clone()).collect()
    }

    fn first(&self) -> String {
        match self.ahead.values().min_by_key(|(lock, _)| lock.id) {
            Some((lock, _)) => format!("{} (lock {}, agent {})", lock.owner, lock.id, lock.agent),
            None => "a lock on its database".to_owned(),
        }
    }
}

fn promised_beat(agent: &str) -> Option<Duration> {
    let millis: u32 = agent.strip_prefix(AGENT)?.split_once("ms-")?.0.parse().ok()?;
    Some(Duration::from_millis(millis.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "dyk-archive-every-2000ms-ours";
    const OTHER: &str = "dyk-archive-every-2000ms-other";

    /// The survey, of 1,000 that are `gap` seconds apart, at which the lock ahead of ours is released.
    fn released_at(agent: &str, gap: u64, heartbeat: fn(i64) -> i64) -> Option<i64> {
        let mut watch = Watch::new(2, OURS.into());
        let lock =
            |id, agent: &str, last_heartbeat| Queued { id, agent: agent.into(), last_heartbeat, owner: "".into() };
        (0..1000).find(|&survey| {
            let queue = vec![lock(1, agent, heartbeat(survey)), lock(2, OURS, 0)];
            let dead = watch.survey(queue, Duration::from_secs(gap));
            assert!(dead.iter().all(|lock| lock.id == 1));
            !dead.is_empty()
        })
    }

    #[test]
    fn a_lock_is_dead_after_ten_of_the_beats_that_it_promised() {
        assert_eq!(released_at(OTHER, 1, |_| 0), Some(20));
        assert_eq!(released_at("dyk-archive-every-500ms-other", 1, |_| 0), Some(5));
    }

    #[test]
    fn a_lock_that_beats_late_is_alive() {
        assert_eq!(released_at(OTHER, 1, |second| second / 19), None);
    }

    #[test]
    fn another_programs_lock_is_never_released() {
        assert_eq!(released_at("Iceberg-0b7e", 1, |_| 0), None);
    }

    #[test]
    fn a_stall_of_the_metastore_kills_no_lock() {
        assert_eq!(released_at(OTHER, 60, |survey| survey / 2), None);
    }

    #[test]
    fn our_own_lost_request_is_released_at_once() {
        assert_eq!(released_at(OURS, 1, |_| 0), Some(0));
    }
}
