//! What titles say about time: a page's years, and how long a period the pages of a series each cover.
//!
//! It knows no month's name. Titles of one shape make a series, and what differs between them besides the year shows
//! into how many parts the series cuts a year.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::Serialize;

use crate::title;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+").expect("a valid pattern"));

/// The time that one page covers, from long to short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Years,
    Year,
    HalfYear,
    Quarter,
    Month,
    Week,
    HalfWeek,
    Day,
}

impl Period {
    /// The ranges are wide, so that a few stray or missing titles change nothing.
    fn of_parts(parts_of_a_year: usize) -> Self {
        match parts_of_a_year {
            0..=1 => Self::Year,
            2 => Self::HalfYear,
            3..=4 => Self::Quarter,
            5..=20 => Self::Month,
            21..=70 => Self::Week,
            71..=150 => Self::HalfWeek,
            _ => Self::Day,
        }
    }

    pub fn pages_a_year(self) -> usize {
        match self {
            Self::Years | Self::Year => 1,
            Self::HalfYear => 2,
            Self::Quarter => 4,
            Self::Month => 12,
            Self::Week => 52,
            Self::HalfWeek => 104,
            Self::Day => 365,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Years => "era",
            Self::Year => "year",
            Self::HalfYear => "half-year",
            Self::Quarter => "quarter",
            Self::Month => "month",
            Self::Week => "week",
            Self::HalfWeek => "half-week",
            Self::Day => "day",
        }
    }
}

/// A title that has a year, cut around it.
pub struct DatedTitle<'a> {
    pub years: RangeInclusive<u32>,
    /// The numbers after the year, such as a week and its half.
    numbers: Vec<u32>,
    before: &'a str,
    after: &'a str,
}

/// What the titles of one series have in common.
#[derive(PartialEq, Eq, Hash)]
struct Shape<'a> {
    parent: &'a str,
    levels: usize,
    numbers: usize,
}

impl<'a> DatedTitle<'a> {
    /// A title such as `2022+` runs until `this_year`.
    pub fn parse(title: &'a str, this_year: u32) -> Option<Self> {
        let found = NUMBER
            .find_iter(title)
            .filter_map(|number| Some((number, title::years(number.as_str()).next()?)))
            .collect_vec();
        let (first, last) = found.iter().map(|&(_, year)| year).minmax().into_option()?;
        let before = &title[..found.first()?.0.start()];
        let after = &title[found.last()?.0.end()..];
        let is_open = matches!(after, "+" | "-" | "–");
        let years = first..=if is_open { last.max(this_year) } else { last };
        Some(Self { years, numbers: title::numbers(after), before, after })
    }

    fn shape(&self) -> Shape<'a> {
        let parent = self.before.rsplit_once('/').map_or("", |(parent, _)| parent);
        Shape { parent, levels: self.after.matches('/').count(), numbers: self.numbers.len() }
    }
}

/// Each year's period: that of the series with the most pages in the year, or else the shorter one.
pub fn periods(titles: &[&DatedTitle]) -> HashMap<u32, Period> {
    let mut candidates = vec![];
    for series in titles.iter().copied().into_group_map_by(|title| title.shape()).into_values() {
        let period = period_of(&series);
        let pages_by_year = series.iter().counts_by(|title| *title.years.start());
        candidates.extend(pages_by_year.into_iter().map(|(year, pages)| (year, (pages, period))));
    }
    candidates.into_iter().into_grouping_map().max().into_iter().map(|(year, (_, period))| (year, period)).collect()
}

fn period_of(series: &[&DatedTitle]) -> Period {
    if series[0].numbers.is_empty() {
        return period_of_words(series);
    }
    // The highest numbers tell the period even where many pages are missing: 10, 11 and 12 are months.
    let highest = |place: usize| series.iter().map(|title| title.numbers[place].max(1) as usize).max().unwrap_or(1);
    let parts = (0..series[0].numbers.len()).map(highest).fold(1, usize::saturating_mul);
    Period::of_parts(parts.max(2))
}

