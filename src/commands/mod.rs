//! The commands: flags in, report out. Only here do the wikis, the rules and the lake meet.

mod audit;
mod changes;
mod choice;
mod completeness;
mod coverage;
mod discover;
pub mod environment;
mod exit;
mod expire;
mod export;
mod fetch;
mod flags;
mod interrupt;
mod place;
mod planning;
pub mod process;
mod properties;
mod register;
mod report;
mod requests;
mod restore;
mod termination;
mod usage;
mod validate;
mod wikis;

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::Value;

use self::flags::Shared;
use self::report::Outcome;
use crate::hadoop;
use crate::telemetry::LogFormat;

const EXIT_CODES: &str = "Exit codes: 0 done; 1 a check failed or the run was refused; 2 wrong usage; \
    75 a transient failure, so retry; 130, 143 interrupted.";

static LONG_VERSION: LazyLock<String> = LazyLock::new(|| format!("{}\n{}", env!("CARGO_PKG_VERSION"), hadoop::BUILD));

#[derive(Parser)]
#[command(version, long_version = LONG_VERSION.as_str(), about, after_help = EXIT_CODES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// How to write the logs; json is the Elastic Common Schema
    #[arg(long, env = "DYK_LOG_FORMAT", global = true, value_name = "FORMAT")]
    #[arg(default_value = "text", ignore_case = true)]
    log_format: LogFormat,
    /// Also write the result, or the cause of failure, to this file, as JSON of at most 4,096 bytes
    #[arg(long, env = "DYK_TERMINATION_LOG", global = true, value_name = "FILE", value_parser = flags::path)]
    termination_log: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Discover each wiki's archive pages, fetch those that changed, and replace its partition
    Fetch(fetch::Fetch),
    /// Audit each wiki's entry, and show what fetch would add and remove
    Discover(discover::Discover),
    /// Print the list of wikis in use
    Wikis(wikis::List),
    /// Judge the table: every wiki is there, errors are few, and no page is there twice
    Validate(validate::Validate),
    /// Show pages by wiki and year, with holes marked
    Coverage(coverage::Cover),
    /// Compare the table with the wikis' current revisions
    Completeness(completeness::Compare),
    /// Print the pages created, updated and deleted since a snapshot or a time, as JSON Lines
    Changes(changes::Changes),
    /// Write the pages as .html files
    Export(export::Export),
    /// Put one wiki, or the whole table, back as it was at an earlier snapshot
    Restore(restore::Restore),
    /// Drop old snapshots, and the files that nothing needs
    Expire(expire::Expire),
    /// Enter a table into the catalog again, from one of its metadata files
    Register(register::Register),
    /// Print the completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl Cli {
    /// The command line and the environment, and the command's name.
    fn read() -> Result<(Self, String), clap::Error> {
        // A variable's value may be a secret, so `--help` does not show it.
        let without_value = |arg: Arg| arg.hide_env_values(true);
        let matches = Self::command()
            .mut_args(without_value)
            .mut_subcommands(|command| command.mut_args(without_value))
            .try_get_matches()?;
        Ok((Self::from_arg_matches(&matches)?, matches.subcommand_name().unwrap_or_default().into()))
    }

    async fn run(&self) -> Result<Outcome> {
        let shared = &self.shared;
        let json = self.output.json;
        match &self.command {
            Command::Fetch(command) => Outcome::of(command.run(shared).await?, json),
            Command::Discover(command) => Outcome::of(command.run(shared).await?, json),
            Command::Wikis(command) => Outcome::of(command.run(shared).await?, json),
            Command::Validate(command) => Outcome::of(command.run(shared).await?, json),
            Command::Coverage(command) => Outcome::of(command.run(shared).await?, json),
            Command::Completeness(command) => Outcome::of(command.run(shared).await?, json),
            Command::Changes(command) => command.run(shared).await,
            Command::Export(command) => Outcome::of(command.run(shared).await?, json),
            Command::Restore(command) => command.run(shared, json).await,
            Command::Expire(command) => Outcome::of(command.run(shared).await?, json),
            Command::Register(command) => Outcome::of(command.run(shared).await?, json),
            Command::Completions { shell } => {
                let mut script = vec![];
                clap_complete::generate(*shell, &mut Self::command(), env!("CARGO_PKG_NAME"), &mut script);
                Ok(Outcome { output: String::from_utf8(script)?, totals: Value::Null, verdict: Ok(()) })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use regex::Regex;

    use super::*;

    /// The shared flags, and each command's own page.
    fn manual(cli: &clap::Command) -> String {
        let pages = cli.get_subcommands().map(|command| format!("commands/{}", command.get_name()));
        let read = |page| std::fs::read_to_string(format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
        pages.chain(["commands".into()]).map(read).collect()
    }

    #[test]
    fn the_manual_has_every_command_flag_and_default_of_help_and_no_other_flag() {
        let cli = Cli::command();
        let manual = manual(&cli);
        let mut flags = BTreeSet::from(["help", "version"]);
        for command in cli.get_subcommands().chain([&cli]) {
            assert!(manual.contains(&format!("`{}", command.get_name())), "{}", command.get_name());
            for (arg, long) in command.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?))) {
                flags.insert(long);
                let defaults =
                    arg.get_default_values().iter().map(|value| format!("`{}`", value.display())).collect::<Vec<_>>();
                let describes = |line: &str| {
                    line.starts_with(&format!("| `--{long}")) && defaults.iter().all(|default| line.contains(default))
                };
                assert!(manual.lines().any(describes), "--{long} {defaults:?}");
            }
        }
        let flag = Regex::new("--([a-z][a-z-]+)").unwrap();
        assert_eq!(flag.captures_iter(&manual).map(|found| found.extract::<1>().1[0]).collect::<BTreeSet<_>>(), flags);
    }

    #[test]
    fn a_variable_is_named_after_its_flag() {
        let cli = Cli::command();
        for arg in cli.get_subcommands().chain([&cli]).flat_map(clap::Command::get_arguments) {
            if let Some((variable, long)) = arg.get_env().zip(arg.get_long()) {
                assert_eq!(variable.to_str().unwrap(), format!("DYK_{}", long.to_uppercase().replace('-', "_")));
            }
        }
    }
}
