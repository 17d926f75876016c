//! What a run tells about itself while it runs: logs, progress, traces and metrics.

mod export;
mod logs;
mod metrics;
pub mod progress;

use std::collections::HashMap;
use std::env;
use std::time::Duration;

use itertools::Itertools;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry::{KeyValue, global};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tokio::task::spawn_blocking;
use tokio::time::Instant;
use tracing::{Id, Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::{LookupSpan, Registry};

pub use self::logs::LogFormat;
pub use self::metrics::metrics;
use crate::error::describe;

const NAME: &str = env!("CARGO_PKG_NAME");

pub struct Telemetry {
    traces: SdkTracerProvider,
    metrics: SdkMeterProvider,
}

impl Telemetry {
    /// Exports only where the `OTEL_*` variables ask for it. A mistake in them stops the export, not the run.
    pub fn start(format: LogFormat) -> Self {
        let resource = resource();
        let mut traces = SdkTracerProvider::builder().with_resource(resource.clone());
        let mut metrics = SdkMeterProvider::builder().with_resource(resource);
        let mut mistakes = vec![];
        match export::spans() {
            Ok(Some(exporter)) => traces = traces.with_batch_exporter(exporter),
            Ok(None) => {}
            Err(error) => mistakes.push(describe(&error)),
        }
        match export::metrics() {
            Ok(Some(exporter)) => metrics = metrics.with_periodic_exporter(exporter),
            Ok(None) => {}
            Err(error) => mistakes.push(describe(&error)),
        }
        let traces = traces.build();
        let metrics = metrics.build();
        global::set_meter_provider(metrics.clone());

        // Only spans are exported. Log events are masked on their way to standard error, and would not be masked here.
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
        let spans = tracing_opentelemetry::layer()
            .with_tracer(traces.tracer(NAME))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(filter_fn(|about| about.is_span()))
            .with_filter(ours);
        tracing_subscriber::registry().with(spans).with(logs::layer(format)).init();
        progress::show(format);
        for mistake in mistakes.iter().dedup() {
            tracing::warn!("telemetry is not exported: {mistake}");
        }
        Self { traces, metrics }
    }

    /// The span of the whole run, under `TRACEPARENT` if that is set.
    pub fn run_span(&self, command: &str) -> Span {
        let span = tracing::info_span!(
            "run",
            command,
            exit_code = tracing::field::Empty,
            otel.status_description = tracing::field::Empty
        );
        let carrier: HashMap<_, _> = ["traceparent", "tracestate"]
            .into_iter()
            .filter_map(|key| Some((key.to_owned(), variable(&key.to_uppercase())?)))
            .collect();
        let _ = span.set_parent(TraceContextPropagator::new().extract(&carrier));
        logs::set_trace_id(span.context().span().span_context().trace_id());
        span
    }

    /// Ends the run's span and sends what is left, but waits no longer than `limit` in all.
    pub async fn flush(self, run: Span, limit: Duration) {
        let start = Instant::now();
        let id = run.id();
        drop(run);
        // A library's thread may hold a child span for a moment after its work, and so keep its parents open.
        while id.as_ref().is_some_and(is_open) && start.elapsed() < limit / 2 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let Self { traces, metrics } = self;
        let both = futures::future::join(
            spawn_blocking(move || traces.force_flush().and(traces.shutdown())),
            spawn_blocking(move || metrics.shutdown()),
        );
        if let Ok((Ok(traces), Ok(metrics))) = tokio::time::timeout_at(start + limit, both).await
            && let Err(error) = traces.and(metrics)
        {
            tracing::warn!("telemetry is not exported: {error}");
        }
    }
}

fn is_open(span: &Id) -> bool {
    tracing::dispatcher::get_default(|to| to.downcast_ref::<Registry>().is_some_and(|spans| spans.span(span).is_some()))
}

fn resource() -> Resource {
    let resource = Resource::builder().with_attributes([
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        // Several pods export the same metrics at once, and a back end must not take them for one series.
        KeyValue::new("service.instance.id", uuid::Uuid::new_v4().to_string()),
    ]);
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
    if is_named { resource.build() } else { resource.with_service_name(NAME).build() }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