fn period_of_words(series: &[&DatedTitle]) -> Period {
    let is_most = |count: usize, all: usize| count * 2 > all;
    let eras = series.iter().filter(|title| title.years.start() < title.years.end()).count();
    let pages_by_year = series.iter().counts_by(|title| *title.years.start());
    let years_of_one_page = pages_by_year.values().filter(|&&pages| pages == 1).count();
    if is_most(eras, series.len()) {
        Period::Years
    } else if is_most(years_of_one_page, pages_by_year.len()) {
        Period::Year
    } else {
        Period::of_parts(series.iter().unique_by(|title| (title.before, title.after)).count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn years(title: &str) -> Option<RangeInclusive<u32>> {
        DatedTitle::parse(title, 2030).map(|title| title.years)
    }

    fn periods_of(titles: &[impl AsRef<str>]) -> Vec<Period> {
        let titles = titles.iter().filter_map(|title| DatedTitle::parse(title.as_ref(), 2030)).collect_vec();
        periods(&titles.iter().collect_vec()).into_iter().sorted().map(|(_, period)| period).dedup().collect()
    }

    /// `Y` in the form stands for each of three years, and `P` for each part.
    fn series(form: &str, parts: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
        let parts = parts.into_iter().map(|part| form.replace('P', &part.to_string()));
        parts.cartesian_product(2020..2023).map(|(title, year)| title.replace('Y', &year.to_string())).collect()
    }

    #[test]
    fn a_year_is_read_in_any_script_and_era() {
        for title in ["A/2020/May", "A/2020年5月", "A/2563", "A/๒๕๖๓", "A/۲۰۲۰/12", "A/1234/2020"] {
            assert_eq!(years(title), Some(2020..=2020), "{title}");
        }
        assert_eq!(["Arkisto10", "A/120200", "A/99999999999"].map(years), [None, None, None]);
    }

    #[test]
    fn an_era_covers_its_years_and_an_open_one_runs_until_today() {
        assert_eq!(["A/2010-2019", "A/2022+"].map(years), [Some(2010..=2019), Some(2022..=2030)]);
    }

    #[test]
    fn the_period_is_learnt_from_numbers_or_words() {
        let half_weeks = (1..=52).cartesian_product(1..=2).map(|(week, half)| format!("{week}-{half}"));
        let days = (1..=12).cartesian_product(1..=28).map(|(month, day)| format!("{month}-{day}"));
        for (titles, period) in [
            (series("A/Y년", [""]), Period::Year),
            (series("A/Y/Pe_semestre", 1..=2), Period::HalfYear),
            (series("A/Y-0P", 1..=4), Period::Quarter),
            (series("A/Y/P", ["I", "II", "III", "IV"]), Period::Quarter),
            (series("A/Y年P月", 1..=12), Period::Month),
            (series("A/Y/P", 'a'..='l'), Period::Month),
            (series("A/P_Y", 'a'..='l'), Period::Month),
            (series("A/Y/week_P", 1..=53), Period::Week),
            (series("A/Y-P", half_weeks), Period::HalfWeek),
            (series("A/Y-P", days), Period::Day),
        ] {
            assert_eq!(periods_of(&titles), [period], "{}", titles[0]);
        }
    }

    #[test]
    fn months_are_months_when_most_of_them_are_missing() {
        assert_eq!(periods_of(&series("A/Y/P", 10..=12)), [Period::Month]);
    }

    #[test]
    fn indexes_and_stray_pages_do_not_change_the_period() {
        let months = [series("A/Y/P", 'a'..='l'), series("A/Y", [""]), vec!["A/2021/extra".into()]].concat();
        assert_eq!(periods_of(&months), [Period::Month]);
        assert_eq!(periods_of(&["A/2020", "A/2021", "A/2021_continued", "A/2022"]), [Period::Year]);
    }

    #[test]
    fn an_archive_can_change_its_period() {
        assert_eq!(periods_of(&["A/2023", "A/2024", "A/2025/1er", "A/2025/2e"]), [Period::Year, Period::HalfYear]);
    }
}
