//! When a request may start: with a free [`Slot`], evenly spaced, and never while a server has asked for quiet.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use crate::error::ErrorKind;
use crate::telemetry::{metrics, progress};

/// A longer pause is better spent outside this process.
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// Requests bunch up a little on their way. This much slack keeps the rate that the server sees within the limit.
const SLACK: f64 = 1.015;
/// A timer fires up to this late. That is not carried over to the next request, or the delays would add up.
const TIMER_DELAY: Duration = Duration::from_millis(2);

/// What the whole process keeps to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Requests a second.
    pub rate: f64,
    /// Requests in flight.
    pub concurrency: usize,
}

pub struct Pacer {
    slots: Arc<Semaphore>,
    /// Requests wait here, so that they start in the order in which they came.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

/// A place among the requests in flight.
pub struct Slot(#[expect(dead_code, reason = "it is held, not read")] OwnedSemaphorePermit);

struct State {
    limits: Limits,
    spacing: Spacing,
    quiet: Quiet,
}

#[derive(Clone, Copy)]
enum Quiet {
    Until(Instant),
    /// A server asked for this long, which is over [`LONGEST_PAUSE`].
    Forever(Duration),
}

impl Pacer {
    pub fn new(limits: Limits) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(limits.concurrency)),
            queue: tokio::sync::Mutex::default(),
            state: Mutex::new(State {
                limits,
                spacing: Spacing::new(limits.rate),
                quiet: Quiet::Until(Instant::now()),
            }),
        }
    }

    pub fn limits(&self) -> Limits {
        self.state().limits
    }

    /// The new rate holds at once. With fewer slots, this returns when enough requests in flight have ended.
    pub async fn set_limits(&self, limits: Limits) {
        let before = std::mem::replace(&mut self.state().limits, limits);
        self.state().restart();
        self.slots.add_permits(limits.concurrency.saturating_sub(before.concurrency));
        let surplus = before.concurrency.saturating_sub(limits.concurrency) as u32;
        self.slots.acquire_many(surplus).await.expect("the semaphore is never closed").forget();
    }

    pub async fn slot(&self) -> Slot {
        Slot(self.slots.clone().acquire_owned().await.expect("the semaphore is never closed"))
    }

    pub async fn turn(&self) -> Result<()> {
        let _first_in_queue = self.queue.lock().await;
        // During each wait, a server may ask for a pause and the rate may change.
        loop {
            let quiet_until = self.quiet_until()?;
            let pause = quiet_until.saturating_duration_since(Instant::now());
            if !pause.is_zero() {
                metrics().held_back.add(pause.as_secs_f64(), &[]);
                sleep_until(quiet_until).await;
                continue;
            }
            let Some(due) = self.state().spacing.send_or_wait(Instant::now()) else { return Ok(()) };
            sleep_until(due).await;
        }
    }

    /// A request that had to open a connection leaves only now, so the next one is spaced from here.
    pub fn connected(&self) {
        self.state().restart();
    }

    /// Holds back every request of the process for at least `pause`.
    pub fn hold(&self, pause: Duration, reason: &str) {
        let mut state = self.state();
        match state.quiet {
            Quiet::Forever(_) => {}
            Quiet::Until(_) if pause > LONGEST_PAUSE => state.quiet = Quiet::Forever(pause),
            Quiet::Until(until) => {
                state.quiet = Quiet::Until(until.max(Instant::now() + pause));
                progress::waiting(pause, reason);
            }
        }
    }

    /// Fails if no request will ever start again.
    pub fn quiet_until(&self) -> Result<Instant> {
        match self.state().quiet {
            Quiet::Until(until) => Ok(until),
            Quiet::Forever(pause) => Err(ErrorKind::Transient.because(format!(
                "the server's Retry-After asks for a pause of {} s, over the limit of 15 minutes; run again after it",
                pause.as_secs()
            ))),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic under the lock")
    }
}

impl State {
    /// Spaces the next request from now, at the present rate.
    fn restart(&mut self) {
        self.spacing = Spacing::new(self.limits.rate);
        self.spacing.send_or_wait(Instant::now());
    }
}

