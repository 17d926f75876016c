"""With a schedule in its settings, the DAG keeps the table in step with the wikis, and nobody triggers it."""

import pytest

from tests.fakewiki import WIKIS
from tests.services.kubernetes import ADDRESS
from tests.services.pushgateway import Pushgateway


@pytest.fixture(scope="module")
def sync(backfill, airflow, settings, mediawiki):
    wiki = mediawiki["svwiki"]
    wiki.edit(wiki.titles()[0], "* … that this was edited since the backfill?")
    manual = settings.read_text()
    with Pushgateway(ADDRESS) as gateway:
        # Airflow starts the latest run that is due, and no earlier one.
        settings.write_text(f'{manual}schedule = "@yearly"\nexpire_after = "1s"\npushgateway = "{gateway.url}"')
        try:
            airflow.parse_again()
            airflow.wait_for(lambda: airflow.runs("scheduled"), "a scheduled run", 180)
            [run] = airflow.runs("scheduled")
            run.finish()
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


def test_it_fetches_only_what_changed(sync):
    fetched = {wiki: sync.ending(f"fetch_{wiki}")["result"]["fetched"] for wiki in WIKIS}
    assert {wiki: count for wiki, count in fetched.items() if count} == {"svwiki": 1}


def test_the_pushgateway_holds_the_metrics(sync, mediawiki):
    assert sync.metrics["dyk_archive_completeness_ratio"] == 1
    assert sync.metrics["dyk_archive_days_checked_total"] == 1
    assert sync.metrics["dyk_archive_days_under_threshold_total"] == 0
    assert all(sync.metrics["dyk_archive_pages", wiki] == len(mediawiki[wiki].titles()) for wiki in WIKIS)


def test_only_the_current_snapshot_outlives_its_age(sync, lake):
    assert [snapshot.summary["dyk.run-id"] for snapshot in lake.snapshots()] == [sync.id]
