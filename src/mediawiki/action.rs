//! Queries on the Action API, which reports its errors as HTTP 200 and its lists in batches.

use std::collections::{BTreeMap, HashSet};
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
use crate::archive::FailureKind::Passing;
use crate::error::ErrorKind;
use crate::telemetry::{metrics, progress};

/// A longer query goes in a POST: fifty non-Latin titles overflow a URL.
const LONGEST_QUERY: usize = 2000;
/// At 500 pages each, this is far beyond any archive, even among pages that its pattern rejects.
const MOST_BATCHES: usize = 1000;
/// After a slower answer, Wikimedia asks anonymous clients to leave this API alone for a while.
const SLOW: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Answer {
    error: Option<ApiError>,
    #[serde(rename = "continue")]
    next: Option<BTreeMap<String, Value>>,
    batchcomplete: Option<Value>,
    query: Option<Batch>,
}

#[derive(Deserialize)]
struct ApiError {
    code: String,
    #[serde(default)]
    info: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Batch {
    pub pages: Vec<PageInfo>,
    pub normalized: Vec<Step>,
    pub converted: Vec<Step>,
    pub redirects: Vec<Step>,
    pub prefixsearch: Vec<Titled>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PageInfo {
    pub pageid: Option<u64>,
    pub ns: Option<i64>,
    pub title: String,
    pub missing: bool,
    pub redirect: bool,
    pub lastrevid: Option<i64>,
    pub touched: Option<DateTime<Utc>>,
    pub langlinks: Vec<Titled>,
}

#[derive(Deserialize)]
pub struct Step {
    pub from: String,
    pub to: String,
    /// `from` is percent-encoded if it was not in Unicode's normal form.
    #[serde(default)]
    pub fromencoded: bool,
    pub tointerwiki: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Titled {
    #[serde(default)]
    pub ns: i64,
    pub title: String,
}

pub type Params<'a> = &'a [(&'a str, &'a str)];

impl Client {
    /// The first batch of a query.
    pub(super) async fn query(&self, host: &str, params: Params<'_>) -> Result<Batch> {
        Ok(self.ask(host, params).await?.query.unwrap_or_default())
    }

    /// Hands every batch of a query to `take`, to the end of its continuation.
    pub(super) async fn query_all(
        &self,
        host: &str,
        params: Params<'_>,
        mut take: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut next = BTreeMap::<String, String>::new();
        let mut seen = HashSet::new();
        for _ in 0..MOST_BATCHES {
            let continued = next.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            let params: Vec<_> = params.iter().copied().chain(continued).collect();
            let answer = self.ask(host, &params).await?;
            take(answer.query.unwrap_or_default())?;
            let Some(token) = answer.next else { return Ok(()) };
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

    async fn ask(&self, host: &str, params: Params<'_>) -> Result<Answer> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("action", "query"), ("format", "json"), ("formatversion", "2"), ("maxlag", "5")])
            .extend_pairs(params)
            .finish();
        let mut url = Url::parse(&format!("https://{host}/w/api.php"))?;
        let form = Some(query.as_str()).filter(|query| query.len() > LONGEST_QUERY);
        url.set_query(form.is_none().then_some(&query));
        let attempt = || async { self.judge(&self.take_lane(host, url.clone(), form).await?, host) };
        self.persist(&format!("{host}: listing"), attempt).await.map_err(|setback| match setback {
            RequestError::Stop(error) | RequestError::Halted(error) => error,
            failed => self
                .check_not_halted()
                .err()
                .unwrap_or_else(|| ErrorKind::Transient.because(format!("cannot list {host}: {}", failed.describe()))),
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

    fn judge(&self, reply: &Reply, host: &str) -> Result<Answer, RequestError> {
        if reply.status != StatusCode::OK {
            return Err(reply.refusal(host));
        }
        let answer: Answer = serde_json::from_slice(&reply.body).map_err(RequestError::unreadable)?;
        let Some(ApiError { code, info }) = &answer.error else {
            // Any other JSON would read as an empty list.
            let is_answer = answer.query.is_some() || answer.next.is_some() || answer.batchcomplete.is_some();
            return if is_answer { Ok(answer) } else { Err(RequestError::unreadable("it is not MediaWiki's answer")) };
        };
        let cause = format!("{code} ({})", info.chars().take(200).collect::<String>());
        let lasting = ["invalidcategory", "invalidtitle", "badvalue", "readapidenied", "mwoauth-invalid-authorization"];
        if lasting.contains(&code.as_str()) {
            return Err(RequestError::Stop(ErrorKind::Refused.because(format!("{host} refused the listing: {cause}"))));
        }
        if matches!(code.as_str(), "maxlag" | "ratelimited") && !reply.named_a_pause {
            self.pacer.hold(DEFAULT_PAUSE, &format!("the server asked for a pause ({code})"));
        }
        Err(RequestError::new(Passing, cause, Some(reply.status)))
    }
}
