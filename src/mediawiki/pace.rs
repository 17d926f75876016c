//! When a request may start: evenly spaced, and never while a server has asked for quiet.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::time::{Instant, sleep_until};

use crate::error::ErrorKind;
use crate::telemetry::{metrics, progress};

/// A longer pause is better spent outside this process.
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// Requests bunch up a little on their way. This much slack keeps the rate that the server sees within the limit.
const SLACK: f64 = 1.015;

pub struct Pacer {
    /// The lock makes a queue, so that requests start in the order in which they came.
    limiter: tokio::sync::Mutex<DefaultDirectRateLimiter>,
    quiet: Mutex<Quiet>,
}

#[derive(Clone, Copy)]
enum Quiet {
    Until(Instant),
    /// A server asked for this long, which is over [`LONGEST_PAUSE`].
    ForGood(Duration),
}

impl Pacer {
    /// `rate` is in requests a second.
    pub fn new(rate: f64) -> Self {
        let gap = Duration::from_secs_f64(SLACK / rate).max(Duration::from_nanos(1));
        let limiter = RateLimiter::direct(Quota::with_period(gap).expect("the gap is not zero"));
        Self { limiter: limiter.into(), quiet: Mutex::new(Quiet::Until(Instant::now())) }
    }

    pub async fn turn(&self) -> Result<()> {
        let limiter = self.limiter.lock().await;
        loop {
            let until = self.quiet_until()?;
            let pause = until.saturating_duration_since(Instant::now());
            if !pause.is_zero() {
                metrics().held_back.add(pause.as_secs_f64(), &[]);
                sleep_until(until).await;
            }
            limiter.until_ready().await;
            // An answer that came meanwhile may have asked for more.
            if self.quiet_until()? <= Instant::now() {
                return Ok(());
            }
        }
    }

    /// Holds back every request of the process for at least `pause`.
    pub fn hold(&self, pause: Duration, reason: &str) {
        let mut quiet = self.quiet.lock().expect("no panic under the lock");
        match *quiet {
            Quiet::ForGood(_) => {}
            Quiet::Until(_) if pause > LONGEST_PAUSE => *quiet = Quiet::ForGood(pause),
            Quiet::Until(until) => {
                *quiet = Quiet::Until(until.max(Instant::now() + pause));
                progress::waiting(pause, reason);
            }
        }
    }

    /// Fails if no request will ever start again.
    pub fn quiet_until(&self) -> Result<Instant> {
        match *self.quiet.lock().expect("no panic under the lock") {
            Quiet::Until(until) => Ok(until),
            Quiet::ForGood(pause) => Err(ErrorKind::Transient.because(format!(
                "the server's Retry-After asks for a pause of {} s, over the limit of 15 minutes; run again after it",
                pause.as_secs()
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_shorter_pause_never_cuts_a_longer_one() {
        let (pacer, start) = (Pacer::new(1e9), Instant::now());
        pacer.hold(LONGEST_PAUSE, "");
        pacer.hold(Duration::from_secs(1), "");
        pacer.turn().await.unwrap();
        assert!(start.elapsed() >= LONGEST_PAUSE);
    }

    #[tokio::test]
    async fn a_pause_over_the_limit_ends_all_requests() {
        let pacer = Pacer::new(1e9);
        pacer.hold(Duration::MAX, "");
        assert_eq!(ErrorKind::of(&pacer.turn().await.unwrap_err()), Some(ErrorKind::Transient));
    }
}
