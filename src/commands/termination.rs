//! The termination log: how a pod tells Airflow its result, or why it failed.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::commands::exit::Exit;

/// Kubernetes keeps no more, and JSON that it cut would not parse.
const MOST_BYTES: usize = 4096;

pub fn record(path: Option<&Path>, exit: Exit, cause: Option<String>, totals: Value) {
    let Some(path) = path else { return };
    if let Err(error) = std::fs::write(path, message(exit, cause, totals)) {
        tracing::warn!("cannot write the termination log {}: {error}", path.display());
    }
}

/// The flags could not be read, so only the variable can name the file.
pub fn record_usage_error(error: &clap::Error) {
    let path = std::env::var_os("DYK_TERMINATION_LOG").map(PathBuf::from).filter(|_| error.use_stderr());
    let cause = error.to_string().split("\n\n").next().map(|cause| cause.trim_start_matches("error: ").to_owned());
    record(path.as_deref(), Exit::Usage, cause, Value::Null);
}

fn message(exit: Exit, mut cause: Option<String>, mut totals: Value) -> String {
    loop {
        let message = json!({"exit_code": exit, "error": cause, "result": totals}).to_string();
        match &mut cause {
            _ if message.len() <= MOST_BYTES => return message,
            Some(cause) if cause.len() > 256 => {
                *cause = format!("{}…", &cause[..cause.floor_char_boundary(cause.len() * 3 / 4)])
            }
            _ => totals = Value::Null,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_cause_is_cut_so_that_the_message_still_parses() {
        let message = message(Exit::Failed, Some("я\"".repeat(9000)), json!({"rows": 1}));
        assert!(message.len() <= MOST_BYTES);
        assert_eq!(serde_json::from_str::<Value>(&message).unwrap()["result"]["rows"], 1);
    }
}