/// A limiter with a burst of one. Its quota is fixed, so a new rate takes a new one.
struct Spacing {
    limiter: RateLimiter<NotKeyed, InMemoryState, SetClock, NoOpMiddleware<std::time::Instant>>,
    /// When the waiting request may go.
    due: Option<Instant>,
}

impl Spacing {
    fn new(rate: f64) -> Self {
        let gap = Duration::from_secs_f64(SLACK / rate).max(Duration::from_nanos(1));
        let quota = Quota::with_period(gap).expect("the gap is not zero");
        Self { limiter: RateLimiter::direct_with_clock(quota, SetClock(Cell::new(Instant::now()))), due: None }
    }

    /// Counts a request as sent, or else gives the time to wait for.
    fn send_or_wait(&mut self, now: Instant) -> Option<Instant> {
        self.limiter.clock().0.set(self.due.map_or(now, |due| due.clamp(now - TIMER_DELAY, now)));
        self.due = self.limiter.check().err().map(|not_yet| not_yet.earliest_possible().into());
        self.due
    }
}

/// Shows the limiter the time at which a request was due, in place of the time at which its timer fired.
struct SetClock(Cell<Instant>);

impl Clock for SetClock {
    type Instant = std::time::Instant;

    fn now(&self) -> Self::Instant {
        self.0.get().into_std()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::time::sleep;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn limits(rate: f64, concurrency: usize) -> Limits {
        Limits { rate, concurrency }
    }

    async fn time_of_turns(pacer: &Pacer, turns: usize) -> Duration {
        let start = Instant::now();
        for _ in 0..turns {
            pacer.turn().await.unwrap();
        }
        start.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn no_second_holds_more_than_the_rate_even_after_a_rest() {
        let pacer = Pacer::new(limits(10.0, 1));
        for _ in 0..3 {
            assert!(time_of_turns(&pacer, 11).await > SECOND);
            sleep(SECOND * 5).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_timers_delays_do_not_add_up() {
        let pacer = Pacer::new(limits(1000.0, 1));
        assert!(time_of_turns(&pacer, 1001).await < SECOND.mul_f64(1.02));
    }

    #[tokio::test(start_paused = true)]
    async fn the_next_request_is_spaced_from_the_end_of_a_handshake() {
        let pacer = Pacer::new(limits(1.0, 1));
        pacer.turn().await.unwrap();
        sleep(SECOND / 2).await;
        pacer.connected();
        assert!(time_of_turns(&pacer, 1).await > SECOND);
    }

    #[tokio::test(start_paused = true)]
    async fn a_lower_rate_holds_back_a_request_that_is_already_waiting() {
        let pacer = Pacer::new(limits(10.0, 1));
        let (took, ()) = tokio::join!(biased; time_of_turns(&pacer, 2), pacer.set_limits(limits(1.0, 1)));
        assert!(took > SECOND);
    }

    #[tokio::test]
    async fn the_slots_follow_the_limits() {
        let pacer = Pacer::new(limits(1.0, 2));
        let free_slots = || std::iter::from_fn(|| pacer.slot().now_or_never()).collect::<Vec<_>>().len();
        pacer.set_limits(limits(1.0, 5)).await;
        assert_eq!(free_slots(), 5);
        pacer.set_limits(limits(1.0, 1)).await;
        assert_eq!(free_slots(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_shorter_pause_never_cuts_a_longer_one() {
        let pacer = Pacer::new(limits(f64::INFINITY, 1));
        pacer.hold(LONGEST_PAUSE, "");
        pacer.hold(SECOND, "");
        assert!(time_of_turns(&pacer, 1).await >= LONGEST_PAUSE);
    }

    #[tokio::test]
    async fn a_pause_over_the_limit_ends_all_requests() {
        let pacer = Pacer::new(limits(f64::INFINITY, 1));
        pacer.hold(Duration::MAX, "");
        assert_eq!(ErrorKind::of(&pacer.turn().await.unwrap_err()), Some(ErrorKind::Transient));
    }
}
