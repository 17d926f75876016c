//! Log lines on standard error, as text or in the Elastic Common Schema, with secrets masked.

use std::fmt::{Debug, Write as _};
use std::io::{self, Write};
use std::sync::OnceLock;

use chrono::{SecondsFormat, Utc};
use clap::ValueEnum;
use opentelemetry::trace::{TraceContextExt, TraceId};
use serde_json::json;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{FilterExt, Targets};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer};

use super::progress;
use crate::secrets;

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// A run is one trace.
static TRACE_ID: OnceLock<TraceId> = OnceLock::new();

pub fn set_trace_id(id: TraceId) {
    TRACE_ID.get_or_init(|| id);
}

pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(format: LogFormat) -> impl Layer<S> {
    let ours = || EnvFilter::new(concat!(env!("CARGO_CRATE_NAME"), "=info"));
    let asked_for =
        super::variable("RUST_LOG").map_or_else(ours, |directives| EnvFilter::new(format!("error,{directives}")));
    // Below INFO, libraries dump whole messages, with secrets that this program never sees and so cannot mask.
    // hdfs-native, for one, logs block tokens and data encryption keys.
    let safe = Targets::new().with_default(Level::INFO).with_target(env!("CARGO_CRATE_NAME"), Level::TRACE);
    Lines(format).with_filter(asked_for.and(safe))
}

struct Lines(LogFormat);

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = if field.name() == "message" {
                write!(message, "{value:?}")
            } else {
                write!(message, " {field}={value:?}")
            };
        });
        let message = secrets::mask(message);
        let level = *event.metadata().level();
        let line = match self.0 {
            LogFormat::Text => text(level, &message),
            LogFormat::Json => ecs(level, event.metadata().target(), &message),
        };
        let _ = progress::around_bar(|| io::stderr().write_all((line + "\n").as_bytes()));
    }
}

/// Control characters are replaced, so that a server's text cannot start a new line or control the terminal.
fn text(level: Level, message: &str) -> String {
    let message = message.replace(char::is_control, " ");
    match level {
        Level::ERROR => format!("error: {message}"),
        Level::WARN => format!("warning: {message}"),
        _ => message,
    }
}

fn ecs(level: Level, logger: &str, message: &str) -> String {
    let mut line = json!({
        "@timestamp": Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
        "ecs.version": "8.11.0",
        "log.level": level.as_str().to_lowercase(),
        "log.logger": logger,
        "message": message,
        "service.name": super::NAME,
        "service.version": env!("CARGO_PKG_VERSION"),
    });
    if let Some(trace_id) = TRACE_ID.get() {
        line["trace.id"] = trace_id.to_string().into();
    }
    let span = opentelemetry::Context::current().span().span_context().clone();
    if span.is_valid() {
        line["span.id"] = span.span_id().to_string().into();
    }
    line.to_string()
}
