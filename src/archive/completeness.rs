//! How much of a wiki's present state the table holds, and on how many days that was too little.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::NaiveDate;
use serde::Serialize;

use super::validation::share;
use super::{Listed, Row, StoredRows, Summary};

#[derive(Default, Serialize)]
pub struct Completeness {
    pub listed: usize,
    /// Pages whose latest revision has a good row.
    pub held: usize,
    pub ratio: f64,
    /// Of all the wiki's HTML in the table.
    pub bytes: usize,
    pub missing: Vec<String>,
    pub stale: Vec<String>,
}

impl Completeness {
    pub fn of(listing: &[Arc<Listed>], rows: &StoredRows<Summary>) -> Self {
        let mut found = Self {
            listed: listing.len(),
            bytes: rows.rows().filter_map(Row::html).map(|summary| summary.bytes).sum(),
            ..Self::default()
        };
        for page in listing {
            match (page.rev_id(), rows.good(&page.key).and_then(Row::rev_id)) {
                (Some(latest), Some(stored)) if latest == stored => found.held += 1,
                (Some(_), Some(_)) => found.stale.push(page.key.clone()),
                _ => found.missing.push(page.key.clone()),
            }
        }
        Self { ratio: share(found.held, found.listed), ..found }
    }
}

/// A count of days that takes at most one step a day, kept in the table's properties.
#[derive(Clone, Copy)]
pub struct DayCounter {
    count: &'static str,
    last_day: &'static str,
}

impl DayCounter {
    pub const CHECKED: Self = Self { count: "dyk.completeness.days-checked", last_day: "dyk.completeness.last-day" };
    pub const UNDER: Self = Self { count: "dyk.completeness.days-under", last_day: "dyk.completeness.last-day-under" };

    pub fn read(self, properties: &HashMap<String, String>) -> u64 {
        properties.get(self.count).and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// The properties to set so that `today` is counted: none if it already is.
    pub fn step(self, properties: &HashMap<String, String>, today: NaiveDate) -> Vec<(String, String)> {
        let last_day = properties.get(self.last_day).and_then(|day| day.parse::<NaiveDate>().ok());
        if last_day >= Some(today) {
            return vec![];
        }
        vec![(self.count.into(), (self.read(properties) + 1).to_string()), (self.last_day.into(), today.to_string())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_steps_once_a_day_even_if_the_clock_goes_back() {
        let mut properties = HashMap::new();
        for day in ["2026-01-01", "2026-01-01", "2026-01-03", "2026-01-02", "2026-01-03"] {
            properties.extend(DayCounter::CHECKED.step(&properties, day.parse().unwrap()));
        }
        assert_eq!(DayCounter::CHECKED.read(&properties), 2);
    }
}
