//! Fetches one page's HTML through `with_html`.

use anyhow::Result;
use chrono::{DateTime, Utc};
use reqwest::StatusCode;
use serde::Deserialize;
use url::Url;

use super::client::Reply;
use super::retry::RequestError;
use super::{Client, Slot};
use crate::archive::FailureKind::Lasting;
use crate::archive::{Failure, Page};
use crate::{secrets, title};

pub(super) const MOST_REDIRECTS: usize = 5;

#[derive(Deserialize)]
struct WithHtml {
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

impl Client {
    /// The page, or why this page failed. An outer error stops the whole wiki.
    #[tracing::instrument(name = "page", skip_all, fields(archive_path = key, otel.status_description))]
    pub async fn page(&self, slot: &Slot, host: &str, key: &str) -> Result<Result<Page, Failure>> {
        let (url, what) = (Url::parse(&title::source_url(host, key))?, format!("{host}: {key}"));
        let setback = match self.persist(&what, || self.attempt_page(slot, host, url.clone())).await {
            Ok(page) => return Ok(Ok(page)),
            Err(setback) => setback,
        };
        let cause = secrets::mask(setback.describe());
        tracing::Span::current().record("otel.status_description", &cause);
        match setback {
            RequestError::Stop(error) => Err(error),
            RequestError::Halted(_) => Ok(Err(Failure::untried())),
            RequestError::Failed { failure, .. } => {
                tracing::warn!("{what}: {cause}");
                Ok(Err(failure))
            }
        }
    }

    async fn attempt_page(&self, slot: &Slot, host: &str, mut url: Url) -> Result<Page, RequestError> {
        let mut status = None;
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.exchange(slot, &url, None).await?;
            status = Some(reply.status);
            let location = match reply.location {
                Some(location) if reply.status.is_redirection() => location,
                _ if reply.status != StatusCode::OK => return Err(judge(&reply, host)),
                _ => {
                    let WithHtml { key, latest, html, redirect_target } =
                        sonic_rs::from_slice(&reply.body).map_err(RequestError::unreadable)?;
                    let Some(target) = redirect_target else {
                        // Even an empty page has a head, so this must not replace a good row.
                        if key.is_empty() || html.is_empty() || latest.id <= 0 {
                            return Err(RequestError::unreadable("it has no title, HTML or revision"));
                        }
                        return Ok(Page {
                            key,
                            html,
                            rev_id: latest.id,
                            rev_dt: latest.timestamp,
                            fetched_at: reply.started_at,
                        });
                    };
                    target
                }
            };
            url = self
                .follow(&url, &location)
                .filter(|url| url.path().starts_with(title::PAGE_ROUTE))
                .ok_or_else(|| RequestError::new(Lasting, "it redirects out of the wiki", status))?;
        }
        Err(RequestError::new(Lasting, format!("it redirects in a loop, or more than {MOST_REDIRECTS} times"), status))
    }
}

fn judge(reply: &Reply, host: &str) -> RequestError {
    let key = serde_json::from_slice::<RestError>(&reply.body).ok().and_then(|error| error.key.or(error.error));
    // A gateway's JSON may have an `error` too, but not in the form of MediaWiki's message keys.
    let key = key.filter(|key| key.starts_with("rest-") && key.len() < 100);
    match (reply.status.as_u16(), key.as_deref()) {
        (404, Some("rest-nonexistent-title")) => Failure::gone().into(),
        (_, None | Some("rest-no-match" | "rest-read-denied")) => reply.refusal(host),
        (code @ (400 | 403 | 404 | 413), Some(key)) => {
            RequestError::new(Lasting, secrets::mask(format!("HTTP {code} {key}")), Some(reply.status))
        }
        _ => reply.refusal(host),
    }
}
