//! A wiki's pages and facts by the year in their titles, and the years that have fewer pages than they should.

mod period;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Datelike, NaiveDate};
use itertools::Itertools;
use serde::Serialize;

use self::period::DatedTitle;
pub use self::period::Period;
use super::{Row, Summary};
use crate::title;

/// A period's facts can wait on the archive's root for this many days before they get a page.
const DAYS_TO_ARCHIVE: i64 = 31;

/// Some of a wiki's rows.
#[derive(Default, Serialize)]
pub struct Cell {
    /// Good rows.
    pub pages: usize,
    pub errors: usize,
    pub bytes: usize,
    /// An estimate.
    pub facts: usize,
    #[serde(skip)]
    pub rows: Vec<Row<Summary>>,
}

impl Cell {
    fn of<'a>(rows: impl IntoIterator<Item = &'a Row<Summary>>) -> Self {
        let rows = rows.into_iter().cloned().collect_vec();
        let good = rows.iter().filter_map(Row::html).collect_vec();
        Self {
            pages: good.len(),
            errors: rows.len() - good.len(),
            bytes: good.iter().map(|summary| summary.bytes).sum(),
            facts: good.iter().map(|summary| summary.facts).sum(),
            rows,
        }
    }

    /// An index, or a page that was made ahead of time, has none.
    pub fn pages_with_facts(&self) -> usize {
        self.rows.iter().filter_map(Row::html).filter(|summary| summary.facts > 0).count()
    }
}

#[derive(Serialize)]
pub struct Year {
    #[serde(flatten)]
    pub cell: Cell,
    pub period: Period,
    /// How many pages the year should have by now.
    pub expected: usize,
}

#[derive(Serialize)]
pub struct Coverage {
    pub wiki_id: String,
    #[serde(flatten)]
    pub total: Cell,
    /// Good rows with no year in their title.
    pub undated: usize,
    #[serde(skip)]
    pub no_year: Cell,
    /// A page that spans years counts under its first.
    pub years: BTreeMap<u32, Year>,
    /// Every year that a good page covers.
    #[serde(skip)]
    pub covered: BTreeSet<u32>,
    /// Years between the wiki's first and last that no good page covers.
    pub holes: Vec<u32>,
    /// Years after the first that have some pages, but fewer with facts than `expected`.
    pub short: Vec<u32>,
    /// Years after the last, which should have a page by now.
    pub overdue: Vec<u32>,
}

impl Coverage {
    pub fn of(wiki_id: &str, rows: &[Row<Summary>], today: NaiveDate) -> Self {
        let this_year = today.year().unsigned_abs();
        let mut dated = vec![];
        let mut undated = vec![];
        for row in rows.iter().sorted_by_cached_key(|row| (title::numbers(&row.archive_path), &row.archive_path)) {
            match DatedTitle::parse(&row.archive_path, this_year) {
                Some(title) => dated.push((title, row)),
                None => undated.push(row),
            }
        }
        dated.sort_by_key(|(title, _)| *title.years.start());

        let periods = period::periods(&dated.iter().map(|(title, _)| title).collect_vec());
        let mut years = BTreeMap::new();
        for (year, pages) in &dated.iter().chunk_by(|(title, _)| *title.years.start()) {
            let period = periods[&year];
            let cell = Cell::of(pages.map(|&(_, row)| row));
            years.insert(year, Year { cell, period, expected: pages_due(period, year, today) });
        }
        let good = dated.iter().filter(|(_, row)| row.is_good());
        let no_year = Cell::of(undated);
        let mut coverage = Self {
            wiki_id: wiki_id.into(),
            total: Cell::of(rows),
            undated: no_year.pages,
            no_year,
            years,
            covered: good.flat_map(|(title, _)| title.years.clone()).collect(),
            holes: vec![],
            short: vec![],
            overdue: vec![],
        };
        // An archive of numbered pages, among which a few have a year, promises no page for every year.
        if dated.len() >= coverage.undated {
            coverage.find_gaps(today);
        }
        coverage
    }

