//! The termination log: how a pod tells Airflow its result, or why it failed.

use std::path::Path;

use serde_json::{Map, Value, json};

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

/// Shortens the cause until the message fits. If that is not enough, the longest of the totals is left out.
fn message(exit: Exit, mut cause: Option<String>, mut totals: Value) -> String {
    loop {
        let message = json!({"exit_code": exit, "error": cause, "result": totals}).to_string();
        match &mut cause {
            _ if message.len() <= MOST_BYTES => return message,
            Some(cause) if cause.len() > SHORTEST_CAUSE => {
                *cause = format!("{}…", &cause[..cause.floor_char_boundary(cause.len() * 3 / 4)])
            }
            _ => match totals.as_object_mut().and_then(longest_value) {
                Some(value) => *value = Value::Null,
                None => totals = Value::Null,
            },
        }
    }
}

fn longest_value(totals: &mut Map<String, Value>) -> Option<&mut Value> {
    totals.values_mut().filter(|value| !value.is_null()).max_by_key(|value| value.to_string().len())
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

    #[test]
    fn an_entry_that_is_too_long_takes_no_other_total_with_it() {
        let message = message(Exit::Failed, None, json!({"verdict": "suspect", "wiki_entry": "я".repeat(3000)}));
        let result = &serde_json::from_str::<Value>(&message).unwrap()["result"];
        assert_eq!(*result, json!({"verdict": "suspect", "wiki_entry": null}));
    }
}
