//! Whether a table is fit to be parsed.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::audit::{Audit, Verdict};
use super::{Head, StoredRows};
use crate::wikis::Wiki;

/// What the table has of one wiki.
pub struct StoredWiki<'a> {
    pub wiki: &'a Wiki,
    /// Its rows, or why they cannot be read.
    pub rows: Result<Vec<Head>, String>,
    pub audit: Option<Audit>,
}

#[derive(Serialize)]
pub struct Validation {
    pub passed: bool,
    pub rows: usize,
    pub errors: usize,
    /// What a backfill is signed off against.
    pub criteria: Vec<Criterion>,
    /// Why it failed.
    pub problems: Vec<String>,
    /// Worth a look, but no reason to fail.
    pub warnings: Vec<String>,
    pub wikis: Vec<Tally>,
    pub commonest_errors: Vec<CommonError>,
}

#[derive(Serialize)]
pub struct Criterion {
    pub name: String,
    pub passed: bool,
    pub detail: String,
}

#[derive(Serialize)]
pub struct Tally {
    pub wiki_id: String,
    pub good: usize,
    pub errors: usize,
    pub duplicates: usize,
    pub audit: Option<Audit>,
    /// Why its rows cannot be read.
    pub damage: Option<String>,
}

#[derive(Serialize)]
pub struct CommonError {
    pub error: String,
    pub rows: usize,
}

impl Tally {
    fn of(stored: StoredWiki) -> Self {
        let damage = stored.rows.as_ref().err().cloned();
        let rows = stored.rows.unwrap_or_default();
        let good = rows.iter().filter(|row| row.is_good()).count();
        let errors = rows.len() - good;
        Self {
            wiki_id: stored.wiki.id.clone(),
            good,
            errors,
            duplicates: StoredRows::new(rows).duplicates,
            audit: stored.audit,
            damage,
        }
    }

    fn damage_problem(&self) -> Option<String> {
        Some(format!("{} cannot be read: {}", self.wiki_id, self.damage.as_ref()?))
    }

    fn presence_problem(&self) -> Option<String> {
        let cause = if self.errors == 0 { "is missing: it has no row" } else { "has no good row, only errors" };
        (self.good == 0 && self.damage.is_none()).then(|| format!("{} {cause}", self.wiki_id))
    }

    fn duplicates_problem(&self) -> Option<String> {
        (self.duplicates > 0)
            .then(|| format!("{} has duplicate pages: {} of its rows repeat one", self.wiki_id, self.duplicates))
    }

    fn audit_problem(&self) -> Option<String> {
        let suspect = self.audit.as_ref().filter(|audit| audit.verdict == Verdict::Suspect)?;
        Some(format!("{} is suspect: {}", self.wiki_id, suspect.kinds()))
    }

    fn error_rate(&self) -> f64 {
        share(self.errors, self.good + self.errors)
    }
}

impl Validation {
    pub fn of(stored: Vec<StoredWiki>, max_error_rate: f64) -> Self {
        let causes = stored.iter().flat_map(|wiki| wiki.rows.iter().flatten()).filter_map(Head::error).counts();
        let commonest = causes.into_iter().sorted_by_key(|&(error, rows)| (Reverse(rows), error)).take(5);
        let commonest_errors = commonest.map(|(error, rows)| CommonError { error: error.into(), rows }).collect();
        let unconfirmed = stored.iter().filter(|stored| !stored.wiki.confirmed && stored.audit.is_none());
        let unconfirmed = unconfirmed.map(|stored| &stored.wiki.id).join(", ");

        let wikis = stored.into_iter().map(Tally::of).collect_vec();
        let errors = wikis.iter().map(|wiki| wiki.errors).sum();
        let rows = errors + wikis.iter().map(|wiki| wiki.good).sum::<usize>();
        let rate = percent(share(errors, rows));
        let limit = percent(max_error_rate);
        let has_too_many_errors = errors > 0 && share(errors, rows) >= max_error_rate;
        let error_problem = has_too_many_errors
            .then(|| format!("{errors} of {rows} rows are errors: {rate}, which is not under {limit}"));
        let unjudged =
            wikis.iter().filter(|wiki| wiki.audit.is_none() && wiki.good > 0).map(|wiki| &wiki.wiki_id).collect_vec();
        let audited = wikis.iter().filter(|wiki| wiki.audit.is_some()).count();

        let of_each = |problem: fn(&Tally) -> Option<String>| wikis.iter().filter_map(problem).collect_vec();
        let checks = [
            ("The table is there".into(), of_each(Tally::damage_problem), format!("{rows} rows can be read")),
            (
                format!("All {} wikis have rows", wikis.len()),
                of_each(Tally::presence_problem),
                "each has a good row".into(),
            ),
            (
                format!("Under {limit} errors"),
                Vec::from_iter(error_problem),
                format!("{errors} of {rows} rows: {rate}"),
            ),
            ("No duplicates".into(), of_each(Tally::duplicates_problem), "no page is there twice".into()),
            (
                "No wiki is suspect".into(),
                of_each(Tally::audit_problem),
                format!("{audited} of {} are audited and complete", wikis.len()),
            ),
        ];
        let problems = checks.iter().flat_map(|(_, problems, _)| problems.clone()).collect_vec();
        let criterion = |(name, problems, otherwise): (String, Vec<String>, String)| Criterion {
            name,
            passed: problems.is_empty(),
            detail: if problems.is_empty() { otherwise } else { problems.join("; ") },
        };

        let over_limit = wikis.iter().filter(|wiki| wiki.good > 0 && wiki.error_rate() > max_error_rate);
        let mut warnings = over_limit
            .map(|wiki| format!("{} by itself has {} error rows", wiki.wiki_id, percent(wiki.error_rate())))
            .collect_vec();
        if !unjudged.is_empty() {
            warnings
                .push(format!("no verdict yet for {}; `dyk-archive fetch` audits them", unjudged.iter().join(", ")));
        }
        if !unconfirmed.is_empty() {
            warnings.push(format!("titles are unconfirmed for {unconfirmed}; see `dyk-archive discover`"));
        }
        Self {
            passed: problems.is_empty(),
            rows,
            errors,
            criteria: checks.map(criterion).into(),
            problems,
            warnings,
            wikis,
            commonest_errors,
        }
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
        Validation::of(
            vec![StoredWiki { wiki: &Wiki::built_in("enwiki"), rows: Ok(rows), audit: None }],
            max_error_rate,
        )
        .passed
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
