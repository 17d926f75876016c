//! The life of the process: reads the flags, runs one command, reports how it ended, and exits.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tracing::Instrument;

use super::exit::Exit;
use super::report::Outcome;
use super::usage::Rejected;
use super::{Cli, OutputFlags, environment, interrupt, termination};
use crate::error::{classify_io, describe};
use crate::memory;
use crate::telemetry::{Telemetry, progress};

/// How long a commit that is under way may go on after a signal.
const COMMIT_AFTER_SIGNAL: Duration = Duration::from_millis(500);
/// How long the last telemetry may take.
const FLUSH: Duration = Duration::from_secs(1);
const FLUSH_AFTER_SIGNAL: Duration = Duration::from_millis(250);

pub fn run() -> ! {
    let runtime = tokio::runtime::Runtime::new().expect("the system allows a few threads");
    let exit = match Cli::read() {
        Ok((cli, command)) => runtime.block_on(supervise(&command, &cli.output, cli.run())),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            let Rejected { command, output, error } = Rejected::new(error);
            runtime.block_on(supervise(&command, &output, async { Err(error) }))
        }
    };
    // Dropping the runtime would wait for its threads, and one may be stuck on a dead server.
    std::process::exit(exit as i32)
}

/// Runs a command's work. However it ends, the output, the logs, the termination log and the trace all say so.
async fn supervise(command: &str, flags: &OutputFlags, work: impl Future<Output = Result<Outcome>>) -> Exit {
    memory::trim_periodically();
    let telemetry = Telemetry::start(flags.log_format);
    let span = telemetry.run_span(command);
    let result = until_signal(work).instrument(span.clone()).await;
    progress::finish();

    // Each line that `changes` prints must be a change, so its errors are only logged.
    let prints_error = flags.json && command != "changes";
    let Outcome { output, totals, verdict } = result.unwrap_or_else(|error| failed(error, prints_error));
    let verdict = print(&output).and(verdict);
    let exit = interrupt::received().unwrap_or(verdict.as_ref().map_or_else(Exit::of, |()| Exit::Done));
    let cause = verdict.err().map(|error| describe(&error));
    if let Some(cause) = &cause {
        span.record("otel.status_description", cause);
        span.in_scope(|| cause.lines().for_each(|line| tracing::error!("{line}")));
    }
    span.record("exit_code", exit as i64);
    termination::record(flags.termination_log.as_deref(), exit, cause, totals);
    telemetry.flush(span, if exit >= Exit::Interrupted { FLUSH_AFTER_SIGNAL } else { FLUSH }).await;
    exit
}

async fn until_signal(work: impl Future<Output = Result<Outcome>>) -> Result<Outcome> {
    environment::refuse_typos()?;
    interrupt::listen()?;
    let cut_off = async {
        let error = interrupt::arrival().await;
        tokio::time::sleep(COMMIT_AFTER_SIGNAL).await;
        error
    };
    tokio::select! {
        outcome = work => outcome,
        error = cut_off => Err(error),
    }
}

/// The outcome of a command that failed before it had a report.
fn failed(error: anyhow::Error, as_json: bool) -> Outcome {
    let report = json!({"exit_code": Exit::of(&error), "error": describe(&error)});
    let output = if as_json { format!("{report:#}\n") } else { String::new() };
    Outcome { output, totals: Value::Null, verdict: Err(error) }
}

/// A reader that stops early, as `head` does, is not a failure.
fn print(output: &str) -> Result<()> {
    match io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(classify_io).context("cannot print the result"),
    }
}
