//! Queries on the Action API, which reports its errors as HTTP 200 and its lists in batches.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use url::{Url, form_urlencoded};

use super::Client;
use super::client::{DEFAULT_PAUSE, Reply};
use super::page::MOST_REDIRECTS;
use super::retry::RequestError;
use crate::archive::FailureKind::{Blocked, Transient};
use crate::error::ErrorKind;
use crate::secrets;
use crate::telemetry::{metrics, progress};

/// A longer query goes in a POST: fifty non-Latin titles overflow a URL.
const LONGEST_QUERY: usize = 2000;
/// At 500 pages each, this is far beyond any archive, even among pages that its pattern rejects.
const MOST_BATCHES: usize = 1000;
/// Replicas may lag for minutes. At the usual 5 s each, so many pauses are waited out before they count as attempts.
const MOST_LAG_PAUSES: usize = 60;
/// After a slower answer, Wikimedia asks anonymous clients to leave this API alone for a while.
const SLOW: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct ApiAnswer {
    error: Option<ApiError>,
    #[serde(rename = "continue")]
    next: Option<BTreeMap<String, Value>>,
    batchcomplete: Option<Value>,
    query: Option<QueryBatch>,
}

#[derive(Deserialize)]
struct ApiError {
    code: String,
    #[serde(default)]
    info: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct QueryBatch {
    pub pages: Vec<PageInfo>,
    pub normalized: Vec<TitleStep>,
    pub converted: Vec<TitleStep>,
    pub redirects: Vec<TitleStep>,
    pub general: Option<SiteInfo>,
    /// On the wiki's clock.
    #[serde(skip)]
    pub asked_at: DateTime<Utc>,
}

#[derive(Deserialize)]
pub struct SiteInfo {
    pub mainpage: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PageInfo {
    pub pageid: Option<u64>,
    pub ns: Option<i64>,
    pub title: String,
    pub missing: bool,
    pub length: u64,
    pub redirect: bool,
    pub lastrevid: Option<i64>,
    pub touched: Option<DateTime<Utc>>,
    pub langlinks: Vec<Titled>,
}

#[derive(Deserialize)]
pub struct TitleStep {
    pub from: String,
    pub to: String,
    /// `from` is percent-encoded if it was not in Unicode's normal form.
    #[serde(default)]
    pub fromencoded: bool,
    pub tointerwiki: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Titled {
    pub title: String,
}

pub type Params<'a> = &'a [(&'a str, &'a str)];

impl Client {
    /// The first batch of a query.
    pub(super) async fn query(&self, host: &str, params: Params<'_>) -> Result<QueryBatch> {
        Ok(self.ask(host, params).await?.query.unwrap_or_default())
    }

    /// Hands every batch of a query to `take`, to the end of its continuation or until `take` has enough.
    pub(super) async fn query_all(
        &self,
        host: &str,
        params: Params<'_>,
        mut take: impl FnMut(QueryBatch) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut next = BTreeMap::<String, String>::new();
        let mut seen = HashSet::new();
        for _ in 0..MOST_BATCHES {
            let continued = next.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            let params: Vec<_> = params.iter().copied().chain(continued).collect();
            let answer = self.ask(host, &params).await?;
            let flow = take(answer.query.unwrap_or_default());
            let Some(token) = answer.next.filter(|_| flow.is_continue()) else { return Ok(()) };
            let plain = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            next = token.into_iter().map(|(name, value)| (name, plain(value))).collect();
            ensure!(
                seen.insert(next.clone()),
                ErrorKind::Transient.because(format!("the listing of {host} never ends: its continuation repeats"))
            );
        }
        Err(ErrorKind::Refused
            .because(format!("the listing of {host} goes on past {MOST_BATCHES} batches; narrow the entry")))
    }

