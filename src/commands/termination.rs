//! The termination log: how a pod tells Airflow its result, or why it failed.

use std::path::Path;

use serde_json::{Value, json};

use super::exit::Exit;

/// Kubernetes keeps no more, and JSON that it cut would not parse.
const MOST_BYTES: usize = 4096;
const SHORTEST_CAUSE: usize = 256;

pub fn record(path: Option<&Path>, exit: Exit, cause: Option<String>, totals: Value) {
    let Some(path) = path else { return };
    if let Err(error) = std::fs::write(path, message(exit, cause, totals)) {
        tracing::warn!("cannot write the termination log {}: {error}", path.display());
    }
}

/// Shortens the cause until the message fits. If that is not enough, the totals are left out.
fn message(exit: Exit, mut cause: Option<String>, mut totals: Value) -> String {
    loop {
        let message = json!({"exit_code": exit, "error": cause, "result": totals}).to_string();
        match &mut cause {
            _ if message.len() <= MOST_BYTES => return message,
            Some(cause) if cause.len() > SHORTEST_CAUSE => {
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
