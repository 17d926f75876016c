//! The OTLP exporters, as the standard `OTEL_*` variables describe them.

use std::collections::HashMap;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use opentelemetry_otlp::tonic_types::metadata::MetadataMap;
use opentelemetry_otlp::tonic_types::transport::ClientTlsConfig;
use opentelemetry_otlp::{
    MetricExporter, Protocol, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
};
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use url::Url;

use super::variable;
use crate::error::ErrorKind;
use crate::{http, secrets};

/// Builds one signal's exporter. It is a macro because the two builders share no trait.
macro_rules! exporter {
    ($exporter:ty, $signal:literal) => {
        Ok(match Collector::of($signal)? {
            None => None,
            Some(collector) if collector.protocol == Protocol::Grpc => {
                Some(collector.over_grpc(<$exporter>::builder().with_tonic())?.build()?)
            }
            Some(collector) => Some(collector.over_http(<$exporter>::builder().with_http()).build()?),
        })
    };
}

pub fn spans() -> Result<Option<SpanExporter>> {
    exporter!(SpanExporter, "TRACES")
}

pub fn metrics() -> Result<Option<MetricExporter>> {
    exporter!(MetricExporter, "METRICS")
}

/// Where one signal goes. No request is retried, so that a collector that is down does not delay the exit.
struct Collector {
    protocol: Protocol,
    url: Url,
    /// Made from the endpoint's user and password, which the library would not send.
    headers: HashMap<String, String>,
}

impl Collector {
    /// `None` if this signal is not exported.
    fn of(signal: &str) -> Result<Option<Self>> {
        if !is_exported(signal) {
            return Ok(None);
        }
        for name in ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"] {
            if let Some(Variable { name, .. }) = Variable::of(signal, name) {
                let cause = format!("{name} is not supported; a private CA goes in SSL_CERT_FILE");
                return Err(ErrorKind::Configuration.because(cause));
            }
        }
        hide_headers(signal);
        let protocol = protocol(signal)?;
        let mut url = endpoint(signal, protocol)?;
        let headers = take_credentials(&mut url).map(|value| ("authorization".to_owned(), value)).into_iter().collect();
        Ok(Some(Self { protocol, url, headers }))
    }

    fn over_http<B: WithExportConfig + WithHttpConfig>(self, builder: B) -> B {
        builder
            .with_endpoint(self.url)
            .with_protocol(self.protocol)
            .with_headers(self.headers)
            .with_retry_policy(RetryPolicy::disabled())
    }

    fn over_grpc<B: WithExportConfig + WithTonicConfig>(self, builder: B) -> Result<B> {
        let builder = builder
            .with_endpoint(self.url.as_str())
            .with_metadata(MetadataMap::from_headers(HeaderMap::try_from(&self.headers)?))
            .with_retry_policy(RetryPolicy::disabled());
        // The TLS settings that opentelemetry-otlp 0.33 makes by itself trust no authority at all.
        // This line can go when they include the system's.
        let tls = ClientTlsConfig::new().with_native_roots();
        Ok(if self.url.scheme() == "https" { builder.with_tls_config(tls) } else { builder })
    }
}

/// An exporter's variable that is set.
struct Variable {
    name: String,
    value: String,
}

impl Variable {
    /// The variable for this signal, or else the one for all signals.
    fn of(signal: &str, setting: &str) -> Option<Self> {
        [format!("OTEL_EXPORTER_OTLP_{signal}_{setting}"), format!("OTEL_EXPORTER_OTLP_{setting}")]
            .into_iter()
            .find_map(|name| Some(Self { value: variable(&name)?, name }))
    }
}

fn is_true(value: &str) -> bool {
    value.eq_ignore_ascii_case("true")
}

fn is_exported(signal: &str) -> bool {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| is_true(&value)) {
        return false;
    }
    match variable(&format!("OTEL_{signal}_EXPORTER")) {
        Some(exporters) => exporters.to_lowercase().contains("otlp"),
        None => Variable::of(signal, "ENDPOINT").is_some(),
    }
}

fn protocol(signal: &str) -> Result<Protocol> {
    let Some(Variable { name, value }) = Variable::of(signal, "PROTOCOL") else { return Ok(Protocol::HttpBinary) };
    match value.to_lowercase().as_str() {
        "grpc" => Ok(Protocol::Grpc),
        "http/json" => Ok(Protocol::HttpJson),
        "http/protobuf" => Ok(Protocol::HttpBinary),
        _ => Err(ErrorKind::Configuration.because(format!("{name} must be http/protobuf, http/json or grpc"))),
    }
}

/// The whole URL. As the standard says, HTTP adds the signal's path unless the endpoint is that signal's own.
fn endpoint(signal: &str, protocol: Protocol) -> Result<Url> {
    let is_grpc = protocol == Protocol::Grpc;
    let Variable { name, mut value } = Variable::of(signal, "ENDPOINT").unwrap_or_else(|| Variable {
        name: "OTEL_EXPORTER_OTLP_ENDPOINT".into(),
        value: if is_grpc { "http://localhost:4317" } else { "http://localhost:4318" }.into(),
    });
    if is_grpc && !value.contains("://") {
        let is_insecure = Variable::of(signal, "INSECURE").is_some_and(|insecure| is_true(&insecure.value));
        value.insert_str(0, if is_insecure { "http://" } else { "https://" });
    }
    let url = http::address(&name, &value)?;
    Ok(if is_grpc || name.contains(signal) {
        url
    } else {
        http::below(&url, &format!("/v1/{}", signal.to_lowercase()))
    })
}

/// Removes the user and the password from a URL, and returns them as the value of an Authorization header.
fn take_credentials(url: &mut Url) -> Option<String> {
    let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_password(None).and(url.set_username("")).ok()?;
    let bytes: Vec<u8> = percent_decode_str(&credentials).collect();
    (credentials != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(bytes)))
}

fn hide_headers(signal: &str) {
    let Some(headers) = Variable::of(signal, "HEADERS") else { return };
    for (name, value) in headers.value.split(',').filter_map(|header| header.split_once('=')) {
        secrets::hide_header(name.trim(), percent_decode_str(value).decode_utf8_lossy().trim());
    }
}
