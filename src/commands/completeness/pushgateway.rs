//! Pushes the figures to a Prometheus Pushgateway, a group for each wiki and one for the whole.

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use url::Url;

use super::Compared;
use crate::archive::completeness::DayCounter;
use crate::error::ErrorKind;
use crate::http;
use crate::lake::Properties;

pub struct Pushgateway {
    http: reqwest::Client,
    base: Url,
}

impl Pushgateway {
    pub fn new(address: &str) -> Result<Self> {
        let base = http::address("--pushgateway", address)?;
        Ok(Self { http: http::client(base.scheme() == "https", |builder| builder)?, base })
    }

    /// The whole is pushed only with the `counters`, which are the table's properties.
    pub async fn push(&self, compared: &Compared, counters: Option<&Properties>) -> Result<()> {
        let wikis = compared.wikis.iter().filter(|wiki| wiki.ending.error.is_none()).map(|wiki| {
            let found = &wiki.completeness;
            let metrics = [
                metric(
                    "wiki_completeness_ratio",
                    "Share of a wiki's latest revisions that the table holds",
                    found.ratio,
                ),
                metric("pages", "Pages whose latest revision the table holds", found.held as f64),
                metric("bytes", "HTML in the table", found.bytes as f64),
            ];
            (format!("/wiki_id/{}", wiki.wiki_id), metrics.concat())
        });
        let whole = counters.map(|properties| {
            let metrics = [
                metric("completeness_ratio", "Share of all latest revisions that the table holds", compared.ratio),
                metric("days_checked_total", "UTC days with a check", DayCounter::CHECKED.read(properties) as f64),
                metric(
                    "days_under_threshold_total",
                    "UTC days with a check that failed",
                    DayCounter::UNDER.read(properties) as f64,
                ),
            ];
            (String::new(), metrics.concat())
        });
        let put =
            |(group, metrics)| self.put(format!("/metrics/job/dyk_archive/table/{}{group}", compared.table), metrics);
        stream::iter(wikis.chain(whole)).map(put).buffered(4).try_collect().await
    }

    async fn put(&self, path: String, metrics: String) -> Result<()> {
        let request = self
            .http
            .put(http::below(&self.base, &path))
            .header("Content-Type", "text/plain; version=0.0.4")
            .body(metrics);
        let status = request
            .send()
            .await
            .map_err(|error| ErrorKind::Transient.wrap(error.without_url()))
            .context("the Pushgateway did not answer")?
            .status();
        let cause = format!("the Pushgateway answered HTTP {status}");
        match status.as_u16() {
            200..300 => Ok(()),
            _ if http::is_transient(status) => Err(ErrorKind::Transient.because(cause)),
            _ => Err(ErrorKind::Refused.because(cause)),
        }
    }
}

/// In the text format. By Prometheus's convention, a name that ends in `_total` is a counter's.
fn metric(name: &str, help: &str, value: f64) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    format!("# HELP dyk_archive_{name} {help}\n# TYPE dyk_archive_{name} {kind}\ndyk_archive_{name} {value}\n")
}
