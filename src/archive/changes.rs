//! What a parser must redo between two states of a partition.

use itertools::Itertools;
use serde::Serialize;

use super::StoredRows;

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub action: Action,
    pub wiki_id: String,
    pub archive_path: String,
    pub old_rev_id: Option<i64>,
    pub new_rev_id: Option<i64>,
}

/// Only good rows count, and of those only the revision and the HTML, which may be given as a hash.
pub fn between<Html: PartialEq>(wiki_id: &str, old: &StoredRows<Html>, new: &StoredRows<Html>) -> Vec<Change> {
    let keys = old.good_rows().chain(new.good_rows()).map(|row| &row.archive_path).sorted().dedup();
    let change = |key: &String| {
        let (old, new) = (old.good(key), new.good(key));
        let action = match (old, new) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            (Some(old), Some(new)) if (old.rev_id(), old.html()) == (new.rev_id(), new.html()) => return None,
            _ => Action::Update,
        };
        let (old_rev_id, new_rev_id) = (old.and_then(|row| row.rev_id()), new.and_then(|row| row.rev_id()));
        Some(Change { action, wiki_id: wiki_id.into(), archive_path: key.clone(), old_rev_id, new_rev_id })
    };
    keys.filter_map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::Row;

    fn actions(old: Row<u8>, new: Row<u8>) -> Vec<Action> {
        between("enwiki", &StoredRows::new(vec![old]), &StoredRows::new(vec![new]))
            .into_iter()
            .map(|change| change.action)
            .collect()
    }

    #[test]
    fn new_html_is_an_update_and_a_new_fetch_is_not() {
        let row = Row::good_sample("A", 1, 0);
        assert_eq!(actions(row.clone(), Row::good_sample("A", 1, 9)), [Action::Update]);
        assert_eq!(actions(row.clone(), Row { fetched_at: None, ..row }), []);
    }

    #[test]
    fn an_error_row_is_as_good_as_none() {
        assert_eq!(actions(Row::error_sample("A"), Row::good_sample("A", 1, 0)), [Action::Create]);
        assert_eq!(actions(Row::good_sample("A", 1, 0), Row::error_sample("A")), [Action::Delete]);
    }
}
