//! Tells the locks that killed writers left from live ones.
//!
//! A metastore drops a dead writer's lock after five minutes at best, and never unless its housekeeping is on. So each
//! of our locks says in its agent's name how often it heartbeats, and another of our processes releases it once it has
//! missed [`MISSED_BEATS`]. A lock that made no such promise, such as Spark's, is only ever waited for.

use std::collections::BTreeMap;
use std::time::Duration;

use uuid::Uuid;

use crate::hadoop::metastore::QueuedLock;

const AGENT_PREFIX: &str = "dyk-archive-every-";
pub const MISSED_BEATS: u32 = 10;
pub const SURVEY_EVERY: Duration = Duration::from_secs(1);

/// A unique name for a lock's agent, which promises this heartbeat.
pub fn agent_name(beat: Duration) -> String {
    format!("{AGENT_PREFIX}{}ms-{}", beat.as_millis(), Uuid::new_v4())
}

fn promised_beat(agent: &str) -> Option<Duration> {
    let (millis, _) = agent.strip_prefix(AGENT_PREFIX)?.split_once("ms-")?;
    Some(Duration::from_millis(millis.parse::<u32>().ok()?.into()))
}

/// Watches the heartbeats of the locks ahead of ours, which needs no two clocks to agree.
pub struct Survey {
    our_id: i64,
    our_agent: String,
    /// By id, which is their order in the queue.
    ahead: BTreeMap<i64, WatchedLock>,
}

struct WatchedLock {
    lock: QueuedLock,
    /// For how long it has been seen with the same heartbeat.
    silence: Duration,
}

impl Survey {
    pub fn new(our_id: i64, our_agent: String) -> Self {
        Self { our_id, our_agent, ahead: BTreeMap::new() }
    }

    /// Takes the queue as it is, `gap` after the last update, and gives the locks to release.
    pub fn update(&mut self, queue: Vec<QueuedLock>, gap: Duration) -> Vec<QueuedLock> {
        // A long gap means that the metastore stalled, and with it the heartbeats of live writers.
        let gap = gap.min(2 * SURVEY_EVERY);
        let before = std::mem::take(&mut self.ahead);
        for lock in queue.into_iter().filter(|lock| lock.id < self.our_id) {
            let silence = match before.get(&lock.id) {
                Some(seen) if seen.lock.last_heartbeat == lock.last_heartbeat => seen.silence + gap,
                _ => Duration::ZERO,
            };
            self.ahead.insert(lock.id, WatchedLock { lock, silence });
        }
        self.ahead.values().filter(|watched| self.is_dead(watched)).map(|watched| watched.lock.clone()).collect()
    }

    fn is_dead(&self, WatchedLock { lock, silence }: &WatchedLock) -> bool {
        // A lock under our own name is from a request whose answer was lost.
        lock.agent == self.our_agent || promised_beat(&lock.agent).is_some_and(|beat| *silence >= beat * MISSED_BEATS)
    }

    /// Who is first in the queue, for a message.
    pub fn holder(&self) -> String {
        match self.ahead.values().next() {
            Some(WatchedLock { lock, .. }) => format!("{} (lock {}, agent {})", lock.owner, lock.id, lock.agent),
            None => "a lock on its database".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "dyk-archive-every-2000ms-ours";
    const OTHER: &str = "dyk-archive-every-2000ms-other";

    /// The survey, of 1,000 that are `gap` seconds apart, at which the lock ahead of ours is released.
    fn released_at(agent: &str, gap: u64, heartbeat: fn(i64) -> i64) -> Option<i64> {
        let mut watch = Survey::new(2, OURS.into());
        let lock =
            |id, agent: &str, last_heartbeat| QueuedLock { id, agent: agent.into(), last_heartbeat, owner: "".into() };
        (0..1000).find(|&survey| {
            let queue = vec![lock(1, agent, heartbeat(survey)), lock(2, OURS, 0)];
            let dead = watch.update(queue, Duration::from_secs(gap));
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
