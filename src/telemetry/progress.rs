//! How far the run is, and why it waits: a bar on a terminal, a line every few seconds elsewhere.

use std::io::{IsTerminal, stderr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use itertools::Itertools;

use super::LogFormat;

const LINE_EVERY: Duration = Duration::from_secs(4);
const REDRAW_EVERY: Duration = Duration::from_millis(200);

/// The bar keeps the count and the estimate even while it is hidden.
static BAR: LazyLock<ProgressBar> =
    LazyLock::new(|| ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden()));
static LISTINGS: AtomicUsize = AtomicUsize::new(0);
static WAIT: Mutex<Option<Wait>> = Mutex::new(None);

struct Wait {
    until: Instant,
    reason: String,
}

pub(super) fn show(format: LogFormat) {
    let on_terminal = format == LogFormat::Text && stderr().is_terminal() && !ProgressDrawTarget::stderr().is_hidden();
    tokio::spawn(async move {
        while !BAR.is_finished() {
            tokio::time::sleep(if on_terminal { REDRAW_EVERY } else { LINE_EVERY }).await;
            report(on_terminal);
        }
    });
}

fn report(on_terminal: bool) {
    let pages = BAR.length().unwrap_or(0);
    let listing = (LISTINGS.load(Ordering::Relaxed) > 0).then(|| "listing archives".to_owned());
    let notes = listing.into_iter().chain(why_waiting()).collect_vec();
    if BAR.is_finished() {
        return;
    }
    if on_terminal {
        draw(pages, notes.join("; "));
    } else if pages > 0 || !notes.is_empty() {
        let done = BAR.position();
        let eta = if done > 0 { format!(", ETA {}", HumanDuration(BAR.eta())) } else { String::new() };
        let count = (pages > 0).then(|| format!("{done}/{pages} pages{eta}"));
        tracing::info!("{}", count.into_iter().chain(notes).join("; "));
    }
}

/// While there are no pages to count, only the notes are drawn: a bar of 0 out of 0 would look full.
fn draw(pages: u64, notes: String) {
    if BAR.is_hidden() && pages == 0 && notes.is_empty() {
        return;
    }
    let template = if pages > 0 { "{bar:30.cyan/dim} {pos}/{len} pages, ETA {eta} {wide_msg}" } else { "{wide_msg}" };
    BAR.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    if BAR.is_hidden() {
        BAR.set_draw_target(ProgressDrawTarget::stderr());
    }
    BAR.set_message(notes);
}

fn why_waiting() -> Option<String> {
    let wait = WAIT.lock().expect("no panic under the lock");
    let Wait { until, reason } = wait.as_ref()?;
    let left = until.checked_duration_since(Instant::now())?;
    Some(format!("waiting {} s: {reason}", left.as_secs() + 1))
}

/// Of several waits, the one that ends last is shown.
pub fn waiting(pause: Duration, reason: &str) {
    let until = Instant::now() + pause;
    let mut shown = WAIT.lock().expect("no panic under the lock");
    if shown.as_ref().is_none_or(|shown| shown.until < until) {
        *shown = Some(Wait { until, reason: crate::secrets::mask(reason.replace(char::is_control, " ")) });
    }
}

/// While one of these lives, the run says that it is listing.
pub struct ListingNote(());

impl ListingNote {
    pub fn start() -> Self {
        LISTINGS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for ListingNote {
    fn drop(&mut self) {
        LISTINGS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// One wiki's share of the count. Pages that the wiki has not reached are taken off the total when this is dropped.
pub struct Pages(u64);

impl Pages {
    pub fn expect(pages: usize) -> Self {
        BAR.inc_length(pages as u64);
        Self(pages as u64)
    }

    pub fn one_done(&mut self) {
        self.0 -= 1;
        BAR.inc(1);
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        BAR.dec_length(self.0);
    }
}

pub(super) fn around_bar<T>(print: impl FnOnce() -> T) -> T {
    BAR.suspend(print)
}

pub fn finish() {
    BAR.finish_and_clear();
}
