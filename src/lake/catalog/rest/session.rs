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

pub struct Answer {
    pub status: StatusCode,
    body: Bytes,
    request: String,
}

impl Session {
    pub fn new(base: &Url, properties: &Properties) -> Result<Self> {
        let header = |(key, value): (&String, &String)| {
            let name = HeaderName::try_from(key.strip_prefix("header.")?).ok();
            Some(
                name.zip(HeaderValue::try_from(value).ok())
                    .ok_or_else(|| ErrorKind::Configuration.because(format!("--property {key} is not a valid header"))),
            )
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

    /// The outer error means that the catalog did not act on the request; the inner, that it gave no answer.
    pub async fn send(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Result<Answer>> {
        let mut renew = false;
        loop {
            let mut request = self.http.request(method.clone(), url.clone());
            if let Some(token) = self.token(renew).await? {
                request = request.bearer_auth(token);
            }
            if let Some(body) = body {
                request = request.json(body);
            }
            match exchange(request, &method, &url).await {
                // A token may expire during a long run. Some servers say so with 419.
                Ok(answer) if matches!(answer.status.as_u16(), 401 | 419) && self.credentials.is_some() && !renew => {
                    renew = true
                }
                answer => return Ok(answer),
            }
        }
    }

    async fn token(&self, renew: bool) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: String,
        }
        let mut token = self.token.lock().await;
        if let Some(Credentials { server, form }) = self.credentials.as_ref().filter(|_| renew || token.is_none()) {
            let answer = exchange(self.http.post(server.clone()).form(form), &Method::POST, server).await?;
            let granted: Granted =
                answer.json().context("cannot get an OAuth2 token with the property `credential`")?;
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

async fn exchange(request: RequestBuilder, method: &Method, url: &Url) -> Result<Answer> {
    let described = format!("{method} {}", secrets::hide_in(url));
    let answer = async {
        let response = request.send().await?;
        Ok((response.status(), response.bytes().await?))
    };
    let (status, body) = answer
        .await
        .map_err(reqwest::Error::without_url)
        .with_context(|| format!("the catalog did not answer {described}"))?;
    Ok(Answer { status, body, request: described })
}

impl Answer {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.status.is_success() {
            return Err(self.error());
        }
        serde_json::from_slice(&self.body)
            .with_context(|| format!("the catalog's answer to {} is unreadable", self.request))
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
