//! Whether a table is fit to be parsed.

use itertools::Itertools;
use serde::Serialize;

use super::{Head, StoredRows};
use crate::wikis::Wiki;

#[derive(Serialize)]
pub struct Validation {
    pub passed: bool,
    pub rows: usize,
    pub errors: usize,
    /// Why it failed.
    pub problems: Vec<String>,
    /// Worth a look, but no reason to fail.
    pub warnings: Vec<String>,
    pub wikis: Vec<Tally>,
    pub commonest_errors: Vec<CommonError>,
}

#[derive(Serialize)]
pub struct Tally {
    pub wiki_id: String,
    pub good: usize,
    pub errors: usize,
    pub duplicates: usize,
}

#[derive(Serialize)]
pub struct CommonError {
    pub error: String,
    pub rows: usize,
}

impl Validation {
    pub fn of(partitions: Vec<(&Wiki, Vec<Head>)>, max_error_rate: f64) -> Self {
        let causes = partitions.iter().flat_map(|(_, rows)| rows).filter_map(Head::error).counts();
        let commonest = causes.into_iter().sorted_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0))).take(5);
        let commonest_errors = commonest.map(|(error, rows)| CommonError { error: error.into(), rows }).collect();
        let unconfirmed = partitions.iter().filter(|(wiki, _)| !wiki.confirmed).map(|(wiki, _)| &wiki.id).join(", ");

        let (mut problems, mut warnings, mut wikis) = (vec![], vec![], vec![]);
        for (wiki, rows) in partitions {
            let (id, all, good) = (&wiki.id, rows.len(), rows.iter().filter(|row| row.is_good()).count());
            let (errors, duplicates) = (all - good, StoredRows::new(rows).duplicates);
            if all == 0 {
                problems.push(format!("{id} is missing: it has no row"));
            } else if good == 0 {
                problems.push(format!("{id} has no good row, only errors"));
            } else if share(errors, all) > max_error_rate {
                warnings.push(format!("{id} by itself has {} error rows", percent(share(errors, all))));
            }
            if duplicates > 0 {
                problems.push(format!("{id} has duplicate pages: {duplicates} of its rows repeat one"));
            }
            wikis.push(Tally { wiki_id: id.clone(), good, errors, duplicates });
        }

        let errors = wikis.iter().map(|wiki| wiki.errors).sum();
        let rows = errors + wikis.iter().map(|wiki| wiki.good).sum::<usize>();
        if errors > 0 && share(errors, rows) >= max_error_rate {
            let (rate, limit) = (percent(share(errors, rows)), percent(max_error_rate));
            problems.push(format!("{errors} of {rows} rows are errors: {rate}, which is not under {limit}"));
        }
        if !unconfirmed.is_empty() {
            warnings.push(format!("titles are unconfirmed for {unconfirmed}; see `dyk-archive discover`"));
        }
        Self { passed: problems.is_empty(), rows, errors, problems, warnings, wikis, commonest_errors }
    }
}

/// Of nothing, the share is nothing.
pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// Rounded down, so that a share just short of a limit never reads as the limit.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 10_000.0 + 1e-6).floor() / 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::Row;

    fn passes(good: usize, errors: usize, max_error_rate: f64) -> bool {
        let good = (0..good).map(|n| Row::good_sample(&format!("g{n}"), 1, ()));
        let rows = good.chain((0..errors).map(|n| Row::error_sample(&format!("e{n}")))).collect();
        Validation::of(vec![(&Wiki::built_in("enwiki"), rows)], max_error_rate).passed
    }

    #[test]
    fn exactly_the_limit_fails() {
        assert_eq!([passes(19, 1, 0.05), passes(20, 1, 0.05), passes(93, 7, 0.07)], [false, true, false]);
    }

    #[test]
    fn a_limit_of_zero_passes_a_table_without_errors() {
        assert_eq!([passes(1, 0, 0.0), passes(99, 1, 0.0)], [true, false]);
    }
}
