use super::*;
use crate::error::ErrorKind;

type Answer = Result<Page, PageFailure>;

fn page(key: &str) -> Answer {
    let body = Summarized::new("<p>".into());
    Ok(Page { key: key.into(), body, rev_id: 2, rev_dt: DateTime::UNIX_EPOCH, fetched_at: Utc::now() })
}

fn failure(kind: FailureKind) -> Answer {
    Err(PageFailure { kind, cause: "HTTP 500".into(), http_status: Some(500) })
}

fn good(key: &str, rev_id: i64) -> Row<Summary> {
    Row::good_sample(key, rev_id, Summary::of("<p>"))
}

fn edited(key: &str) -> Listed {
    Listed::sample(key, 2, 0)
}

fn numbered(count: usize) -> Vec<Listed> {
    (0..count).map(|n| edited(&n.to_string())).collect()
}

/// Runs a plan as `fetch` does, one page at a time.
fn settle(rows: Vec<Row<Summary>>, pages: Vec<Listed>, mut answer: impl FnMut(&str) -> Answer) -> Settlement {
    let wiki = Wiki::built_in("enwiki");
    let stored = StoredRows::new(rows);
    let is_current = |page: &Listed| {
        stored.good(&page.key).is_some_and(|row| Watermarks::default().is_current(row, page.latest().unwrap()))
    };
    let plan = Plan::new(pages, is_current);
    let mut ledger = Ledger::new(&wiki, &stored, Intent::default());
    ledger.add(&plan);
    for listed in &plan.fetch {
        match answer(&listed.key) {
            _ if ledger.has_given_up() => break,
            Ok(page) => drop(ledger.record(listed, page)),
            Err(failure) => ledger.record_failure(listed, failure),
        }
    }
    ledger.close(&FailedPages::default(), Utc::now())
}

fn ending(settlement: &Settlement) -> Option<ErrorKind> {
    settlement.check_reached().err().and_then(|error| ErrorKind::of(&error))
}

#[test]
fn only_a_page_that_is_gone_loses_its_good_row() {
    use FailureKind::{Blocked, Gone, HeldBack, Permanent, Transient};
    for (kind, good_rows) in [(Gone, 0), (Permanent, 1), (Transient, 1), (Blocked, 1), (HeldBack, 1)] {
        assert_eq!(settle(vec![good("A", 1)], vec![edited("A")], |_| failure(kind)).good_rows().len(), good_rows);
    }
}

#[test]
fn a_moved_page_that_fails_keeps_the_row_under_its_old_title() {
    let moved = Listed { former_keys: vec!["Old".into()], ..edited("New") };
    let settlement = settle(vec![good("Old", 1)], vec![moved], |_| failure(FailureKind::Transient));
    assert_eq!(settlement.counts.kept, 1);
    assert!(!settlement.changed);
}

#[test]
fn two_titles_that_lead_to_one_page_are_one_row() {
    let pages = vec![edited("A"), Listed::sample("B", 1, 0)];
    assert_eq!(settle(vec![good("B", 1)], pages, |_| page("B")).good_rows().len(), 1);
}

#[test]
fn a_page_that_is_fetched_and_found_the_same_changes_nothing_and_is_verified() {
    let settlement = settle(vec![good("A", 2)], vec![Listed::sample("A", 2, 500)], page);
    assert_eq!(settlement.counts.fetched, 1);
    assert!(!settlement.changed);
    assert_eq!(settlement.watermarks.verified, 500);
}

#[test]
fn an_older_revision_does_not_replace_a_newer_one() {
    assert!(!settle(vec![good("A", 3)], vec![edited("A")], page).changed);
}

#[test]
fn a_touched_page_that_was_not_tried_stays_unverified() {
    let mut pages = numbered(LONGEST_STREAK);
    pages.push(Listed::sample("A", 2, 500));
    let settlement = settle(vec![good("A", 2)], pages, |_| failure(FailureKind::Transient));
    assert_eq!(settlement.watermarks.verified, 499);
}

#[test]
fn an_error_row_that_fails_the_same_way_changes_nothing() {
    assert!(!settle(vec![Row::error_sample("A")], vec![edited("A")], |_| failure(FailureKind::Transient)).changed);
}

#[test]
fn a_duplicate_or_another_label_is_a_change() {
    let row = good("A", 1);
    let changed = |rows| settle(rows, vec![Listed::sample("A", 1, 0)], page).changed;
    assert!(!changed(vec![row.clone()]));
    assert!(changed(vec![row.clone(), row.clone()]));
    assert!(changed(vec![Row { dated: Some(false), ..row }]));
}

#[test]
fn five_transient_failures_in_a_row_leave_the_rest_untried() {
    let settlement = settle(vec![], numbered(9), |_| failure(FailureKind::Transient));
    assert_eq!(settlement.failures.iter().filter(|(_, failure)| failure.kind == FailureKind::Untried).count(), 4);
}

#[test]
fn exactly_five_percent_of_the_pages_to_fetch_asks_for_a_rerun() {
    let first_fails = |key: &str| if key == "0" { failure(FailureKind::Transient) } else { page(key) };
    assert_eq!(ending(&settle(vec![], numbered(20), first_fails)), Some(ErrorKind::Transient));
    assert_eq!(ending(&settle(vec![], numbered(21), first_fails)), None);
    let reused = (1..21).map(|n| good(&n.to_string(), 2)).collect();
    assert_eq!(ending(&settle(reused, numbered(21), first_fails)), Some(ErrorKind::Transient));
}

#[test]
fn a_blocked_page_fails_the_wiki_only_if_its_neighbours_are_blocked_too() {
    let first_is_blocked = |key: &str| if key == "0" { failure(FailureKind::Blocked) } else { page(key) };
    assert_eq!(ending(&settle(vec![], numbered(2), first_is_blocked)), None);
    assert_eq!(ending(&settle(vec![], numbered(2), |_| failure(FailureKind::Blocked))), Some(ErrorKind::Refused));
}

#[test]
fn every_page_is_counted_once_and_has_one_row() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..100 {
        let stored = |n: usize| match random.u8(..4) {
            0 => None,
            1 => Some(Row::error_sample(&n.to_string())),
            rev_id => Some(good(&n.to_string(), rev_id.into())),
        };
        let rows = (0..25).filter_map(stored).collect();
        let kinds = [FailureKind::Gone, FailureKind::Permanent, FailureKind::Transient, FailureKind::Blocked];
        let Settlement { counts, kept, written, new_errors, .. } =
            settle(rows, numbered(20), |key| kinds.get(random.usize(..6)).map_or(page(key), |&kind| failure(kind)));
        assert_eq!(counts.fetched + counts.reused + counts.kept + counts.failed, 20);
        let rows = [kept, written, new_errors].concat();
        assert_eq!(rows.len(), 20);
        assert!(rows.iter().map(|row| &row.archive_path).all_unique());
    }
}
