//! One paced exchange with a wiki: where it goes, what it carries, and the limits on what comes back.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;
use opentelemetry::KeyValue;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response, StatusCode};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tower::util::MapResponseLayer;
use url::{Host, Url};

use super::pace::{Pacer, Slot};
use super::retry::RequestError;
use crate::archive::FailureKind::{Blocked, Permanent, Transient};
use crate::error::{ErrorKind, describe};
use crate::telemetry::metrics;
use crate::{http, secrets};

const LARGEST_BODY: usize = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(65);
/// What Wikimedia asks for when it pushes back without naming a time.
pub(super) const DEFAULT_PAUSE: Duration = Duration::from_secs(5);

pub struct ClientSettings {
    pub contact: String,
    pub endpoint: Option<Url>,
    pub pacer: Arc<Pacer>,
    pub token: Option<String>,
}

pub struct Client {
    http: reqwest::Client,
    endpoint: Option<Url>,
    token: Option<HeaderValue>,
    /// Wikimedia gives a token its higher limit only together with the session's cookie.
    session: Jar,
    has_answered: AtomicBool,
    /// Why the endpoint is taken to be down. Each further wiki would only wait as long to learn the same.
    unreachable: OnceLock<String>,
    pub(super) pacer: Arc<Pacer>,
    /// Held by the one Action API request in flight. The next may start at the time inside.
    pub(super) action_lane: Mutex<Instant>,
}

/// A whole answer, of any status.
pub(super) struct Reply {
    pub status: StatusCode,
    pub location: Option<String>,
    pub body: Vec<u8>,
    /// The request's start on the wiki's clock, or a little earlier.
    pub started_at: DateTime<Utc>,
    pub took: Duration,
    /// If so, all requests are already held back for it.
    pub named_a_pause: bool,
}

impl Client {
    pub fn new(settings: ClientSettings) -> Result<Self> {
        let ClientSettings { contact, endpoint, pacer, token } = settings;
        if contact.contains(char::is_control) {
            return Err(ErrorKind::Configuration.because("--contact holds a character that cannot go in a header"));
        }
        let agent = format!("{} ({}) reqwest/0.13", http::PRODUCT, utf8_percent_encode(&contact, CONTROLS));
        let token = token.as_deref().map(bearer).transpose()?;
        let tls = endpoint.as_ref().is_none_or(|url| url.scheme() == "https");
        let plain_token = token.is_some() && !tls;
        let loopback = endpoint.as_ref().is_some_and(is_loopback);
        if plain_token && !loopback {
            tracing::warn!("DYK_ACCESS_TOKEN is not sent, since --endpoint is neither HTTPS nor loopback");
        }
        let http = http::client(tls, |builder| {
            // HTTP/2 names the host twice, and the two would differ behind an endpoint.
            let builder = builder.user_agent(agent).timeout(TIMEOUT).http1_only();
            let pacer = pacer.clone();
            let builder = builder.connector_layer(MapResponseLayer::new(move |connection| {
                pacer.connected();
                connection
            }));
            // A proxy would carry the token off this machine in the clear.
            if plain_token && loopback { builder.no_proxy() } else { builder }
        })?;
        Ok(Self {
            http,
            endpoint,
            token,
            session: Jar::default(),
            has_answered: AtomicBool::new(false),
            unreachable: OnceLock::new(),
            pacer,
            action_lane: Mutex::new(Instant::now()),
        })
    }

    pub async fn slot(&self) -> Slot {
        self.pacer.slot().await
    }

    /// Fails once the endpoint is known to be down, or a server has asked for a longer pause than a run may take.
    pub fn check_not_halted(&self) -> Result<()> {
        match self.unreachable.get() {
            Some(cause) => Err(ErrorKind::Transient.because(cause)),
            None => self.pacer.quiet_until().map(drop),
        }
    }

    /// Takes note that a request has used up its attempts.
    pub(super) fn gave_up(&self, error: &RequestError) {
        if let Some(endpoint) = self.endpoint.as_ref().filter(|_| !self.has_answered.load(Ordering::Relaxed)) {
            let endpoint = secrets::hide_in(endpoint);
            self.unreachable.get_or_init(|| format!("the endpoint {endpoint} does not answer: {}", error.describe()));
        }
    }

