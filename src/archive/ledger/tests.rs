use super::*;

fn page(key: &str) -> Result<Page, Failure> {
    Ok(Page { key: key.into(), html: "<p>".into(), rev_id: 2, rev_dt: DateTime::UNIX_EPOCH, fetched_at: Utc::now() })
}

fn failure(kind: FailureKind) -> Result<Page, Failure> {
    Err(Failure { kind, cause: "HTTP 500".into(), http_status: Some(500) })
}

fn edited(key: &str) -> Listed {
    Listed::sample(key, 2, 0)
}

/// Runs a plan as `fetch` does, one page at a time.
fn settle(rows: Vec<Head>, listing: Vec<Listed>, mut answer: impl FnMut(&str) -> Result<Page, Failure>) -> Settlement {
    let (wiki, held) = (Wiki::built_in("enwiki"), StoredRows::new(rows));
    let plan = Plan::new(listing, &held, false);
    let mut ledger = Ledger::new(&wiki, &held, &plan);
    for listed in &plan.fetch {
        if !ledger.has_given_up() {
            ledger.record(listed, answer(&listed.key));
        }
    }
    ledger.close(&Troubled::default(), Utc::now())
}

fn numbered(count: usize) -> Vec<Listed> {
    (0..count).map(|n| edited(&n.to_string())).collect()
}

#[test]
fn only_a_page_that_is_gone_loses_its_good_row() {
    for (kind, good) in [(FailureKind::Gone, 0), (FailureKind::Lasting, 1), (FailureKind::Passing, 1)] {
        assert_eq!(settle(vec![Row::good_sample("A", 1, ())], vec![edited("A")], |_| failure(kind)).good, good);
    }
}

#[test]
fn a_moved_page_that_fails_keeps_the_row_under_its_old_title() {
    let moved = Listed { former_keys: vec!["Old".into()], ..edited("New") };
    let settlement = settle(vec![Row::good_sample("Old", 1, ())], vec![moved], |_| failure(FailureKind::Passing));
    assert_eq!((settlement.counts.kept, settlement.changed), (1, false));
}

#[test]
fn two_titles_that_lead_to_one_page_are_one_row() {
    let listing = vec![edited("A"), Listed::sample("B", 1, 0)];
    assert_eq!(settle(vec![Row::good_sample("B", 1, ())], listing, |_| page("B")).good, 1);
}

#[test]
fn an_error_row_that_fails_the_same_way_changes_nothing() {
    assert!(!settle(vec![Row::error_sample("A")], vec![edited("A")], |_| failure(FailureKind::Passing)).changed);
}

#[test]
fn a_duplicate_or_another_label_is_a_change() {
    let row = Row::good_sample("A", 1, ());
    let changed = |rows| settle(rows, vec![Listed::sample("A", 1, 0)], page).changed;
    assert!(!changed(vec![row.clone()]));
    assert!(changed(vec![row.clone(), row.clone()]));
    assert!(changed(vec![Row { dated: Some(false), ..row }]));
}

#[test]
fn five_passing_failures_in_a_row_leave_the_rest_untried() {
    let settlement = settle(vec![], numbered(9), |_| failure(FailureKind::Passing));
    assert_eq!(settlement.failures.iter().filter(|(_, failure)| failure.kind == FailureKind::Untried).count(), 4);
}

#[test]
fn exactly_five_percent_of_passing_failures_asks_for_a_retry() {
    let exit = |pages| {
        let settlement =
            settle(vec![], numbered(pages), |key| if key == "0" { failure(FailureKind::Passing) } else { page(key) });
        settlement.verdict().err().and_then(|error| ErrorKind::of(&error))
    };
    assert_eq!([exit(20), exit(21)], [Some(ErrorKind::Transient), None]);
}

#[test]
fn shrinking_is_refused_over_ten_percent_and_over_two_pages() {
    let refused = |(before, after): (usize, usize)| {
        StoredRows::new((0..before).map(|n| Row::good_sample(&n.to_string(), 1, ())).collect())
            .check_shrink(after)
            .is_err()
    };
    assert_eq!([(100, 90), (100, 89), (3, 1), (3, 0)].map(refused), [false, true, false, true]);
}

#[test]
fn every_page_is_counted_once_and_has_one_row() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..100 {
        let stored = |n: usize| match random.u8(..4) {
            0 => None,
            1 => Some(Row::error_sample(&n.to_string())),
            rev_id => Some(Row::good_sample(&n.to_string(), rev_id.into(), ())),
        };
        let rows = (0..25).filter_map(stored).collect();
        let kinds = [FailureKind::Gone, FailureKind::Lasting, FailureKind::Passing, FailureKind::Passing];
        let settlement =
            settle(rows, numbered(20), |key| kinds.get(random.usize(..6)).map_or(page(key), |&kind| failure(kind)));
        let Counts { found, fetched, reused, kept, failed, .. } = settlement.counts;
        assert_eq!([found, fetched + reused + kept + failed, settlement.good + settlement.errors.len()], [20; 3]);
    }
}
