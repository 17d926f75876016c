//! SIGINT and SIGTERM. Work that can be dropped watches for them; a commit under way is given a moment to end.

use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::exit::Exit;
use crate::error::ErrorKind;

static RECEIVED: OnceLock<Exit> = OnceLock::new();
static STOP: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

pub fn listen() -> Result<()> {
    for (kind, exit) in [(SignalKind::interrupt(), Exit::Interrupted), (SignalKind::terminate(), Exit::Terminated)] {
        let mut signals = signal(kind).context("cannot listen for signals")?;
        tokio::spawn(async move {
            signals.recv().await;
            RECEIVED.get_or_init(|| exit);
            STOP.cancel();
        });
    }
    Ok(())
}

/// The exit code of the first signal, if one has come.
pub fn received() -> Option<Exit> {
    RECEIVED.get().copied()
}

/// Cancelled by the first signal.
pub fn token() -> CancellationToken {
    STOP.clone()
}

/// Waits for a signal, and gives the error that it ends the run with.
pub async fn arrival() -> anyhow::Error {
    STOP.cancelled().await;
    ErrorKind::Interrupted.because("interrupted")
}

/// Runs `work`, but drops it when a signal comes.
pub async fn unless<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        biased;
        error = arrival() => Err(error),
        result = work => result,
    }
}
