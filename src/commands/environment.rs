//! The environment variables: cleans their values, and refuses a name that is one of ours, misspelled.

use std::env;

use anyhow::Result;
use clap::CommandFactory;

use super::Cli;
use crate::error::ErrorKind;
use crate::secrets;

const PREFIX: &str = "DYK_";
/// Our variables that have no flag.
const WITHOUT_FLAG: [&str; 2] = ["ACCESS_TOKEN", "IN_CONTAINER"];
/// From 0 to 1. `TABEL` and `PROPERTIES` are at least this like our names; Kubernetes' `PORT` is not.
const LIKENESS_OF_A_TYPO: f64 = 0.7;

/// Trims the variables that this program reads, and unsets the empty ones. Call it before any thread starts.
///
/// A value from a file or from a Kubernetes Secret often ends in a line break, and a template leaves a value empty.
#[allow(unsafe_code)]
pub fn clean() {
    for (name, value) in variables().into_iter().filter(|(name, _)| is_read(name)) {
        secrets::hide_if_secret(&name, value.trim());
        match value.trim_start_matches('\u{feff}').trim() {
            // SAFETY: no other thread has started, so none reads the environment.
            "" => unsafe { env::remove_var(name) },
            // SAFETY: the same.
            trimmed => unsafe { env::set_var(name, trimmed) },
        }
    }
}

fn is_read(name: &str) -> bool {
    [PREFIX, "AWS_", "OTEL_", "SSL_CERT_"].iter().any(|prefix| name.starts_with(prefix))
        || name.to_uppercase().ends_with("_PROXY")
        || ["PGPASSWORD", "RUST_LOG", "TRACEPARENT", "TRACESTATE"].contains(&name)
}

/// Without this, `DYK_TABEL` would send a trial to the real table.
pub(super) fn refuse_typos() -> Result<()> {
    let cli = Cli::command();
    let flags = cli.get_subcommands().chain([&cli]).flat_map(clap::Command::get_arguments);
    let known: Vec<&str> =
        flags.filter_map(|flag| flag.get_env()?.to_str()?.strip_prefix(PREFIX)).chain(WITHOUT_FLAG).collect();
    for (name, _) in variables() {
        let Some(given) = name.strip_prefix(PREFIX).filter(|given| !known.contains(given)) else { continue };
        let likeness = |known: &str| strsim::normalized_damerau_levenshtein(known, &given.to_uppercase());
        let closest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        if let Some(meant) = closest.filter(|closest| likeness(closest) >= LIKENESS_OF_A_TYPO) {
            let cause = format!("{name} is not a variable of this program; did you mean {PREFIX}{meant}?");
            return Err(ErrorKind::Configuration.because(cause));
        }
    }
    Ok(())
}

/// `env::vars` would panic on a variable that is not UTF-8, even if it is none of ours.
fn variables() -> Vec<(String, String)> {
    env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}
