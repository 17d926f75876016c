//! Fetches one page's HTML through `with_html`.

use chrono::{DateTime, Utc};
use reqwest::StatusCode;
use serde::Deserialize;
use url::Url;

use super::client::Reply;
use super::retry::RequestError;
use super::{Client, Slot};
use crate::archive::FailureKind::{Permanent, Transient};
use crate::archive::{Listed, Page, PageFailure, Summarized};
use crate::{secrets, title};

pub(super) const MOST_REDIRECTS: usize = 5;

#[derive(Deserialize)]
struct WithHtml {
    /// Of the page, not the revision.
    id: u64,
    key: String,
    latest: Revision,
    html: String,
    /// Marks the stub of a redirect page, which is what a double redirect ends in.
    redirect_target: Option<String>,
}

#[derive(Deserialize)]
struct Revision {
    id: i64,
    timestamp: DateTime<Utc>,
}

/// MediaWiki's own errors have one of these. A gateway's have neither.
#[derive(Deserialize)]
struct RestError {
    #[serde(rename = "errorKey")]
    key: Option<String>,
    error: Option<String>,
}

/// Why no page came.
pub enum FetchError {
    /// It concerns this page alone.
    Page(PageFailure),
    /// No request to this wiki can succeed.
    Wiki(anyhow::Error),
}

impl Client {
    /// The whole listed page, at the listed revision or a later one.
    #[tracing::instrument(name = "page", skip_all, fields(archive_path = listed.key, otel.status_description))]
    pub async fn page(&self, slot: &Slot, host: &str, listed: &Listed) -> Result<Page, FetchError> {
        let url = Url::parse(&title::source_url(host, &listed.key)).map_err(|error| FetchError::Wiki(error.into()))?;
        let what = format!("{host}: {}", listed.key);
        let error = match self.retry(&what, || self.attempt_page(slot, host, listed, url.clone())).await {
            Ok(page) => return Ok(page),
            Err(error) => error,
        };
        let cause = secrets::mask(error.describe());
        tracing::Span::current().record("otel.status_description", &cause);
        Err(match error {
            RequestError::Stop(error) => FetchError::Wiki(error),
            RequestError::Halted(_) => FetchError::Page(PageFailure::untried()),
            RequestError::Failed { failure, .. } => {
                tracing::warn!("{what}: {cause}");
                FetchError::Page(failure)
            }
        })
    }

    async fn attempt_page(&self, slot: &Slot, host: &str, listed: &Listed, mut url: Url) -> Result<Page, RequestError> {
        let mut status = None;
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.exchange(slot, &url, None).await?;
            status = Some(reply.status);
            let location = match reply.location {
                Some(location) if reply.status.is_redirection() => location,
                _ if reply.status != StatusCode::OK => return Err(judge(&reply, host)),
                _ => {
                    let mut answer: WithHtml = sonic_rs::from_slice(&reply.body).map_err(RequestError::unreadable)?;
                    match answer.redirect_target.take() {
                        Some(target) => target,
                        None => return answer.into_page(listed, reply.started_at),
                    }
                }
            };
            url = self
                .follow(&url, &location)
                .filter(|url| url.path().starts_with(title::PAGE_ROUTE))
                .ok_or_else(|| RequestError::new(Permanent, "it redirects out of the wiki", status))?;
        }
        Err(RequestError::new(
            Permanent,
            format!("it redirects in a loop, or more than {MOST_REDIRECTS} times"),
            status,
        ))
    }
}

impl WithHtml {
    fn into_page(self, listed: &Listed, fetched_at: DateTime<Utc>) -> Result<Page, RequestError> {
        let Self { id, key, latest, html, .. } = self;
        let transient = |cause| Err(RequestError::new(Transient, cause, Some(StatusCode::OK)));
        if key.is_empty() || latest.id <= 0 {
            return Err(RequestError::unreadable("it has no title or revision"));
        }
        // Even an empty page is a whole document.
        if !html.trim_end().ends_with("</html>") {
            return transient("the HTML is cut short");
        }
        // A page keeps its id when it is moved. A redirect to another page is for the next listing to judge.
        if key != listed.key && listed.latest().is_some_and(|latest| latest.page_id != id) {
            return transient("another page came than the listed one");
        }
        // Wikimedia's cache can be 20 minutes behind.
        if Some(latest.id) < listed.rev_id() {
            return transient("an older revision came than the listed one");
        }
        Ok(Page { key, body: Summarized::new(html), rev_id: latest.id, rev_dt: latest.timestamp, fetched_at })
    }
}

fn judge(reply: &Reply, host: &str) -> RequestError {
    let key = serde_json::from_slice::<RestError>(&reply.body).ok().and_then(|error| error.key.or(error.error));
    // A gateway's JSON may have an `error` too, but not in the form of MediaWiki's message keys.
    let key = key.filter(|key| key.starts_with("rest-") && key.len() < 100);
    let status = reply.status.as_u16();
    let kind = match (status, key.as_deref()) {
        (_, None | Some("rest-no-match" | "rest-read-denied")) => return reply.refusal(host),
        // It says this of a text that it cannot load, too. Only the Action API can tell that the page is gone.
        (404, Some("rest-nonexistent-title")) => Transient,
        (400 | 403 | 404 | 413, _) => Permanent,
        _ => return reply.refusal(host),
    };
    RequestError::new(kind, secrets::mask(format!("HTTP {status} {}", key.unwrap_or_default())), Some(reply.status))
}
