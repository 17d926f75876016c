//! The flags of the commands that send requests to the wikis.

use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;

use super::flags::{given, number, path};
use crate::error::ErrorKind;
use crate::http;
use crate::mediawiki::{self, Client, Limits, Pacer};

const RATES: RangeInclusive<f64> = 0.001..=f64::INFINITY;
const CONCURRENCIES: RangeInclusive<i64> = 1..=256;
const READ_LIMITS_EVERY: Duration = Duration::from_millis(250);

#[derive(Args)]
#[command(next_help_heading = "Requests")]
pub struct Requests {
    /// How Wikimedia can reach you; it goes in the User-Agent (required). A bearer token goes in DYK_ACCESS_TOKEN
    #[arg(long, env = "DYK_CONTACT", value_name = "EMAIL_OR_URL")]
    contact: Option<String>,
    /// Send every request here, with the wiki's Host header [default: https://<host>]
    #[arg(long, env = "DYK_ENDPOINT", value_name = "URL")]
    endpoint: Option<String>,
    /// Requests a second, for the whole process; fractions work
    #[arg(long, env = "DYK_RATE", value_name = "N", default_value = "3", value_parser = |text: &str| number(text, RATES))]
    pub rate: f64,
    /// Requests in flight, of which at most one on the Action API
    #[arg(long, env = "DYK_CONCURRENCY", value_name = "N", default_value = "3", value_parser = clap::value_parser!(u16).range(CONCURRENCIES))]
    concurrency: u16,
    /// A TOML file with `rate` and `concurrency`, in place of those flags; it may change during the run
    #[arg(long, env = "DYK_LIMITS_FILE", value_name = "FILE", value_parser = path)]
    limits_file: Option<PathBuf>,
}

impl Requests {
    pub fn client(&self) -> Result<Client> {
        let is_reachable = |contact: &&str| contact.contains('@') || contact.contains("://");
        let contact = given(&self.contact).filter(is_reachable).ok_or_else(|| {
            ErrorKind::Configuration.because("--contact (or DYK_CONTACT) must give your e-mail address or a URL: Wikimedia requires one in the User-Agent")
        })?;
        Client::new(mediawiki::ClientSettings {
            contact: contact.into(),
            endpoint: given(&self.endpoint).map(|url| http::address("--endpoint", url)).transpose()?,
            pacer: self.pacer()?,
            token: given(&env::var("DYK_ACCESS_TOKEN").ok()).map(str::to_owned),
        })
    }

    fn pacer(&self) -> Result<Arc<Pacer>> {
        let Some(file) = &self.limits_file else {
            return Ok(Arc::new(Pacer::new(Limits { rate: self.rate, concurrency: self.concurrency.into() })));
        };
        let limits = read_limits(file)
            .with_context(|| format!("cannot use --limits-file {}", file.display()))
            .map_err(|error| ErrorKind::Configuration.wrap(error))?;
        let pacer = Arc::new(Pacer::new(limits));
        tokio::spawn(follow_limits(file.clone(), pacer.clone()));
        Ok(pacer)
    }
}

async fn follow_limits(file: PathBuf, pacer: Arc<Pacer>) {
    let mut failures_in_a_row = 0;
    loop {
        tokio::time::sleep(READ_LIMITS_EVERY).await;
        match read_limits(&file) {
            Ok(limits) => {
                failures_in_a_row = 0;
                if limits != pacer.limits() {
                    tracing::info!("new limits: {} requests a second, {} in flight", limits.rate, limits.concurrency);
                    pacer.set_limits(limits).await;
                }
            }
            Err(error) => {
                failures_in_a_row += 1;
                // One failure may be a file that was just being written.
                if failures_in_a_row == 2 {
                    tracing::warn!("cannot use --limits-file {}, so the limits stay: {error}", file.display());
                }
            }
        }
    }
}

fn read_limits(file: &Path) -> Result<Limits> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct LimitsFile {
        rate: f64,
        concurrency: i64,
    }

    let LimitsFile { rate, concurrency } = toml::from_str(&std::fs::read_to_string(file)?)?;
    ensure!(RATES.contains(&rate), "`rate` must be {} or more", RATES.start());
    ensure!(CONCURRENCIES.contains(&concurrency), "`concurrency` must be from 1 to {}", CONCURRENCIES.end());
    Ok(Limits { rate, concurrency: concurrency as usize })
}
