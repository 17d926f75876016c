//! The instruments. Without a collector they record nothing.

use std::sync::LazyLock;

use opentelemetry::global;
use opentelemetry::metrics::{Counter, Histogram};

pub struct Metrics {
    pub requests: Counter<u64>,
    pub request_duration: Histogram<f64>,
    pub retries: Counter<u64>,
    pub held_back: Counter<f64>,
    pub bytes: Counter<u64>,
    pub rows: Counter<u64>,
}

pub fn metrics() -> &'static Metrics {
    static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
        let meter = global::meter(super::NAME);
        Metrics {
            requests: meter
                .u64_counter("dyk.requests")
                .with_description("Requests to wikis, by status; 0 means no answer")
                .build(),
            request_duration: meter
                .f64_histogram("dyk.request.duration")
                .with_description("From a request's start to its body's end")
                .with_unit("s")
                .with_boundaries(vec![0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 65.0])
                .build(),
            retries: meter.u64_counter("dyk.retries").with_description("Attempts after a transient failure").build(),
            held_back: meter
                .f64_counter("dyk.held_back")
                .with_description("Pauses that servers asked for")
                .with_unit("s")
                .build(),
            bytes: meter.u64_counter("dyk.bytes").with_description("HTML fetched").with_unit("By").build(),
            rows: meter.u64_counter("dyk.rows").with_description("Pages, by wiki and outcome").build(),
        }
    });
    &METRICS
}
