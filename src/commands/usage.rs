//! A command line that clap rejects. It is reported like any other failure, and shows no secret.

use std::env;

use clap::error::ContextValue;
use clap::{CommandFactory, ValueEnum};
use itertools::Itertools;

use super::{Cli, OutputFlags, flags};
use crate::error::ErrorKind;
use crate::secrets::MASK;
use crate::telemetry::LogFormat;

/// What can still be read from a rejected command line.
pub struct Rejected {
    pub command: String,
    pub output: OutputFlags,
    pub error: anyhow::Error,
}

impl Rejected {
    /// clap stops at the first mistake, so the flags that say how to report it are looked up here.
    pub fn new(error: clap::Error) -> Self {
        let words: Vec<String> = env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
        if words.is_empty() {
            // With no arguments at all, clap's message is the help.
            error.exit();
        }
        let cli = Cli::command();
        let command = words.iter().find(|word| cli.find_subcommand(word).is_some()).cloned().unwrap_or_default();
        let log_format = value_of(&words, "--log-format", "DYK_LOG_FORMAT");
        let termination_log = value_of(&words, "--termination-log", "DYK_TERMINATION_LOG");
        let output = OutputFlags {
            json: words.iter().any(|word| word == "--json"),
            log_format: log_format.and_then(|text| LogFormat::from_str(&text, true).ok()).unwrap_or_default(),
            termination_log: termination_log.and_then(|text| flags::path(&text).ok()),
        };
        Self { command, output, error: ErrorKind::Configuration.because(message(error, &words)) }
    }
}

fn value_of(words: &[String], flag: &str, variable: &str) -> Option<String> {
    let joined = words.iter().find_map(|word| word.strip_prefix(flag)?.strip_prefix('='));
    let apart = words.iter().tuple_windows().find(|(word, next)| *word == flag && !next.starts_with('-'));
    joined.or(apart.map(|(_, value)| value.as_str())).map(str::to_owned).or_else(|| env::var(variable).ok())
}

/// clap's cause and its tips, on one line, without the usage that follows them.
fn message(mut error: clap::Error, words: &[String]) -> String {
    let strays = after_a_property(words);
    let is_stray = |value: &ContextValue| matches!(value, ContextValue::String(word) if strays.contains(&word));
    let quoted = error.context().filter(|(_, value)| is_stray(value)).map(|(kind, _)| kind).collect_vec();
    for &kind in &quoted {
        error.insert(kind, ContextValue::String(MASK.into()));
    }
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let advice = if quoted.is_empty() { "see --help" } else { "--property takes KEY=VALUE as one argument" };
    paragraphs
        .take_while(|paragraph| !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more information"))
        .map(|paragraph| paragraph.lines().map(str::trim).join(" "))
        .chain([advice.into()])
        .join("; ")
}

/// The words between a property and the next flag. In `--property token SECRET`, one of them is a secret.
fn after_a_property(words: &[String]) -> Vec<&String> {
    let properties = words.iter().positions(|word| word == "--property" || word.starts_with("--property="));
    properties.flat_map(|at| words[at + 1..].iter().take_while(|word| !word.starts_with("--"))).collect()
}
