//! How a request can go wrong, and which of those ways earn another attempt.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::StatusCode;

use super::Client;
use crate::archive::{FailureKind, PageFailure};
use crate::error::describe;
use crate::telemetry::{metrics, progress};

const ATTEMPTS: usize = 4;

pub enum RequestError {
    /// It concerns this request alone. The detail is for the log, where the failure's cause is for the table.
    Failed { failure: PageFailure, detail: Option<String> },
    /// No request to this wiki can succeed.
    Stop(anyhow::Error),
    /// No request may be sent any more.
    Halted(anyhow::Error),
}

impl RequestError {
    pub fn new(kind: FailureKind, cause: impl Into<String>, status: Option<StatusCode>) -> Self {
        PageFailure { kind, cause: cause.into(), http_status: status.map(|status| status.as_u16().into()) }.into()
    }

    pub fn with_detail(mut self, text: String) -> Self {
        if let Self::Failed { detail, .. } = &mut self {
            *detail = Some(text);
        }
        self
    }

    pub fn unreadable(error: impl ToString) -> Self {
        let detail = error.to_string().lines().next().unwrap_or_default().to_owned();
        Self::new(FailureKind::Transient, "unreadable body", Some(StatusCode::OK)).with_detail(detail)
    }

    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Failed { failure: PageFailure { kind: FailureKind::Transient, .. }, .. })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Failed { failure, detail: Some(detail) } => format!("{}: {detail}", failure.cause),
            Self::Failed { failure, detail: None } => failure.cause.clone(),
            Self::Stop(error) | Self::Halted(error) => describe(error),
        }
    }
}

impl From<PageFailure> for RequestError {
    fn from(failure: PageFailure) -> Self {
        Self::Failed { failure, detail: None }
    }
}

impl Client {
    /// Repeats `attempt` after a transient failure. Jitter adds up to as much again, so the waits are
    /// about 1, 2 and 4 seconds.
    pub(super) async fn retry<T, F>(&self, what: &str, attempt: impl FnMut() -> F) -> Result<T, RequestError>
    where
        F: Future<Output = Result<T, RequestError>>,
    {
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(750)).with_max_times(ATTEMPTS - 1);
        let may_help = |error: &RequestError| error.is_transient() && self.check_not_halted().is_ok();
        let note = |error: &RequestError, wait: Duration| {
            metrics().retries.add(1, &[]);
            let cause = error.describe();
            tracing::warn!("{what}: {cause}; trying again");
            progress::waiting(wait, &format!("backing off after {cause}"));
        };
        let result = attempt.retry(backoff.with_jitter()).when(may_help).notify(note).await;
        result.inspect_err(|error| self.gave_up(error))
    }
}