    pub(super) fn token_for(&self, host: &str) -> Option<&HeaderValue> {
        self.token.as_ref().filter(|_| match &self.endpoint {
            Some(endpoint) => endpoint.scheme() == "https" || is_loopback(endpoint),
            None => host.ends_with(".wikipedia.org"),
        })
    }

    /// A redirect's target on the same wiki, under the wiki's own name; `None` if it leads elsewhere.
    pub(super) fn follow(&self, from: &Url, location: &str) -> Option<Url> {
        let to = from.join(location).ok()?;
        let is_endpoint = self.endpoint.as_ref().is_some_and(|endpoint| endpoint.origin() == to.origin());
        let mut own = from.clone();
        own.set_path(to.path());
        own.set_query(to.query());
        (to.host() == from.host() || is_endpoint).then_some(own)
    }

    /// `url` is under the wiki's own name, whatever the endpoint. With a form, the request is a POST.
    fn request(&self, url: &Url, form: Option<&str>) -> RequestBuilder {
        let host = url.host_str().unwrap_or_default();
        let mut target =
            self.endpoint.as_ref().map_or_else(|| url.clone(), |endpoint| http::below(endpoint, url.path()));
        target.set_query(url.query());
        let request = match form {
            None => self.http.get(target),
            Some(form) => self
                .http
                .post(target)
                .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
                // Lets Wikimedia answer a POST from the nearest data centre.
                .header("Promise-Non-Write-API-Action", "true")
                .body(form.to_owned()),
        };
        let token = self.token_for(host).map(|token| (header::AUTHORIZATION, token.clone()));
        let cookies = self.session.cookies(url).map(|cookies| (header::COOKIE, cookies));
        let credentials = HeaderMap::from_iter(token.into_iter().chain(cookies));
        request.header(header::HOST, host).header(header::ACCEPT_ENCODING, "gzip").headers(credentials)
    }

    pub(super) async fn exchange(&self, _: &Slot, url: &Url, form: Option<&str>) -> Result<Reply, RequestError> {
        let request = self.request(url, form);
        self.check_not_halted().map_err(RequestError::Halted)?;
        self.pacer.turn().await.map_err(RequestError::Halted)?;
        let start = Instant::now();
        let response = request.send().await;
        let status = response.as_ref().map_or(0, |response| response.status().as_u16());
        let labels = [
            KeyValue::new("server.address", url.host_str().unwrap_or_default().to_owned()),
            KeyValue::new("http.response.status_code", i64::from(status)),
        ];
        metrics().requests.add(1, &labels);
        let reply = match response {
            Ok(response) => {
                self.has_answered.store(true, Ordering::Relaxed);
                self.keep_session(url, response.headers());
                self.receive(response, start).await
            }
            Err(error) => Err(broken(error, None)),
        };
        metrics().request_duration.record(start.elapsed().as_secs_f64(), &labels);
        reply
    }

    /// Cookies go by the wiki's own name, whatever the endpoint, and only where the token goes.
    fn keep_session(&self, url: &Url, headers: &HeaderMap) {
        if url.host_str().is_some_and(|host| self.token_for(host).is_some()) {
            self.session.set_cookies(&mut headers.get_all(header::SET_COOKIE).iter(), url);
        }
    }

    async fn receive(&self, response: Response, start: Instant) -> Result<Reply, RequestError> {
        let status = response.status();
        let headers = response.headers();
        let now = text(headers, header::DATE).and_then(http_date).unwrap_or_else(Utc::now);
        let pause = pause_asked(status, text(headers, header::RETRY_AFTER), now);
        if let Some(pause) = pause {
            self.pacer.hold(pause, &format!("the server asked for a pause (HTTP {})", status.as_u16()));
        }
        // A cache may answer with HTML that it fetched this long ago.
        let age = text(headers, header::AGE).and_then(|age| age.parse::<u32>().ok()).unwrap_or(0);
        let started_at = now - start.elapsed() - Duration::from_secs(age.into());
        let location = headers.get(header::LOCATION).map(|value| String::from_utf8_lossy(value.as_bytes()).into());
        let body = read_body(response).await?;
        Ok(Reply { status, location, body, started_at, took: start.elapsed(), named_a_pause: pause.is_some() })
    }
}