    async fn ask(&self, host: &str, params: Params<'_>) -> Result<ApiAnswer> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("action", "query"), ("format", "json"), ("formatversion", "2"), ("maxlag", "5")])
            .extend_pairs(params)
            .finish();
        let mut url = Url::parse(&format!("https://{host}/w/api.php"))?;
        let form = Some(query.as_str()).filter(|query| query.len() > LONGEST_QUERY);
        url.set_query(form.is_none().then_some(&query));
        let lag_pauses = AtomicUsize::new(0);
        let attempt = || async {
            loop {
                let reply = self.take_lane(host, url.clone(), form).await?;
                let answer = parse(&reply, host)?;
                let Some(error) = &answer.error else { return Ok(answer) };
                if error.asks_for_pause() && !reply.named_a_pause {
                    self.pacer.hold(DEFAULT_PAUSE, &format!("the server asked for a pause ({})", error.code));
                }
                if !error.asks_for_pause() || lag_pauses.fetch_add(1, Ordering::Relaxed) >= MOST_LAG_PAUSES {
                    return Err(error.judge(host));
                }
            }
        };
        self.retry(&format!("{host}: listing"), attempt).await.map_err(|error| match error {
            RequestError::Stop(error) | RequestError::Halted(error) => error,
            RequestError::Failed { failure, .. } if failure.kind == Blocked => {
                let advice = match failure.http_status {
                    Some(404) => "check --endpoint and the wiki's host",
                    _ => "check --contact, the proxy and whether this client is blocked",
                };
                ErrorKind::Refused
                    .because(format!("{host} answered {}, which is not about a page; {advice}", failure.cause))
            }
            RequestError::Failed { .. } => self
                .check_not_halted()
                .err()
                .unwrap_or_else(|| ErrorKind::Transient.because(format!("cannot list {host}: {}", error.describe()))),
        })
    }

    /// One attempt, as the only one in flight on this API.
    async fn take_lane(&self, host: &str, mut url: Url, form: Option<&str>) -> Result<Reply, RequestError> {
        let mut free_at = self.action_lane.lock().await;
        let pause = free_at.saturating_duration_since(Instant::now());
        if !pause.is_zero() {
            progress::waiting(pause, "resting the Action API after a slow answer");
            metrics().held_back.add(pause.as_secs_f64(), &[]);
            sleep_until(*free_at).await;
        }
        let slot = self.slot().await;
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.exchange(&slot, &url, form).await?;
            if reply.took > SLOW && self.token_for(host).is_none() {
                *free_at = Instant::now() + DEFAULT_PAUSE;
            }
            let Some(location) = reply.location.as_ref().filter(|_| reply.status.is_redirection()) else {
                return Ok(reply);
            };
            let Some(next) = self.follow(&url, location) else { break };
            url = next;
        }
        let advice = "check --endpoint and the wiki's host";
        Err(RequestError::Stop(
            ErrorKind::Refused.because(format!("the API of {host} redirects elsewhere or in a loop; {advice}")),
        ))
    }
}

fn parse(reply: &Reply, host: &str) -> Result<ApiAnswer, RequestError> {
    if reply.status != StatusCode::OK {
        return Err(reply.refusal(host));
    }
    // Any other JSON would read as an empty list.
    let is_mediawikis = |answer: &ApiAnswer| {
        answer.error.is_some() || answer.query.is_some() || answer.next.is_some() || answer.batchcomplete.is_some()
    };
    let mut answer = serde_json::from_slice(&reply.body).ok().filter(is_mediawikis).ok_or_else(|| {
        RequestError::unreadable(format!("it is not MediaWiki's answer, and starts with: {}", reply.excerpt()))
    })?;
    answer.query.get_or_insert_default().asked_at = reply.started_at;
    Ok(answer)
}

impl ApiError {
    fn asks_for_pause(&self) -> bool {
        matches!(self.code.as_str(), "maxlag" | "ratelimited")
    }

    fn judge(&self, host: &str) -> RequestError {
        let info: String = secrets::mask(self.info.clone()).chars().take(200).collect();
        let cause = format!("{} ({info})", self.code);
        match self.code.as_str() {
            "invalidcategory" | "invalidtitle" | "badvalue" | "readapidenied" | "mwoauth-invalid-authorization" => {
                RequestError::Stop(ErrorKind::Refused.because(format!("{host} refused the listing: {cause}")))
            }
            _ => RequestError::new(Transient, cause, Some(StatusCode::OK)),
        }
    }
}