    fn find_gaps(&mut self, today: NaiveDate) {
        let Some((&first, _)) = self.years.first_key_value() else { return };
        let Some((&latest, Year { period, .. })) = self.years.last_key_value() else { return };
        let last = self.covered.last().map_or(latest, |&covered| covered.max(latest));
        let this_year = today.year().unsigned_abs();

        self.holes = (first..=last).filter(|year| !self.covered.contains(year)).collect();
        let is_short = |year: &Year| year.cell.pages > 0 && year.cell.pages_with_facts() < year.expected;
        self.short = self.years.iter().skip(1).filter(|(_, year)| is_short(year)).map(|(&year, _)| year).collect();
        let is_due = |&year: &u32| year < this_year || pages_due(*period, year, today) > 0;
        self.overdue = (last + 1..=this_year).filter(is_due).collect();
    }

    /// The archive's periods, in the order in which it used them.
    pub fn periods(&self) -> Vec<Period> {
        self.years.values().map(|year| year.period).unique().collect()
    }
}

/// How many of a year's periods ended long enough ago to have their page.
fn pages_due(period: Period, year: u32, today: NaiveDate) -> usize {
    let days = (i64::from(today.year()) - i64::from(year)) * 365 + i64::from(today.ordinal0()) - DAYS_TO_ARCHIVE;
    days.clamp(0, 365) as usize * period.pages_a_year() / 365
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(title: &str, facts: usize) -> Row<Summary> {
        Row::good_sample(title, 1, Summary { facts, ..Summary::default() })
    }

    fn pages(titles: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Row<Summary>> {
        titles.into_iter().map(|title| page(title.as_ref(), 4)).collect()
    }

    /// A page for each part of each year from 2020 to 2025.
    fn parts(count: u32) -> Vec<Row<Summary>> {
        pages((2020..=2025).cartesian_product(1..=count).map(|(year, part)| format!("A/{year}-{part:02}")))
    }

    /// The holes, the short years and the overdue ones.
    fn gaps(rows: &[Row<Summary>], today: &str) -> [Vec<u32>; 3] {
        let coverage = Coverage::of("xxwiki", rows, today.parse().unwrap());
        [coverage.holes, coverage.short, coverage.overdue]
    }

    const NO_GAPS: [Vec<u32>; 3] = [vec![], vec![], vec![]];

    #[test]
    fn a_hole_is_a_year_that_no_good_page_covers() {
        let mut rows = pages(["2010-2012", "2015"]);
        rows.push(Row::error_sample("2014"));
        assert_eq!(gaps(&rows, "2016-06-01"), [vec![2013, 2014], vec![], vec![]]);
    }

    #[test]
    fn a_whole_archive_has_no_gap_whatever_its_period() {
        for count in [2, 4, 12, 52] {
            assert_eq!(gaps(&parts(count), "2026-01-20"), NO_GAPS, "{count} pages a year");
        }
    }

    #[test]
    fn a_year_that_lacks_one_period_is_short_unless_it_is_the_first() {
        for count in [2, 4, 12, 52] {
            let mut rows = parts(count);
            rows.retain(|row| !["A/2020-01", "A/2023-02"].contains(&row.archive_path.as_str()));
            assert_eq!(gaps(&rows, "2026-01-20"), [vec![], vec![2023], vec![]], "{count} pages a year");
        }
    }

    #[test]
    fn an_index_does_not_make_up_for_a_missing_month() {
        let mut rows = parts(12);
        rows.retain(|row| row.archive_path != "A/2023-02");
        rows.push(page("A/2023", 0));
        assert_eq!(gaps(&rows, "2026-01-20")[1], [2023]);
    }

    #[test]
    fn the_last_month_may_wait_for_its_page_but_not_for_long() {
        let mut rows = parts(12);
        rows.pop();
        assert_eq!(gaps(&rows, "2026-01-20"), NO_GAPS);
        assert_eq!(gaps(&rows, "2026-04-01"), [vec![], vec![2025], vec![2026]]);
    }

    #[test]
    fn an_archive_that_stops_early_is_overdue_but_not_for_the_running_year() {
        assert_eq!(gaps(&pages(["A/2022", "A/2023", "A"]), "2026-11-01")[2], [2024, 2025]);
        assert_eq!(gaps(&pages(["A/2010-2021", "A/2022+"]), "2026-11-01"), NO_GAPS);
    }

    #[test]
    fn a_year_among_numbered_pages_promises_nothing() {
        assert_eq!(gaps(&pages(["A/1", "A/2", "A/3", "A/Best_of_2012"]), "2026-11-01"), NO_GAPS);
    }
}