impl Reply {
    /// The start of a body that is not what was asked for, such as a PHP error.
    pub fn excerpt(&self) -> String {
        let start = String::from_utf8_lossy(&self.body[..self.body.len().min(4096)]);
        secrets::mask(start.split_whitespace().join(" ")).chars().take(200).collect()
    }

    /// The error for a status that is no success, where nothing more is known about it.
    pub fn refusal(&self, host: &str) -> RequestError {
        let code = self.status.as_u16();
        let stop =
            |advice| RequestError::Stop(ErrorKind::Refused.because(format!("{host} answered HTTP {code}, {advice}")));
        match code {
            401 => stop("which is not about a page; check DYK_ACCESS_TOKEN"),
            407 => stop("which is not about a page; check the proxy"),
            403 | 404 => RequestError::new(Blocked, format!("HTTP {code}"), Some(self.status)),
            300..500 if !http::is_transient(self.status) => {
                RequestError::new(Permanent, format!("HTTP {code}"), Some(self.status))
            }
            _ => RequestError::new(Transient, format!("HTTP {code}"), Some(self.status)),
        }
    }
}

async fn read_body(mut response: Response) -> Result<Vec<u8>, RequestError> {
    let status = Some(response.status());
    let too_large = || RequestError::new(Permanent, format!("the body is over {} MiB", LARGEST_BODY >> 20), status);
    let gzipped =
        text(response.headers(), header::CONTENT_ENCODING).is_some_and(|name| name.eq_ignore_ascii_case("gzip"));
    let announced = response.content_length().unwrap_or(0) as usize;
    if announced > LARGEST_BODY {
        return Err(too_large());
    }
    let mut received = Vec::with_capacity(announced);
    while let Some(chunk) = response.chunk().await.map_err(|error| broken(error, status))? {
        if received.len() + chunk.len() > LARGEST_BODY {
            return Err(too_large());
        }
        received.extend_from_slice(&chunk);
    }
    if !gzipped || received.is_empty() {
        return Ok(received);
    }
    // Inflating the whole at once, into room of the size that gzip's trailer names, is much the fastest way.
    let inflated = received.last_chunk().map_or(0, |size| u32::from_le_bytes(*size) as usize);
    let mut body = Vec::with_capacity(inflated.min(LARGEST_BODY) + 1);
    match MultiGzDecoder::new(&received[..]).take(LARGEST_BODY as u64 + 1).read_to_end(&mut body) {
        Ok(size) if size > LARGEST_BODY => Err(too_large()),
        Ok(_) => Ok(body),
        Err(error) => Err(RequestError::new(Transient, "broken body", status).with_detail(error.to_string())),
    }
}

fn broken(error: reqwest::Error, status: Option<StatusCode>) -> RequestError {
    let cause = match status {
        _ if error.is_timeout() => "timed out",
        Some(_) => "broken body",
        None => "connection failed",
    };
    RequestError::new(Transient, cause, status).with_detail(describe(&error.without_url().into()))
}

/// `Retry-After` is a number of seconds, or a date on the server's clock.
fn pause_asked(status: StatusCode, retry_after: Option<&str>, now: DateTime<Utc>) -> Option<Duration> {
    let Some(value) = retry_after else { return (status == StatusCode::TOO_MANY_REQUESTS).then_some(DEFAULT_PAUSE) };
    let seconds = value.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
    let seconds = seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    seconds.or_else(|| Some((http_date(value)? - now).to_std().unwrap_or_default())).or(Some(DEFAULT_PAUSE))
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn http_date(text: &str) -> Option<DateTime<Utc>> {
    DateTime::parse_from_rfc2822(text).ok().map(|date| date.to_utc())
}

fn bearer(token: &str) -> Result<HeaderValue> {
    secrets::hide(token);
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| {
        ErrorKind::Configuration.because("DYK_ACCESS_TOKEN holds a character that cannot go in a header")
    })?;
    value.set_sensitive(true);
    Ok(value)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let now = http_date("Thu, 01 Jan 2026 00:00:00 GMT").unwrap();
        let pause = |value| pause_asked(StatusCode::TOO_MANY_REQUESTS, value, now).unwrap().as_secs();
        let values = [Some("7"), Some("Thu, 01 Jan 2026 00:01:00 GMT"), Some("soon"), None, Some("1e99")];
        assert_eq!(values.map(pause), [7, 60, 5, 5, u64::MAX]);
    }
}
