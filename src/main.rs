//! Lands the Parsoid HTML of Wikipedias' Did You Know archives in an Iceberg table.
//!
//! Data flows one way: [`wikis`] are listed and fetched by [`mediawiki`], the rules in [`archive`] make rows of the
//! pages, [`table`] writes those, and [`lake`] commits them. Only [`commands`] joins these.

mod archive;
mod commands;
mod error;
mod hadoop;
mod http;
mod lake;
mod mediawiki;
mod memory;
mod secrets;
mod table;
mod table_name;
mod telemetry;
mod title;
mod wikis;

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use tracing::Instrument;

use crate::commands::exit::Exit;
use crate::commands::{Cli, Outcome, interrupt, termination};
use crate::error::describe;
use crate::telemetry::{Telemetry, progress};

/// After a signal: how long a commit under way may take, and then the last telemetry.
const GRACE: (Duration, Duration) = (Duration::from_millis(500), Duration::from_millis(250));
const FLUSH: Duration = Duration::from_secs(1);

fn main() -> Result<()> {
    hadoop::pin_name_services();
    memory::tune_allocator();
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let (cli, command) = Cli::read().unwrap_or_else(|error| {
        termination::record_usage_error(&error);
        error.exit()
    });
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(run(cli, &command));
    // Dropping the runtime would wait for its threads, and one may be stuck on a dead server.
    std::process::exit(exit as i32)
}

async fn run(cli: Cli, command: &str) -> Exit {
    let telemetry = Telemetry::start(cli.log_format);
    let span = telemetry.run_span(command);
    let work = async {
        interrupt::listen()?;
        let cut_off = async {
            let error = interrupt::arrival().await;
            tokio::time::sleep(GRACE.0).await;
            error
        };
        tokio::select! {
            outcome = cli.run() => outcome,
            error = cut_off => Err(error),
        }
    };
    let Outcome { output, totals, verdict } =
        work.instrument(span.clone()).await.unwrap_or_else(|error| cli.failed(error));
    progress::finish();

    let verdict = print(&output).and(verdict);
    let exit = interrupt::received().unwrap_or(verdict.as_ref().map_or_else(Exit::of, |()| Exit::Done));
    let cause = verdict.err().map(|error| describe(&error));
    if let Some(cause) = &cause {
        span.record("otel.status_description", cause)
            .in_scope(|| cause.lines().for_each(|line| tracing::error!("{line}")));
    }
    span.record("exit_code", exit as i64);
    termination::record(cli.termination_log.as_deref(), exit, cause, totals);
    telemetry.flush(span, if exit >= Exit::Interrupted { GRACE.1 } else { FLUSH }).await;
    exit
}

/// A reader that has seen enough, as `head` does, is no failure.
fn print(output: &str) -> Result<()> {
    match io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot print the result"),
    }
}
