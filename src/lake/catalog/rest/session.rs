//! Requests to a REST catalog, with a fixed token or with one from OAuth2 client credentials.

use anyhow::{Context, Result};
use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use crate::error::ErrorKind;
use crate::lake::Properties;
use crate::{http, secrets};

pub struct Session {
    http: reqwest::Client,
    token: Mutex<Option<String>>,
    credentials: Option<Credentials>,
}

struct Credentials {
    server: Url,
    form: Vec<(&'static str, String)>,
}

pub enum Exchange {
    Answered(Response),
    /// The catalog may have acted on the request, or may yet.
    Unanswered(anyhow::Error),
}

pub struct Response {
    pub status: StatusCode,
    body: Bytes,
    request: String,
}

impl Session {
    pub fn new(base: &Url, properties: &Properties) -> Result<Self> {
        let header =
            |(key, value): (&String, &String)| {
                let name = HeaderName::try_from(key.strip_prefix("header.")?).ok();
                Some(name.zip(HeaderValue::try_from(value).ok()).ok_or_else(|| {
                    ErrorKind::Configuration.because(format!("the property {key} is not a valid header"))
                }))
            };
        let headers = properties.iter().filter_map(header).collect::<Result<HeaderMap>>()?;
        let credentials = properties
            .get("credential")
            .map(|credential| Credentials::new(base, credential, properties))
            .transpose()?;
        let tls =
            credentials.iter().map(|credentials| &credentials.server).chain([base]).any(|url| url.scheme() == "https");
        let http = http::client(tls, |builder| builder.default_headers(headers))?;
        Ok(Self { http, token: Mutex::new(properties.get("token").cloned()), credentials })
    }

    /// The same session under the properties that the server has added to. A granted token stays in use.
    pub fn adapt(self, base: &Url, properties: &Properties) -> Result<Self> {
        let mut adapted = Self::new(base, properties)?;
        if self.credentials.is_some() {
            adapted.token = self.token;
        }
        Ok(adapted)
    }

    pub async fn get(&self, url: Url) -> Result<Response> {
        self.send(Method::GET, url, None).await?.response()
    }

    /// An error means that the request was never sent.
    pub async fn post(&self, url: Url, body: &Value) -> Result<Exchange> {
        self.send(Method::POST, url, Some(body)).await
    }

    async fn send(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Exchange> {
        let send_with = async |token: Option<String>| {
            let mut request = self.http.request(method.clone(), url.clone());
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            if let Some(body) = body {
                request = request.json(body);
            }
            exchange(request, &method, &url).await.map_or_else(Exchange::Unanswered, Exchange::Answered)
        };
        let first = send_with(self.token(false).await?).await;
        // A token may expire during a long run. Some servers say so with 419.
        let has_expired =
            matches!(&first, Exchange::Answered(response) if matches!(response.status.as_u16(), 401 | 419));
        if !has_expired || self.credentials.is_none() {
            return Ok(first);
        }
        Ok(match self.token(true).await {
            Ok(token) => send_with(token).await,
            Err(error) => Exchange::Unanswered(error),
        })
    }

    async fn token(&self, renew: bool) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: String,
        }
        let mut token = self.token.lock().await;
        if let Some(Credentials { server, form }) = self.credentials.as_ref().filter(|_| renew || token.is_none()) {
            let response = exchange(self.http.post(server.clone()).form(form), &Method::POST, server).await?;
            let granted: Granted =
                response.json().context("cannot get an OAuth2 token with the property `credential`")?;
            secrets::hide(&granted.access_token);
            *token = Some(granted.access_token);
        }
        Ok(token.clone())
    }
}

impl Credentials {
    /// `credential` is `id:secret`, or a secret alone.
    fn new(base: &Url, credential: &str, properties: &Properties) -> Result<Self> {
        let server = match properties.get("oauth2-server-uri") {
            Some(uri) => http::address("the property oauth2-server-uri", uri)?,
            None => http::below(base, "/v1/oauth/tokens"),
        };
        let (id, secret) = credential.split_once(':').map_or((None, credential), |(id, secret)| (Some(id), secret));
        secrets::hide(secret);
        let given = |name| (name, properties.get(name).map(String::as_str));
        let form = [
            ("grant_type", Some("client_credentials")),
            ("client_id", id),
            ("client_secret", Some(secret)),
            ("scope", given("scope").1.or(Some("catalog"))),
            given("audience"),
            given("resource"),
        ];
        Ok(Self {
            server,
            form: form.into_iter().filter_map(|(name, value)| Some((name, value?.to_owned()))).collect(),
        })
    }
}

async fn exchange(request: RequestBuilder, method: &Method, url: &Url) -> Result<Response> {
    let described = format!("{method} {}", secrets::hide_in(url));
    let answer = async {
        let response = request.send().await?;
        Ok((response.status(), response.bytes().await?))
    };
    let (status, body) = answer.await.map_err(|error: reqwest::Error| {
        let error = anyhow::Error::new(error.without_url());
        let kind = if is_about_a_certificate(&error) { ErrorKind::Refused } else { ErrorKind::Transient };
        kind.wrap(error).context(format!("the catalog did not answer {described}"))
    })?;
    Ok(Response { status, body, request: described })
}

/// The error of rustls lies inside `io::Error`s, which show it only as text.
fn is_about_a_certificate(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.to_string().contains("invalid peer certificate"))
}

impl Exchange {
    pub fn response(self) -> Result<Response> {
        match self {
            Self::Answered(response) => Ok(response),
            Self::Unanswered(error) => Err(error),
        }
    }
}

impl Response {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.status.is_success() {
            return Err(self.error());
        }
        let unreadable = || format!("the catalog's answer to {} is unreadable", self.request);
        serde_json::from_slice(&self.body).map_err(|error| ErrorKind::Transient.wrap(error)).with_context(unreadable)
    }

    pub fn error(&self) -> anyhow::Error {
        let body = serde_json::from_slice::<Value>(&self.body).unwrap_or_default();
        let said =
            [&body["error"]["message"], &body["error_description"], &body["error"]].into_iter().find_map(Value::as_str);
        let said = said.map(|said| format!(": {said}")).unwrap_or_default();
        let cause = format!("the catalog answered {} with HTTP {}{said}", self.request, self.status);
        match self.status.as_u16() {
            _ if http::is_transient(self.status) => ErrorKind::Transient.because(cause),
            401 | 403 | 419 => {
                ErrorKind::Refused.because(format!("{cause}; check the property `token` or `credential`"))
            }
            _ => ErrorKind::Refused.because(cause),
        }
    }
}
