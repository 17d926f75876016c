"""With a schedule in its settings, the DAG keeps the table in step with the wikis, and nobody triggers it."""

import pytest

from tests.fakewiki import WIKIS
from tests.program import CONTACT
from tests.services.kubernetes import ADDRESS
from tests.services.pushgateway import Pushgateway


@pytest.fixture(scope="module")
def sync(backfill, airflow, settings, mediawiki):
    wiki = mediawiki["svwiki"]
    wiki.edit(wiki.prefix + "2030")
    mediawiki.forget_requests()
    manual = settings.read_text()
    with Pushgateway(ADDRESS) as gateway:
        # Airflow starts the latest run that is due, and no earlier one.
        settings.write_text(f'{manual}schedule = "@yearly"\nexpire_after = "1s"\npushgateway = "{gateway.url}"')
        try:
            airflow.parse_again()
            airflow.wait_for(lambda: airflow.runs("scheduled"), "a scheduled run", 180)
            [run] = airflow.runs("scheduled")
            run.finish()
            run.requests = mediawiki.requests
            run.metrics = gateway.metrics()
        finally:
            settings.write_text(manual)
            airflow.parse_again()
    return run


def test_the_scheduled_run_passes_with_completeness_and_expire_after_the_validation(sync):
    tasks = sync.tasks()
    assert {task["state"] for task in tasks.values()} == {"success"}
    assert tasks["validate"]["end_date"] < min(tasks["completeness"]["start_date"], tasks["expire"]["start_date"])


def test_it_reconciles_the_table(sync, lake, mediawiki):
    assert {wiki: lake.pages(wiki) for wiki in WIKIS} == {wiki: mediawiki[wiki].archive() for wiki in WIKIS}


def test_it_commits_only_what_changed_and_hands_that_over(sync):
    snapshots = {wiki: sync.ending(f"fetch_{wiki}")["result"]["snapshot"] for wiki in WIKIS}
    assert [wiki for wiki in WIKIS if snapshots[wiki]] == ["svwiki"]
    assert [event["snapshot"] for event in sync.events()] == [str(snapshots["svwiki"])]


def test_a_secret_reaches_the_pods(sync):
    assert sync.requests and all(CONTACT in request.headers["user-agent"] for request in sync.requests)


def test_its_28_pods_are_one_trace(sync, collector):
    trace = collector.wait_for("commit")[-1]["trace"]
    assert len(collector.wait_for("run", 28, trace=trace)) == 28


def test_nobody_is_alerted(sync, airflow):
    assert airflow.alerts(sync) == []


def test_the_pushgateway_holds_the_metrics(sync, mediawiki):
    assert sync.metrics["dyk_archive_completeness_ratio"] == 1
    assert sync.metrics["dyk_archive_days_checked_total"] == 1
    assert sync.metrics["dyk_archive_days_under_threshold_total"] == 0
    assert all(sync.metrics["dyk_archive_pages", wiki] == len(mediawiki[wiki].titles()) for wiki in WIKIS)


def test_only_the_current_snapshot_outlives_its_age(sync, lake):
    assert [snapshot.summary["dyk.run-id"] for snapshot in lake.snapshots()] == [sync.id]
